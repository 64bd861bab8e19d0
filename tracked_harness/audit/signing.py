"""Records a decision, and exports a study."""

from pathlib import Path

from tracked_harness.errors import InputError, suggestion
from tracked_harness.record.archive import HISTORY, write_archive
from tracked_harness.record.decisions import Decision
from tracked_harness.record.files import as_plain, to_json
from tracked_harness.study.environment import current_user, now
from tracked_harness.study.loading import intact_decisions, other_studies
from tracked_harness.study.stored import open_study
from tracked_harness.text import key, quoted


def decide(run_id: str, choose: str, reason: str = "", *, tracking_uri: str | None = None) -> Decision:
    """Record that the current user chose an algorithm. Earlier decisions stay."""
    from tracked_harness.tracking.studies import add_decision

    with open_study(run_id, tracking_uri) as stored:
        store, record = stored.in_store("record a decision"), stored.record
        if choose not in record.plan.algorithms:
            raise InputError(
                f"The study has no algorithm {quoted(choose)}. {suggestion(choose, record.plan.algorithms)}"
            )
        if (entry := record.result.entry(choose)).status == "failed":
            raise InputError(f"{quoted(choose)} failed on every split ({entry.error}). Mend it, and run a new study.")
        recommended = record.result.verdict.recommended
        if choose != recommended and not reason.strip():
            advice = quoted(recommended) if recommended else "nothing"
            raise InputError(f"The study recommends {advice}. To choose {quoted(choose)}, say why with --reason.")
        earlier = tuple(decision.sha256 for decision in intact_decisions(stored))
        decision = Decision(
            record.seal or "",
            choose,
            recommended,
            choose != recommended,
            reason.strip(),
            current_user(),
            now(),
            earlier,
        )
        add_decision(store, stored.run.info.run_id, decision, stored.folder)
        return decision


def export(run_id: str, path: str | Path | None = None, *, tracking_uri: str | None = None) -> Path:
    """Write a study as one zip file that needs no store. It never overwrites a file."""
    with open_study(run_id, tracking_uri) as stored:
        target = Path(path or f"study-{key(stored.record.run_id or '')[:12]}.zip")
        intact_decisions(stored)
        (stored.folder / HISTORY).write_bytes(to_json([as_plain(study) for study in other_studies(stored)]))
        write_archive(stored.folder, target)
    return target
