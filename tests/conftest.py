import os
import uuid

import pytest
from hypothesis import HealthCheck, settings

from . import cluster
from .support import UNEVEN, Site

settings.register_profile(
    "quick", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


def _running(shape):
    if reason := cluster.missing_requirement(shape):
        if os.environ.get("CI"):
            pytest.fail(f"Hadoop tests may not be skipped in CI: {reason}")
        pytest.skip(reason)
    with cluster.started(shape) as environment:
        yield environment


@pytest.fixture(scope="session")
def cluster_environment():
    yield from _running(cluster.ONE_NODE)


@pytest.fixture(scope="module")
def uneven_environment():
    yield from _running(UNEVEN)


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


@pytest.fixture
def uneven(tmp_path, uneven_environment):
    return Site("hadoop", tmp_path, uneven_environment, f"/tests/{uuid.uuid4().hex}", UNEVEN)
