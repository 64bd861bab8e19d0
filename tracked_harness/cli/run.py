"""The commands that fit: run, benchmark, resume and refit."""

from pathlib import Path
from typing import Any

import click

from tracked_harness.cli import options
from tracked_harness.spec import parse_spec


@click.command(cls=options.Grouped)
@click.argument("data", required=False)
@options.every_setting
@click.option("--config", type=click.Path(path_type=Path), help="A YAML spec. Flags overrule it.")
@click.option("--dry-run", is_flag=True, help="Show what was understood; fit and write nothing.")
@options.output
def run(config: Path | None, dry_run: bool, as_json: bool, tracking_uri: str | None, **flags: Any) -> None:
    """Compare algorithms on the table in DATA, and record the study."""
    from tracked_harness.spec_file import read_spec_file

    spec = parse_spec(options.overruled(read_spec_file(config) if config else {}, options.given(flags)))

    from tracked_harness.cli.output import ProgressBar, print_json, print_study
    from tracked_harness.report.terminal import Terminal
    from tracked_harness.report.text.summary import plan_summary
    from tracked_harness.study.planning.inputs import Inputs
    from tracked_harness.study.running.start import make_plans, start

    designs, studies = make_plans(spec, Inputs(), tracking_uri), []
    for design in designs:
        if dry_run:
            print_json(plan_summary(design.plan)) if as_json else Terminal().plan(design.plan)
            continue
        with ProgressBar() as progress:
            studies.append(start(design, spec, tracking_uri, progress, may_adopt=len(designs) == 1))
        print_study(studies[-1], as_json)
    if len(studies) > 1 and not as_json:
        Terminal().strategies([study.record for study in studies])
    _exit_for(studies)


@click.command(cls=options.Grouped)
@click.argument("suite", type=click.Path(path_type=Path))
@options.every_setting
@options.output
def benchmark(suite: Path, as_json: bool, tracking_uri: str | None, **flags: Any) -> None:
    """Compare algorithms over many tables. SUITE is a spec whose 'tables' maps each name to its data and target."""
    from tracked_harness.cli.output import ProgressBar, print_study
    from tracked_harness.spec_file import read_spec_file
    from tracked_harness.study.planning.inputs import Inputs
    from tracked_harness.suite.planning import own_settings
    from tracked_harness.suite.running import start_suite

    shared, requests = {"name": suite.stem} | read_spec_file(suite), {}
    for name, own in own_settings(shared.pop("tables", None)).items():
        requests[name] = parse_spec(options.overruled(options.overruled(shared, own), options.given(flags))), Inputs()
    with ProgressBar() as progress:
        finished = start_suite(requests, tracking_uri, progress)
    print_study(finished, as_json)
    _exit_for([finished])


def _exit_for(studies: list[Any]) -> None:
    click.get_current_context().exit(int(any(study.has_failures for study in studies)))


@click.command()
@options.study_id
@options.supplies
@options.execution
@options.output
def resume(study: str, as_json: bool, **values: Any) -> None:
    """Finish a study that was stopped, fitting only what it lacks."""
    from tracked_harness import api
    from tracked_harness.cli.output import ProgressBar, print_study

    with ProgressBar():
        finished = api.resume(study, **options.keywords(values))
    print_study(finished, as_json)
    _exit_for([finished])


@click.command()
@options.study_id
@options.supplies
@options.shipping
@options.all_rows
@options.claim
@options.output
def refit(study: str, as_json: bool, **values: Any) -> None:
    """Save the algorithm that the gate would pass, or that a decision chose, as an MLflow model."""
    from tracked_harness import api
    from tracked_harness.cli.output import print_json, print_model

    model = api.refit(study, **options.keywords(values))
    print_json(vars(model)) if as_json else print_model(model)
