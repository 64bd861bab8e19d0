"""Gives each new ensemble of a study its members."""

from collections.abc import Mapping
from dataclasses import replace

from tracked_harness.algorithms.algorithm import Algorithm
from tracked_harness.algorithms.ensemble.members import choose_members, ensemble_of
from tracked_harness.study.work import Work


def with_members(work: Work, rebuilt: Mapping[str, Algorithm] | None = None) -> Work:
    """`rebuilt` holds those of an extended study's algorithms that may join."""
    infos, at_hand = work.plan.algorithms, {**(rebuilt or {}), **work.algorithms}
    others = [at_hand[name] for name in infos if name in at_hand]
    made = {
        name: ensemble_of(info, choose_members(info, others, work.plan.rows.task))
        for name, info in infos.items()
        if info.is_ensemble and not info.reused_from
    }
    described = tuple(made[name].info if name in made else info for name, info in infos.items())
    return replace(work, algorithms=work.algorithms | made).with_info(algorithms=described)
