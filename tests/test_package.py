"""The wheel works away from the checkout. It borrows this environment's libraries, to spare a second torch."""

import ast
import json
import os
import re
import shutil
import site
import subprocess
import sys
import sysconfig
import venv
from importlib.metadata import PathDistribution, packages_distributions
from pathlib import Path
from urllib.request import urlopen

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.manual.pages import ROOT, command_lines
from tests.manual.workplace import lay_out
from tests.servers import wait_for

PACKAGES = ["stream_ad", "consumers", "producers"]
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}

# Each of these comes with a declared library, whose interface it is part of.
BROUGHT_ALONG = {"cryptography", "markupsafe", "pydantic_core", "starlette"}


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The command, and the folder that the wheel went into."""
    folder = tmp_path_factory.mktemp("package")
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder], cwd=ROOT, check=True)
    venv.create(folder, symlinks=True)
    library = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin/python", "--disable-pip-version-check", "--quiet"]
    subprocess.run([*pip, "install", "--no-index", "--no-deps", *folder.glob("*.whl")], env=ENVIRONMENT, check=True)
    # A folder that is added in this way has its own .pth files ignored, so the checkout stays out of reach.
    (library / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    for compiled in ROOT.glob("stream_ad/**/*.nb[ic]"):  # saves compiling them again; numba checks their source's hash
        copy = library / compiled.relative_to(ROOT)
        if copy.parents[1].exists():  # a checkout may still have the cache of a package that has moved
            copy.parent.mkdir(exist_ok=True)
            shutil.copy(compiled, copy)
    return folder / "bin/stream-ad", library


def test_it_holds_every_file_and_its_licence(installed):
    _, library = installed

    def files(root):
        found = (file for package in PACKAGES for file in (root / package).rglob("*") if file.is_file())
        return {file.relative_to(root) for file in found if "__pycache__" not in file.parts}

    assert files(library) == files(ROOT) >= {Path("stream_ad/py.typed")}
    assert "Apache License" in next(library.glob("stream_ad-*/licenses/LICENSE")).read_text()


def test_it_declares_what_it_imports(installed):
    _, library = installed
    required = PathDistribution(next(library.glob("stream_ad-*.dist-info"))).requires
    declared = {canonicalize_name(Requirement(line).name) for line in required if "extra == 'dev'" not in line}
    imported = set()
    for file in (file for package in PACKAGES for file in (library / package).rglob("*.py")):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = [node.module] if isinstance(node, ast.ImportFrom) else [alias.name for alias in node.names]
                imported |= {name.partition(".")[0] for name in names}
    providers = packages_distributions()
    foreign = imported - {*sys.stdlib_module_names, *PACKAGES, *BROUGHT_ALONG}
    assert {name for name in foreign if not declared & set(map(canonicalize_name, providers[name]))} == set()


def test_a_backtest(installed, tmp_path):
    lay_out(tmp_path)
    backtest = [installed[0], "backtest", "export.csv", "--warmup", "400", "--out", "results"]
    subprocess.run(backtest, cwd=tmp_path, env=ENVIRONMENT, check=True)
    assert ",anomaly,raised," in (tmp_path / "results/alarms.csv").read_text()
    assert "Plotly" in (tmp_path / "results/report.html").read_text()


def test_the_demo_serves_its_pages_and_the_manuals_requests(installed, tmp_path):
    command, library = installed
    with subprocess.Popen(
        [command, "demo", "--port", "0"], cwd=tmp_path, env=ENVIRONMENT, stdout=subprocess.PIPE
    ) as demo:
        try:
            address = re.search(r"http://\S+/", demo.stdout.readline().decode())[0]

            def get(path):
                with urlopen(address + path, timeout=120) as answer:
                    return answer.read()

            console = library / "stream_ad/console"
            assert get("") == (console / "static/index.html").read_bytes()
            for file in console.glob("static/**/*.*"):
                assert get(str(file.relative_to(console))) == file.read_bytes()
            assert b"Plotly" in get("static/plotly/plotly.min.js")
            assert wait_for(lambda: "pump-1" in {alarm["asset"] for alarm in json.loads(get("api/alarms"))}, 300)
            for arguments in command_lines(ROOT / "docs/console.md", "curl"):
                path = arguments[0].removeprefix("http://127.0.0.1:8050/")
                subprocess.run(["curl", "--silent", "--fail", address + path, *arguments[1:]], check=True)
        finally:
            demo.terminate()
    assert demo.returncode == 0
