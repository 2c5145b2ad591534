"""Tells which kind of trip file it is."""

import hashlib
import re
from pathlib import Path

from qroute import Graph, formats
from qroute.formats.parsing.document import Document, blamed
from qroute_service.coordinates import as_request
from qroute_service.trip_files.entries import TripFile
from qroute_service.trip_files.options import Options

_XML = re.compile(rb"(\xef\xbb\xbf|\xff\xfe|\xfe\xff)?[\s\0]*<\0?[?!g]")


def read_trips(path: Path, graph: Graph, options: Options, name: str | None = None) -> TripFile:
    """`graph` says what a node's text means. `name` stands for the path in messages.

    Raises:
        InvalidRequest: The file as a whole cannot be understood.
    """
    # Importing Arrow would slow the start of every command.
    from qroute.formats.tables import open_sheet
    from qroute_service.trip_files import fix_rows, gpx, trip_rows
    from qroute_service.trip_files.table import Table

    with as_request():
        document = Document.open(path, name, options.encoding)
        with blamed(document.name):
            if document.suffix == ".gpx" or _XML.match(document.data):
                found = gpx.read(document, graph, options)
            else:
                table = Table.of(
                    open_sheet(document, formats.Options(sheet=options.sheet)), options
                )
                found = (fix_rows if table.holds_fixes else trip_rows).read(table, graph, options)
        if not found.entries:
            line, reason = found.skipped[0][1:] if found.skipped else (None, "")
            raise document.error(
                f"{reason}, and no trip is left" if line else "it has no trips", line
            )
    # Defaults are omitted, so that adding an option leaves stored request ids valid.
    explicit_options = sorted(vars(options).items() - vars(Options()).items())
    digest = hashlib.sha256(ascii(explicit_options).encode())
    digest.update(document.data)
    return found._replace(digest=digest.hexdigest())
