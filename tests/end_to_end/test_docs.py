"""Runs the manual: every `pycon` and `console` block of a page, in order."""

import doctest
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from matplotlib.image import imread

from qroute.errors import BY_CODE
from qroute.settings import Settings
from tests.support.public_data import ROOT, missing

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)


def pages_with(*languages):
    pages = [page for page in PAGES if any(blocks(page, name) for name in languages)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pytest.fixture
def stack(empty_cluster, tmp_path, monkeypatch):
    """What a reader has: a Redis, a worker, and the examples."""
    cluster = empty_cluster()
    cluster.worker()
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("QROUTE_REDIS_URL", cluster.url)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    return cluster


@pages_with("pycon")
def test_python_examples(page, stack):
    text = "\n".join(blocks(page, "pycon"))
    session = doctest.DocTestParser().get_doctest(text, {}, page.name, None, 0)
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(session)
    assert attempted > 0
    assert failed == 0


@pages_with("console")
def test_shell_examples(page, stack):
    """Each `$` line runs in one shell, and the lines below it are its standard output."""
    text = "".join(blocks(page, "console"))
    if "localhost:8000" in text:
        if not shutil.which("curl"):
            missing("curl is not installed")
        text = text.replace("http://", "").replace("localhost:8000", stack.gateway().url)
    steps = re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", text, re.M)
    script = "set -e\n" + "".join(f"{command}\nprintf '\\0'\n" for command, _ in steps)
    done = subprocess.run(["bash", "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    checker, flags = doctest.OutputChecker(), doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    for (command, expected), output in zip(steps, done.stdout.split("\0")[:-1], strict=True):
        assert checker.check_output(expected, output, flags), f"{command} gave {output}"


def test_the_warehouse_robots_reroute(tmp_path):
    command = [sys.executable, ROOT / "examples/warehouse.py", tmp_path / "floor.png"]
    lines = subprocess.check_output(command, text=True).splitlines()
    before, after = ([float(cost) for cost in re.findall(r"[\d.]+", line)] for line in lines)
    assert before[2] == 45  # straight down the middle aisle
    assert after[2] > before[2]
    assert all(new >= old for old, new in zip(before, after, strict=True))
    assert imread(tmp_path / "floor.png").shape[1] > 1000


def test_the_warehouse_robots_give_up_the_slow_aisle(tmp_path):
    command = [sys.executable, ROOT / "examples/slow_aisle.py", tmp_path / "aisle.png"]
    lines = subprocess.check_output(command, text=True).splitlines()
    (use, seconds), (last_use, last_seconds) = (
        map(float, re.findall(r"[\d.]+", line)) for line in lines
    )
    assert use >= 66  # it is the only shortest way to four of the six shelves
    assert last_use == 0
    assert last_seconds < seconds
    assert imread(tmp_path / "aisle.png").shape[1] > 1000


def test_every_setting_and_error_is_documented():
    operating, client = ((ROOT / f"docs/{name}.md").read_text() for name in ("operating", "client"))
    assert not [name for name in Settings.model_fields if f"`{name.upper()}`" not in operating]
    assert not [code for code in BY_CODE if f"`{code}`" not in client]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert not [target for target in targets if not (page.parent / target).exists()]
