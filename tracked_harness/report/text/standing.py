"""The verdict in a few words, for places that have room for no more."""

from tracked_harness.algorithms.catalogue.named import BASELINE
from tracked_harness.outcome.outcome import Outcome
from tracked_harness.record.record import Record
from tracked_harness.record.result import Entry, Gap
from tracked_harness.report.text import content
from tracked_harness.report.text.answer import answer
from tracked_harness.text import printable

_WARNING = "INFLATED"


def standing(record: Record, outcome: Outcome, entry: Entry) -> str:
    """A cell of MLflow's leaderboard. A click on it shows the paragraphs that follow its first line."""
    verdict, name = record.result.verdict, entry.algorithm
    is_suspect = content.is_inflated(record) and entry.rank and not record.plan.algorithms[name].is_reference
    warning = f"{_WARNING}: " if is_suspect else ""
    why = "(click for why)\n\n" + "\n\n".join([*answer(record, outcome).lines[:3], content.verdict_text(record)])
    if name == verdict.recommended:
        advice = {None: "recommended", True: "replace the champion", False: "keep it"}[verdict.beats_champion]
        return f"{warning}{outcome.status.upper() if outcome.is_blocked else advice} {why}"
    if entry.error:
        return f"failed (click for why)\n\n{printable(entry.error)}"
    if verdict.recommended is None and entry is record.result.leaderboard[0]:
        return f"{warning}none recommended {why}"
    return warning + _among_the_rest(record, entry)


def _among_the_rest(record: Record, entry: Entry) -> str:
    verdict = record.result.verdict
    if entry.algorithm == BASELINE:
        return "the baseline"
    if entry.dropped:
        return f"left the race after {entry.dropped.after} of {len(record.plan.splits)} splits"
    if not entry.rank:
        return "not ranked" if entry.status == "finished" else entry.status
    if entry.algorithm == record.plan.champion:
        return "the champion"
    if entry.vs_champion and entry.vs_champion.relation != "better":
        return _short_of(entry.vs_champion, "champion")
    if entry.algorithm == verdict.leader and verdict.recommended:
        return "best score"
    if entry.vs_baseline and entry.vs_baseline.relation != "better":
        return _short_of(entry.vs_baseline, "baseline")
    if not verdict.could_be_best:
        return "not tested"
    return "could be the best" if entry.algorithm in verdict.could_be_best else "shown not to be the best"


def _short_of(gap: Gap, rival: str) -> str:
    phrases = {"worse": f"worse than the {rival}", "not tested": "not tested"}
    return phrases.get(gap.relation, f"not shown to beat the {rival}")
