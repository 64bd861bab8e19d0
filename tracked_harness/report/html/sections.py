"""The report below its summary. A section is a function in `SECTIONS`, and is left out if it gives nothing."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from tracked_harness.report.dossier import Dossier
from tracked_harness.report.plots import comparison as plots
from tracked_harness.report.plots import contenders, race
from tracked_harness.report.plots.canvas import Plot
from tracked_harness.report.plots.gallery import OF_ONE_ALGORITHM
from tracked_harness.report.tables import challenge, diagnostics, methods, refitted
from tracked_harness.report.tables.grid import Grid
from tracked_harness.report.tables.scores import gaps_to_leader
from tracked_harness.report.text import content
from tracked_harness.report.text.facts import plan_facts
from tracked_harness.text import listing


@dataclass(frozen=True)
class Facts:
    rows: Sequence[tuple[str, str]]
    title: str = ""


@dataclass(frozen=True)
class Commands:
    lines: Sequence[str]


Block = str | Grid | Plot | Facts | Commands | None
Blocks = Iterator[Block]


def _scores(dossier: Dossier) -> Blocks:
    record = dossier.record
    yield from plots.scores(record)
    yield (
        f"{record.result.methods[record.plan.metric.name]} It estimates what the algorithm scores on average with "
        "this many training rows, not what one fitted model scores."
    )


def _gaps(dossier: Dossier) -> Blocks:
    yield from plots.gaps(dossier.record)
    yield gaps_to_leader(dossier.record)


def _segments(dossier: Dossier) -> Blocks:
    yield from list(challenge.segments_of_each(dossier.record))[1:]  # the first is in the summary


def _calibration_and_lift(dossier: Dossier) -> Blocks:
    record, names = dossier.record, content.contenders(dossier.record, dossier.decided)
    shown, rest = names[: content.MOST_CONTENDERS], names[content.MOST_CONTENDERS :]
    lift, table = contenders.lift_with_table(record, shown)
    drawn = [*contenders.calibration(record, shown), *lift]
    yield from drawn
    yield table
    if shown and not drawn:
        yield f"There is none to show, since {listing(shown)} gave labels alone."
    if rest:
        yield f"Left out for room: {listing(rest)}. In Python, study.plot('lift', NAME) draws any of them."


def _predictions(dossier: Dossier) -> Blocks:
    for name in content.contenders(dossier.record, dossier.decided)[:1]:
        for draw in OF_ONE_ALGORITHM.values():
            yield from draw(dossier.record, name)


def _refitted(dossier: Dossier) -> Blocks:
    if found := dossier.refitted:
        yield from refitted.remarks(dossier.record, found)
        yield refitted.training_gaps(dossier.record, found)
        yield refitted.importance(dossier.record, found)
        if found.curves:
            yield refitted.would_more_data_help(dossier.record.plan, found)
            yield contenders.learning_curves(dossier.record, found.curves)


def _diagnostics(dossier: Dossier) -> Blocks:
    yield from diagnostics.tables(dossier.record)


def _splits(dossier: Dossier) -> Blocks:
    yield from plots.split_map(dossier.record)
    yield methods.periods(dossier.record.plan)


def _algorithms(dossier: Dossier) -> Blocks:
    yield "Preparation learns from the training rows alone. A random_state of None is set from the study's seed."
    for entry in dossier.record.result.leaderboard:
        yield Facts(methods.algorithm_facts(dossier.record.plan.algorithms[entry.algorithm]), entry.algorithm)


def _columns(dossier: Dossier) -> Blocks:
    yield methods.unused_columns(dossier.record.plan)
    yield methods.used_columns(dossier.record.plan)


def _other_studies(dossier: Dossier) -> Blocks:
    plan = dossier.record.plan
    if dossier.record.run_id:
        others = plan.info.earlier if dossier.others is None else dossier.others
        yield ("When this study began: " if dossier.others is None else "") + content.what_else_was_tried(plan, others)
        yield methods.studies(others)


def _verification(dossier: Dossier) -> Blocks:
    if dossier.checked:
        yield f"On {dossier.checked.time[:19].replace('T', ' ')} UTC, as this report was written:"
        yield from dossier.checked.lines


def _reproduction(dossier: Dossier) -> Blocks:
    plan, run_id = dossier.record.plan, dossier.record.run_id
    environment = plan.info.environment
    if run_id:
        replay = content.command("replay", run_id, "--data", "YOUR_FILE", *content.trust_options(plan))
        yield Commands([content.command("verify", run_id), replay, content.command("report", run_id)])
    facts = [*plan_facts(plan), ("made", f"{plan.info.created[:19]} UTC by {environment.user}")]
    if environment.git_commit:
        changes = ", with uncommitted changes" if environment.git_dirty else ""
        facts.append(("git commit", environment.git_commit + changes))
    yield Facts([*facts, ("versions", ", ".join(map(" ".join, environment.versions.items())))])


SECTIONS: dict[str, Callable[[Dossier], Blocks]] = {
    "Scores against the baseline": _scores,
    "Paired gaps to the leader": _gaps,
    "The race": lambda dossier: race.race(dossier.record),
    "Fold by fold": lambda dossier: plots.by_fold(dossier.record),
    "The other algorithms by segment": _segments,
    "Calibration and lift": _calibration_and_lift,
    "Out-of-fold predictions": _predictions,
    "From new fits": _refitted,
    "Your diagnostics": _diagnostics,
    "The splits": _splits,
    "Score against fit time": lambda dossier: plots.against_time(dossier.record),
    "The algorithms": _algorithms,
    "The columns": _columns,
    "What else was tried": _other_studies,
    "Verification": _verification,
    "How to reproduce it": _reproduction,
}
