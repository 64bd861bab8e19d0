"""report.html, and its opening as the notebook view."""

import base64
from functools import cache
from typing import Any

import jinja2

from tracked_harness.record.record import DESCRIPTION, MAIN_PLOT, REPORT, Record
from tracked_harness.report import content
from tracked_harness.report.description import description
from tracked_harness.text import printable


@cache
def _template(name: str) -> jinja2.Template:
    loader = jinja2.PackageLoader("tracked_harness.report")
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined)
    environment.filters["text"] = printable
    environment.filters["inline"] = lambda svg: "data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode()
    return environment.get_template(name)


def _context(record: Record) -> dict[str, Any]:
    return {"record": record, "plan": record.plan, "result": record.result, "content": content}


def notebook_view(record: Record) -> str:
    return _template("summary.html").render(_context(record))


def pages(record: Record) -> dict[str, str]:
    """The record's files that are for people, by name."""
    # Imported here because matplotlib is slow to import, and only this needs it.
    from tracked_harness.report import canvas, diagnostics, plots

    contenders = [
        entry.algorithm for entry in plots.ranked(record) if not record.plan.algorithms[entry.algorithm].is_reference
    ]
    examined = record.result.verdict.recommended or next(iter(contenders), None)
    with canvas.house_style():
        drawn = {
            draw.__name__: None if (axes := draw(record)) is None else canvas.to_svg(axes)
            for draw in (plots.scores, plots.gaps, plots.by_fold, plots.split_map, plots.against_time)
        }
        checks = (
            [(title, canvas.to_svg(axes)) for title, axes in diagnostics.diagnostics(record, examined)]
            if examined
            else []
        )
    sampled = len(record.plan.rows.order) > plots.MAP_ROWS or len(record.plan.splits) > plots.MAP_SPLITS
    report = _template("report.html").render(
        _context(record), plots=drawn, diagnostics=checks, examined=examined, sampled=sampled
    )
    return {REPORT: report, MAIN_PLOT: drawn["scores"] or "", DESCRIPTION: description(record)}
