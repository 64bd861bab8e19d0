"""The commands that move a registered model on, and tell its story."""

from dataclasses import asdict
from typing import Any

import click

from tracked_harness.cli import audit, options


@click.command()
@options.study_id
@click.option("--to", required=True, metavar="NAME@ALIAS", help="The registered model, and the alias to move.")
@options.all_rows
@options.settings("allow_pickle")
@options.claim
@audit.signers
@options.supplies
@options.output
def promote(study: str, to: str, as_json: bool, tracking_uri: str | None, **given: Any) -> None:
    """Gate a study, save and register its model, and move the alias. Exits with 0 only if the alias names it."""
    from tracked_harness.audit.promote import promote_study
    from tracked_harness.outcome.outcome import Claim
    from tracked_harness.record.signatures import Signers
    from tracked_harness.study.refit import Saving

    saving = Saving(to, bool(given.pop("allow_pickle")), given.pop("all_rows"))
    claim = Claim(given.pop("by"), given.pop("within"))
    allowed = Signers.read(given.pop("signers"), given.pop("min_signers"), given.pop("revoked"))
    audit.conclude(promote_study(study, options.supplied(**given), saving, claim, allowed, tracking_uri), as_json)


@click.command()
@click.argument("name")
@audit.allowed_keys
@options.output
def history(name: str, as_json: bool, **settings: Any) -> None:
    """Show each version of a registered model with its evidence, and the challenges that failed."""
    from tracked_harness.audit.history import history as events_of
    from tracked_harness.cli.output import print_json

    for event in events_of(name, **settings):
        print_json(asdict(event)) if as_json else click.echo(f"{event}\n")
