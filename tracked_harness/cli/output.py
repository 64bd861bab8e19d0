"""Results on standard output; progress and notices on standard error."""

import json
from typing import Any, Self

import click
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from tracked_harness.models.bundle import SavedModel
from tracked_harness.record.plan import Plan
from tracked_harness.report.terminal import Terminal
from tracked_harness.study.running.observer import Observer, listening
from tracked_harness.study.study import Study
from tracked_harness.suite.pages import grids, problems
from tracked_harness.suite.suite import Suite
from tracked_harness.text import counted


class ProgressBar(Observer):
    def __init__(self) -> None:
        self._terminal = Terminal(stderr=True)
        columns = (TextColumn("Fitting"), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
        console = self._terminal.console
        self._bar = Progress(
            *columns, console=console, transient=True, disable=not console.is_terminal, refresh_per_second=4
        )

    def __enter__(self) -> Self:
        self._token = listening.set(self)
        return self

    def __exit__(self, *raised: Any) -> None:
        listening.reset(self._token)
        if self._bar.live.is_started:
            self._bar.stop()

    def started(self, plan: Plan, run_id: str | None, total: int, done: int) -> None:
        scheme = plan.info.scheme
        if run_id:
            self.notice(
                f"Study {run_id}: {counted(total - done, 'fit')} to make, on {scheme.label}, because {scheme.reason}."
            )
        for earlier in self._bar.task_ids:
            self._bar.remove_task(earlier)
        self._task = self._bar.add_task("", total=total, completed=done)
        self._bar.start()

    def fitted(self) -> None:
        self._bar.advance(self._task)

    def notice(self, text: str) -> None:
        self._terminal.say(text, wrap=False)


def print_json(value: Any) -> None:
    click.echo(json.dumps(value, allow_nan=False))


def print_study(study: Study | Suite, as_json: bool, history: bool = False) -> None:
    if as_json:
        print_json(study.to_dict())
        return
    terminal = Terminal()
    if isinstance(study, Suite):
        return _print_suite(study, terminal)
    terminal.study(study.dossier, brief=not history)
    for decision in study.decisions:
        terminal.say(f"Decision: {decision}")
    for model in study.models if history else ():
        terminal.say(f"Model: {model}")
    if history:
        terminal.other_studies(study.record.plan, study.other_studies)
    if study.model:
        print_model(study.model)
    if study.run_id:
        terminal.say(f"Study: {study.run_id}", wrap=False)
        terminal.say(f"Seal:  {study.seal}", wrap=False)
    if history and study.plain_url:
        terminal.say(f"Plain link, without columns: {study.plain_url}", wrap=False)
    if study.url:
        terminal.say(study.url_advice or "The leaderboard in MLflow:", wrap=False)
        terminal.say(study.url, wrap=False)


def _print_suite(suite: Suite, terminal: Terminal) -> None:
    terminal.say(suite.verdict.text, "bold")
    for grid in grids(suite):
        terminal.grid(grid)
    for line in (*problems(suite), f"Suite: {suite.run_id}", f"Seal:  {suite.seal}", suite.url or ""):
        terminal.say(line, wrap=False)


def print_model(model: SavedModel) -> None:
    registered = f", registered as {model.registered}" if model.registered else ""
    Terminal().say(f"Model: {model.uri} ({model.algorithm}){registered}", wrap=False)
