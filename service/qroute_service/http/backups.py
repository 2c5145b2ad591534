"""The operations that export and import one graph, and that back up and restore all of them."""

import shutil
import tarfile
import tempfile
from collections.abc import Awaitable, Callable, Iterator
from pathlib import Path
from typing import Annotated

import anyio
from fastapi import FastAPI, Query, Request, Response
from pydantic import BaseModel, Field
from starlette.responses import StreamingResponse

from qroute import AsyncClient, InvalidGraph
from qroute.errors import quoted
from qroute.store.backup_file import SUFFIX, get_file_name
from qroute_service.documents import version_document
from qroute_service.http import schemas
from qroute_service.http.replies import reply
from qroute_service.http.waits import unless_hung_up

MEDIA_TYPE = "application/octet-stream"
CHUNK_BYTES = 1 << 20
_CONTENT = {"content": {MEDIA_TYPE: {"schema": {"type": "string", "format": "binary"}}}}
_BINARY_BODY = {"requestBody": _CONTENT | {"required": True}}


class RestoredFiles(BaseModel):
    files: dict[str, str] = Field(description="The hash of each file's graph.")


def add_to(app: FastAPI, client: AsyncClient) -> None:
    @app.get("/v1/export/{ref:path}", response_class=Response, responses={200: _CONTENT})
    async def export_graph(ref: str) -> Response:
        """One file with a graph and, for a name, its closures, turn rules and learned weights."""
        return await _send_file(get_file_name(ref), lambda path: client.export_graph(ref, path))

    @app.post("/v1/import", response_model=schemas.Hash, openapi_extra=_BINARY_BODY)
    async def import_graph(
        request: Request,
        name: Annotated[str | None, Query(description="Default: the exported one.")] = None,
        expected: Annotated[str | None, Query(description="The hash that the name is at.")] = None,
    ) -> Response:
        """Store the graph of an exported file, in place of whatever the name holds."""
        with tempfile.TemporaryDirectory(prefix="qroute-") as directory:
            path = await _save_body(request, Path(directory))
            importing = client.import_graph(path, name, expected=expected)
            return reply(version_document(await unless_hung_up(request, importing)))

    @app.get("/v1/backup", response_class=Response, responses={200: _CONTENT})
    async def backup() -> Response:
        """A tar archive with the exported file of every stored graph."""

        async def write_archive(path: Path) -> None:
            await client.backup(directory := path.with_name("graphs"))
            await anyio.to_thread.run_sync(_pack_archive, directory, path)

        return await _send_file("qroute-backup.tar", write_archive)

    @app.post("/v1/restore", response_model=RestoredFiles, openapi_extra=_BINARY_BODY)
    async def restore(
        request: Request,
        replace: Annotated[bool, Query(description="Overwrite names that differ.")] = False,
    ) -> Response:
        """Import every graph of a backup's tar archive. If any is damaged, none is imported."""
        with tempfile.TemporaryDirectory(prefix="qroute-") as directory:
            path = await _save_body(request, Path(directory))
            await anyio.to_thread.run_sync(_unpack_archive, path, Path(directory))
            return reply({"files": await client.restore(directory, replace=replace)})


async def _send_file(file_name: str, write: Callable[[Path], Awaitable[object]]) -> Response:
    """Stream the temporary file that `write` creates. It is unlinked once it is open."""
    with tempfile.TemporaryDirectory(prefix="qroute-", ignore_cleanup_errors=True) as directory:
        await write(path := Path(directory, file_name))
        file, size = path.open("rb"), path.stat().st_size

    def read_chunks() -> Iterator[bytes]:
        with file:
            while chunk := file.read(CHUNK_BYTES):
                yield chunk

    headers = {
        "Content-Disposition": f'attachment; filename="{file_name}"',
        "Content-Length": str(size),
    }
    return StreamingResponse(read_chunks(), headers=headers, media_type=MEDIA_TYPE)


async def _save_body(request: Request, directory: Path) -> Path:
    async with await anyio.open_file(path := directory / "body", "wb") as file:
        async for chunk in request.stream():
            await file.write(chunk)
    return path


def _pack_archive(directory: Path, archive_path: Path) -> None:
    with tarfile.open(archive_path, "w") as archive:
        for path in sorted(directory.iterdir()):
            archive.add(path, path.name)


def _unpack_archive(archive_path: Path, directory: Path) -> None:
    """Extract the graph files. Compressed and sparse data, which could be any size, is refused."""
    try:
        with tarfile.open(archive_path, "r:") as archive:
            members = [member for member in archive if member.name.endswith(SUFFIX)]
            # `tarfile` takes a truncated or damaged header for the end of the archive.
            archive.fileobj.seek(archive.offset)
            if archive.fileobj.read(2 * tarfile.BLOCKSIZE) != bytes(2 * tarfile.BLOCKSIZE):
                raise tarfile.ReadError("it is truncated or damaged")
            if not members:
                raise tarfile.ReadError(f"it has no {SUFFIX} file")
            for member in members:
                path = directory / Path(member.name).name[-200:]
                if not member.isreg() or member.issparse() or path.exists():
                    raise tarfile.ReadError(f"{quoted(member.name)} is repeated, or not a file")
                source = archive.extractfile(member)
                assert source
                with path.open("wb") as file:
                    shutil.copyfileobj(source, file)
    except (tarfile.TarError, ValueError) as error:
        raise InvalidGraph(
            f"the body is not the uncompressed tar archive of a backup: {error}"
        ) from None
