"""Generates clients from a gateway's /openapi.json, and runs a program in `generated` on each."""

import json
import os
import shutil
import subprocess
import uuid
from pathlib import Path

import pytest

from tests.support.gateway import connect
from tests.support.public_data import ROOT, missing

PROGRAMS = Path(__file__).with_name("generated")
PYTHON_TOOLS, NODE_MODULES = ROOT / ".generator/bin", ROOT / "node_modules"
# From a to c is 10, a turn of 4, and 10. The point is 3 away from a quarter of the way to b.
EXPECTED = {"nodes": ["a", "b", "c"], "costs": [24, 21.5], "snap": 3, "error": "unknown_node"}


@pytest.fixture(scope="module")
def gateway(cluster):
    return cluster.gateway()


@pytest.fixture
def document(gateway, tmp_path):
    with connect(gateway) as http:
        reply = http.get("/openapi.json").raise_for_status()
    (tmp_path / "openapi.json").write_text(reply.text)
    return reply.json()


@pytest.fixture
def run(tmp_path):
    def output(tool, *arguments):
        if not shutil.which(tool):
            missing(f"{tool} is not installed; `make test` installs the generators")
        variables = os.environ | {"PATH": f"{PYTHON_TOOLS}{os.pathsep}{os.environ['PATH']}"}
        done = subprocess.run(
            [tool, *arguments], cwd=tmp_path, env=variables, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return output


def test_python_has_every_operation_and_solves_a_route(gateway, document, run, tmp_path):
    options = ["--path", "openapi.json", "--meta", "none", "--fail-on-warning"]
    run(PYTHON_TOOLS / "openapi-python-client", "generate", *options)
    operations = [each for path in document["paths"].values() for each in path.values()]
    modules = (tmp_path / "qroute_client/api").glob("*/[a-z]*.py")
    assert sorted(path.stem for path in modules) == sorted(o["operationId"] for o in operations)
    unnamed = list((tmp_path / "qroute_client/models").glob("*_type_[0-9]*"))
    assert not unnamed

    program = shutil.copy(PROGRAMS / "python_client.py", tmp_path)
    seen = run(PYTHON_TOOLS / "python", program, gateway.url, f"depots/{uuid.uuid4().hex}")
    assert json.loads(seen) == EXPECTED


@pytest.mark.parametrize(
    ("program", "generator", "options"),
    [
        ("openapi_fetch", "openapi-typescript", "openapi.json -o qroute.ts"),
        ("hey_api", "openapi-ts", "-i ./openapi.json -o qroute"),
    ],
    ids=["openapi-typescript", "hey-api"],
)
@pytest.mark.usefixtures("document")
def test_typescript_compiles_and_solves_a_route(
    gateway, run, tmp_path, program, generator, options
):
    if not shutil.which("node"):
        missing("node is not installed")
    (tmp_path / "node_modules").symlink_to(NODE_MODULES)
    shutil.copy(PROGRAMS / f"{program}.ts", tmp_path)
    run(NODE_MODULES / ".bin" / generator, *options.split())
    strict = ["--strict", "--target", "es2023", "--module", "node16", "--outDir", "built"]
    run(NODE_MODULES / "typescript-7/bin/tsc", *strict, f"{program}.ts")
    assert json.loads(run("node", f"built/{program}.js", gateway.url, uuid.uuid4().hex)) == EXPECTED
