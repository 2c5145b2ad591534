import pytest

from qroute import read_graph


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")

    def write_and_read(content, name="graph.csv", **options):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_graph(folder / name, **options)

    return write_and_read
