"""GPX 1.0 and 1.1. Each segment of a track is a trip."""

import numpy as np
import pyarrow as pa

from qroute import Graph, InvalidRequest, Point
from qroute.errors import quoted
from qroute.formats.parsing.document import Document
from qroute.formats.parsing.xml import LINE, parse_xml
from qroute_service.trip_files.entries import TripFile
from qroute_service.trip_files.options import Options
from qroute_service.trip_files.times import read_times
from qroute_service.trip_files.traces import Fixes, gathered, is_on_globe


def read(document: Document, graph: Graph, options: Options) -> TripFile:
    root = parse_xml(document)
    if root.tag != "gpx":
        raise document.error(f"this XML is {quoted(root.tag)}, not GPX")
    if not is_on_globe(document, graph):
        raise document.error("GPX lies on the globe, but the graph on a plane")
    names: list[str | None] = []
    elements, trips = [], []
    for track in root.iterfind("trk"):
        name = " ".join(track.findtext("name", "").split())
        segments = [found for each in track.iterfind("trkseg") if (found := each.findall("trkpt"))]
        for number, segment in enumerate(segments, 1):
            elements += segment
            trips += [len(names)] * len(segment)
            names.append(f"{name}/{number}" if name and len(segments) > 1 else name or None)
    if not elements:
        raise document.error("it has no track points; waypoints and planned routes are not trips")

    places, faults = np.zeros((len(elements), 2)), {}
    for row, element in enumerate(elements):
        lat, lon = element.get("lat", ""), element.get("lon", "")
        try:
            point = Point(lat=float(lat.replace(",", ".")), lon=float(lon.replace(",", ".")))
            places[row] = point.x, point.y
        except ValueError, InvalidRequest:
            faults[row] = f"its lat {quoted(lat)} and lon {quoted(lon)} are no place on the globe"
    cells = pa.chunked_array([[element.findtext("time", "").strip() for element in elements]])
    times = read_times(cells, "utc", document, options)  # as GPX defines them
    lines = np.array([int(element.attrib[LINE]) for element in elements])
    fixes = Fixes(lines, np.array(trips), names, places, times, faults)
    return gathered(fixes, document, True, options, "from GPX tracks")
