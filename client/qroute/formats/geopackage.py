"""A GeoPackage's layer of lines."""

import contextlib
import sqlite3

from qroute.formats.parsing import gdal
from qroute.formats.parsing.document import Document
from qroute.formats.parsing.edges import Edges
from qroute.formats.parsing.lines import line_edges
from qroute.formats.parsing.options import Options

_SQLITE = b"SQLite format 3\0"
_LINES = ("STRING", "CURVE")
_ANY = ("GEOMETRY", "GEOMETRYCOLLECTION")


def read(document: Document, options: Options) -> Edges:
    if not document.data.startswith(_SQLITE):
        raise document.error("this is not a GeoPackage")
    page_size, pages = (int.from_bytes(document.data[a:b]) for a, b in ((16, 18), (28, 32)))
    if len(document.data) < page_size * pages:
        raise document.error("the GeoPackage is cut short; copy it again")
    with gdal.copied({".gpkg": document.data}) as path:
        try:
            with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as database:
                database.row_factory = sqlite3.Row
                _keep_only_tables(database)
                layer, crs, key = _prepared_layer(document, database, options)
        except (sqlite3.Error, UnicodeError, IndexError) as error:
            raise document.error(f"the GeoPackage is damaged or cut short: {error}") from None
        features = gdal.read_layer(document, path, crs, layer=layer, key=key)
    return line_edges(document, features, options)


def _keep_only_tables(database: sqlite3.Connection) -> None:
    """A virtual table can open any file, and a view or a trigger can run for ever."""
    database.executescript(
        """
        PRAGMA writable_schema = ON;
        DELETE FROM sqlite_master WHERE CAST(sql AS TEXT) NOT LIKE 'CREATE TABLE %';
        PRAGMA writable_schema = RESET;
        """
    )


def _prepared_layer(
    document: Document, database: sqlite3.Connection, options: Options
) -> tuple[str, str | None, str | None]:
    """Its name, its coordinate system and its key column. The systems are taken from the copy."""
    layers = {
        str(row["table_name"]): row
        for row in database.execute(
            """
            SELECT * FROM gpkg_geometry_columns LEFT JOIN gpkg_spatial_ref_sys USING (srs_id)
            WHERE lower(table_name) IN (SELECT lower(name) FROM sqlite_master) ORDER BY table_name
            """
        )
    }
    kinds = {name: str(row["geometry_type_name"]).upper() for name, row in layers.items()}
    of_lines = [name for name, kind in kinds.items() if kind.endswith(_LINES)]
    of_any = [name for name, kind in kinds.items() if kind in _ANY]
    layer = gdal.chosen_layer(list(layers), of_lines or of_any, options)

    [[count]] = database.execute('SELECT count(*) FROM "{}"'.format(layer.replace('"', '""')))
    document.limits.check_size(edges=count)
    key = database.execute("SELECT name FROM pragma_table_info(?) WHERE pk", [layer]).fetchone()
    database.execute("DELETE FROM gpkg_spatial_ref_sys")
    # pyogrio makes room for as many features as this table claims.
    database.execute("DROP TABLE IF EXISTS gpkg_ogr_contents")
    return layer, _system(dict(layers[layer])), key and key["name"]


def _system(row: dict[str, object]) -> str | None:
    if str(row.get("organization")).upper() == "EPSG":
        return f"EPSG:{row.get('organization_coordsys_id')}"
    definitions = (row.get(column) for column in ("definition_12_063", "definition"))
    return next((str(text) for text in definitions if text and text != "undefined"), None)
