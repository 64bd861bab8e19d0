"""The study's description in MLflow. Its links are references, which the store defines once the runs have ids."""

from tracked_harness.outcome.outcome import Outcome
from tracked_harness.record.record import Record
from tracked_harness.report.runs.notes import escaped, opening_lines
from tracked_harness.report.tables.scores import leaderboard
from tracked_harness.report.text import content
from tracked_harness.report.text.answer import NOTHING_DONE
from tracked_harness.text import counted, listing, markdown, printable, shorten

# MLflow cuts at 8,000 characters. The rest is for the seal, the other links and people's own notes.
_BUDGET = 7_300
_LINK_DEFINITION = 70


def link_label(place: int) -> str:
    """`place` is the algorithm's on the leaderboard."""
    return f"a{place}"


def description(record: Record, outcome: Outcome) -> str:
    """The verdict and the names are shortened, then rows dropped, until it fits."""
    count, head = len(record.result.leaderboard), "\n".join([*opening_lines(record, outcome), NOTHING_DONE])
    layouts = [(count, 60, True), *((shown, 24, False) for shown in range(count, -1, -1))]
    for shown, width, full in layouts:
        text = f"{head}\n\n{_lay_out(record, shown, width, full)}"
        if len(text) + shown * _LINK_DEFINITION <= _BUDGET:
            break
    return text


def _failures(record: Record, most: int) -> str:
    """Algorithms that fail alike share a line."""
    by_cause: dict[str, list[str]] = {}
    for entry in record.result.leaderboard:
        if entry.error:
            by_cause.setdefault(entry.error, []).append(entry.algorithm)
    lines = [markdown(f"{listing(names, 3)} failed: {cause}") for cause, names in by_cause.items()]
    return "\n".join(lines[:most] + ["The other failures are on their own pages."] * (len(lines) > most))


def _lay_out(record: Record, shown: int, width: int, full: bool) -> str:
    result, board = record.result, leaderboard(record)

    def line(cells: list[str]) -> str:
        # MLflow does not pad cells, so the wide layout brings its own space.
        return "|" + "&emsp;|".join(cells) + "|" if full else "|".join([cells[0] or "-", *cells[1:3], cells[4]])

    table = [line([markdown(cell) for cell in board.header]), "|:--" * 6 + "|" if full else ":--|:--|:--|:--"]
    for place, (rank, name, *cells) in enumerate(board.rows[:shown]):
        table.append(line([rank, f"[{markdown(shorten(printable(name), width))}][{link_label(place)}]", *cells]))
    verdict = content.verdict_text(record)
    parts = [
        markdown(verdict if full else verdict.partition(". ")[0]),
        escaped(record.plan.info.spec.description or ""),
        markdown(result.final_test.text) if result.final_test else "",
        _failures(record, 3 if full else 1),
        "\n".join(table),
    ]
    if shown < len(board.rows):
        parts.append(f"{counted(len(board.rows) - shown, 'more algorithm')} are in report.html.")
    parts.append("![Scores with their intervals][plot]")
    if full:
        remarks = [f"{finding.code}: {finding.message} {finding.remedy}" for finding in result.findings]
        parts += [markdown(content.headline(record.plan)), "\n".join(f"- {markdown(remark)}" for remark in remarks)]
    elif result.findings:
        parts.append(f"Findings: {', '.join(finding.code for finding in result.findings)}.")
    return "\n\n".join(filter(None, [*parts, "[Full report][report] · [Leaderboard][board]"]))
