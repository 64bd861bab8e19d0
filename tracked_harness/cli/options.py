"""Options that several commands share."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

import click

from tracked_harness.errors import InputError

if TYPE_CHECKING:
    from tracked_harness.study.reopening.recorded_code import Supplied

Decorator = Callable[[Any], Any]


def together(*options: Decorator) -> Decorator:
    def decorate(command: Any) -> Any:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


class _Subject(click.Option):
    """No option, but a heading in the help, over the options that follow it."""


def subject(title: str) -> Decorator:
    return click.option("--subject", cls=_Subject, help=title)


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
execution = together(
    click.option("--jobs", "-j", type=int, help="Worker processes. [every core, where that pays]"),
    click.option("--timeout", type=float, metavar="SECONDS", help="An algorithm fails if one fit takes longer."),
    click.option("--scheduler", metavar="ADDRESS", help="Run the fits on this Dask cluster."),
)
data = together(
    click.option("--data", metavar="FILE", help="The study's table."),
    click.option("--final-test", metavar="FILE", help="The study's final-test file, if it had one."),
)
supplies = together(
    data,
    click.option("--trust", multiple=True, metavar="MODULE", help="Allow this module to be imported for the record."),
    click.option(
        "--algorithm", "-a", "algorithms", multiple=True, metavar="[NAME=]MODULE:NAME", help="Supply an algorithm."
    ),
    click.option(
        "--metric", "-m", "metrics", multiple=True, metavar="MODULE:NAME", help="Supply a metric of your own."
    ),
)
shipping = together(
    click.option("--register", metavar="NAME", help="Put the model in the Model Registry under this name."),
    click.option("--allow-pickle", is_flag=True, default=None, help="Save with pickle a model that skops cannot save."),
)


def given(values: dict[str, Any]) -> dict[str, Any]:
    """An empty value is one not given, which is how an MLproject leaves a parameter out."""
    return {name: value for name, value in values.items() if value not in (None, (), "")}


def number_or_none(context: click.Context, option: click.Parameter, text: str | None) -> float | None:
    try:
        return float(text) if text else None
    except ValueError:
        raise click.BadParameter(f"{text!r} is not a number.", context, option) from None


def take_execution(values: dict[str, Any]) -> dict[str, Any]:
    """Removes the `execution` options from `values`, and returns those that were given."""
    return given({name: values.pop(name) for name in ("jobs", "timeout", "scheduler")})


def split_commas(text: str) -> list[str]:
    """An MLproject parameter can be given only once, so it lists. A name before `=` may hold commas of its own."""
    return [text] if "=" in text else [part.strip() for part in text.split(",") if part.strip()]


def split_name(text: str) -> tuple[str | None, str]:
    """`NAME=what` gives both; `what` alone has no name."""
    name, _, use = text.rpartition("=")
    return name or None, use


def _named(option: str, example: str, pairs: Iterable[Sequence[str]]) -> dict[str, str]:
    found: dict[str, str] = {}
    for name, sign, value in pairs:
        if not (name and sign) or name in found:
            raise InputError(f"Give each {option} once, and with its name, as in: {option} {example}")
        found[name] = value
    return found


def costs(texts: Sequence[str]) -> dict[str, str] | None:
    """An MLproject parameter can be given only once, so it may list: fn=500,fp=100."""
    parts = (part for text in texts for part in re.findall(r"(.+?=[-+.\deE]+(?=,)|.+),?\s*", text))
    return _named("--cost", "fn=500", (part.rpartition("=") for part in parts)) or None


def column_sets(texts: Sequence[str]) -> dict[str, list[str]] | None:
    sets = _named("--feature-set", "base=age,income", (text.partition("=") for text in texts if text))
    return {name: [column.strip() for column in columns.split(",")] for name, columns in sets.items()} or None


def supplied(
    data: str | None, final_test: str | None, trust: Sequence[str], algorithms: Sequence[str], metrics: Sequence[str]
) -> "Supplied":
    from tracked_harness.study.planning.inputs import Inputs
    from tracked_harness.study.reopening.recorded_code import Supplied

    named = {name or use.rpartition(":")[2]: use for name, use in map(split_name, algorithms)}
    return Supplied(Inputs(data, final=final_test), named, metrics, trust)
