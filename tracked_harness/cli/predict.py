"""The command that uses a saved model."""

from pathlib import Path
from typing import Any

import click

from tracked_harness.cli import options
from tracked_harness.errors import InputError
from tracked_harness.text import counted, printable


@click.command()
@click.argument("study", metavar="ID|MODEL")
@click.argument("file")
@click.option("--output", "-o", type=click.Path(path_type=Path), required=True, help="The CSV file to write.")
@click.option("--separator", help="The file's separator. [the study's]")
@click.option("--header/--no-header", default=None, help="Whether the file has a header. [as the study's]")
@click.option("--sheet", help="The workbook's sheet. [the study's]")
@options.store
def predict(study: str, file: str, output: Path, tracking_uri: str | None, **layout: Any) -> None:
    """Score the rows in FILE with a study's saved model, or one such as models:/NAME@ALIAS. Loading runs its code."""
    from tracked_harness.models.scored_file import write_scored
    from tracked_harness.study.predict import score_rows

    if output.resolve() == Path(file).resolve():
        raise InputError("--output is the file of rows itself, which would be lost. Choose another name.")
    if output.is_dir():
        raise InputError("--output is a folder. Name a file, such as scored.csv.")
    scored, model = score_rows(study, file, options.given(layout), tracking_uri)
    write_scored(scored, output)
    used = f"{model.metadata['algorithm']} ({model.uri})"
    click.echo(printable(f"Scored {counted(len(scored), 'row')} with {used} into {output}"))
