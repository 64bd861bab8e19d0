"""Which gaps count as shown. Each question is a family of tests, and is corrected for its own size alone."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from tracked_harness.inference.variance import formulas
from tracked_harness.record.result import Gap, Relation

Pairs = Mapping[tuple[str, str], Gap]


def as_family(gaps: Sequence[Gap], sign: int, margin: float | None = None, size: int = 0) -> list[Gap]:
    """Gives each gap its adjusted p and its relation. `size` counts tests that were planned, if there were more."""
    adjusted = formulas.holm([1.0 if gap.p is None else gap.p for gap in gaps], size)
    return [
        gap if gap.p is None else replace(gap, p_adjusted=p, relation=_relation(gap, p, sign, margin))
        for gap, p in zip(gaps, adjusted, strict=True)
    ]


def _relation(gap: Gap, p_adjusted: float, sign: int, margin: float | None) -> Relation:
    assert gap.ci_low is not None and gap.ci_high is not None
    if margin is not None and -margin <= gap.ci_low and gap.ci_high <= margin:
        return "equivalent"
    if p_adjusted < formulas.ALPHA:
        return "better" if sign * gap.gap > 0 else "worse"
    return "not shown to differ"


def least_gain(gap: Gap, sign: int, size: int, alpha: float = formulas.ALPHA / 2) -> float | None:
    """A lower bound on how much better `first` is. `size` such bounds all hold but for a chance of `alpha`.

    With the default, a bound above zero means that the gap is also "better" in a family of that size.
    """
    if gap.se is None or gap.degrees is None:
        return None
    return sign * gap.gap - formulas.t_quantile(gap.degrees, alpha / size) * gap.se


def _against_rival(gap: Gap, sign: int, n_started: int) -> float | None:
    # The true best has n − 1 rivals. A lone pair is tested on both sides, or one of two equals would win too often.
    return least_gain(gap, sign, max(n_started - 1, 2), formulas.ALPHA)


def could_be_best(ranking: Sequence[str], pairs: Pairs, sign: int, n_started: int, baseline: str) -> tuple[str, ...]:
    """Those that no rival beats in a one-sided test (Gupta's subset). The baseline is left to its own family."""

    def rules_out(gap: Gap) -> bool:
        if gap.p_adjusted is not None and gap.p_adjusted < formulas.ALPHA:
            return sign * gap.gap > 0
        return gap.second != baseline and (_against_rival(gap, sign, n_started) or 0) > 0

    return tuple(
        name for place, name in enumerate(ranking) if not any(rules_out(pairs[one, name]) for one in ranking[:place])
    )


def most_behind(name: str, candidates: Sequence[str], pairs: Pairs, sign: int, n_started: int) -> float | None:
    """Hsu's bound on how far it lies behind the true best, which is one of the `candidates`."""
    bounds = [_against_rival(pairs[name, other], sign, n_started) for other in candidates if other != name]
    return None if None in bounds else max([0.0, *(-bound for bound in bounds if bound is not None)])
