"""Gives each new ensemble of a study its members."""

from collections.abc import Mapping
from dataclasses import replace

from tracked_harness.algorithms.algorithm import Algorithm
from tracked_harness.algorithms.ensemble.members import choose_members, ensemble_of
from tracked_harness.study.design import Design


def with_members(design: Design, rebuilt: Mapping[str, Algorithm] | None = None) -> Design:
    """`rebuilt` holds those of an extended study's algorithms that may join."""
    infos, at_hand = design.plan.algorithms, {**(rebuilt or {}), **design.algorithms}
    others = [at_hand[name] for name in infos if name in at_hand]
    made = {
        name: ensemble_of(info, choose_members(info, others, design.plan.rows.task))
        for name, info in infos.items()
        if info.is_ensemble and not info.reused_from
    }
    described = tuple(made[name].info if name in made else info for name, info in infos.items())
    return replace(design, algorithms=design.algorithms | made).with_info(algorithms=described)
