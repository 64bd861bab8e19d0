"""The resampling strategies. Each is a scikit-learn splitter, and keeps groups whole when given them."""

from tracked_harness.resampling.strategies import bootstrap, forward, holdout, kfold, leave_one_out
from tracked_harness.resampling.strategies.bootstrap import Bootstrap
from tracked_harness.resampling.strategies.forward import Forward
from tracked_harness.resampling.strategies.holdout import Holdout
from tracked_harness.resampling.strategies.kfold import KFold
from tracked_harness.resampling.strategies.leave_one_out import LeaveOneOut
from tracked_harness.resampling.strategies.shuffled import ShuffledStrategy
from tracked_harness.resampling.strategies.strategy import Kind, Pair, Strategy

__all__ = ["Bootstrap", "Forward", "Holdout", "KFold", "Kind", "LeaveOneOut", "Pair", "ShuffledStrategy", "Strategy"]

_KINDS = (
    *holdout.KINDS,
    *kfold.KINDS,
    leave_one_out.KIND,
    bootstrap.KIND,
    forward.KIND,
)
KINDS = {kind.name: kind for kind in _KINDS}
CUSTOM = Kind("custom")  # splits from elsewhere, of which nothing is assumed


def kind_named(name: str) -> Kind:
    return KINDS.get(name, CUSTOM)


def kind_like(splitter: object) -> Kind:
    """For a splitter that is not one of ours."""
    return next((kind for kind in KINDS.values() if type(splitter).__name__ in kind.equivalents), CUSTOM)
