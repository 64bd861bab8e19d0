"""The terminal view."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from tracked_harness.record.finding import Finding
from tracked_harness.record.plan import Listing, Plan
from tracked_harness.record.record import Record
from tracked_harness.report.dossier import Dossier
from tracked_harness.report.tables import methods
from tracked_harness.report.tables.grid import Grid
from tracked_harness.report.tables.scores import TABLES, leaderboard, other_metrics
from tracked_harness.report.text import content
from tracked_harness.report.text.facts import plan_facts
from tracked_harness.report.text.notes import notes
from tracked_harness.text import printable, shorten

_PIPE_WIDTH = 200


def _table(grid: Grid, bold_row: int | None = None, ruled: bool = True) -> Table:
    table = Table(box=box.SIMPLE_HEAD if ruled else None, show_edge=False, pad_edge=False, collapse_padding=ruled)
    for heading in grid.header:
        table.add_column(Text(printable(heading)), overflow="fold")
    for place, row in enumerate(grid.rows):
        cells = (Text(shorten(printable(cell), 70)) for cell in row)
        table.add_row(*cells, style="bold" if place == bold_row else "")
    return table


def _side_by_side(board: Grid, others: Grid) -> Grid:
    cells = {name: rest for name, *rest in others.rows}
    return Grid([*board.header, *others.header[1:]], [[*row, *cells.get(row[1], ())] for row in board.rows])


class Terminal:
    """Everything goes through `Text`, so that a name like [red] is never taken for markup."""

    def __init__(self, stderr: bool = False) -> None:
        self.console = Console(stderr=stderr, highlight=False, markup=False, emoji=False)
        if not self.console.is_terminal:
            self.console.width = _PIPE_WIDTH

    def say(self, text: str = "", style: str = "", wrap: bool = True) -> None:
        """A link or a command is not wrapped, so that it can be copied."""
        self.console.print(Text(printable(text), style), soft_wrap=not (wrap and self.console.is_terminal))

    def grid(self, grid: Grid | None, bold_row: int | None = None) -> None:
        if not grid:
            return
        if grid.title:
            self.say(grid.title)
        self.console.print(_table(grid, bold_row))
        if grid.note:
            self.say(grid.note)
        self.say()

    def findings(self, findings: Iterable[Finding]) -> None:
        for finding in findings:
            self.say(f"Finding [{finding.code}] {finding.message} {finding.remedy}", "yellow")

    def plan(self, plan: Plan) -> None:
        self.say(plan.info.name, "bold")
        self.grid(methods.columns(plan))
        for label, fact in plan_facts(plan):
            self.say(f"{label + ':':<16}{fact}")
        self.findings(plan.info.findings)
        self.say()

    def study(self, dossier: Dossier, brief: bool = False) -> None:
        """`brief` keeps to one screen: what nobody asked for is left to `show`."""
        record, brief = dossier.record, brief and self.console.is_terminal
        plan, result = record.plan, record.result
        action, *rest = dossier.answer.lines
        self.say(action, "bold red" if dossier.outcome.is_blocked else "bold")
        for line in (*rest, ""):
            self.say(line)
        if not brief:
            self.say(plan.info.name, "bold")
        self.say(content.headline(plan))
        if plan.info.scheme.coverage.never_tested or plan.info.scheme.kind.draws_each_split_anew:
            self.say(content.coverage(plan))
        self._scores(record, brief and not plan.info.spec.metrics)
        for table in TABLES:
            self.grid(table(record))
        if not (brief and dossier.outcome.passed):
            self.say(content.verdict_text(record))
        if result.final_test:
            self.say(result.final_test.text)
        self.findings(result.findings)
        for note in notes(record):
            self.say(note)

    def _scores(self, record: Record, may_omit: bool) -> None:
        board, others = leaderboard(record), other_metrics(record, intervals=False)
        chosen = next((at for at, row in enumerate(board.rows) if row[1] == record.result.verdict.recommended), None)
        if others and self._fits(wide := _side_by_side(board, others)):
            self.grid(wide, chosen)
        elif others and may_omit:
            self.console.print(_table(board, chosen, ruled=False))
            self.say(f"'show' adds the reasoning, and {', '.join(others.header[1:])}.", "dim")
        else:
            self.grid(board, chosen)
            self.grid(others)

    def _fits(self, grid: Grid) -> bool:
        unbounded = self.console.options.update_width(10_000)
        return self.console.measure(_table(grid), options=unbounded).maximum <= self.console.width

    def strategies(self, records: Sequence[Record]) -> None:
        """How the estimates of the same algorithms differ from one strategy to the next."""

        def cell(record: Record, name: str) -> str:
            return content.with_interval(content.main_estimate(record, record.result.entry(name)))

        names = [entry.algorithm for entry in records[0].result.leaderboard]
        rows = [[name, *(cell(record, name) for record in records)] for name in names]
        rows.append(["recommended", *(record.result.verdict.recommended or "none" for record in records)])
        self.say(f"{records[0].plan.metric.name} by strategy, with 95% intervals", "bold")
        self.grid(Grid(["algorithm", *(record.plan.info.scheme.label for record in records)], rows))

    def other_studies(self, plan: Plan, others: Sequence[Listing]) -> None:
        self.say(content.what_else_was_tried(plan, others))
        if others:
            self.grid(methods.studies(others))
