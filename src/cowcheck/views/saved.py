"""The saved output of `suite --json` and `run --kernel --json`, read back for a report."""

import json
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cowcheck.core.errors import BadInput, Location
from cowcheck.host import textfile, tracefile
from cowcheck.questions.suite import Judgement, Status

_RUN_KEYS = {"scenario": str, "kernel": str, "emulated": bool, "verdict": str, "reads": list}


@dataclass(frozen=True)
class SavedClaim:
    name: str
    says: str
    judgement: Judgement


@dataclass(frozen=True)
class SavedSuite:
    file: Path
    claims: list[SavedClaim]

    @property
    def counts(self) -> Counter[str]:
        return Counter(claim.judgement.counted_as for claim in self.claims)


def read_suite(file: Path) -> SavedSuite:
    text = textfile.read(file, tracefile.MAX_BYTES)

    def refuse(cause: str, line: int = 1) -> BadInput:
        return BadInput(f"this is not the result of `cowcheck suite --json`: {cause}", Location(file, line))

    try:
        document = json.loads(text)
    except json.JSONDecodeError as error:
        raise refuse(f"not valid JSON: {error.msg}", error.lineno) from None
    except (ValueError, RecursionError):
        raise refuse("it is nested too deeply, or a number is too long") from None
    if not isinstance(document, dict) or not isinstance(document.get("claims"), list):
        failed = isinstance(document, dict) and "error" in document
        raise refuse(f"that run ended with: {document['error']}" if failed else "it lacks the list 'claims'")

    claims = []
    for number, written in enumerate(document["claims"], 1):
        # Older files have no `says`.
        fields = {"says": ""} | (written if isinstance(written, dict) else {})
        for key in ("name", "says", "status", "message"):
            if not isinstance(fields.get(key), str) or (key == "status" and fields[key] not in list(Status)):
                raise refuse(f"claim {number} lacks a valid '{key}'")
        judgement = Judgement(Status(fields["status"]), fields["message"])
        claims.append(SavedClaim(fields["name"], fields["says"], judgement))
    return SavedSuite(file, claims)


def read_runs(file: Path) -> list[dict[str, Any]]:
    runs = []
    for number, line in enumerate(textfile.read(file, tracefile.MAX_BYTES).split("\n"), 1):
        if not line.strip():
            continue
        try:
            run = json.loads(line)
        except (ValueError, RecursionError):
            run = None
        for key, kind in _RUN_KEYS.items():
            if not isinstance(run, dict) or not isinstance(run.get(key), kind):
                cause = f"this is no line from `cowcheck run --kernel --json`: it lacks a valid '{key}'"
                raise BadInput(cause, Location(file, number))
        if not isinstance(run.get("eager", []), list):
            raise BadInput("'eager' must be a list of the expected values", Location(file, number))
        runs.append(run)
    return runs
