"""The one validated request behind the flags, the YAML file, the Python call and the MLproject parameters."""

import re
from collections.abc import Mapping
from datetime import date, datetime
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints, ValidationError, model_validator

from tracked_harness.errors import InputError, suggestion
from tracked_harness.text import listing, printable, quoted

Task = Literal["classification", "regression"]
Rule = Literal["one-se", "best", "simplest"]
_LIKE_A_DATE = re.compile(r"(\d{1,4}([-/.])\d\d?\2\d{1,4}|\d{4}-\d\d)([ T][\d:.+Z-]+)?")
_MLFLOW_KEY = re.compile(r"[\w-]([\w. -]|/(?=[\w-]))*(?<! )")
_OURS = ("harness.", "mlflow.", "study.")


def as_list(value: Any) -> list[Any]:
    return [] if value is None else list(value) if isinstance(value, list | tuple) else [value]


def without_none(**settings: Any) -> dict[str, Any]:
    """In Python, a setting that is None was not given."""
    return {name: value for name, value in settings.items() if value is not None}


def _as_algorithms(value: Any) -> Any:
    return [{"use": entry} if isinstance(entry, str) else entry for entry in as_list(value)]


def _date_as_text(value: Any) -> Any:
    """YAML makes an object of a date."""
    if isinstance(value, str) and _LIKE_A_DATE.fullmatch(value):
        try:
            datetime.fromisoformat(value)
        except ValueError:
            raise ValueError("write a date as 2024-03-31") from None
    return value.isoformat() if isinstance(value, date) else value


def _as_costs(value: Any) -> Any:
    """A table of costs, by actual class and then by predicted class, becomes one cost for each ACTUAL:PREDICTED."""
    value = (
        value.to_dict("index") if hasattr(value, "to_dict") else value.tolist() if hasattr(value, "tolist") else value
    )
    if not isinstance(value, dict) or not all(isinstance(row, dict) for row in value.values()):
        return value
    return {f"{actual}:{made}": cost for actual, row in value.items() for made, cost in row.items()} or None


def _as_texts(value: Any) -> Any:
    return {str(name): str(text) for name, text in value.items()} if isinstance(value, dict) else value


Names = Annotated[tuple[str, ...], BeforeValidator(as_list)]
Pairs = dict[str, Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]]


def _as_words(value: Any) -> Any:
    """MLflow would refuse a bad name only once the study had begun, and would cut a long value in silence."""
    words = {str(name): str(text) for name, text in value.items()} if isinstance(value, Mapping) else {}
    for name, text in words.items():
        if not _MLFLOW_KEY.fullmatch(name) or len(name) > 200 or len(printable(text)) > 1_000:
            raise ValueError(f"{quoted(name)} must be up to 200 letters, digits and _-./ with a value of up to 1,000")
        if name.lower().startswith(_OURS):
            raise ValueError(f"{quoted(name)} begins like the study's own names, {listing(_OURS)}; choose another")
    return words or value


Words = Annotated[Pairs, BeforeValidator(_as_words)]


def setting(default: Any, help: str, metavar: str | None = None, flags: str = "", **checks: Any) -> Any:
    """Its one declaration, from which the command line, the spec file and `compare` all take it."""
    return Field(default, description=help, json_schema_extra={"metavar": metavar, "flags": flags}, **checks)


class _Model(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False, defer_build=True
    )


class Search(_Model):
    grid: dict[str, list[Any]] | None = setting(None, "The values of each parameter. Every combination is tried.")
    random: dict[str, list[Any] | dict[Literal["uniform", "loguniform", "integers"], tuple[float, float]]] | None = (
        setting(None, "To draw each parameter from: a list, or the two ends under uniform, loguniform or integers.")
    )
    candidates: int = setting(20, "How many random draws to try. [20]", ge=1)
    folds: int = setting(3, "Inner folds, on which the candidates are scored. [3]", ge=2)

    @model_validator(mode="after")
    def _has_one_space(self) -> Self:
        if bool(self.grid) == bool(self.random):
            raise ValueError("give either 'grid' or 'random'")
        return self


class AlgorithmSpec(_Model):
    use: Any = setting(..., "A name from the catalogue, module:name, or in Python the object itself.")
    name: str | None = setting(None, "Its name on the leaderboard.", min_length=1, max_length=200)
    params: dict[str, Any] = setting({}, "The estimator's parameters, or a function's keywords.")
    args: tuple[Any, ...] = setting((), "Positional arguments, for a class or a function.")
    variants: dict[str, Annotated[list[Any], Field(min_length=1)]] = setting(
        {}, "The values of each parameter. Every combination is an algorithm of its own."
    )
    search: Search | None = setting(None, "Tune it inside each training set.")
    prepare: bool | None = setting(None, "Whether to fill gaps, encode and scale for it. [if it needs that]")
    pretrained: bool = setting(False, "Your word that what it has already learnt comes from other data.")


# Each subject's docstring is its heading in the help. None means "work it out, or stop and ask".


