"""The report's plots by name, for `Study.plot`."""

from collections.abc import Callable, Iterator

from matplotlib.figure import Figure

from tracked_harness.errors import InputError, suggestion
from tracked_harness.record.record import Record
from tracked_harness.report.plots import comparison as plots
from tracked_harness.report.plots import contenders, diagnostics, race
from tracked_harness.report.plots.canvas import Plot, house_style
from tracked_harness.report.text import content
from tracked_harness.text import listing, quoted

_OF_THE_STUDY = {
    "scores": plots.scores,
    "gaps": plots.gaps,
    "folds": plots.by_fold,
    "splits": plots.split_map,
    "race": race.race,
    "time": plots.against_time,
}
_OF_CONTENDERS = {"calibration": contenders.calibration, "lift": contenders.lift}
OF_ONE_ALGORITHM: dict[str, Callable[[Record, str], Iterator[Plot]]] = {
    "confusion": diagnostics.confusion,
    "roc": diagnostics.roc,
    "predicted": diagnostics.predicted,
    "residuals": diagnostics.residuals,
    "timeline": diagnostics.over_time,
}
KINDS = (*_OF_THE_STUDY, *_OF_CONTENDERS, *OF_ONE_ALGORITHM)


def _draw(record: Record, kind: str, names: list[str]) -> Iterator[Plot]:
    if kind in _OF_THE_STUDY:
        return _OF_THE_STUDY[kind](record)
    if kind in _OF_CONTENDERS:
        return _OF_CONTENDERS[kind](record, names)
    return OF_ONE_ALGORITHM[kind](record, names[0]) if names else iter(())


def figure(record: Record, kind: str, algorithm: str | None, decided: str | None, page: int) -> Figure:
    if kind not in KINDS:
        raise InputError(f"There is no plot {quoted(kind)}. The plots are {listing(KINDS, len(KINDS))}.")
    ranked = [entry.algorithm for entry in content.ranked(record)]
    if algorithm is not None and algorithm not in ranked:
        raise InputError(f"The study ranks no algorithm {quoted(algorithm)}. {suggestion(algorithm, ranked)}")
    names = content.contenders(record, decided)[: content.MOST_CONTENDERS] if algorithm is None else [algorithm]
    with house_style():
        drawn = list(_draw(record, kind, names))
        if not drawn:
            there = [other for other in KINDS if any(_draw(record, other, names))]
            raise InputError(f"This study gives no {quoted(kind)} plot. It gives {listing(there, len(KINDS))}.")
        if not 1 <= page <= len(drawn):
            raise InputError(f"The {quoted(kind)} plot has pages 1 to {len(drawn)}.")
        plot = drawn[page - 1]
        more = f"Page {page} of {len(drawn)}." if len(drawn) > 1 else ""
        plot.write_below(f"{plot.note} {more}".strip())
    return plot.figure
