"""The contents of a file, and the name that messages give it."""

import codecs
import contextlib
import io
import json
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path, PurePath
from typing import Any, Self

from qroute.errors import InvalidGraph, LimitExceeded, quoted
from qroute.formats.parsing import archives, binary
from qroute.settings import Limits

_OPENING_BYTES = 1 << 16
_MAX_BYTES_AN_EDGE = 1024


@dataclass(frozen=True)
class Document:
    name: str
    data: bytes
    """Out of its archive, if it was in one."""
    suffix: str
    encoding: str | None
    limits: Limits
    path: Path | None
    """Where to look for companions, or None if no other file may be opened."""
    file_name: str = ""
    """Its name in its folder, or its path in its archive."""
    archive: archives.Archive | None = None
    """Where its companions are, if they came in one archive with it."""

    @classmethod
    def open(
        cls,
        path: Path,
        name: str | None = None,
        encoding: str | None = None,
        *,
        companions: bool = False,
    ) -> Self:
        name, limits = str(path) if name is None else name, Limits()
        shown = name if name.isprintable() else quoted(name)

        def check_size(size: int) -> None:
            if size > (16 << 20) + _MAX_BYTES_AN_EDGE * limits.max_edges:
                raise LimitExceeded(
                    f"the file is too long for the limit of {limits.max_edges:,} edges "
                    "(QROUTE_MAX_EDGES)"
                )

        try:
            with blamed(shown):
                check_size(path.stat().st_size)
                data, name, archive = archives.unpacked(path.read_bytes(), name, check_size)
        except OSError as error:
            raise InvalidGraph(f"{shown}: cannot be read: {error.strerror}") from None
        folder, file_name = path if companions else None, name if archive else _plain(path).name
        return cls(shown, data, _suffix(name), encoding, limits, folder, file_name, archive)

    def companion(self, own_suffix: str, suffix: str) -> Self | None:
        """The file beside this one that has `suffix` in place of `own_suffix`."""
        name = PurePath(self.file_name)
        return self.beside(name.stem + suffix) if name.suffix == own_suffix else None

    def beside(self, name: str) -> Self | None:
        """The file of this name, in any case, in this one's folder. On disk it may be packed."""
        if self.archive:
            wanted = posixpath.join(posixpath.dirname(self.file_name), posixpath.basename(name))
            found = _among(self.archive.names, [wanted])
            return self.member(found) if found else None
        if self.path is None:
            return None
        folder, spellings = self.path.parent, [name + end for end in ("", *archives.SUFFIXES)]
        found = next((each for each in spellings if (folder / each).exists()), None)
        with contextlib.suppress(OSError):
            found = found or _among([path.name for path in folder.iterdir()], spellings)
        if found is None:
            return None
        return self.open(folder / found, str(Path(self.name).parent / found), self.encoding)

    def member(self, name: str) -> Self:
        """The file at this path in its archive."""
        assert self.archive
        if name == self.file_name:
            return self
        return replace(self, data=self.archive.read(name), suffix=_suffix(name), file_name=name)

    @cached_property
    def utf8(self) -> bytes:
        """Its text, not yet checked. Lines end in a line feed, perhaps after a return."""
        data = self.data
        if self.encoding:
            data = self._decoded(data, self.encoding).encode(errors="surrogatepass")
        if kind := binary.kind_of(data):
            raise self.error(f"this is {binary.kind_of(self.data) or kind}")
        if re.search(rb"\r[^\n]", data[:_OPENING_BYTES]):
            data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        return data.removeprefix(codecs.BOM_UTF8)

    @cached_property
    def text(self) -> str:
        """With every line ending as a line feed."""
        return self._decoded(self.utf8, "UTF-8")

    @cached_property
    def opening(self) -> str:
        """The start of its text, which is enough to tell a format by and spares decoding it all."""
        return self.utf8[:_OPENING_BYTES].decode(errors="replace")

    def json(self, **hooks: Any) -> Any:
        """Its text, parsed with these hooks of `json.loads`."""
        try:
            return json.loads(self.text, **hooks)
        except json.JSONDecodeError as error:
            text = self.text.strip()
            is_open = text.startswith("{") and not self.text[error.pos :].rstrip().endswith("}")
            hint = "; the file may be cut short" * is_open
            cause = f"bad JSON at column {error.colno}: {error.msg}{hint}"
            raise self.error(cause, error.lineno) from None
        except InvalidGraph:
            raise
        except RecursionError, ValueError:
            raise self.error("the JSON is nested too deeply, or has an endless number") from None

    def lines(self) -> Iterator[tuple[int, str]]:
        """Each line's number, and its text without the blanks around it."""
        return enumerate(map(str.strip, io.StringIO(self.text)), 1)

    def line_at(self, offset: int) -> int:
        return self.text.count("\n", 0, offset) + 1

    def error(self, cause: str, place: int | str | None = None) -> InvalidGraph:
        """The error for a fault at a line, at a place given in words, or in the whole file."""
        where = (
            "" if place is None else f", line {place}" if isinstance(place, int) else f", {place}"
        )
        return InvalidGraph(f"{self.name}{where}: {cause}")

    def _decoded(self, data: bytes, encoding: str) -> str:
        try:
            return io.TextIOWrapper(io.BytesIO(data), encoding).read()
        except UnicodeError as error:
            raise self.error(
                f"this is not {encoding} text; save it as UTF-8, or give its encoding, such as "
                "cp1252, with --encoding (encoding=)",
                data.count(b"\n", 0, getattr(error, "start", 0)) + 1,
            ) from None
        except LookupError, TypeError, ValueError:
            raise self.error(f"there is no encoding {quoted(encoding)}") from None


@contextlib.contextmanager
def blamed(name: str) -> Iterator[None]:
    """Put a file's name before the errors of code that does not know it."""
    try:
        yield
    except (InvalidGraph, LimitExceeded) as error:
        if not str(error).startswith((f"{name}:", f"{name},")):
            error.args = (f"{name}: {error}",)
        raise error from None


def _among(names: list[str], spellings: list[str]) -> str | None:
    by_case = {name.lower(): name for name in names}
    return next((by_case[each.lower()] for each in spellings if each.lower() in by_case), None)


def _suffix(name: str) -> str:
    return _plain(PurePath(name.lower())).suffix


def _plain(path: PurePath) -> PurePath:
    return path.with_suffix("") if path.suffix in archives.SUFFIXES else path
