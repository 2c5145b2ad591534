"""The list of commands. Only the one that is run has its module imported and its options built."""

import importlib
from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup

COMMANDS = {
    "solve": ("queries.solve", "Find a shortest route."),
    "train": ("queries.train", "Learn the table of a goal."),
    "nearest": ("queries.nearest", "Find a route to the cheapest of several goals."),
    "matrix": ("queries.matrix", "Print the cost from each start to each goal."),
    "within": ("queries.within", "List what lies within a cost of the start."),
    "alternatives": ("queries.alternatives", "Find the cheapest loop-free routes."),
    "snap": ("queries.snap", "Print where points join the network."),
    "learn": ("learn.learn", "Learn weights from what trips really took."),
    "forecast": ("forecast.forecast", "Print what trips will cost."),
    "match": ("match.match", "Find the routes that GPS traces followed."),
    "submit": ("queries.submit", "Queue a route."),
    "result": ("queries.result", "Wait for the answer of a job."),
    "update": ("updates.update", "Edit a named graph."),
    "closures": ("updates.closures", "List what is closed, and why."),
    "backup": ("backups.backup", "Export every stored graph to a directory."),
    "restore": ("backups.restore", "Import the graphs of a backup."),
    "status": ("operating.status", "Show the workers, the queue and the cache."),
    "worker": ("operating.worker", "Answer jobs."),
    "serve": ("operating.serve", "Run the HTTP gateway and its web page."),
    "graphs": (
        "graphs.put graphs.list_all graphs.show graphs.prepare graphs.delete",
        "Put, list, show, prepare and delete stored graphs.",
    ),
    "jobs": ("jobs.list_all jobs.cancel", "List and cancel jobs."),
}
"""The function of each, or those of its subcommands; and its line in `qroute --help`."""


class Contents(TyperGroup):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        for name, (_, summary) in COMMANDS.items():
            self.add_command(TyperCommand(name, help=summary))

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        name, listed, rest = super().resolve_command(ctx, args)
        return name, _built(name) if name else listed, rest


def _built(name: str) -> Any:
    from qroute_service.cli.command import command

    paths, summary = COMMANDS[name]
    app = typer.Typer(name=name, help=summary, no_args_is_help=True, add_completion=False)
    for path in paths.split():
        module, function = path.split(".")
        found = getattr(importlib.import_module(f"qroute_service.cli.{module}"), function)
        app.command(function.removesuffix("_all"))(command(found))
    return typer.main.get_command(app)
