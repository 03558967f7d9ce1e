"""The tools that answer, and which build of each is installed."""

import os
import shutil
from importlib import metadata
from pathlib import Path

from cowcheck.core.errors import MissingTool
from cowcheck.engines import coq
from cowcheck.engines.compiled import build
from cowcheck.engines.tla import apalache, install

# Without these, a run that skipped claims has no answer. The others are extras.
ESSENTIAL = ("compiled", "tlc", "z3")


def _stamp(path: Path) -> str:
    return f"{path.resolve()} {path.stat().st_size} {path.stat().st_mtime_ns}"


def fingerprint(engine: str) -> str:
    """Changes whenever the engine does. Raises MissingTool."""
    if engine in ("compiled", "random"):
        return build.own_code()
    if engine == "tlc":
        return f"{_stamp(Path(install.java()))} {install.digest(install.jar())}"
    if engine in ("apalache", "inductive"):
        launcher = Path(apalache.program()).resolve()
        jars = [*launcher.parent.parent.glob("lib/apalache*.jar"), Path(os.environ.get("APALACHE_JAR", ""))]
        return " ".join(_stamp(file) for file in (launcher, *jars) if file.is_file())
    if engine == "coq":
        if not (coqc := shutil.which("coqc")):
            raise MissingTool("coqc is not installed; on Debian, install the packages coq and libcoq-iris")
        return coq.installation(coqc)
    return metadata.version("z3-solver")
