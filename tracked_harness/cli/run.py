"""The commands that fit: run, resume and refit."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tracked_harness.cli import options

if TYPE_CHECKING:
    from tracked_harness.study.study import Study

_STRATEGIES = "auto, holdout, repeated-holdout, kfold, repeated-kfold, loo, bootstrap or forward"
_ALGORITHMS = "linear, naive-bayes, tree, knn, svm, forest, boosting, random, or [NAME=]module:name"


@click.command(cls=options.Grouped)
@click.argument("data", required=False)
@options.subject("Data")
@click.option("--target", "-t", metavar="COLUMN", help="The column to predict: a name, a position from 0, or 'last'.")
@click.option("--task", type=click.Choice(["classification", "regression"]), help="[from the target]")
@click.option("--positive", metavar="LABEL", help="The positive class.")
@click.option("--drop", multiple=True, metavar="COLUMN", help="Leave a column out. Repeatable.")
@click.option(
    "--keep",
    multiple=True,
    metavar="COLUMN",
    help="Use a suspect column as it is: an id, a leak, a real -999. Repeatable.",
)
@options.subject("Algorithms")
@click.option("--algorithm", "-a", "algorithms", multiple=True, help=f"{_ALGORITHMS}. Repeatable.")
@click.option("--prepare/--no-prepare", default=None, help="Impute, encode and scale for bare estimators. [on]")
@click.option("--tune", is_flag=True, default=None, help="Tune the named algorithms inside each training set.")
@click.option("--race", is_flag=True, default=None, help="Drop an algorithm once it is shown not to be the best.")
@options.subject("Splits")
@click.option("--strategy", "-s", multiple=True, help=f"{_STRATEGIES}. Repeat it for one study each.")
@click.option("--folds", type=int, help="Folds [5], or forward windows [5 to 20].")
@click.option("--repeats", type=int, help="Repeats, or bootstrap samples.")
@click.option("--test-size", type=float, help="A holdout's share of the rows. [0.25]")
@click.option(
    "--stratify/--no-stratify", default=None, help="Keep classes, or quantiles, alike in every split. [for classes]"
)
@click.option("--group", metavar="COLUMN", help="Keep rows with the same value on one side.")
@click.option("--time", metavar="COLUMN", help="Train only on the past.")
@click.option("--gap", type=int, help="Timestamps to skip between training and test.")
@click.option("--window", type=int, help="Train on only this many latest timestamps.")
@click.option("--horizon", type=int, help="Timestamps in each test window.")
@click.option("--splits", metavar="FILE", help="Fold numbers, an OpenML split file, or a study's splits.")
@click.option("--seed", type=int, help="[0]")
@options.subject("Verdict")
@click.option("--metric", "-m", "metrics", multiple=True, help="Repeatable. The first decides the verdict.")
@click.option("--rule", type=click.Choice(["one-se", "best", "simplest"]), help="How to recommend. [one-se]")
@click.option("--margin", type=float, help="Gaps within this are called equivalent.")
@click.option("--simplicity", multiple=True, metavar="NAME", help="Algorithms from the simplest on. Repeatable.")
@options.subject("Against production")
@click.option(
    "--champion", metavar="COLUMN|URI|NAME", help="Production: its predictions, models:/NAME/3, or an -a name."
)
@click.option("--cost", "costs", multiple=True, metavar="NAME=COST", help="fn, fp, or ACTUAL:PREDICTED. Repeatable.")
@click.option("--threshold", metavar="P|tune", help="The probability from which a row is positive. [tune, with --cost]")
@click.option("--weight", metavar="COLUMN", help="Each row's weight, in fitting and in every score.")
@click.option("--segment", "segments", multiple=True, metavar="COLUMN", help="Also score each level. Repeatable.")
@click.option(
    "--feature-set", "feature_sets", multiple=True, metavar="NAME=A,B", help="Run on these columns. Repeatable."
)
@options.subject("Final test and model")
@click.option("--final-test", metavar="SHARE|DATE|FILE", help="Rows set aside to confirm the choice, once.")
@click.option("--refit", is_flag=True, default=None, help="Save the recommended algorithm as an MLflow model.")
@options.shipping
@options.subject("Reading the file")
@click.option("--separator", help="The file's separator.")
@click.option("--decimal", type=click.Choice([".", ","]), help="The file's decimal mark.")
@click.option("--header/--no-header", default=None, help="Whether the file has a header.")
@click.option("--sheet", help="The workbook's sheet.")
@click.option("--date-order", type=click.Choice(["dmy", "mdy"]), help="Whether day or month comes first.")
@click.option("--missing", multiple=True, metavar="WORD", help="Another word for a missing value. Repeatable.")
@click.option("--text", multiple=True, metavar="COLUMN", help="Read a column as labels, as written. Repeatable.")
@options.subject("Running")
@click.option("--config", type=click.Path(path_type=Path), help="A YAML spec. Flags overrule it.")
@click.option("--extend", metavar="ID", help="Add the algorithms to this study's, on its splits.")
@click.option("--name", help="The study's name. [the file's]")
@click.option("--experiment", help="The MLflow experiment. [tracked-harness]")
@options.execution
@click.option("--dry-run", is_flag=True, help="Show what was understood; fit and write nothing.")
@options.output
def run(config: Path | None, dry_run: bool, as_json: bool, tracking_uri: str | None, **flags: Any) -> None:
    """Compare algorithms on the table in DATA, and record the study."""
    from tracked_harness.spec import parse_spec
    from tracked_harness.spec_file import read_spec_file

    for name in ("strategy", "metrics", "algorithms"):
        flags[name] = tuple(part for value in flags[name] for part in options.split_commas(value))
    flags["algorithms"] = tuple(
        {"name": name, "use": use} for name, use in map(options.split_name, flags["algorithms"])
    )
    flags["costs"], flags["feature_sets"] = options.costs(flags["costs"]), options.column_sets(flags["feature_sets"])
    spec = parse_spec((read_spec_file(config) if config else {}) | options.given(flags))

    from tracked_harness.cli.output import ProgressBar, print_json, print_study
    from tracked_harness.report.terminal import Terminal
    from tracked_harness.report.text.summary import plan_summary
    from tracked_harness.study.planning.inputs import Inputs
    from tracked_harness.study.running.start import make_plans, start

    works, studies = make_plans(spec, Inputs(), tracking_uri), []
    for work in works:
        if dry_run:
            print_json(plan_summary(work.plan)) if as_json else Terminal().plan(work.plan)
            continue
        with ProgressBar() as progress:
            studies.append(start(work, spec, tracking_uri, progress, may_adopt=len(works) == 1))
        print_study(studies[-1], as_json)
    if len(studies) > 1 and not as_json:
        Terminal().strategies([study.record for study in studies])
    _exit_for(studies)


def _exit_for(studies: list["Study"]) -> None:
    click.get_current_context().exit(int(any(study.record.result.has_failures for study in studies)))


@click.command()
@options.study_id
@options.supplies
@options.execution
@options.output
def resume(study: str, as_json: bool, tracking_uri: str | None, **supplies: Any) -> None:
    """Finish a study that was stopped, fitting only what it lacks."""
    from tracked_harness.cli.output import ProgressBar, print_study
    from tracked_harness.study.reopening.resume import resume as resume_study

    settings = options.take_execution(supplies)
    with ProgressBar() as progress:
        finished = resume_study(study, options.supplied(**supplies), settings, tracking_uri, progress)
    print_study(finished, as_json)
    _exit_for([finished])


@click.command()
@options.study_id
@options.supplies
@options.shipping
@options.output
def refit(
    study: str,
    register: str | None,
    allow_pickle: bool | None,
    as_json: bool,
    tracking_uri: str | None,
    **supplies: Any,
) -> None:
    """Save the decided, or else the recommended, algorithm as an MLflow model."""
    from tracked_harness.cli.output import print_json, print_model
    from tracked_harness.study.refit import refit as refit_study

    model = refit_study(study, options.supplied(**supplies), register, bool(allow_pickle), tracking_uri)
    print_json(vars(model)) if as_json else print_model(model)
