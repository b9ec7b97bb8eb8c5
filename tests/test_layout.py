"""The source can be found one's way around: no import cycle, and no two classes of one name."""

import ast
from collections import defaultdict
from graphlib import TopologicalSorter

import grimp

from tests.manual.pages import ROOT

PACKAGES = ["stream_ad", "consumers", "producers"]
FILES = [file for package in PACKAGES for file in (ROOT / package).rglob("*.py")]


def test_no_two_classes_share_a_name():
    files_by_name = defaultdict(list)
    for file in FILES:
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.ClassDef):
                files_by_name[node.name.lstrip("_")].append(str(file.relative_to(ROOT)))
    assert {name: files for name, files in files_by_name.items() if len(files) > 1} == {}


def test_no_module_imports_itself_through_others():
    """Imports inside functions count too. The sorter raises on a cycle, and names its modules."""
    graph = grimp.build_graph(*PACKAGES, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) == len(FILES)
