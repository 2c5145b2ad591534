"""A truncated OpenStreetMap file is refused or reported, and a complete one is read."""

import bz2
import gzip
import lzma

import pytest

from qroute import InvalidGraph
from qroute.formats import read_file
from qroute.formats.osm.pbf import check_frames
from tests.support.osm import node, osm_xml, restriction, way, write_pbf

JUNCTION_XML = osm_xml(
    *(node(index, index, index % 2) for index in (1, 2, 3)),
    way(10, [1, 2]),
    way(11, [2, 3]),
    restriction(20, "w10", "n2", "w11", "restriction=no_left_turn"),
)


def write_road(path, way_count, relation_count, extra_node_count=0):
    """Write a PBF file of `way_count` ways in a row, and return its bytes."""
    node_ids = range(1, way_count + extra_node_count + 2)
    lines = [f"n{index} x{index / 10_000} y0" for index in node_ids]
    lines += [f"w{i} Thighway=primary Nn{i},n{i + 1}" for i in range(1, way_count + 1)]
    lines += [f"r{index} Ttype=route Mw1@" for index in range(1, relation_count + 1)]
    return write_pbf(path, "\n".join(lines) + "\n", "opl").read_bytes()


def test_every_block_boundary_of_a_pbf_file_is_refused_or_reported(tmp_path):
    data = write_road(path := tmp_path / "road.osm.pbf", way_count=8500, relation_count=8001)
    assert read_file(path).notes == ()
    outcomes = []
    for offset in check_frames(data)[1:]:
        path.write_bytes(data[:offset])
        try:
            outcomes.append(f"note: {read_file(path).notes[0]}")
        except InvalidGraph as error:
            outcomes.append(f"refused: {error}")
    assert [outcome.partition(":")[0] for outcome in outcomes] == ["refused"] * 4 + ["note"] * 2
    assert all("truncated" in outcome for outcome in outcomes)
    assert "500 of its 8,501 nodes" in outcomes[3]


@pytest.mark.parametrize(("way_count", "extra_node_count"), [(8000, 0), (20, 500)])
def test_a_complete_pbf_file_without_relations_is_read(tmp_path, way_count, extra_node_count):
    write_road(path := tmp_path / "road.osm.pbf", way_count, 0, extra_node_count)
    reading = read_file(path)
    assert reading.graph.edge_count == 2 * way_count
    assert "has no relations" in reading.notes[0]


@pytest.mark.parametrize("compress", [bytes, gzip.compress, bz2.compress, lzma.compress])
def test_xml_truncated_between_elements_is_refused(tmp_path, compress):
    """A multi-stream archive that ends between two streams is itself valid, as these are."""
    path, lines = tmp_path / "map.osm", JUNCTION_XML.encode().splitlines(keepends=True)
    for line_count in range(2, len(lines)):
        path.write_bytes(b"".join(map(compress, lines[:line_count])))
        with pytest.raises(InvalidGraph, match="cut short"):
            read_file(path)
    path.write_bytes(b"".join(map(compress, lines)))
    assert read_file(path).graph.turns


@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress, lzma.compress])
def test_a_truncated_archive_is_refused(tmp_path, compress):
    path, data = tmp_path / "map.osm", compress(JUNCTION_XML.encode())
    for size in (len(data) // 2, len(data) - 8, len(data) - 1):
        path.write_bytes(data[:size])
        with pytest.raises(InvalidGraph, match="cut short"):
            read_file(path)


@pytest.mark.parametrize("first_line", ["n1 x1.5 y-2", "n1 v1 dV c1 t i1 ua T x1.5 y-2"])
def test_opl_is_refused_and_not_read_as_an_edge_list(tmp_path, first_line):
    """OPL has no end marker, and is not an input format."""
    path = tmp_path / "map.opl"
    path.write_text(f"{first_line}\nw1 Thighway=primary Nn1,n2\n")
    with pytest.raises(InvalidGraph, match="OPL files are not supported"):
        read_file(path)


def test_an_api_download_that_ends_with_an_error_is_refused(tmp_path):
    path = tmp_path / "map.osm"
    path.write_text(JUNCTION_XML.replace("</osm>", "<error>Query timed out</error>\n</osm>"))
    with pytest.raises(InvalidGraph, match="truncated"):
        read_file(path)
