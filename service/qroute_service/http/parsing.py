"""Reads a request's body without stalling the others.

Parsing holds the interpreter's lock, so a thread would not do. A file or a large body goes to a
temporary file, and a child process parses it, within a limit on its memory.
"""

import functools
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import anyio
from pydantic_core import from_json
from starlette.datastructures import UploadFile
from starlette.requests import Request

from qroute import InvalidRequest
from qroute.graph.weights import MAX_WEIGHTS
from qroute.message import Message
from qroute.settings import Settings
from qroute_service.http import children
from qroute_service.http.large_json import from_large_json
from qroute_service.http.waits import unless_hung_up

SMALL_BODY_BYTES = 128_000

_from_json = functools.partial(from_json, allow_inf_nan=False)


async def json_body[T](
    request: Request, parse: Callable[[dict[str, Any]], T], settings: Settings
) -> T:
    chunks, opening = request.stream(), b""
    async for chunk in chunks:
        opening += chunk
        if len(opening) > SMALL_BODY_BYTES:
            break
    else:
        return _parsed(opening, parse, _from_json)
    with tempfile.NamedTemporaryFile(prefix="qroute-") as spool:
        writer = anyio.wrap_file(spool)
        await writer.write(opening)
        async for chunk in chunks:
            await writer.write(chunk)
        await writer.flush()
        work = children.run(settings, _parsed_file, Path(spool.name), parse)
        parsed: T = await unless_hung_up(request, work)
        return parsed


async def uploaded_file[F: Message, T](
    request: Request,
    read: Callable[[Path, str, F], T],
    model: type[F],
    settings: Settings,
) -> T:
    """What `read` makes of a form's one file, of the name that it came by, and of the fields."""
    async with request.form(max_files=1, max_fields=20 + MAX_WEIGHTS) as form:
        files = [value for value in form.values() if isinstance(value, UploadFile)]
        if not files:
            raise InvalidRequest("the form holds no file; with curl, write -F file=@PATH")
        texts: dict[str, Any] = {key: text for key, text in form.items() if isinstance(text, str)}
        for key, field in model.model_fields.items():
            if field.annotation == list[str]:
                texts[key] = [text for text in form.getlist(key) if isinstance(text, str)]
        fields = model(**texts)
        with tempfile.TemporaryDirectory(prefix="qroute-") as folder:
            path = Path(folder, "upload")
            with path.open("wb") as spool:
                await anyio.to_thread.run_sync(shutil.copyfileobj, files[0].file, spool)
            # The name only picks the format and stands in messages. Nothing opens it.
            name = (files[0].filename or "the file")[-200:]
            work = children.run(settings, _read_upload, read, path, name, fields)
            parsed: T = await unless_hung_up(request, work)
            return parsed


def _parsed[T](
    data: bytes, parse: Callable[[dict[str, Any]], T], decode: Callable[[bytes], Any]
) -> T:
    try:
        fields = decode(data)
    except (ValueError, RecursionError) as error:
        raise InvalidRequest(f"the body is not JSON: {error}") from None
    if not isinstance(fields, dict):
        raise InvalidRequest("the body must be a JSON object")
    return parse(fields)


def _parsed_file[T](path: Path, parse: Callable[[dict[str, Any]], T]) -> T:
    return _parsed(path.read_bytes(), parse, from_large_json)


def _read_upload[F: Message, T](
    read: Callable[[Path, str, F], T], path: Path, name: str, fields: F
) -> T:
    # A child that is killed cannot tidy up, so its files go in the folder that the gateway removes.
    tempfile.tempdir = str(path.parent)
    try:
        return read(path, name, fields)
    finally:
        tempfile.tempdir = None
