"""report.html, and its opening as the notebook view."""

import base64
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from tracked_harness.errors import InputError
from tracked_harness.outcome.outcome import Outcome
from tracked_harness.record.record import DESCRIPTION, MAIN_PLOT, REPORT, Record
from tracked_harness.record.storage.files import write_whole, writing
from tracked_harness.report.dossier import Dossier
from tracked_harness.report.runs.description import description
from tracked_harness.report.tables.scores import TABLES, leaderboard, other_metrics
from tracked_harness.report.text import content
from tracked_harness.report.text.notes import notes
from tracked_harness.text import key, printable, quoted


@cache
def template(name: str) -> jinja2.Template:
    loader = jinja2.PackageLoader("tracked_harness.report.html")
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined)
    environment.filters["text"] = printable
    environment.filters["inline"] = lambda svg: "data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode()
    environment.filters["kind"] = lambda block: type(block).__name__
    return environment.get_template(name)


def _context(dossier: Dossier) -> dict[str, Any]:
    record = dossier.record
    return {
        "dossier": dossier,
        "record": record,
        "content": content,
        "leaderboard": leaderboard(record),
        "notes": notes(record),
        "tone": _tone(dossier),
        "tables": [other_metrics(record, intervals=True), *(table(record) for table in TABLES)],
    }


def _tone(dossier: Dossier) -> str:
    """Green is for a pass that nothing speaks against."""
    outcome = dossier.outcome
    doubts = {"final-test-inconclusive", "weak-segment", "finding-accepted", "overruled"} & set(outcome.reasons)
    is_overridden = any(decision.against_recommendation for decision in dossier.decisions[-1:])
    return (
        "bad" if outcome.is_blocked else "caution" if doubts or is_overridden else "good" if outcome.passed else "plain"
    )


def notebook_view(dossier: Dossier) -> str:
    return template("summary.html").render(_context(dossier))


def _drawn(dossier: Dossier) -> tuple[str, str]:
    """The report, and its first plot."""
    # Imported here because matplotlib is slow to import, and only this needs it.
    from tracked_harness.report.html.sections import SECTIONS
    from tracked_harness.report.plots.canvas import Plot, house_style

    with house_style():
        sections = {title: list(filter(None, blocks(dossier))) for title, blocks in SECTIONS.items()}
        page = template("report.html").render(_context(dossier), sections=sections)
    return page, next(block.svg for blocks in sections.values() for block in blocks if isinstance(block, Plot))


def report(dossier: Dossier) -> str:
    return _drawn(dossier)[0]


def pages(record: Record, outcome: Outcome) -> dict[str, str]:
    """The record's files that are for people, by name."""
    page, main_plot = _drawn(Dossier(record, outcome))
    return {REPORT: page, MAIN_PLOT: main_plot, DESCRIPTION: description(record, outcome)}


def save_page(page: bytes, path: str | Path | None, run_id: str | None) -> Path:
    target = Path(path or f"report-{key(run_id or '')[:12]}.html")
    with writing(target):
        write_whole(target, page)
    return target


def require_writable(path: Path) -> None:
    """An earlier report is replaced, but a slip must not cost a table or an export."""
    if path.suffix.lower() == ".pdf":
        raise InputError("A report is an HTML file. Name it report.html, open that in a browser, and print it as PDF.")
    if not path.parent.is_dir():
        raise InputError(f"There is no folder {quoted(path.parent)}. Name another file with --output.")
    if path.exists() and (path.is_dir() or path.suffix.lower() not in (".html", ".htm")):
        raise InputError(f"{quoted(path)} exists, and is no HTML file. Name another file with --output.")
