import os
import uuid

import pytest
from hypothesis import HealthCheck, settings

from . import cluster
from .support import Site

settings.register_profile(
    "quick", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def cluster_environment():
    """The variables of a running cluster. One that was already up is used, and left up."""
    if reason := cluster.missing_requirement():
        if os.environ.get("CI"):
            pytest.fail(f"Hadoop tests may not be skipped in CI: {reason}")
        pytest.skip(reason)
    was_up = cluster.is_up()
    cluster.up()
    yield cluster.environment()
    if not was_up:
        cluster.down()


def _site(request, runner):
    directory = request.getfixturevalue("tmp_path")
    if runner != "hadoop":
        return Site(runner, directory)
    return Site(
        runner, directory, request.getfixturevalue("cluster_environment"), f"/tests/{uuid.uuid4().hex}"
    )


ON_HADOOP = pytest.param("hadoop", marks=pytest.mark.hadoop)


@pytest.fixture(params=["inline", "local", ON_HADOOP])
def anywhere(request):
    return _site(request, request.param)


@pytest.fixture(params=["inline", "local"])
def one_machine(request):
    return _site(request, request.param)


@pytest.fixture(params=["local", ON_HADOOP])
def in_processes(request):
    return _site(request, request.param)


@pytest.fixture
def local(request):
    return _site(request, "local")


@pytest.fixture(params=[ON_HADOOP])
def hadoop(request):
    return _site(request, "hadoop")
