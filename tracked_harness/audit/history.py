"""A registered model's story: each version with its evidence, and each challenge that replaced nothing."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from tracked_harness.audit.checks.approval import check_approval
from tracked_harness.errors import HarnessError
from tracked_harness.outcome.judging import judge
from tracked_harness.outcome.outcome import Claim
from tracked_harness.record import index
from tracked_harness.record.additions.decisions import Decision
from tracked_harness.record.additions.signatures import Signers
from tracked_harness.report.runs import links
from tracked_harness.report.text.answer import answer, decided
from tracked_harness.study.reopening.stored import open_study
from tracked_harness.text import markdown, printable, shorten
from tracked_harness.tracking import Tracker, open_tracker
from tracked_harness.tracking.records import StudyFilter, Version

_HEADING, _SHOWN_IN_THE_REGISTRY = "**History**, as of the latest promotion:", 12


@dataclass(frozen=True)
class Event:
    """A version of a registered model, or a challenge that made none."""

    time: str
    version: str | None  # None for a challenge that made no version
    aliases: tuple[str, ...] = ()  # those that name it now
    promoted: dict[str, str] = field(default_factory=dict)  # by alias, when and by whom
    study: str | None = None
    status: str | None = None  # of the outcome, against the champion of its day
    algorithm: str | None = None
    scores: dict[str, float | None] = field(default_factory=dict)  # of the algorithm and its rival, on `metric`
    metric: str | None = None
    decision: str | None = None
    signers: tuple[str, ...] = ()  # known only with an allowed-signers file
    text: str = ""
    link: str = field(default="", repr=False)

    @property
    def title(self) -> str:
        return f"Version {self.version.rpartition('/')[2]}" if self.version else "Challenge"

    def __str__(self) -> str:
        facts = [self.time[:16].replace("T", " "), self.title, *(f"@{alias}" for alias in self.aliases)]
        moves = [f"Promoted to @{alias} on {when}." for alias, when in self.promoted.items()]
        head = "  ".join([*facts, f"study {self.study}" if self.study else ""]).rstrip()
        return "\n  ".join(map(printable, [head, *self.text.splitlines(), *moves]))


def history(
    name: str, *, signers: str | Path | None = None, revoked: str | Path | None = None, tracking_uri: str | None = None
) -> list[Event]:
    """Each version of a registered model and each failed challenge, oldest first. `signers` is as for `verify`."""
    allowed = Signers.read(signers, None, revoked)
    with open_tracker(tracking_uri) as tracker:
        return list(_events(tracker, name.removeprefix("models:/"), allowed))


def _events(tracker: Tracker, name: str, signers: Signers | None, latest: int = 0) -> Iterator[Event]:
    versions = tracker.versions(name)
    uris, made_one = {one.uri for one in versions}, {one.study for one in versions}
    studies = [one for one in tracker.studies(StudyFilter(status="finished")) if one.champion in uris]
    found: list[tuple[str, Version | None, str | None]] = [(one.created, one, one.study) for one in versions]
    found += [(one.started, None, one.run_id) for one in studies if one.run_id not in made_one]
    for time, version, study in sorted(found, key=lambda one: one[0])[-latest:]:
        event = Event(time, None, study=study)
        if version:
            event = Event(time, version.uri, version.aliases, dict(version.promoted), study)
        try:
            yield _with_evidence(event, study, tracker, signers) if study else replace(event, text="No study made it.")
        except HarnessError as error:
            yield replace(event, text=f"Its study cannot be read. {error}")


def _with_evidence(event: Event, study: str, tracker: Tracker, signers: Signers | None) -> Event:
    with open_study(study, tracker.uri) as stored:
        record, decisions, models = stored.record, stored.decisions(), stored.models()
        approval = check_approval(decisions, models, stored.folder, signers)
    own = [model for model in models if model.registered == event.version]
    margin = next((float(text) for model in own if (text := model.run.tags.get(index.MARGIN))), None)
    later: list[Decision] = []  # a later choice of something else must not pass for this version's evidence
    while own and event.version and decisions and decisions[-1].time > own[0].time:
        if decisions[-1].chosen == own[0].algorithm:
            break
        later.insert(0, decisions.pop())
    outcome, plan = judge(record, decisions, Claim(within=margin)), record.plan
    lines = [
        *answer(record, outcome, decisions, own, approval.signatures).lines,
        *(f"Since: {decided(one)}" for one in later),
    ]
    algorithm = own[0].algorithm if own and event.version else outcome.algorithm
    scored = filter(None, [algorithm, plan.reference])
    return replace(
        event,
        status=outcome.status,
        algorithm=algorithm,
        scores={one: record.result.entry(one).estimates[plan.metric.name].mean for one in scored},
        metric=plan.metric.name,
        decision=next(map(str, reversed([*decisions, *later])), None),
        signers=approval.signers,
        text="\n".join(map(printable, lines)),
        link=links.run(stored.run.experiment_id, study) if stored.run else "",
    )


def describe_history(tracker: Tracker, name: str) -> None:
    """On the registered model's page, newest first."""
    lines = []
    for event in _events(tracker, name, None, _SHOWN_IN_THE_REGISTRY):
        title = f"[{event.title}]({event.link})" if event.link else event.title
        lines.append(f"\n- {event.time[:10]} {title}: {markdown(shorten(' '.join(event.text.splitlines()[:2]), 200))}")
    tracker.describe_name(name, _HEADING, "\n" + "".join(reversed(lines)))
