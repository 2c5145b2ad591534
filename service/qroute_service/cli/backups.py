"""The commands that export every stored graph to a directory, and import it again."""

from pathlib import Path
from typing import Annotated

import typer

from qroute.store.backup_file import SUFFIX
from qroute_service.cli import terminal
from qroute_service.cli.options import Service, option

Directory = Annotated[Path, typer.Argument(metavar="DIRECTORY", help="Has a file for each graph.")]


def backup(directory: Directory, service: Service) -> None:
    """Export every stored graph, with its closures, turn rules and learned weights."""
    with service.client() as client:
        hashes = client.backup(directory)
    for path in sorted(directory.glob(f"*{SUFFIX}")):
        if path.name not in hashes:
            terminal.say(f"{path} is of no stored graph. It was left, and restore would import it.")
    _print_files(hashes, service)


def restore(
    directory: Directory,
    service: Service,
    replace: Annotated[
        bool, option("--replace", help="Overwrite names that differ from their files.")
    ] = False,
) -> None:
    """Import every graph of a backup. If any file is damaged, nothing is imported."""
    with service.client() as client:
        _print_files(client.restore(directory, replace=replace), service)


def _print_files(hashes: dict[str, str], service: Service) -> None:
    if service.as_json:
        terminal.print_json({"files": hashes})
    else:
        terminal.print_table([["FILE", "HASH"], *map(list, hashes.items())])
