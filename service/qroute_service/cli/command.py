"""Turns a function into a command: groups of options going in, exit codes coming out."""

import contextlib
import dataclasses
import functools
import inspect
from collections.abc import Callable, Iterator
from typing import Any

import typer

from qroute import JobFailed, NoRoute, Overloaded, QRouteError, Unavailable, WaitTimeout
from qroute_service.cli import terminal
from qroute_service.documents import error_document

NO_ROUTE, BAD_INPUT, SERVICE_FAILED = 1, 2, 3


def command(function: Callable[..., None]) -> Callable[..., None]:
    """A parameter whose type is a dataclass stands for one option for each of its fields."""
    groups: dict[str, Any] = {}
    options: list[inspect.Parameter] = []
    for name, parameter in inspect.signature(function).parameters.items():
        if dataclasses.is_dataclass(parameter.annotation):
            groups[name] = parameter.annotation
            options += inspect.signature(groups[name]).parameters.values()
        else:
            options.append(parameter)

    @functools.wraps(function)
    def run(**values: Any) -> None:
        as_json = values.get("as_json") or values.get("as_geojson")
        try:
            for name, group in groups.items():
                fields = dataclasses.fields(group)
                values[name] = group(**{field.name: values.pop(field.name) for field in fields})
            function(**values)
        except QRouteError as error:
            if as_json:
                terminal.print_json(error_document(error))
            raise failure(error) from None

    flat = inspect.Signature([option.replace(kind=option.KEYWORD_ONLY) for option in options])
    run.__dict__["__signature__"] = flat
    run.__annotations__ = {option.name: option.annotation for option in options}
    return run


@contextlib.contextmanager
def after_output() -> Iterator[None]:
    """The answer is out already, so an error adds no second JSON document to it."""
    try:
        yield
    except QRouteError as error:
        raise failure(error) from None


def failure(error: QRouteError) -> typer.Exit:
    """Report an error on standard error, and return the exit that goes with it."""
    terminal.say(f"{type(error).__name__}: {error}")
    if isinstance(error, JobFailed | WaitTimeout | Overloaded | Unavailable):
        return typer.Exit(SERVICE_FAILED)
    return typer.Exit(NO_ROUTE if isinstance(error, NoRoute) else BAD_INPUT)
