"""The `stream-ad` command: the only place where parts are assembled."""

import atexit
import gc
import importlib
import os
import pkgutil
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from stream_ad.cli import commands
from stream_ad.errors import StreamAdError

_OBJECTS_BETWEEN_COLLECTIONS = 200_000


def build_app() -> typer.Typer:
    """Each module of `commands` gives its name to its `command`, which is a function or a Typer group."""
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback(invoke_without_command=True)(_before_any_command)
    for module in pkgutil.iter_modules(commands.__path__):
        command = importlib.import_module(f"{commands.__name__}.{module.name}").command
        name = module.name.replace("_", "-")
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def _before_any_command(show: Annotated[bool, typer.Option("--version", help="Print the version.")] = False) -> None:
    """Watch the sensors of plant assets, and raise alarms that name the sensor."""
    if show:
        typer.echo(f"stream-ad {version('stream-ad')}")
        raise typer.Exit


def main() -> None:
    """Run the command. A `StreamAdError` is the user's to mend, so it is shown as one line, without a traceback."""
    # The matrix products are too small to share among threads, which then only spin. More cores take more scorers.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    # The libraries make a million objects that live for good. Seeking cycles among them slows the start and the end.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    try:
        build_app()(prog_name="stream-ad")
    except StreamAdError as error:
        sys.exit(f"stream-ad: {error}")
