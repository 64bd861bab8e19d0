"""What the user's `on_fit` returned."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import fmean

from tracked_harness.record.record import Record
from tracked_harness.record.storage.fit_files import own_files
from tracked_harness.report.tables.grid import Grid
from tracked_harness.text import number


def tables(record: Record) -> Iterator[Grid]:
    numbers, files = defaultdict(list), defaultdict(list)
    for (algorithm, split), fit in sorted(record.fits.items()):
        for name, value in fit.diagnostics.items():
            numbers[name, algorithm].append(value)
        for name in own_files([fit]):
            files[name].append(split)
    rows = [[*names, *(number(of(values)) for of in (fmean, min, max))] for names, values in sorted(numbers.items())]
    if rows:
        yield Grid(["number", "algorithm", "mean over the folds", "least", "most"], rows)
    if files:
        note = "Each is among the artifacts of its fold's run, and in the record's diagnostics.zip."
        yield Grid(["file", "folds that have it"], [[name, f"{len(at):,}"] for name, at in files.items()], note=note)
