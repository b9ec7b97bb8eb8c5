"""Loads the code that a user names: a learner, a producer, or a model to explain."""

import importlib.util
import pkgutil
import sys
import traceback
from collections.abc import Sequence
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import Any

from stream_ad.errors import StreamAdError


def installed(group: str) -> list[str]:
    """The names that installed packages offer as entry points of `group`."""
    return sorted(entry_points(group=group).names)


def load(name: str, group: str = "", built_in: Sequence[str] = ()) -> Any:
    """What `FILE.py:NAME`, `MODULE:NAME` or an entry point of `group` names. `FILE.py` alone gives its module.

    This runs the code, so `name` must come from the command line or the settings, never from data. `built_in` has
    the names that the caller resolves itself, which an error lists among the choices.
    """
    if name.endswith(".py"):
        source, member = name, ""
    else:
        source, _, member = name.rpartition(":")
    if not source:
        _require_entry_point(name, group, built_in)
    try:
        if not source:
            return entry_points(group=group)[name].load()
        if not source.endswith(".py"):
            return pkgutil.resolve_name(name)
        module = _import_file(Path(source))
        if member and not hasattr(module, member):
            raise StreamAdError(f"cannot load {name}: the file defines no {member!r}")
        return getattr(module, member) if member else module
    except StreamAdError:
        raise
    except Exception as error:  # the user's code may raise anything
        place = _failing_line(error, Path(source))
        raise StreamAdError(f"cannot load {name}: {place}{type(error).__name__}: {error}") from error


def _require_entry_point(name: str, group: str, built_in: Sequence[str]) -> None:
    offered = installed(group) if group else []
    if name not in offered:
        choices = f"choose from {', '.join([*built_in, *offered])}, or " if group else ""
        raise StreamAdError(f"none is called {name!r}; {choices}give FILE.py:NAME or MODULE:NAME")


def _import_file(path: Path) -> ModuleType:
    """Run a Python file as a module, which can import the modules beside it."""
    spec = importlib.util.spec_from_file_location(f"stream_ad_plug_in_{path.stem}", path.resolve())
    if not (path.is_file() and spec and spec.loader):
        raise StreamAdError(f"there is no file {path}")
    module = importlib.util.module_from_spec(spec)
    sys.modules[spec.name] = module
    folder = str(path.resolve().parent)
    if folder not in sys.path:
        sys.path.append(folder)
    spec.loader.exec_module(module)
    return module


def _failing_line(error: Exception, path: Path) -> str:
    """`line N: ` for the last line of the file in the error's traceback, or nothing if the file is not in it."""
    file = str(path.resolve())
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file]
    return f"line {lines[-1]}: " if lines else ""
