import pytest

from qroute import InvalidRequest
from qroute.settings import Settings


def test_an_argument_comes_before_a_variable_and_an_empty_variable_is_unset(monkeypatch):
    variables = {"LEASE": "7", "TIMEOUT": "8", "NAMESPACE": "", "CLIENT_CACHE_BYTES": "2MB"}
    for name, text in variables.items():
        monkeypatch.setenv(f"QROUTE_{name}", text)
    monkeypatch.setenv("qroute_log_json", "yes")
    settings = Settings(timeout=9)
    assert (settings.lease, settings.timeout, settings.namespace) == (7, 9, "qroute")
    assert (settings.client_cache_bytes, settings.log_json) == (2_000_000, True)


def test_a_bad_variable_and_an_unknown_argument_are_refused(monkeypatch):
    with pytest.raises(InvalidRequest, match="timeuot"):
        Settings(timeuot=1)
    monkeypatch.setenv("QROUTE_LEASE", "soon")
    with pytest.raises(InvalidRequest, match="bad setting: lease"):
        Settings()
