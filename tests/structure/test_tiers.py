import tiers


def test_every_test_is_in_exactly_one_of_the_tiers_after_the_first():
    kernel = next(name for name in tiers.EVERY_PART if "kernel" in name)
    tools = {"new": set(), "cheap": {"java"}, "coq": {"coqc"}, "dear": set(), "endless": set()}
    tools |= {"browser": {"chromium"}, kernel: {"qemu-system-x86_64"}}
    tools |= {"tests/litmus/test_herd.py::slow": set()}
    costs = {
        "tests/litmus/test_herd.py::slow": 1e6,
        "cheap": 1,
        "coq": 1,
        "dear": tiers.QUICK_BUDGET,
        "endless": 1e6,
        kernel: 1e6,
    }
    assert tiers.share(tools, costs) == {
        "quick": {"new", "cheap"},
        "test": {"new", "cheap", "coq", "dear", kernel},
        "full": {"tests/litmus/test_herd.py::slow", "browser"},
        "deep": {"endless"},
    }
