"""A row of the leaderboard, as the record describes it."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from tracked_harness.scoring.metric import MetricInfo

Role = Literal["baseline", "champion", "challenger"]


@dataclass(frozen=True)
class Source:
    """Where its predictions come from."""

    kind: Literal["catalogue", "estimator", "function", "stored model", "fixed predictions"]
    address: str | None = None  # a catalogue name, module:name, a model's URI or a column; None for a Python object
    settings: dict[str, Any] | None = None  # the rest of its entry in the spec, if that is plain data

    @property
    def is_fixed(self) -> bool:
        """Its predictions are known before the study, which fits nothing for it."""
        return self.kind in ("stored model", "fixed predictions")

    @property
    def is_fitted_elsewhere(self) -> bool:
        """On the study's splits, by its author's word. `address` is the file of its predictions."""
        return self.kind == "fixed predictions" and "sha256" in (self.settings or {})

    @property
    def module(self) -> str | None:
        return self.address.partition(":")[0] if self.address and self.kind in ("estimator", "function") else None


@dataclass(frozen=True)
class Variant:
    """Which of the study's features it gets. By default all."""

    features: tuple[str, ...] | None = None
    feature_set: str | None = None


@dataclass(frozen=True)
class Handling:
    """How the table reaches it, and how it is fitted."""

    prepared: bool = False
    as_given: bool = False  # it gets a Python caller's own columns, and not what reading made of them
    blanked: tuple[str, ...] = ()  # columns that are left out, yet keep their place as zeros
    routed: bool = False  # inner splits and seeds reach all its parts, and not just a search at its end
    weighted: bool = False  # it is fitted with the rows' weights
    pretrained: bool = False  # its author vouches that what it has learnt comes from other data
    config: dict[str, str | bool] | None = None  # scikit-learn's global settings, where they were not the defaults


@dataclass(frozen=True)
class FittedIn:
    """The study whose fits another takes as given."""

    run_id: str
    seal: str
    # Set in a joint ranking, whose columns and seed may not be those that it was fitted with.
    name: str | None = None
    seed: int | None = None
    tuned_on: MetricInfo | None = None  # what its search optimised there


@dataclass(frozen=True)
class CodeHashes:
    """The user's own code that it reaches, as it was loaded."""

    python: str
    hashes: dict[str, tuple[str, str]]  # by name, of what was loaded and of its source
    unproven: tuple[str, ...]  # what could not be hashed, or changes as the code runs
    modules: tuple[str, ...]  # those that the code refers to, installed ones too


@dataclass(frozen=True)
class Candidate:
    name: str
    source: Source
    role: Role
    summary: str  # the class or function, for people
    recipe: Any  # the whole model as JSON
    params: dict[str, str] = field(default_factory=dict)
    code: dict[str, str] = field(default_factory=dict)  # a hash for each piece of code from outside scikit-learn
    reached: CodeHashes | None = None
    simplicity: int = 0
    inner_fits: int = 0  # fits that a search makes inside each training set
    members: tuple[str, ...] = ()  # the candidates that an ensemble averages
    variant: Variant = Variant()
    handling: Handling = Handling()
    reused_from: FittedIn | None = None

    def fitted_as(self, study_seed: int) -> tuple[int, str]:
        """The study's seed and the name from which its fits' seeds follow."""
        earlier = self.reused_from
        return (earlier.seed or 0, earlier.name) if earlier and earlier.name else (study_seed, self.name)

    def kept_to(self, features: Iterable[str]) -> "Candidate":
        """For a table with further columns, which it was not fitted on."""
        variant = replace(self.variant, features=self.variant.features or tuple(features))
        return self if self.is_reference else replace(self, variant=variant)

    @property
    def is_baseline(self) -> bool:
        """The one that every study has. `random` has its role too."""
        return self.role == "baseline" and self.source.address == "baseline"

    @property
    def is_ensemble(self) -> bool:
        return self.source.kind == "catalogue" and self.source.address == "ensemble"

    @property
    def is_fixed_champion(self) -> bool:
        return self.role == "champion" and self.source.is_fixed and not self.source.is_fitted_elsewhere

    @property
    def is_reference(self) -> bool:
        """A yardstick: no model of it could ship."""
        return self.role == "baseline" or self.is_fixed_champion


def with_champion(candidates: tuple[Candidate, ...], name: str | None) -> tuple[Candidate, ...]:
    """An algorithm that was the champion until now becomes a challenger."""

    def role_of(one: Candidate) -> Role:
        return "champion" if one.name == name else one.role if one.is_reference else "challenger"

    return tuple(replace(one, role=role_of(one)) for one in candidates)
