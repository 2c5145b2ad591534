"""The Compose file is validated, and its commands run as local processes. No container runs."""

import json
import os
import shutil
import subprocess
import sys

import httpx
import pytest

from tests.support.oracle import EIGHT_EDGES
from tests.support.processes import QROUTE, environment, free_port, wait_until
from tests.support.public_data import ROOT, missing


@pytest.fixture
def project(tmp_path):
    for name in ("docker-compose.yml", "Dockerfile", "Makefile"):
        shutil.copy(ROOT / name, tmp_path)
    return tmp_path


def make_secrets(project):
    subprocess.run(["make", ".env", f"PYTHON={sys.executable}"], cwd=project, check=True)
    return dict(line.split("=") for line in (project / ".env").read_text().split())


def configure(project):
    command = ["docker-compose"] if shutil.which("docker-compose") else ["docker", "compose"]
    if not shutil.which(command[0]) or subprocess.run([*command, "version"]).returncode:
        missing("Docker Compose is not installed")
    command += ["config", "--format", "json"]
    return subprocess.run(command, cwd=project, env=environment(), capture_output=True, text=True)


def test_secrets_are_random_private_and_written_once(project):
    secrets = make_secrets(project)
    assert len({*secrets.values()}) == 2
    assert min(map(len, secrets.values())) >= 32
    assert (project / ".env").stat().st_mode & 0o077 == 0
    assert make_secrets(project) == secrets
    assert ".env" in (ROOT / ".gitignore").read_text().split()


def test_the_file_needs_its_secrets_and_publishes_only_on_loopback(project):
    assert "make up" in configure(project).stderr
    make_secrets(project)
    services = json.loads(configure(project).stdout)["services"]
    ports = [port for service in services.values() for port in service.get("ports", ())]
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}
    assert not {"ports", "container_name"} & set(services["worker"])  # either would bar --scale
    assert services["redis"]["volumes"][0]["target"] == "/data"
    assert "USER 10001" in (project / "Dockerfile").read_text()


def test_its_commands_variables_and_health_checks_work(project, new_cluster):
    secrets = make_secrets(project)
    services = json.loads(configure(project).stdout)["services"]
    cluster = new_cluster(*services["redis"]["command"][1:], password=secrets["REDIS_PASSWORD"])
    port = str(free_port())

    def local(text):
        for old, new in {
            "redis:6379": f"127.0.0.1:{cluster.port}",
            "redis-cli": f"redis-cli -p {cluster.port}",
            "0.0.0.0": "127.0.0.1",
        }.items():
            text = text.replace(old, new)
        return port if text == "8000" else text.replace(":8000/", f":{port}/")

    def variables(name):
        given = services[name]["environment"]
        return environment() | {key: local(value) for key, value in given.items()}

    def is_healthy(name):
        kind, *command = map(local, services[name]["healthcheck"]["test"])
        command = ["sh", "-c", *command] if kind == "CMD-SHELL" else command
        path = os.pathsep.join([os.path.split(sys.executable)[0], os.environ["PATH"]])
        return subprocess.run(command, env=variables(name) | {"PATH": path}).returncode == 0

    assert is_healthy("redis")
    assert not is_healthy("gateway")
    for name in ("worker", "worker", "gateway"):
        cluster.spawn([*QROUTE, *map(local, services[name]["command"])], env=variables(name))
    wait_until(lambda: is_healthy("gateway") and len(cluster.client().status().workers) == 2)
    assert cluster.client().status().warnings == []

    url = f"http://127.0.0.1:{port}/v1/routes"
    body = {"graph": {"edges": EIGHT_EDGES, "directed": False}, "start": 0, "goal": 7}
    token = {"Authorization": f"Bearer {secrets['QROUTE_TOKEN']}"}
    assert httpx.post(url, json=body, trust_env=False).status_code == 401
    assert httpx.post(url, json=body, headers=token, trust_env=False).json()["cost"] == 3


def test_settings_in_the_env_file_reach_the_services(project):
    make_secrets(project)
    with (project / ".env").open("a") as file:
        file.write("QROUTE_JOB_TIME_LIMIT=7\nQROUTE_REDIS_URL=redis://localhost:6379\n")
        file.write("QROUTE_PROCESSES=2\n")
    services = json.loads(configure(project).stdout)["services"]
    for name in ("worker", "gateway"):
        assert services[name]["environment"]["QROUTE_JOB_TIME_LIMIT"] == "7"
        assert services[name]["environment"]["QROUTE_REDIS_URL"].endswith("@redis:6379")
    assert services["gateway"]["environment"]["QROUTE_PROCESSES"] == "2"
    assert not services["worker"]["environment"]["QROUTE_TOKEN"]