class DataOptions(_Model):
    """Data"""

    target: str | None = setting(
        None, "The column to predict: a name, a position from 0, or 'last'.", "COLUMN", "--target -t"
    )
    task: Task | None = setting(None, "What kind of target it is. [from its values]", "classification|regression")
    positive: str | bool | None = setting(None, "Which of two classes is the one to find.", "LABEL")
    drop: Names = setting((), "Leave a column out.", "COLUMN")
    keep: Names = setting((), "Use a suspect column as it is: an id, a leak, a real -999.", "COLUMN")
    query: str | None = setting(None, "The SQL that gives the table, where DATA is a database's URL.", "SQL")


class AlgorithmOptions(_Model):
    """Algorithms"""

    algorithms: Annotated[tuple[AlgorithmSpec, ...], BeforeValidator(_as_algorithms)] = setting(
        (),
        "linear, splines, kernel, boosting, ensemble (the defaults), naive-bayes, tree, knn, svm, forest, random, "
        "or your own as [NAME=]module:name.",
        "NAME",
        "--algorithm -a",
    )
    predictions: Pairs = setting({}, "What a model that was fitted elsewhere predicts for the splits.", "NAME=FILE")
    on_fit: str | None = setting(None, "Call this after each fit, and keep its numbers and files.", "MODULE:NAME")
    prepare: bool = setting(True, "Fill gaps, encode and scale for estimators that cannot. [on]")
    tune: bool = setting(False, "Tune the named algorithms inside each training set.")
    race: bool = setting(False, "Save time: drop an algorithm once it is shown not to be the best.")


class SplitOptions(_Model):
    """Splits"""

    strategy: Names = setting(
        (),
        "auto, holdout, repeated-holdout, kfold, repeated-kfold, loo, bootstrap or forward. Each makes a study.",
        "NAME",
        "--strategy -s",
    )
    folds: int | None = setting(None, "Folds [5], or forward windows [5 to 20].", "N", ge=2)
    repeats: int | None = setting(None, "How often to split anew, or how many bootstrap samples to draw.", "N", ge=1)
    test_size: float | None = setting(None, "A holdout's share of the rows. [0.25]", "SHARE", gt=0, lt=1)
    stratify: bool | None = setting(None, "Give every split the same mix of target values. [for classes]")
    group: str | None = setting(None, "Keep rows with the same value on one side of each split.", "COLUMN")
    time: str | None = setting(None, "Train only on rows that come before the tested ones.", "COLUMN")
    gap: int | None = setting(None, "Timestamps to skip between training and test.", "N", ge=0)
    window: int | None = setting(None, "Train on only this many latest timestamps.", "N", ge=1)
    horizon: int | None = setting(None, "How far ahead you predict: the timestamps in each test window.", "N", ge=1)
    test_from: Annotated[str | None, BeforeValidator(_date_as_text)] = setting(
        None, "Test only on rows from this time on. [after the champion's training rows]", "DATE"
    )
    splits: str | None = setting(None, "Your own splits: fold numbers, an OpenML split file, or a study's.", "FILE")
    seed: int = setting(0, "Fixes the splits and every fit. [0]", "N", ge=0, lt=2**32)


class VerdictOptions(_Model):
    """Verdict"""

    metrics: Annotated[tuple[Any, ...], BeforeValidator(as_list)] = setting(
        (), "What to measure, such as roc_auc, f1, rmse or mae. The first decides the verdict.", "NAME", "--metric -m"
    )
    rule: Rule = setting("one-se", "How far to prefer a simpler algorithm. [one-se]", "one-se|best|simplest")
    margin: float | None = setting(
        None, "Call two algorithms equivalent if they differ by less than this.", "GAP", gt=0
    )
    simplicity: Names = setting((), "Your own order of simplicity, simplest first, for --rule.", "NAME")
    accept: Pairs = setting({}, "Accept a finding that is wrong here, and record why.", "CODE=REASON")


class ChampionOptions(_Model):
    """Against production"""

    champion: str | None = setting(
        None, "What is in production: its predictions, models:/NAME/3, or one of the algorithms.", "COLUMN|URI|NAME"
    )
    champion_codes: Annotated[Pairs, BeforeValidator(_as_texts)] = setting(
        {}, "The class or number that a value from the champion stands for.", "VALUE=MEANING", "--champion-code"
    )
    champion_columns: Names = setting(
        (), "The columns that a champion model takes, in its order. [as it names them]", "COLUMN", "--champion-column"
    )
    costs: Annotated[dict[str, float] | list[list[float]] | None, BeforeValidator(_as_costs)] = setting(
        None, "What a mistake costs: fn, fp, or ACTUAL:PREDICTED. The cost then decides.", "NAME=COST", "--cost"
    )
    threshold: float | Literal["tune"] | None = setting(
        None, "The probability from which a row is positive. [tune, with costs]", "P|tune", union_mode="left_to_right"
    )
    weight: str | None = setting(None, "Each row's weight, in fitting and in every score.", "COLUMN")
    segments: Names = setting((), "Also score each level of this column.", "COLUMN", "--segment")
    feature_sets: dict[Annotated[str, Field(min_length=1, max_length=100)], Annotated[Names, Field(min_length=1)]] = (
        setting({}, "Run each algorithm on this set of columns.", "NAME=A,B", "--feature-set")
    )


