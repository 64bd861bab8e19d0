"""Options that several commands share."""

from collections.abc import Callable
from typing import Any

import click

from tracked_harness.cli.settings import PAIRS, option_for, split_name
from tracked_harness.spec import Spec

Decorator = Callable[[Any], Any]


def together(*options: Decorator) -> Decorator:
    def decorate(command: Any) -> Any:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


class _Subject(click.Option):
    """No option, but a heading in the help, over the options that follow it."""


class Grouped(click.Command):
    """A command whose help lists its options under their subjects."""

    def __init__(self, name: str, params: list[click.Parameter], **settings: Any) -> None:
        self.subjects: dict[str, list[click.Parameter]] = {}
        current: list[click.Parameter] = []
        for param in params:
            if isinstance(param, _Subject):
                current = self.subjects.setdefault(param.help or "", [])
            else:
                current.append(param)
        super().__init__(name, params=[one for one in params if not isinstance(one, _Subject)], **settings)

    def format_options(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        for title, params in self.subjects.items():
            with formatter.section(title):
                formatter.write_dl([entry for param in params if (entry := param.get_help_record(context))])


def settings(*names: str) -> Decorator:
    return together(*map(option_for, names))


every_setting = together(
    *(
        together(click.option("--subject", cls=_Subject, help=subject.__doc__), settings(*subject.__annotations__))
        for subject in Spec.__bases__
    )
)
study_id = click.argument("study", metavar="ID")
store = click.option("--tracking-uri", metavar="URI", help="The MLflow store. [MLFLOW_TRACKING_URI, else ./mlflow.db]")
output = together(
    click.option(
        "--format",
        "as_json",
        type=click.Choice(["text", "json"]),
        default="text",
        callback=lambda context, option, value: value == "json",
        help="json prints one object a line.",
    ),
    store,
)
execution = settings("jobs", "timeout", "scheduler")
data = together(
    click.option("--data", metavar="FILE|URL", help="The study's table."),
    click.option("--query", metavar="SQL", help="What to ask a database. [the study's query]"),
    click.option("--final-test", metavar="FILE", help="The study's final-test file, if it had one."),
)
supplies = together(
    data,
    click.option("--trust", multiple=True, metavar="MODULE", help="Allow this module to be imported for the record."),
    click.option(
        "--algorithm", "-a", "algorithms", multiple=True, metavar="[NAME=]MODULE:NAME", help="Supply an algorithm."
    ),
    click.option(
        "--metric", "-m", "scoring", multiple=True, metavar="MODULE:NAME", help="Supply a metric of your own."
    ),
)
all_rows = click.option("--all-rows", is_flag=True, help="Train the model on the final test's rows too.")
shipping = settings("register_as", "allow_pickle")


def given(values: dict[str, Any]) -> dict[str, Any]:
    """An empty value is one not given, which is how an MLproject leaves a parameter out."""
    # A pipeline's unset variable must not waive the signatures.
    demands = {name: "" for name in ("signers", "revoked") if values.get(name) == ""}
    return {name: value for name, value in values.items() if value not in (None, (), "", {})} | demands


def overruled(file: dict[str, Any], flags: dict[str, Any]) -> dict[str, Any]:
    """A flag replaces the file's setting, but one of NAME=TEXT replaces only that name's."""
    both = [name for name in PAIRS if name in flags and isinstance(file.get(name), dict)]
    return file | flags | {name: file[name] | flags[name] for name in both}


def _number_or_none(context: click.Context, option: click.Parameter, text: str | None) -> float | None:
    try:
        return float(text) if text else None
    except ValueError:
        raise click.BadParameter(f"{text!r} is not a number.", context, option) from None


claim = together(
    click.option("--by", metavar="MARGIN", callback=_number_or_none, help="Demand a lead of more than this."),
    click.option("--within", metavar="MARGIN", callback=_number_or_none, help="Accept a shortfall of up to this."),
)


def keywords(values: dict[str, Any]) -> dict[str, Any]:
    """Those that were given, as the Python interface takes them."""
    named = {name or use.rpartition(":")[2]: use for name, use in map(split_name, values.get("algorithms", ()))}
    return given(values | {"algorithms": named, "n_jobs": values.get("jobs"), "jobs": None})
