"""The compose file, as Compose itself reads it. No engine is needed."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from .support import require

COMPOSE_FILE = Path(__file__).parent.parent / "docker/compose.yaml"


@pytest.fixture(scope="module")
def services():
    for compose in (["docker-compose"], ["docker", "compose"]):
        if (
            shutil.which(compose[0])
            and not subprocess.run([*compose, "version"], capture_output=True).returncode
        ):
            return json.loads(
                subprocess.check_output([*compose, "-f", COMPOSE_FILE, "config", "--format", "json"])
            )["services"]
    require(False, "Docker Compose is not installed")


def test_a_master_and_three_uneven_workers(services):
    roles = {
        name: (service["hostname"], *service["command"], service.get("cpus"))
        for name, service in services.items()
    }
    assert roles == {
        "master": ("master", "master", None),
        "worker1": ("worker1", "worker", 1),
        "worker2": ("worker2", "worker", 0.5),
        "worker3": ("worker3", "worker", 0.33),
    }
    assert all(Path(it["build"]["context"], it["build"]["dockerfile"]).is_file() for it in services.values())


def test_ports_are_published_on_loopback_only(services):
    assert {port.get("host_ip") for it in services.values() for port in it.get("ports", ())} == {"127.0.0.1"}
