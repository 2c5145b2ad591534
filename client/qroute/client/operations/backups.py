"""The public methods of both clients that export and import graphs, as flows."""

from functools import partial
from os import PathLike
from pathlib import Path

from qroute.client.operations.graphs import Expected, GraphOperations, parse_expected
from qroute.errors import Conflict, InvalidRequest, UnknownGraph, listing, quoted
from qroute.store import graphs, names
from qroute.store.backup_file import SUFFIX, Backup, get_file_name, read_backup, write_backup
from qroute.store.keys import GRAPH_HASH
from qroute.store.names import Revision, Terms
from qroute.store.session import Flow, Session, compute

type FilePath = str | PathLike[str]


class BackupOperations(GraphOperations):
    def export_graph(
        self, graph: str, path: FilePath, *, timeout: float | None = None
    ) -> Flow[str]:
        """Write one version of the name or hash `graph` to `path`, and return that version's hash.

        The file holds a name's whole overlay and its default goal.
        """
        revision = yield from self._read_revision(Session(self.namespace, timeout), graph)
        backup = Backup(None if GRAPH_HASH.fullmatch(graph) else graph, revision)
        yield from compute(lambda: write_backup(Path(path), backup))
        return revision.graph.hash

    def import_graph(
        self,
        path: FilePath,
        name: str | None = None,
        *,
        expected: Expected = None,
        timeout: float | None = None,
    ) -> Flow[str]:
        """Store the graph that `export_graph` wrote to `path`, and return its hash.

        The file's overlay and default goal replace those of `name`, which defaults to the name
        that was exported.

        Raises:
            InvalidGraph: The file is damaged. Nothing is stored.
            Conflict: The name is not at the `expected` hash.
        """
        backup = yield from compute(lambda: read_backup(Path(path)))
        if name is not None:
            backup = backup._replace(name=graphs.check_name(name))
        return (yield from self._import_backup(backup, expected, timeout, replace=True))

    def _import_backup(
        self, backup: Backup, expected: Expected, timeout: float | None, *, replace: bool
    ) -> Flow[str]:
        (name, revision), session = backup, Session(self.namespace, timeout)
        if name is None:
            return (yield from self.put_graph(revision.graph, expected=expected, timeout=timeout))

        def get_revision(at: names.Version) -> Flow[Revision]:
            if not replace:
                yield from compute(lambda: _check_unchanged(name, at, revision))
            return revision

        terms = Terms(parse_expected(expected), reset="all")
        return (
            yield from self._replace_graph(session, name, revision.graph, get_revision, terms, None)
        )

    def backup(self, directory: FilePath, *, timeout: float | None = None) -> Flow[dict[str, str]]:
        """Export every stored graph into `directory`. Return the hash of each, by file name.

        Raises:
            UnknownGraph: Some graphs are damaged in Redis. All the others were exported.
        """
        try:
            Path(directory).mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InvalidRequest(
                f"cannot create {quoted(str(directory))}: {error.strerror}"
            ) from None
        hashes, failures = {}, set()
        for ref in (yield from graphs.list_refs(Session(self.namespace, timeout))):
            file_name = get_file_name(ref)
            try:
                hashes[file_name] = yield from self.export_graph(
                    ref, Path(directory, file_name), timeout=timeout
                )
            except UnknownGraph:
                failures.add(ref)
        # A graph that was deleted meanwhile is not a failure.
        refs = (yield from graphs.list_refs(Session(self.namespace, timeout))) if failures else []
        if damaged := [ref for ref in refs if ref in failures]:
            raise UnknownGraph(
                f"the stored data of {listing(damaged)} is damaged; the other graphs were exported"
            )
        return hashes

    def restore(
        self, directory: FilePath, *, replace: bool = False, timeout: float | None = None
    ) -> Flow[dict[str, str]]:
        """Import every `.qroute` file in `directory`. Return the hash of each, by file name.

        All files are verified before any is imported.

        Raises:
            InvalidGraph: A file is damaged.
            Conflict: A name holds other data than its file, and `replace` is false.
        """
        paths = sorted(Path(directory).glob(f"*{SUFFIX}"))
        if not paths:
            raise InvalidRequest(f"{quoted(str(directory))} is not a directory with {SUFFIX} files")
        paths_by_name: dict[str, Path] = {}
        for path in paths:
            name, revision = yield from compute(partial(read_backup, path))
            if name is None:
                continue
            if (other := paths_by_name.setdefault(name, path)) != path:
                raise InvalidRequest(
                    f"{listing([other.name, path.name])} both hold the name {quoted(name)}"
                )
            if not replace:
                at = yield from names.version_of(Session(self.namespace, timeout), name)
                yield from compute(partial(_check_unchanged, name, at, revision))
        hashes = {}
        for path in paths:  # read again, so that only one graph is in memory
            backup = yield from compute(partial(read_backup, path))
            hashes[path.name] = yield from self._import_backup(
                backup, None, timeout, replace=replace
            )
        return hashes


def _check_unchanged(name: str, at: names.Version, revision: Revision) -> None:
    """Raise `Conflict` if `name` exists at a version `at` that differs from `revision`."""
    expected = revision.graph.hash, [part.digest for part in revision.overlay.parts], revision.goal
    if at.graph_hash and (at.graph_hash, at.overlay_digests, at.goal) != expected:
        raise Conflict(
            f"{quoted(name)} exists and differs from its backup; pass --replace (replace=True) to "
            "overwrite it"
        )
