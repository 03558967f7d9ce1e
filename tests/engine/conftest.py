import pytest
from support import TIMEOUT

from cowcheck.engines.compiled import build
from cowcheck.systems.cow import programs


@pytest.fixture(scope="session")
def engine():
    return build.executable(programs.search(), TIMEOUT)
