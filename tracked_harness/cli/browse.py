"""The commands that look through a store and keep it tidy."""

import re
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import click

from tracked_harness.cli import options
from tracked_harness.errors import InputError
from tracked_harness.text import counted, printable, quoted


@click.command("list")
@click.option("--experiment", help="Only this experiment's.")
@click.option("--data", metavar="FILE|HASH", help="Only those of this table, given as a file or the start of its hash.")
@click.option("--target", metavar="COLUMN", default="last", help="Helps to read the file given with --data.")
@click.option("--user", help="Only this user's.")
@options.settings("tags", "params")
@click.option("--description", metavar="TEXT", default="", help="Only those whose description holds this.")
@click.option(
    "--status",
    type=click.Choice(["finished", "running", "killed", "failed"], case_sensitive=False),
    help="Only those in this state.",
)
@click.option("--deleted", "deleted_too", is_flag=True, help="Deleted studies too.")
@click.option("--limit", type=click.IntRange(0), default=50, show_default=True, help="Studies a page; 0 for all.")
@click.option("--page", type=click.IntRange(1), default=1, help="Which page.")
@options.output
def list_studies(
    data: str | None, target: str, limit: int, page: int, as_json: bool, tracking_uri: str | None, **wanted: Any
) -> None:
    """List studies, newest first."""
    from tracked_harness.cli.output import print_json
    from tracked_harness.report.tables import methods
    from tracked_harness.report.terminal import Terminal
    from tracked_harness.tracking import open_tracker
    from tracked_harness.tracking.records import StudyFilter

    end = page * limit + 1 if limit else None  # one more than fits, to know whether there are more
    is_filtered_here = any(wanted[name] for name in ("tags", "params", "description"))
    page_size = 1000 if is_filtered_here else min(end or 1000, 1000)
    query = StudyFilter(data=_data_hash(data, target) if data else None, page_size=page_size, **wanted)
    with open_tracker(tracking_uri) as tracker:
        found = list(islice(tracker.studies(query), (page - 1) * limit, end))
    shown = found[: limit or None]
    if as_json:
        for study in shown:
            print_json(vars(study))
    elif shown:
        Terminal().grid(methods.studies(shown))
    if not shown or len(found) > len(shown):
        click.echo(
            f"There are more: pass --page {page + 1}." if shown else f"No studies found in {tracker.name}.", err=True
        )


def _data_hash(data: str, target: str) -> str:
    from tracked_harness.data.hashing import frame_hash
    from tracked_harness.data.reading import read_table
    from tracked_harness.spec import ReadOptions

    if re.fullmatch("[0-9a-f]+", data) and not Path(data).exists():
        return data
    return frame_hash(read_table(data, ReadOptions(), target).frame)


@click.command()
@options.study_id
@options.output
def show(study: str, as_json: bool, tracking_uri: str | None) -> None:
    """Show a study or an export: verdict, decisions, and what else was tried."""
    from tracked_harness.cli.output import print_study
    from tracked_harness.suite.stored import load

    print_study(load(study, tracking_uri), as_json, history=True)


@click.command()
@options.study_id
@click.option("--output", "-o", metavar="FILE", default="splits.csv", help="The CSV file to write. [splits.csv]")
@options.data
@options.store
def splits(study: str, output: str, tracking_uri: str | None, **values: Any) -> None:
    """Write a study's splits as split, row and part. With --data, each line has the features and the target too."""
    from tracked_harness.study.reopening.recorded_code import as_supplied
    from tracked_harness.study.split_table import split_tables, write_splits

    write_splits(split_tables(study, as_supplied(**options.given(values)).inputs, tracking_uri), Path(output))
    click.echo(printable(output))


