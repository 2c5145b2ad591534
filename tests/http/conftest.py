import uuid

import pytest

from tests.support.gateway import SQUARE, connect


@pytest.fixture(scope="module")
def gateway(cluster):
    return cluster.gateway()


@pytest.fixture(scope="module")
def http(gateway):
    with connect(gateway) as client:
        yield client


@pytest.fixture
def square(http):
    name = uuid.uuid4().hex
    http.post("/v1/graphs", json=SQUARE | {"name": name}).raise_for_status()
    return name


@pytest.fixture
def ask(http, square):
    def post(path, headers=None, **fields):
        return http.post(f"/v1/{path}", json={"graph": square} | fields, headers=headers)

    return post
