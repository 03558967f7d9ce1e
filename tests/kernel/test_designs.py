"""Which design a kernel is compared with."""

import pytest

from cowcheck.linux.conform.replay import borrowed_design, design_for

pytestmark = pytest.mark.quick


@pytest.mark.parametrize("release", ["6.1.0-53-cloud-amd64", "6.12.122+deb12-cloud-amd64", "7.3.8-rc1"])
def test_a_kernel_has_its_own_design(release):
    assert release.startswith(design_for(release).name.removeprefix("linux-") + ".")
    assert borrowed_design(release) == []


@pytest.mark.parametrize(
    ("release", "nearest"), [("6.6.1", "6.1"), ("6.8.0", "6.12"), ("6.18.2", "7.3"), ("8.0.0", "7.3")]
)
def test_any_other_gets_the_nearest_and_is_told_so(release, nearest):
    assert design_for(release).name == f"linux-{nearest}"
    assert borrowed_design(release)[0].endswith(f"the nearest, linux-{nearest}")
