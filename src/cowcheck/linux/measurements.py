"""The runner's timings and counts, as CSV and as a plot."""

import csv
import io
from collections import defaultdict
from dataclasses import dataclass
from statistics import median

from cowcheck.host import plotting
from cowcheck.linux.boot.machine import Session

# What the experiments of kernel/runner/copies.c use.
FEATURES = (("mprotect", "swap", "ksm"), ("mprotect", "thp"))


@dataclass(frozen=True)
class Measurement:
    experiment: str
    series: str
    case: str
    unit: str
    samples: list[float]


def read(session: Session, design: str = "") -> list[Measurement]:
    """Under a design's rules, the series is that design."""
    samples = defaultdict(list)
    for experiment, series, case, value, unit in csv.reader(session.words("sample")):
        samples[experiment, design or series, case, unit].append(float(value))
    return [Measurement(*key, values) for key, values in samples.items()]


def summary(measurements: list[Measurement]) -> list[str]:
    cases = defaultdict(list)
    for each in measurements:
        cases[f"{each.experiment}, {each.case} ({each.unit})"].append(
            f"{each.series} {median(each.samples):g}"
        )
    return [f"{case}: {', '.join(values)}" for case, values in cases.items()]


def table(session: Session, measurements: list[Measurement]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow("kernel platform experiment series case unit median min max samples".split())  # noqa: SIM905
    for each in measurements:
        numbers = (median(each.samples), min(each.samples), max(each.samples), len(each.samples))
        writer.writerow(
            (session.release, session.platform, each.experiment, each.series, each.case, each.unit, *numbers)
        )
    return text.getvalue()


def plot(session: Session, measurements: list[Measurement]) -> str:
    """SVG with a panel for each experiment, and the median of each case."""
    experiments = list(dict.fromkeys(each.experiment for each in measurements))
    figure = plotting.figure(12, 1.8 * len(experiments))
    warning = ": these times are the emulator's, and say nothing about hardware" * session.emulated
    figure.suptitle(session.label + warning)
    for number, experiment in enumerate(experiments, 1):
        axes = figure.add_subplot((len(experiments) + 1) // 2, 2, number)
        rows = [each for each in measurements if each.experiment == experiment]
        cases, series = (
            list(dict.fromkeys(names)) for names in zip(*((r.case, r.series) for r in rows), strict=True)
        )
        width = 0.8 / len(series)
        for offset, name in enumerate(series):
            bars = {cases.index(row.case): median(row.samples) for row in rows if row.series == name}
            axes.bar([at - 0.4 + (offset + 0.5) * width for at in bars], [*bars.values()], width, label=name)
        axes.set_xticks(range(len(cases)), cases)
        axes.set(title=experiment, ylabel=rows[0].unit)
        if len(series) > 1:
            axes.legend()
    return plotting.svg(figure)
