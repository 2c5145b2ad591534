"""Public test data, which is read in place and never copied into the project."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
DATA = Path(os.environ.get("QROUTE_TEST_DATA", ROOT.parent / "shared" / "data"))


def missing(reason):
    """Skip the test, except in CI, where nothing may be missing."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def public(name):
    """The path of a public data file or folder."""
    if not (DATA / name).exists():
        missing(f"{name} is not in the public test data; QROUTE_TEST_DATA names its folder")
    return DATA / name
