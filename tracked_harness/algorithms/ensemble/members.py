"""Which candidates an ensemble averages, and the algorithm that they make together."""

from collections.abc import Sequence
from dataclasses import replace

from tracked_harness.algorithms.adapting.abilities import is_pairwise
from tracked_harness.algorithms.algorithm import Algorithm
from tracked_harness.algorithms.candidate import Candidate
from tracked_harness.algorithms.feature_sets import name_on
from tracked_harness.algorithms.nested.labelling import TUNING_FOLDS
from tracked_harness.algorithms.resolve import with_model
from tracked_harness.errors import InputError, suggestion
from tracked_harness.spec import Task, as_list
from tracked_harness.text import quoted


def choose_members(info: Candidate, others: Sequence[Algorithm], task: Task) -> list[Algorithm]:
    """Those that its entry lists, or else all that can be averaged. On a feature set, only those on the same."""
    feature_set = info.variant.feature_set
    able = {
        one.name: one for one in others if _can_join(one, task) and feature_set in (None, one.info.variant.feature_set)
    }
    listed = map(str, as_list((info.source.settings or {}).get("params", {}).get("members", ())))
    names = list(dict.fromkeys(name_on(name, feature_set) if feature_set else name for name in listed)) or list(able)
    need = "estimators that give probabilities" if task == "classification" else "estimators"
    for name in (name for name in names if name not in able):
        raise InputError(
            f"{quoted(info.name)} cannot average {quoted(name)}: members are the study's other {need}. "
            + suggestion(name, able)
        )
    if len(names) < 2:
        raise InputError(
            f"{quoted(info.name)} averages the study's other {need}, and needs two. "
            "Add some, as in -a linear -a boosting, or name no algorithm to get the default ones."
        )
    return [able[name] for name in names]


def _can_join(algorithm: Algorithm, task: Task) -> bool:
    info, model = algorithm.info, algorithm.model
    if info.is_reference or info.is_ensemble or info.source.kind not in ("catalogue", "estimator"):
        return False
    return not is_pairwise(model) and (task == "regression" or hasattr(model, "predict_proba"))


def ensemble_of(info: Candidate, members: Sequence[Algorithm]) -> Algorithm:
    """Its description holds its members', so that a change in any of them is a change in it."""
    whole, infos = with_model(info, [one.model for one in members]), [one.info for one in members]
    handling = replace(
        infos[0].handling,
        prepared=all(one.handling.prepared for one in infos),
        weighted=all(one.handling.weighted for one in infos),
        pretrained=any(one.handling.pretrained for one in infos),
    )
    described = replace(
        whole.info,
        members=tuple(one.name for one in infos),
        recipe={"average": [[one.fitted_as(0)[1], one.recipe] for one in infos]},
        params={"members": ", ".join(one.name for one in infos)[:500]},
        inner_fits=TUNING_FOLDS * sum(one.inner_fits for one in infos),
        handling=handling,
    )
    secrets = frozenset[str]().union(*(one.secrets for one in members))
    return replace(whole, info=described, secrets=secrets, members=tuple(members))
