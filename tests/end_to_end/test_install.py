"""Each way to install, in a new environment outside the checkout."""

import shutil
import subprocess
import sys
import sysconfig

import pytest
from playwright.sync_api import expect

from tests.support.browser import chromium
from tests.support.processes import Process, environment, free_port
from tests.support.public_data import ROOT, missing


def run(*command, cwd, **settings):
    done = subprocess.run(
        command, cwd=cwd, env=environment(**settings), capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def source(tmp_path):
    """A copy of the project as a repository of its own, with any uncommitted changes."""
    if not shutil.which("git"):
        missing("git is not installed")
    shutil.copytree(
        ROOT,
        tmp_path / "source",
        ignore=shutil.ignore_patterns(".*", "__pycache__", "node_modules"),
    )
    identity = ["-c", "user.name=qroute", "-c", "user.email=qroute@localhost"]
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Copy"]):
        run("git", *identity, *step, cwd=tmp_path / "source")
    return tmp_path / "source"


def install(folder, *arguments):
    run(sys.executable, "-m", "venv", "--without-pip", "venv", cwd=folder)
    python = folder / "venv/bin/python"
    run(sys.executable, "-m", "pip", "--python", python, "install", *arguments, cwd=folder)
    return python


@pytest.mark.parametrize("form", ["wheel", "git"])
def test_the_command_and_its_page_work(source, tmp_path, form):
    target = f"git+file://{source}"
    if form == "wheel":
        run(sys.executable, "-m", "pip", "wheel", "--no-deps", source, cwd=tmp_path)
        [target] = tmp_path.glob("*.whl")
    python = install(tmp_path, "--no-deps", target)
    # Borrow the dependencies. A plain path does not bring the editable install along.
    [packages] = tmp_path.glob("venv/lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    # numba checks its cache against each source's hash, so the checkout's spares a compilation.
    for cached in (ROOT / "worker").rglob("*.nb[ic]"):
        target_directory = packages / cached.parent.relative_to(ROOT / "worker")
        target_directory.mkdir(exist_ok=True)
        shutil.copy(cached, target_directory)
    shutil.move(source / "examples/eight-nodes.csv", tmp_path)

    where = run(python, "-c", "import qroute_worker; print(qroute_worker.__file__)", cwd=tmp_path)
    assert where.startswith(str(packages))
    solve = [python.with_name("qroute"), "solve", "eight-nodes.csv", "--start", "3", "--goal", "7"]
    assert run(*solve, cwd=tmp_path).startswith("3 -> 2 -> 7\n")
    page_files = [
        {path.relative_to(root) for path in root.glob("qroute_service/web/static/**/*.*")}
        for root in (packages, source / "service")
    ]
    assert page_files[0] == page_files[1] != set()
    if form == "git":  # it has the wheel's files
        return

    port = str(free_port())
    serve = [python.with_name("qroute"), "serve", "eight-nodes.csv", "--port", port]
    gateway = Process(serve, tmp_path / "log", cwd=tmp_path, env=environment())
    try:
        with chromium() as browser:
            gateway.wait_for(address := f"http://127.0.0.1:{port}")
            page = browser.new_page()
            page.goto(address)
            for stop, node in (("Start", "3"), ("Goal", "7")):
                page.get_by_role("combobox", name=stop).fill(node)
                page.keyboard.press("Enter")
            expect(page.get_by_label("Nodes").locator("li")).to_have_text(["3", "2", "7"])
    finally:
        gateway.end()


def test_the_client_alone_solves_without_numba_and_names_its_extra(source, tmp_path, cluster):
    script = """
import importlib.util, qroute
assert not any(map(importlib.util.find_spec, ["numba", "rq", "scipy", "qroute_worker"]))
try:
    graph = qroute.read_graph("source/examples/eight-nodes.csv")
except qroute.InvalidGraph as error:
    print(error)
    graph = qroute.Graph.from_edges([(3, 7)])
with qroute.Client() as client:
    print(client.solve(graph, 3, 7).nodes)
"""
    python = install(tmp_path, source / "client")
    said = run(python, "-c", script, cwd=tmp_path, redis_url=cluster.url)
    assert "client[files]" in said
    assert said.endswith("[3, 7]\n")
    install(tmp_path, f"{source}/client[files]")
    assert run(python, "-c", script, cwd=tmp_path, redis_url=cluster.url) == "[3, 2, 7]\n"


def test_the_client_works_on_its_oldest_redis_py(source, tmp_path, cluster):
    script = """
import asyncio, qroute, redis
graph = qroute.Graph.from_edges([(n, n + 1) for n in range(20_000)])
with qroute.Client() as client:
    client.put_graph(graph, "oldest")
    client.update("oldest", close=[(0, 1)], reason="works", request_id="r")
    print(redis.__version__, client.solve("oldest", 1, 20_000).cost)
    client.status()

async def main():
    async with qroute.AsyncClient() as client:
        print((await client.solve("oldest", 2, 20_000)).cost)
        await client.delete_graph("oldest")
asyncio.run(main())
"""
    python = install(tmp_path, source / "client", "redis==4.6.0")
    assert (
        run(python, "-c", script, cwd=tmp_path, redis_url=cluster.url) == "4.6.0 19999.0\n19998.0\n"
    )
