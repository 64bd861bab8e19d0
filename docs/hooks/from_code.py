"""MkDocs hooks that write the reference from the code, and bring in the pages that live outside docs/."""

import inspect
import re
from dataclasses import is_dataclass
from pathlib import Path
from typing import get_args

import click
from mkdocs.structure.files import File

import tracked_harness as th
from tracked_harness.cli import main
from tracked_harness.keywords import Settings
from tracked_harness.outcome import outcome
from tracked_harness.spec import AlgorithmSpec, Search, Spec

ROOT = Path(__file__).parents[2]
OUTSIDE = {"README.md": "index.md", "CHANGELOG.md": "changelog.md", "examples/README.md": "examples.md"}


def table(header, rows):
    def cell(text):
        parts = " ".join(text.split()).split("`")  # a bar is safe inside code
        return "`".join(part if n % 2 else part.replace("|", r"\|") for n, part in enumerate(parts))

    return "\n".join(f"| {' | '.join(map(cell, row))} |" for row in [header, ["---"] * len(header), *rows]) + "\n"


def prose(text):
    """Help is written for a terminal, where a default stands in brackets at the end."""
    text = re.sub(r"\[([^][]+)\](?=( Repeatable\.)?$)", r"Default: \1.", inspect.cleandoc(text or ""))
    return re.sub(r"(?<![\w`-])--[a-z][a-z-]*", r"`\g<0>`", text)


def flags(option):
    names = ", ".join(sorted([*option.opts, *option.secondary_opts], key=lambda name: name.startswith("--")))
    return f"`{names}`" if option.is_flag else f"`{names} {option.make_metavar(click.Context(main))}`"


def commands():
    rows = [(f"[`{name}`](#{name})", prose(one.help).split("\n\n")[0]) for name, one in main.commands.items()]
    yield table(("Command", "Does"), rows)
    for name, command in main.commands.items():
        usage = " ".join(command.collect_usage_pieces(click.Context(command)))
        yield f"### {name}\n\n```text\ntracked-harness {name} {usage}\n```\n\n{prose(command.help)}\n"
        options = [one for one in command.params if isinstance(one, click.Option)]
        if hasattr(command, "subjects"):
            yield "It takes [every setting of the spec](spec.md#settings) as an option, and these:\n"
            options = [one for one in options if one.name not in {*Spec.model_fields, "register"}]
        yield table(("Option", "Meaning"), [(flags(one), prose(one.help)) for one in options])


def type_in_python(key):
    types = inspect.get_annotations(inspect.unwrap(th.compare)) | Settings.__annotations__
    shown = re.sub(r"\b[a-z_.]+\.(?=\w)", "", inspect.formatannotation(types[key]))
    if shown.startswith(("Optional[", "Union[")):
        kinds = (kind for kind in get_args(types[key]) if kind is not type(None))
        shown = " | ".join(re.sub(r"\b[a-z_.]+\.(?=\w)", "", inspect.formatannotation(kind)) for kind in kinds)
    return shown.removesuffix(" | None")


def settings():
    options = {one.name: one for one in main.commands["run"].params}
    for subject in Spec.__bases__:
        fields = {Spec.model_fields[name].alias or name: Spec.model_fields[name] for name in subject.__annotations__}
        rows = [
            (f"`{key}`", flags(options[key]), prose(field.description), f"`{type_in_python(key)}`")
            for key, field in fields.items()
        ]
        yield f"### {subject.__doc__}\n\n" + table(("Key", "Option", "Meaning", "In Python"), rows)


def keys_of(model):
    yield table(("Key", "Meaning"), [(f"`{key}`", prose(one.description)) for key, one in model.model_fields.items()])


def documented(thing, heading, **options):
    """The directive for mkdocstrings, which reads the docstring where it is written."""
    thing, options = inspect.unwrap(thing), {"heading": heading, "toc_label": heading, **options}
    lines = "".join(f"      {name}: {value}\n" for name, value in options.items())
    return f"::: {thing.__module__}.{thing.__qualname__}\n    options:\n{lines}"


def public(test):
    return {name: getattr(th, name) for name in th.__all__ if test(getattr(th, name))}


def functions():
    for name, function in sorted(public(inspect.isfunction).items(), key=lambda item: item[0] != "compare"):
        yield documented(function, f"th.{name}")


def declared_fields(kind):
    """Each with its type and its comment."""
    lines = re.findall(r"^    (\w+: .*?)(?: = .*?)?(  # .*)?$", inspect.getsource(kind), re.M)
    return "\n".join(map("".join, lines))


def results():
    """What the functions return, and what a study holds."""
    returned = [inspect.signature(one).return_annotation for one in public(inspect.isfunction).values()]
    held = [outcome.Outcome, th.Study.verdict.fget.__annotations__["return"]]
    kinds = [th.Study, *held, *(part for kind in returned for part in get_args(kind) or [kind])]
    for kind in dict.fromkeys(kinds):
        if kind in (th.Study, th.Suite):
            methods = [name for name, one in vars(kind).items() if inspect.isfunction(one) and name[0] != "_"]
            yield documented(kind, kind.__name__, members=methods, merge_init_into_class=False)
        elif is_dataclass(kind) and not kind.__doc__.startswith(f"{kind.__name__}("):  # it has a docstring
            yield f"### {kind.__name__}\n\n{inspect.getdoc(kind)}\n\n```python\n{declared_fields(kind)}\n```\n"


def splitters():
    for name, kind in public(lambda one: inspect.isclass(one) and hasattr(one, "split")).items():
        shown = inspect.signature(kind).parameters.values()
        arguments = ", ".join(f"{one.name}={one.default!r}" for one in sorted(shown, key=lambda one: one.kind))
        yield f"### th.{name}\n\n```text\n{name}({arguments})\n```\n\n{inspect.getdoc(kind)}\n"
    yield documented(th.KFoldCrossValidation, "th.KFoldCrossValidation", members=False, merge_init_into_class=True)


def errors():
    kinds = public(lambda one: inspect.isclass(one) and issubclass(one, Exception))
    rows = [(f"`th.{name}`", str(kind.exit_status), kind.__doc__ or "") for name, kind in kinds.items()]
    yield table(("Error", "Exit status", "Means"), rows)


def reasons():
    kinds = {
        "`refuted`": outcome.REFUTING,
        "`unsound`": outcome.UNSOUND,
        "`keep` or `undecided`": outcome.UNPROVEN,
        "": outcome.REMARKS,
    }
    rows = [(f"`{code}`", status, text) for status, codes in kinds.items() for code, text in codes.items()]
    yield table(("Code", "Makes the status", "Means"), rows)


PARTS = {one.__name__: one for one in (commands, settings, functions, results, splitters, errors, reasons)}
PARTS |= {"algorithm": lambda: keys_of(AlgorithmSpec), "search": lambda: keys_of(Search)}


def on_page_markdown(markdown, **_):
    """A marker stands over one paragraph that serves the reader of the plain file, and the part replaces both."""
    return re.sub(r"<!-- from the code: (\w+) -->\n(?:.+\n?)*", lambda found: "\n".join(PARTS[found[1]]()), markdown)


def on_files(files, config):
    def as_in_site(found):
        return f"]({OUTSIDE.get(found[1]) or found[1].partition('docs/')[2] or found[1]}"

    for path, page in OUTSIDE.items():
        text = re.sub(r"\]\((?!http)([^)#]+)", as_in_site, (ROOT / path).read_text(encoding="utf-8"))
        files.append(File.generated(config, page, content=text))
    return files
