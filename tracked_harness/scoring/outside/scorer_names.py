"""The metrics that scikit-learn has a name for, and that are not built in."""

from dataclasses import replace

from sklearn.metrics import get_scorer, get_scorer_names

from tracked_harness.data.rows import Rows
from tracked_harness.scoring.metric import Metric
from tracked_harness.scoring.outside.functions import PROBABILITIES, ScoreFunction


def named_call(name: str, rows: Rows) -> ScoreFunction | None:
    natural = name.removeprefix("neg_")
    for scorer_name in (natural, f"neg_{natural}"):
        if scorer_name in get_scorer_names():
            call = ScoreFunction.of(get_scorer(scorer_name))
            responses = (PROBABILITIES,) if PROBABILITIES in call.responses else call.responses
            return replace(call, responses=responses, as_zero_one=rows.positive is not None)
    return None


def named_metric(name: str, call: ScoreFunction) -> Metric:
    found = call.as_metric(name.removeprefix("neg_"), not call.is_loss, "scikit-learn")
    return replace(found, is_defined=lambda answers: len(answers) > 1, knows_classes="labels" in call.keywords)