class ModelOptions(_Model):
    """Final test and model"""

    final_test: Annotated[float | str | None, Field(union_mode="left_to_right"), BeforeValidator(_date_as_text)] = (
        setting(None, "Rows set aside to confirm the choice, once.", "SHARE|DATE|FILE")
    )
    refit: bool = setting(False, "Save the chosen algorithm as an MLflow model.")
    register_as: str | None = setting(
        None, "Put the model in the Model Registry under this name.", "NAME", alias="register"
    )
    allow_pickle: bool = setting(False, "Save with pickle a model that skops cannot save.")


class ReadOptions(_Model):
    """Reading the file"""

    separator: str | None = setting(None, "What stands between the file's cells, such as ';'. [detected]", "TEXT")
    decimal: Literal[".", ","] | None = setting(None, "The file's decimal mark.", ".|,")
    header: bool | None = setting(None, "Whether the file's first line names the columns.")
    sheet: str | None = setting(None, "The workbook's sheet.", "NAME")
    date_order: Literal["dmy", "mdy"] | None = setting(None, "Whether day or month comes first.", "dmy|mdy")
    missing: Names = setting((), "Another word for a missing value.", "WORD")
    text: Names = setting((), "Read a column as labels, as they are written.", "COLUMN")


class RunOptions(_Model):
    """Running"""

    extend: str | None = setting(None, "Add the algorithms to those of an earlier study, on its splits.", "ID")
    name: str | None = setting(None, "The study's name. [the file's]", "TEXT", max_length=200)
    experiment: str | None = setting(
        None, "The MLflow experiment. [tracked-harness]", "NAME", min_length=1, max_length=250
    )
    tags: Words = setting({}, "A tag of your own on the study's run.", "NAME=VALUE", "--tag")
    params: Words = setting({}, "A param of your own on the study's run.", "NAME=VALUE", "--param")
    description: str | None = setting(None, "What the study is for, in your words.", "TEXT", max_length=1_000)
    jobs: int | None = setting(None, "Worker processes. [every core, where that pays]", "N", "--jobs -j")
    timeout: float | None = setting(None, "An algorithm fails if one fit takes longer.", "SECONDS", gt=0)
    reuse: bool | None = setting(None, "Skip the fits that an earlier study in the store has already made. [on]")
    scheduler: str | None = setting(None, "Run the fits on this Dask cluster.", "ADDRESS")


class Spec(
    DataOptions, AlgorithmOptions, SplitOptions, VerdictOptions, ChampionOptions, ModelOptions, ReadOptions, RunOptions
):
    """A record stores this too. So a new setting's default must mean what happened before the setting existed."""

    data: str | None = None

    @property
    def saves_model(self) -> bool:
        return self.refit or bool(self.register_as)

    @property
    def group_and_time(self) -> tuple[str, ...]:
        return tuple(name for name in (self.group, self.time) if name)

    @property
    def final_test_date(self) -> str | None:
        return self.final_test if isinstance(self.final_test, str) and _LIKE_A_DATE.fullmatch(self.final_test) else None

    @property
    def takes_final_test_from_table(self) -> bool:
        return isinstance(self.final_test, float) or bool(self.final_test_date)

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if isinstance(self.final_test, float) and not 0 < self.final_test < 1:
            raise ValueError("final_test is a share between 0 and 1, such as 0.2, a date such as 2024-03-31, or a file")
        if isinstance(self.threshold, float) and not 0 < self.threshold < 1:
            raise ValueError("threshold is a probability between 0 and 1, such as 0.2, or 'tune'")
        if self.jobs is not None and self.jobs < 1 and self.jobs != -1:
            raise ValueError("jobs is 1 or more, or -1 for every core")
        if self.splits and self.strategy:
            raise ValueError("splits and strategy both say how to split; give one of them")
        return self


def parse_spec(values: dict[str, Any]) -> Spec:
    if values.get("jobs") is not None and values.get("scheduler"):
        raise InputError("--jobs has no effect beside --scheduler, whose cluster has its own workers. Leave it out.")
    try:
        return Spec.model_validate(values)
    except ValidationError as error:
        raise InputError(" ".join(_explain(problem) for problem in error.errors()[:3])) from None


def _explain(problem: Any) -> str:
    path = [str(part) for part in problem["loc"] if not isinstance(part, int)]
    if problem["type"] == "extra_forbidden":
        model: type[BaseModel] = Search if "search" in path[:-1] else AlgorithmSpec if len(path) > 1 else Spec
        known = [field.alias or name for name, field in model.model_fields.items()]
        return f"Unknown setting {quoted(path[-1])}. {suggestion(path[-1], known)}"
    reason = problem["msg"].removeprefix("Value error, ")
    if not path:
        return f"The settings do not fit: {reason}."
    given = problem["input"]
    shown = f" cannot be {quoted(given)}" if isinstance(given, str | int | float) else " is not valid"
    return f"Setting {quoted('.'.join(path))}{shown}: {reason[0].lower()}{reason[1:]}."
