"""The one validated request behind the flags, the YAML file, the Python call and the MLproject parameters."""

import re
from datetime import date, datetime
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from tracked_harness.errors import InputError, suggestion
from tracked_harness.text import quoted

Task = Literal["classification", "regression"]
Rule = Literal["one-se", "best", "simplest"]
_LIKE_A_DATE = re.compile(r"(\d{1,4}([-/.])\d\d?\2\d{1,4}|\d{4}-\d\d)([ T][\d:.+Z-]+)?")


def as_list(value: Any) -> list[Any]:
    return [] if value is None else list(value) if isinstance(value, list | tuple) else [value]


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


Names = Annotated[tuple[str, ...], BeforeValidator(as_list)]


class _Model(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False)


class ReadOptions(_Model):
    """What settles a file that can be read in two ways. None means "work it out, or stop and ask"."""

    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    header: bool | None = None
    sheet: str | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    missing: Names = ()
    text: Names = ()


class Search(_Model):
    grid: dict[str, list[Any]] | None = None
    random: dict[str, list[Any] | dict[Literal["uniform", "loguniform", "integers"], tuple[float, float]]] | None = None
    candidates: int = Field(20, ge=1)
    folds: int = Field(3, ge=2)

    @model_validator(mode="after")
    def _has_one_space(self) -> Self:
        if bool(self.grid) == bool(self.random):
            raise ValueError("give either 'grid' or 'random'")
        return self


class AlgorithmSpec(_Model):
    use: Any
    name: str | None = Field(None, min_length=1, max_length=200)
    params: dict[str, Any] = {}
    args: tuple[Any, ...] = ()
    variants: dict[str, Annotated[list[Any], Field(min_length=1)]] = {}
    search: Search | None = None
    prepare: bool | None = None
    pretrained: bool = False


class Spec(ReadOptions):
    """A record stores this too. So a new setting's default must mean what happened before the setting existed."""

    data: str | None = None
    target: str | None = None
    task: Task | None = None
    positive: str | bool | None = None
    group: str | None = None
    time: str | None = None
    weight: str | None = None
    drop: Names = ()
    keep: Names = ()

    strategy: Names = ()
    folds: int | None = Field(None, ge=2)
    repeats: int | None = Field(None, ge=1)
    test_size: float | None = Field(None, gt=0, lt=1)
    stratify: bool | None = None  # None stratifies classes, and not numbers
    gap: int | None = Field(None, ge=0)
    window: int | None = Field(None, ge=1)
    horizon: int | None = Field(None, ge=1)
    splits: str | None = None
    final_test: Annotated[float | str | None, Field(union_mode="left_to_right"), BeforeValidator(_date_as_text)] = None
    seed: int = Field(0, ge=0, lt=2**32)

    algorithms: Annotated[tuple[AlgorithmSpec, ...], BeforeValidator(_as_algorithms)] = ()
    prepare: bool = True
    tune: bool = False
    race: bool = False
    metrics: Annotated[tuple[Any, ...], BeforeValidator(as_list)] = ()
    rule: Rule = "one-se"
    margin: float | None = Field(None, gt=0)
    simplicity: Names = ()

    champion: str | None = None
    costs: Annotated[dict[str, float] | list[list[float]] | None, BeforeValidator(_as_costs)] = None
    threshold: Annotated[float | Literal["tune"] | None, Field(union_mode="left_to_right")] = None
    segments: Names = ()
    feature_sets: dict[Annotated[str, Field(min_length=1, max_length=100)], Annotated[Names, Field(min_length=1)]] = {}

    refit: bool = False
    register_as: str | None = Field(None, alias="register")
    allow_pickle: bool = False
    extend: str | None = None

    name: str | None = Field(None, max_length=200)
    experiment: str | None = Field(None, min_length=1, max_length=250)
    jobs: int | None = None
    timeout: float | None = Field(None, gt=0)
    scheduler: str | None = None

    @property
    def saves_model(self) -> bool:
        return self.refit or bool(self.register_as)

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
