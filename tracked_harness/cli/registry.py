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
def promote(study: str, to: str, as_json: bool, **values: Any) -> None:
    """Gate a study, save and register its model, and move the alias. Exits with 0 only if the alias names it."""
    from tracked_harness import api

    audit.conclude(api.promote(study, to, **options.keywords(values)), as_json)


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
