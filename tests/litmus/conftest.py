import pytest

from cowcheck.core.errors import MissingTool, NoAnswer
from cowcheck.linux import herd, memory_model


@pytest.fixture(scope="session")
def kernel_tree():
    try:
        return memory_model.fetch()
    except MissingTool as missing:
        pytest.skip(str(missing))


@pytest.fixture(scope="session")
def herd7(kernel_tree):
    try:
        return herd.command()
    except (MissingTool, NoAnswer) as missing:
        pytest.skip(f"herd7 cannot be had: {missing}")
