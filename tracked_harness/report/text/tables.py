"""The tables that follow the leaderboard in the terminal, the notebook and the report alike."""

from collections.abc import Callable

from tracked_harness.record.record import Record
from tracked_harness.report.text import challenge, content

# Each has a title. One that does not apply to a study is None or has no rows.
TABLES: tuple[Callable[[Record], content.Grid | None], ...] = (
    challenge.against_champion,
    challenge.dropped,
    challenge.thresholds,
    challenge.feature_sets,
    challenge.segments,
    content.bootstrap_estimates,
    content.final_scores,
)
