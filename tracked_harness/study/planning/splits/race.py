"""When a race looks at the standings."""

from collections.abc import Sequence

from tracked_harness.errors import InputError
from tracked_harness.inference.variance.formulas import ALPHA
from tracked_harness.record.plan import Plan, Race
from tracked_harness.resampling.splits import Scheme, Split
from tracked_harness.resampling.strategies import CUSTOM

MANY_CANDIDATES = 10
_FEWEST_STRETCHES = 10


def _obstacle(scheme: Scheme, splits: Sequence[Split]) -> str | None:
    """A race takes the first splits to stand for the rest."""
    kind = scheme.kind
    if len(splits) < 2:
        return "there is only one split"
    if kind.runs_forward:
        return "the first windows have the least to learn from, and would favour the wrong algorithms"
    if kind.leaves_one_out or (kind is CUSTOM and len(splits[0].test_ranges) < _FEWEST_STRETCHES):
        return "the first splits test rows in the table's order, which may not be like the rest"
    return None


def planned_race(scheme: Scheme, splits: Sequence[Split]) -> Race:
    if obstacle := _obstacle(scheme, splits):
        raise InputError(f"--race cannot be used here: {obstacle}. Leave it out, or use shuffled folds.")
    looks = [1, 2, 3, 4, *(5 * 2**doublings for doublings in range(len(splits).bit_length()))]
    return Race(tuple(count for count in looks if count < len(splits)), risk=ALPHA / 2)


def would_gain_from_a_race(plan: Plan) -> bool:
    fresh = [name for name in plan.challengers if not plan.algorithms[name].reused_from]
    return not plan.info.race and len(fresh) >= MANY_CANDIDATES and not _obstacle(plan.info.scheme, plan.splits)
