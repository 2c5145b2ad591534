"""The `qroute` command."""

import atexit
import gc
import io
import sys
import traceback
from typing import Annotated, cast

import typer

from qroute import __version__
from qroute_service.cli.contents import Contents

LONG_RUNNING_COMMANDS = ("serve", "worker")
_DEFAULT_GC_THRESHOLDS = gc.get_threshold()

app = typer.Typer(
    cls=Contents, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"qroute {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    context: typer.Context,
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Shortest paths as a service, on Redis and RQ.

    Exit codes: 0 done, 1 no route, 2 bad input, 3 the service failed or timed out.
    """
    if context.invoked_subcommand in LONG_RUNNING_COMMANDS:
        # The collector counts objects, not bytes, so `main`'s threshold lets arrays accumulate.
        gc.set_threshold(*_DEFAULT_GC_THRESHOLDS)


def main() -> None:
    # With its defaults the collector would take a quarter of a short command, mostly at exit.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    cast(io.TextIOWrapper, sys.stdout).reconfigure(errors="backslashreplace")
    try:
        app(prog_name="qroute")
    except Exception:
        from qroute_service.cli.command import SERVICE_FAILED

        traceback.print_exc()
        sys.exit(SERVICE_FAILED)  # Python's own 1 would mean that there is no route
