"""`run --kernel host`, inside a guest that is given this Python and this checkout. It has no Java."""

import io
import json
import re
import subprocess
import sys
import sysconfig
import tarfile
from dataclasses import replace
from pathlib import Path

import pytest
from support import ROOT, TIMEOUT

from cowcheck.host.paths import cache_dir
from cowcheck.linux.boot import build

pytestmark = [pytest.mark.needs("qemu-system-x86_64", "busybox", "gcc"), pytest.mark.xdist_group("qemu")]
PACKAGES = (
    "bs4",
    "soupsieve",
    "z3",
    "click",
    "rich",
    "lark",
    "filelock",
    "platformdirs",
    "psutil",
    "pygments",
    "typing_extensions.py",
)
UNUSED = re.compile(r"/(test|tests|site-packages|config-[^/]*|idlelib|ensurepip|tkinter|lib2to3)$|\.opt-")
SCENARIO = "parent: write 1\nparent: merge\nparent: fork child\nparent: write 2\nchild: read\n"
SCRIPT = """
tar xf /files.tar -C /
export PYTHONPATH={path} COWCHECK_CACHE={cache}
run() {{ {python} -m cowcheck run /x.cow --kernel host "$@" 2>&1 | cat; }}
settings() {{ cd /sys; cat kernel/mm/ksm/run kernel/mm/ksm/pages_to_scan /proc/sys/vm/page-cluster \
    fs/cgroup/cgroup.subtree_control /proc/modules | md5sum; }}
settings; run
run --json --load-module --module /cowcheck.ko; settings
run --json --load-module --module /cowcheck.ko --configure; settings
"""


def archive(python, site):
    library = Path(sysconfig.get_path("stdlib"))
    linked = subprocess.check_output(
        ["ldd", python, *library.glob("lib-dynload/*.so"), *site.glob("z3/lib/libz3.so")], text=True
    )
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w", dereference=True) as tar:
        packages = [site / name for name in PACKAGES if (site / name).exists()]
        shared = set(re.findall(r"(/\S+) \(0x", linked))
        for path in (python, library, *shared, *packages, ROOT / "src", build.runner().parent):
            tar.add(path, filter=lambda entry: None if UNUSED.search(entry.name) else entry)
    return packed.getvalue()


@pytest.mark.deep
@pytest.mark.parametrize("version", ["6.12"])
def test_the_host_changes_only_what_it_may_and_restores_it(guest):
    python, site = Path(sys.executable).resolve(), Path(sysconfig.get_path("purelib"))
    script = SCRIPT.format(python=python, path=f"{ROOT}/src:{site}", cache=cache_dir(""))
    files = {"files.tar": archive(python, site), "x.cow": SCENARIO.encode()}
    boot = replace(guest, megabytes=2048).shell(script, TIMEOUT, files)
    output = boot.output
    assert "error: the cowcheck module is not loaded; --load-module" in output, boot.console
    timid, bold = map(json.loads, re.findall(r"^\{.*", output, re.MULTILINE))
    assert "--configure" in timid["reason"]
    assert (bold["reads"], bold["notes"]) == ([1], [])
    before, *later = re.findall(r"^[0-9a-f]{32}", output, re.MULTILINE)
    assert later == [before, before]
