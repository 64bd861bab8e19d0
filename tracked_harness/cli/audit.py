"""The auditor's commands."""

from dataclasses import asdict
from typing import Any

import click

from tracked_harness.cli import options
from tracked_harness.text import printable


def conclude(outcome: Any, as_json: bool) -> None:
    from tracked_harness.cli.output import print_json

    facts = outcome.to_dict if hasattr(outcome, "to_dict") else lambda: asdict(outcome)
    print_json({"ok": outcome.ok, **facts()}) if as_json else click.echo(str(outcome))
    click.get_current_context().exit(int(not outcome.ok))


seal = click.option("--seal", metavar="HASH", help="The seal, or an export's hash, as you kept it outside the store.")
allowed_keys = options.together(
    click.option("--signers", metavar="FILE", help="Demand a signature by a key in this allowed-signers file."),
    click.option("--revoked", metavar="FILE", help="Keys that no longer count: public keys, or a revocation list."),
)
signers = options.together(
    allowed_keys,
    click.option("--min-signers", type=click.IntRange(1), metavar="N", help="How many people must have signed. [1]"),
)


@click.command()
@click.argument("study", metavar="ID|MODEL")
@options.data
@seal
@signers
@options.output
def verify(study: str, as_json: bool, **values: Any) -> None:
    """Check that a study or an export is whole, and that its numbers follow from its predictions.

    Given a model, as models:/NAME/VERSION, models:/NAME@ALIAS or a folder, it checks that too, and finds its study.
    """
    from tracked_harness import api

    conclude(api.verify(study, **options.given(values)), as_json)


@click.command()
@options.study_id
@options.claim
@seal
@signers
@options.output
def gate(study: str, as_json: bool, **demands: Any) -> None:
    """Exit with 0 only if the study verifies, and all that is on its record says to ship the algorithm."""
    from tracked_harness.audit.gate import gate as judge_study

    conclude(judge_study(study, **options.given(demands)), as_json)


@click.command()
@options.study_id
@options.supplies
@options.execution
@options.output
def replay(study: str, as_json: bool, **values: Any) -> None:
    """Fit a study or an export again, and compare the predictions. Nothing is written."""
    from tracked_harness import api
    from tracked_harness.cli.output import ProgressBar

    with ProgressBar():
        replayed = api.replay(study, **options.keywords(values))
    conclude(replayed, as_json)


@click.command()
@options.study_id
@click.option("--output", "-o", metavar="FILE", help="The HTML file to write. [report-ID.html]")
@click.option("--importance", is_flag=True, help="Fit again, and shuffle each column in the test rows.")
@click.option("--train-gap", is_flag=True, help="Fit again, and score the training rows too.")
@click.option("--learning-curve", is_flag=True, help="Fit again on fewer rows: would more data help?")
@allowed_keys
@seal
@options.supplies
@options.store
def report(
    study: str,
    output: str | None,
    importance: bool,
    train_gap: bool,
    learning_curve: bool,
    signers: str | None,
    revoked: str | None,
    seal: str | None,
    tracking_uri: str | None,
    **supplies: Any,
) -> None:
    """Verify a study or an export, and write today's report of it as one HTML file."""
    from tracked_harness.cli.output import ProgressBar
    from tracked_harness.record.additions.signatures import Signers
    from tracked_harness.study.reopening.probe import Questions
    from tracked_harness.study.reopening.recorded_code import as_supplied
    from tracked_harness.suite.stored import write_validation

    questions = Questions(importance, train_gap, as_supplied(**options.keywords(supplies)), learning_curve)
    with ProgressBar() as progress:
        path, outcome = write_validation(
            study, output, questions, seal, Signers.read(signers, None, revoked), tracking_uri, progress
        )
    click.echo(printable(path))
    if not outcome.ok:
        click.echo(printable(f"NOT VERIFIED, as the report says: {outcome.problems[0]}"), err=True)
        click.get_current_context().exit(1)


@click.command()
@options.study_id
@click.option("--output", "-o", metavar="FILE", help="The zip file to write. [study-ID.zip]")
@options.store
def export(study: str, output: str | None, tracking_uri: str | None) -> None:
    """Write a study as one zip file that verify, show and replay accept without a store."""
    from tracked_harness.suite.stored import write_export

    path, sha256 = write_export(study, output, tracking_uri)
    click.echo(printable(path))
    click.echo(f"Export hash: {sha256}", err=True)


@click.command()
@options.study_id
@click.option("--choose", metavar="NAME", help="The algorithm that you choose.")
@click.option("--reason", default="", help="Why. Needed to overrule the recommendation or the outcome.")
@options.settings("accept")
@click.option("--sign", metavar="KEY", help="Sign it, and so the seal and the models saved so far, with this SSH key.")
@options.store
def decide(
    study: str, choose: str | None, reason: str, accept: dict[str, str], sign: str | None, tracking_uri: str | None
) -> None:
    """Record who chose what, when and why."""
    from tracked_harness.audit.decide import decide as record_decision

    decision = record_decision(study, choose, reason, accept=accept, sign=sign, tracking_uri=tracking_uri)
    click.echo(f"Recorded{' and signed' if decision.signed else ''}: {decision}\nDecision hash: {decision.sha256}")
