"""Workbooks, Parquet, archives and encodings."""

import bz2
import datetime
import gzip
import io
import lzma
import pickle
import subprocess
import sys
import tarfile
import zipfile

import openpyxl
import pyarrow as pa
import pytest
from pyarrow import parquet

from qroute import Graph, InvalidGraph
from tests.formats.drawn import zipped

ROWS = [("from", "to", "km"), ("Zürich", "Bern", 1.5), ("Bern", "Genève", 2)]
TEXT = "\n".join(",".join(map(str, row)) for row in ROWS)
EXPECTED = Graph.from_edges(ROWS[1:], directed=True)


def saved(save):
    save(file := io.BytesIO())
    return file.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return saved(book.save)


def as_parquet(columns, **options):
    return saved(lambda file: parquet.write_table(pa.table(columns), file, **options))


FILES = {
    "a.csv.gz": gzip.compress(TEXT.encode()),
    "a.csv.bz2": bz2.compress(TEXT.encode()),
    "a.csv.xz": lzma.compress(TEXT.encode()),
    "a.zip": zipped({"roads/": "", "roads/a.csv": TEXT, "__MACOSX/roads/._a.csv": "\0"}),
    "a.xlsx": workbook(roads=[["Our roads"], [], *([None, *row] for row in ROWS)]),
    "b.zip": zipped({"a.xlsx": workbook(roads=ROWS)}, zipfile.ZIP_STORED),
    "a.parquet": as_parquet({name: cells for name, *cells in zip(*ROWS, strict=True)}),
}


@pytest.mark.parametrize("name", FILES)
def test_a_table_is_the_same_in_every_container_whatever_its_name(read, name):
    assert read(FILES[name], name, directed=True) == EXPECTED
    assert read(FILES[name], "upload", directed=True) == EXPECTED


@pytest.mark.parametrize("name", sorted(set(FILES) - {"b.zip"}))  # its workbook is still whole
def test_a_container_that_is_cut_short_says_so(read, name):
    with pytest.raises(InvalidGraph, match="damaged"):
        read(FILES[name][:-30], name, directed=True)


def test_the_name_inside_a_zip_tells_the_format(read):
    graph = read(zipped({"a.adjlist": "1 2 3"}), "a.zip", directed=True)
    assert graph == Graph.from_edges([(1, 2), (1, 3)], directed=True)


def test_the_sheet_with_edges_is_found_or_asked_for(read):
    nodes = [("id", "name"), (1, "Bern")]
    assert read(workbook(nodes=nodes, roads=ROWS), directed=True) == EXPECTED
    both = workbook(old=ROWS[:2], new=ROWS)
    with pytest.raises(InvalidGraph, match=r"'old', 'new'.*--sheet"):
        read(both, directed=True)
    assert read(both, directed=True, sheet="new") == EXPECTED


def test_typed_cells_keep_their_meaning(read):
    span = datetime.timedelta(minutes=5)
    rows = [("u", "v", "duration", "oneway"), (1, 2.0, span, True), (2, 3.0, 2 * span, False)]
    columns = {name: cells for name, *cells in zip(*rows, strict=True)}
    expected = Graph.from_edges([(1, 2, 300), (2, 3, 600), (3, 2, 600)], directed=True)
    assert read(workbook(roads=rows)) == expected
    assert read(as_parquet(columns | {"shape": [b"\xff", b"\0"], "lanes": [[1], [2]]})) == expected


def test_a_weight_that_cannot_be_read_does_not_become_hops(read):
    with pytest.raises(InvalidGraph, match="formulas have no values"):
        read(workbook(roads=[("u", "v", "x"), (1, 2, "=1+1")]), directed=True)
    with pytest.raises(InvalidGraph, match="'weight' holds neither"):
        read(as_parquet({"u": [1], "v": [2], "weight": [[3]]}), directed=True)


def test_a_matrix_in_a_workbook(read):
    rows = [(), (None, None, "a", "b"), (None, "a", None, 2), (None, "b", 3, None)]
    expected = Graph.from_edges([("a", "b", 2), ("b", "a", 3)], directed=True)
    assert read(workbook(distances=rows)) == expected


@pytest.mark.parametrize(
    ("encoding", "cause"), [("cp1252", "line 2.*--encoding"), ("utf-16", "UTF-16.*--encoding")]
)
def test_another_encoding_is_asked_for_and_then_read(read, encoding, cause):
    with pytest.raises(InvalidGraph, match=cause):
        read(TEXT.encode(encoding), directed=True)
    assert read(TEXT.encode(encoding), directed=True, encoding=encoding) == EXPECTED
    with pytest.raises(InvalidGraph, match="no encoding 'klingon'"):
        read(TEXT, encoding="klingon")


