"""Shapefiles and GeoPackages, as GDAL writes them."""

import contextlib
import sqlite3
import struct
import warnings

import numpy as np
import pytest
import shapely
from pyogrio import raw

from qroute import InvalidGraph, LimitExceeded, read_graph
from qroute.formats import Options, read_file
from tests.formats.drawn import edges_of, metres, projected, zipped

A, B, C, D = (7.0, 45.0), (7.001, 45.0), (7.004, 45.0), (7.001, 45.002)
STREETS = shapely.LineString([A, B, C]), shapely.MultiLineString([[B, D], [D, A]])


def write(path, shapes=STREETS, crs="EPSG:4326", kind="MultiLineString", options=(), **columns):
    wkb = np.array([shapely.to_wkb(s, flavor="iso") if s else None for s in shapes], object)
    with warnings.catch_warnings(action="ignore"):
        values = [np.array(column) for column in columns.values()]
        raw.write(path, wkb, values, list(columns), crs=crs, geometry_type=kind, **dict(options))
    return path


def files_in(folder, prefix=""):
    return {prefix + path.name: path.read_bytes() for path in folder.iterdir()}


def run(path, script):
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.executescript(script)


@pytest.mark.parametrize("name", ["a.shp", "a.gpkg"])
@pytest.mark.parametrize("crs", ["EPSG:4326", "EPSG:32632", "+proj=tmerc +lon_0=7 +units=us-ft"])
def test_a_layer_is_read_in_the_system_that_it_declares(tmp_path, name, crs):
    shapes = shapely.transform(STREETS, lambda points: np.array(projected(points, crs)))
    columns = {"ID": [4.0, 5.0], "NAME": np.array(["Rue Émile", None]), "oneway": [1, 1]}
    shapes = shapely.force_3d(shapes, 12)
    graph = read_graph(write(tmp_path / name, shapes, crs, "MultiLineString Z", **columns))
    assert graph.geometry.on_globe
    found = {tuple(map(tuple, np.round(e.shape, 6))): e[2:5] for e in edges_of(graph)}
    said = {4: [(A, B), (B, C)], 5: [(B, D), (D, A)]}
    assert found == {
        line: ({"metres": pytest.approx(metres(*line))}, id_, "Rue Émile" if id_ == 4 else None)
        for id_, lines in said.items()
        for line in lines
    }


@pytest.mark.parametrize("name", ["a.shp", "a.gpkg"])
def test_a_layer_with_no_system_is_a_plane(tmp_path, name):
    shapes = [shapely.LineString([(0, 0), (30, 40)]), None]
    reading = read_file(write(tmp_path / name, shapes, None), Options())
    assert not reading.graph.geometry.on_globe
    assert reading.graph.weight().values.tolist() == [50]
    missing, unplaced = reading.notes
    assert missing == "1 feature whose geometry is missing"
    assert "coordinate system is missing" in unplaced


def test_measures_are_dropped_and_the_key_column_gives_ids(tmp_path):
    options = {"layer_options": {"FID": "id"}, "promote_to_multi": False}
    path = write(tmp_path / "a.gpkg", STREETS[:1], options=options, kind="Unknown", id=[41])
    blob = struct.pack("<2sBBiBII6d", b"GP", 0, 1, 4326, 1, 2002, 2, *A, 9, *D, 9)
    run(
        path,
        f"DROP TABLE rtree_a_geom; {without_triggers(path)} UPDATE a SET geom = x'{blob.hex()}'",
    )
    assert edges_of(read_graph(path))[0][3:] == (41, None, [A, D])


def without_triggers(path):
    with contextlib.closing(sqlite3.connect(path)) as database:
        names = database.execute("SELECT name FROM sqlite_master WHERE type = 'trigger'")
        return "".join(f'DROP TRIGGER "{name}";' for [name] in names)


def test_a_name_cut_to_ten_letters_still_gives_the_way_back(tmp_path):
    graph = read_graph(write(tmp_path / "a.shp", STREETS[:1], cost=[2], reverse_cost=[5]))
    assert {e.shape[0]: e.weights["cost"] for e in edges_of(graph)} == {A: 2, C: 5}


def test_a_shapefile_is_the_same_zipped_and_in_capitals(tmp_path, read):
    graph = read_graph(write(tmp_path / "a.shp", name=["x", "y"]))
    assert read(zipped(files_in(tmp_path, "in/") | {"README": ""}), "upload") == graph
    for path in list(tmp_path.iterdir()):
        path.rename(path.with_suffix(path.suffix.upper()))
    assert read_graph(tmp_path / "a.SHP") == graph