@click.command()
@click.argument("studies", metavar="ID ID...", nargs=-1, required=True)
@click.option("--metric", "-m", "metrics", multiple=True, help="Judge by these. [the first study's]")
@click.option("--save", is_flag=True, help="Store the ranking as a study of its own.")
@click.option("--name", help="The saved study's name.")
@click.option("--experiment", help="The saved study's experiment. [the first study's]")
@options.output
def compare(studies: tuple[str, ...], metrics: tuple[str, ...], as_json: bool, **settings: Any) -> None:
    """One paired leaderboard over studies with the same data, target and splits."""
    from tracked_harness.api import compare_studies
    from tracked_harness.cli.output import print_study

    print_study(compare_studies(studies, scoring=metrics, **settings), as_json)


@click.command()
@click.argument("study", metavar="[ID]", default="last")
@click.option("--port", type=click.IntRange(1, 65535), help="Where the UI listens. [5000, or a free one]")
@click.option("--browser/--no-browser", default=True, help="Open the link. [on]")
@options.store
def ui(study: str, port: int | None, browser: bool, tracking_uri: str | None) -> None:
    """Open a study's leaderboard in MLflow's UI, starting that on 127.0.0.1 if need be."""
    import webbrowser

    from tracked_harness.report.runs import links
    from tracked_harness.study.reopening.stored import open_study

    if study == "last":
        study = _newest_finished(tracking_uri)
    with open_study(study, tracking_uri, or_suite=True) as stored:
        tracker, run = stored.in_store("open it in MLflow")
        record = None if run.is_suite else stored.record
    with tracker.serving(run, port) as (address, wait):
        own_page = f"{address}/{links.report(run.experiment_id, run.run_id)}"
        link = (tracker.links(run, record, address).leaderboard or address) if record else own_page
        click.echo(link)
        if browser:
            webbrowser.open(link)
        if wait:
            click.echo("MLflow's UI is running. Stop it with Ctrl-C.", err=True)
            wait()


def _newest_finished(tracking_uri: str | None) -> str:
    """Looking harms nothing, so a colleague's will do."""
    from tracked_harness.study.environment import current_user
    from tracked_harness.tracking import open_tracker
    from tracked_harness.tracking.records import StudyFilter

    with open_tracker(tracking_uri) as tracker:
        with suppress(InputError):
            if (last := tracker.find("last", current_user(), or_suite=True)).is_finished:
                return last.run_id
        for whose in (current_user(), None):
            for one in tracker.studies(StudyFilter(user=whose, page_size=20)):
                if not tracker.find(one.run_id, one.user, or_suite=True).is_finished:
                    resume = f"To finish it: tracked-harness resume {one.run_id[:12]}"
                    click.echo(printable(f"The study {quoted(one.name)} is unfinished. {resume}"), err=True)
                    continue
                if whose is None:
                    click.echo(printable(f"You have no finished study, so this is {one.user}'s."), err=True)
                return one.run_id
    return "last"


@click.command()
@options.study_id
@click.option("--registered", is_flag=True, help="Its models' versions in the registry too. Those cannot be restored.")
@options.store
def delete(study: str, registered: bool, tracking_uri: str | None) -> None:
    """Delete a study or a suite with its child runs and models. It can be restored until 'mlflow gc' purges it."""
    from tracked_harness.study.environment import current_user
    from tracked_harness.tracking import open_tracker

    with open_tracker(tracking_uri) as tracker:
        run = tracker.find(study, current_user(), or_suite=True)
        change = tracker.delete(run, registered)
    summary = f"Deleted {counted(change.runs, 'run')}. To undo: tracked-harness restore {run.run_id}"
    click.echo("\n".join(map(printable, [summary, *change.notes])))


@click.command()
@options.study_id
@options.store
def restore(study: str, tracking_uri: str | None) -> None:
    """Bring back a deleted study or suite with its child runs and models."""
    from tracked_harness.study.environment import current_user
    from tracked_harness.tracking import open_tracker

    with open_tracker(tracking_uri) as tracker:
        run = tracker.find(study, current_user(), deleted_too=True, or_suite=True)
        change = tracker.restore(run)
    summary = f"Restored {counted(change.runs, 'run')} of study {run.run_id}."
    click.echo("\n".join(map(printable, [summary, *change.notes])))