@pytest.mark.parametrize("encoding", ["windows-1252", "utf-16", "utf-8", "gb18030"])
def test_xml_is_read_in_the_encoding_that_it_declares(read, encoding):
    xml = (
        f'<?xml version="1.0" encoding="{encoding}"?><graphml><graph edgedefault="directed">'
        '<edge source="€" target="é"/></graph></graphml>'
    )
    assert list(read(xml.encode(encoding)).labels) == ["é", "€"]
    assert list(read(xml.encode("gb18030"), encoding="gb18030").labels) == ["é", "€"]


def tar(file):
    with tarfile.open(fileobj=file, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("a.csv"))


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        (b"%PDF-1.7\n\xe2\xe3", "PDF"),
        (b"\x89PNG\r\n\x1a\n\0", "PNG"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1\0", r"\.xls"),
        (pickle.dumps(ROWS), "pickle"),
        (saved(tar), "tar"),
        (zipped({"a.shp": "", "a.dbf": ""}), "shapefile"),
        (zipped({"a.csv": "", "b.csv": ""}), "'a.csv', 'b.csv'"),
        (zipped({"a.csv": TEXT}, zipfile.ZIP_BZIP2), "unpack"),
        (bytes(range(256)), "binary"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_binary_file_is_named_for_what_it_is(read, content, kind):
    with pytest.raises(InvalidGraph, match=kind) as caught:
        read(content)
    assert "UTF-8" not in str(caught.value)


def with_sheet(rows, strings=""):
    with zipfile.ZipFile(io.BytesIO(workbook(roads=ROWS))) as book:
        members = {name: book.read(name) for name in book.namelist()}
    space = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
    members["xl/worksheets/sheet2.xml"] = (
        f"<worksheet {space}><sheetData>{rows}</sheetData></worksheet>"
    )
    members["xl/strings.xml"] = f"<sst {space}><si><t>{strings}</t></si></sst>"
    kind = "application/vnd.openxmlformats-officedocument.spreadsheetml.sharedStrings+xml"
    members["[Content_Types].xml"] = members["[Content_Types].xml"].replace(
        b"<Override",
        f'<Override PartName="/xl/strings.xml" ContentType="{kind}"/><Override'.encode(),
        1,
    )
    return zipped(members)


def repeated_text():
    column = pa.DictionaryArray.from_arrays(pa.array([0] * 100_000), ["x" * 100_000])
    return as_parquet({"u": column, "v": column}, store_schema=False)


BOMBS = {
    "gzip": lambda: gzip.compress(b"1,2\n" * 250_000) * 2000,
    "bzip2": lambda: bz2.compress(b"1" * 1_000_000) * 5000,
    "xz": lambda: lzma.compress(b"1,2\n" * 250_000) * 5000,
    "zip": lambda: zipped({"a.csv": b"1,2\n" * 15_000_000}),
    "long sheet": lambda: with_sheet("<row/>" * 10_000_000),
    "far row": lambda: with_sheet('<row r="999999999999"><c><v>1</v></c></row>'),
    "far cells": lambda: with_sheet('<row><c r="XFD1"><v>1</v></c></row>' * 100_000),
    "shared text": lambda: with_sheet('<row><c t="s"><v>0</v></c></row>' * 100_000, "x" * 100_000),
    "parquet rows": lambda: as_parquet(dict.fromkeys("uv", pa.repeat(1, 10_000_000))),
    "parquet text": repeated_text,
}
CAPPED = """
import resource, sys, openpyxl, pyarrow.parquet, qroute.formats.tables
from tests.support.processes import megabytes
cap = int(megabytes("self", "VmData") + 1500) << 20
resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
before = megabytes("self")
try:
    qroute.read_graph(sys.argv[1], directed=True)
except qroute.InvalidGraph as error:
    print(error, megabytes("self", "VmHWM") - before < 150)
"""


@pytest.mark.parametrize("kind", BOMBS)
def test_a_file_that_expands_too_far_is_refused_under_a_cap_on_memory(tmp_path, kind):
    (tmp_path / "bomb").write_bytes(BOMBS[kind]())
    said = subprocess.check_output([sys.executable, "-c", CAPPED, tmp_path / "bomb"], text=True)
    assert "expands more than 100 times" in said
    assert said.endswith("True\n")
