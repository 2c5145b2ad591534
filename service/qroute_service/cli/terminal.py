"""All input and output. Answers go to standard output, and everything else to standard error."""

import contextlib
import csv
import json
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from qroute import InvalidRequest


def printable(text: str) -> str:
    """Escape whatever a terminal would obey instead of showing."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c in _JOINERS else repr(c)[1:-1] for c in text)


_JOINERS = "\u200c\u200d\u00a0\u3000"
"""Invisible, but part of the spelling of ordinary names."""


def show(line: str = "") -> None:
    print(printable(line))


def say(line: str) -> None:
    print(printable(line), file=sys.stderr)


def print_json(document: Any) -> None:
    print(json.dumps(document, allow_nan=False))


def print_geojson(document: dict[str, Any]) -> None:
    """A collection's features are made one at a time, since they can be a whole city."""
    if "features" not in document:
        print_json(document)
        return
    features = ", ".join(json.dumps(each, allow_nan=False) for each in document["features"])
    print('{"type": "FeatureCollection", "features": [', features, "]}", sep="")


def print_csv(rows: Iterable[Iterable[str | float | None]]) -> None:
    csv.writer(sys.stdout, lineterminator="\n").writerows(map(_cell, row) for row in rows)


def _cell(value: str | float | None) -> str:
    if not isinstance(value, str):
        return "" if value is None else repr(value).removesuffix(".0")
    text = printable(value)
    # A spreadsheet would run these as a formula.
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def print_table(rows: list[list[str]], align: Callable[[str, int], str] = str.ljust) -> None:
    rows = [list(map(printable, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(align, row, widths, strict=False)).rstrip())


def can_ask() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


def ask(question: str) -> str:
    print(question, end=" ", file=sys.stderr, flush=True)
    if not (line := sys.stdin.readline()):
        raise InvalidRequest("the question was not answered")
    return line.strip()


def confirm(question: str) -> bool:
    while (reply := ask(f"{question} [y/n]").lower()) not in ("y", "yes", "n", "no"):
        pass
    return reply.startswith("y")


@contextlib.contextmanager
def progress(work: str) -> Iterator[Callable[[int, int], None] | None]:
    """At a terminal, show a bar and give the function that moves it. In a pipe, do neither."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich import progress as bars
    from rich.console import Console

    with bars.Progress(
        bars.TextColumn(printable(work).replace("{", "{{").replace("}", "}}"), markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task("", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total or None)
