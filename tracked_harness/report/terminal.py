"""The terminal view."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from tracked_harness.record.finding import Finding
from tracked_harness.record.plan import Listing, Plan
from tracked_harness.record.record import Record
from tracked_harness.report import content
from tracked_harness.text import number, printable, shorten, span

_PIPE_WIDTH = 200


class Terminal:
    """Everything goes through `Text`, so that a name like [red] is never taken for markup."""

    def __init__(self, stderr: bool = False) -> None:
        self.console = Console(stderr=stderr, highlight=False, markup=False, emoji=False)
        if not self.console.is_terminal:
            self.console.width = _PIPE_WIDTH

    def say(self, text: str = "", style: str = "", wrap: bool = True) -> None:
        """A link or a command is not wrapped, so that it can be copied."""
        self.console.print(Text(printable(text), style), soft_wrap=not (wrap and self.console.is_terminal))

    def grid(self, grid: content.Grid | None, bold_row: int | None = None) -> None:
        if grid is None:
            return
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
        for heading in grid.header:
            table.add_column(Text(heading), overflow="fold")
        for place, row in enumerate(grid.rows):
            table.add_row(
                *(Text(shorten(printable(cell), 70)) for cell in row), style="bold" if place == bold_row else ""
            )
        self.console.print(table)
        self.say()

    def findings(self, findings: Iterable[Finding]) -> None:
        for finding in findings:
            self.say(f"Finding [{finding.code}] {finding.message} {finding.remedy}", "yellow")

    def plan(self, plan: Plan) -> None:
        self.say(plan.info.name, "bold")
        self.grid(content.columns(plan))
        for label, fact in content.plan_facts(plan):
            self.say(f"{label + ':':<16}{fact}")
        self.findings(plan.info.findings)
        self.say()

    def study(self, record: Record) -> None:
        plan, result = record.plan, record.result
        names = [entry.algorithm for entry in result.leaderboard]
        self.say(plan.info.name, "bold")
        self.say(content.headline(plan))
        if plan.info.scheme.coverage.never_tested or plan.info.scheme.kind.draws_each_split_anew:
            self.say(content.coverage(plan))
        self.say()
        self.grid(content.leaderboard(record), names.index(name) if (name := result.verdict.recommended) else None)
        self.grid(content.other_metrics(record, intervals=False))
        self.grid(content.bootstrap_estimates(record))
        self.say(result.verdict.text, "bold")
        if result.final_test:
            self.say(result.final_test.text, "bold")
        self.say()
        self.findings(result.findings)
        for note in content.notes(record):
            self.say(note)

    def strategies(self, records: Sequence[Record]) -> None:
        """How the estimates of the same algorithms differ from one strategy to the next."""

        def cell(record: Record, name: str) -> str:
            score = content.main_estimate(record, record.result.entry(name))
            return "n/a" if score.mean is None else f"{number(score.mean)} ({span(score.ci_low, score.ci_high)})"

        names = [entry.algorithm for entry in records[0].result.leaderboard]
        rows = [[name, *(cell(record, name) for record in records)] for name in names]
        rows.append(["recommended", *(record.result.verdict.recommended or "none" for record in records)])
        self.say(f"{records[0].plan.metric.name} by strategy, with 95% intervals", "bold")
        self.grid(content.Grid(["algorithm", *(record.plan.info.scheme.label for record in records)], rows))

    def other_studies(self, plan: Plan, others: Sequence[Listing]) -> None:
        self.say(content.what_else_was_tried(plan, others))
        if others:
            self.grid(content.studies(others))