@pytest.mark.parametrize("suffix", [".shp", ".gpkg"])
def test_the_only_layer_of_lines_is_read_and_several_need_a_choice(tmp_path, read, suffix):
    def with_layer(layer, shapes, kind):
        path = tmp_path / ((layer if suffix == ".shp" else "all") + suffix)
        write(path, shapes, kind=kind, options={"layer": layer})
        return zipped(files_in(tmp_path)) if suffix == ".shp" else path.read_bytes()

    with pytest.raises(InvalidGraph, match=r"no .*lines"):
        read(with_layer("bins", [shapely.Point(A)], "Point"))
    assert read(with_layer("roads", STREETS, "MultiLineString")).edge_count == 4
    content = with_layer("rails", STREETS[:1], "LineString")
    with pytest.raises(InvalidGraph, match=r"'rails'.*--layer"):
        read(content)
    assert read(content, layer="rails").edge_count == 1
    with pytest.raises(InvalidGraph, match="no layer named 'paths'"):
        read(content, layer="paths")


@pytest.mark.parametrize("suffix", [".shp", ".shx", ".dbf", ".prj", ".gpkg"])
@pytest.mark.parametrize("kept", [slice(-20), slice(30)])
def test_a_file_that_is_cut_short_says_so(tmp_path, suffix, kept):
    path = write(tmp_path / ("a.gpkg" if suffix == ".gpkg" else "a.shp"), name=["x", "y"])
    part = path.with_suffix(suffix)
    part.write_bytes(part.read_bytes()[kept])
    with pytest.raises(InvalidGraph, match="system" if suffix == ".prj" else "cut short"):
        read_graph(path)


def test_no_file_beside_an_upload_is_opened(tmp_path):
    with pytest.raises(InvalidGraph, match="zip archive"):
        read_file(write(tmp_path / "a.shp"), Options(), name="a.shp")


@pytest.mark.parametrize("name", ["b.shp", "b.gpkg", "b.geojson"])
def test_another_format_under_a_maps_suffix_is_not_followed(tmp_path, name):
    source = write(tmp_path / "a.shp")
    for suffix in (".shx", ".dbf"):
        (tmp_path / f"b{suffix}").write_bytes(source.with_suffix(suffix).read_bytes())
    layer = f'<OGRVRTLayer name="a"><SrcDataSource>{source}</SrcDataSource></OGRVRTLayer>'
    (tmp_path / name).write_text(f"<OGRVRTDataSource>{layer}</OGRVRTDataSource>")
    with pytest.raises(InvalidGraph):
        read_graph(tmp_path / name)


@pytest.mark.parametrize(
    "definition", ["VIEW b AS SELECT * FROM a", "VIRTUAL TABLE b USING VirtualOGR(''{}'')"]
)
def test_only_the_plain_tables_of_a_geopackage_are_read(tmp_path, definition):
    path, other = write(tmp_path / "a.gpkg"), write(tmp_path / "b.shp")
    run(
        path,
        f"""
        INSERT INTO gpkg_contents (table_name, data_type) VALUES ('b', 'features');
        INSERT INTO gpkg_geometry_columns VALUES ('b', 'geom', 'LINESTRING', 4326, 0, 0);
        PRAGMA writable_schema = ON;
        INSERT INTO sqlite_master VALUES ('{"view" if "VIEW" in definition else "table"}', 'b',
            'b', 0, 'CREATE {definition.format(other)}');
        """,
    )
    assert read_graph(path).edge_count == 4
    with pytest.raises(InvalidGraph, match="no layer named 'b'"):
        read_graph(path, layer="b")


def test_a_geopackages_own_count_is_not_believed(tmp_path, monkeypatch):
    path = write(tmp_path / "a.gpkg")
    run(path, "UPDATE gpkg_ogr_contents SET feature_count = 1; PRAGMA journal_mode = WAL")
    assert read_graph(path).edge_count == 4
    monkeypatch.setenv("QROUTE_MAX_EDGES", "1")
    with pytest.raises(LimitExceeded):
        read_graph(path)


def test_the_files_of_an_archive_share_one_limit(read):
    members = {f"a{suffix}": bytes(9 << 20) for suffix in (".shp", ".shx", ".dbf")}
    with pytest.raises(InvalidGraph, match="expands"):
        read(zipped(members))
