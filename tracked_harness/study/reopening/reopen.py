"""The one way from a stored plan back to a design: for a resume, extension, replay, refit or report."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from tracked_harness.data.dataset import Dataset
from tracked_harness.errors import InputError
from tracked_harness.record.plan import Plan
from tracked_harness.study.design import Design
from tracked_harness.study.reopening.recorded_code import Supplied, changes_in, restore_algorithms, with_own_metrics
from tracked_harness.study.reopening.recorded_data import restore_dataset
from tracked_harness.text import quoted


@dataclass(frozen=True, eq=False)
class Reopened:
    design: Design  # with every algorithm that could be built, changed or not
    lacking: dict[str, str]  # why each of the others could not
    changes: dict[str, list[str]]  # how those differ that are no longer what the study ran

    @property
    def obstacles(self) -> dict[str, str]:
        return self.lacking | {name: changes[0] for name, changes in self.changes.items()}

    @property
    def unchanged(self) -> Design:
        same = {name: one for name, one in self.design.algorithms.items() if name not in self.changes}
        return replace(self.design, algorithms=same)

    def whole(self) -> Design:
        for name, reason in self.lacking.items():
            raise InputError(
                f"{quoted(name)} cannot be rebuilt: {reason}. If it lacks only its code, trust its module, or "
                "supply it with -a NAME=module:name."
            )
        for name, changes in self.changes.items():
            raise InputError(f"{quoted(name)} is not what the study ran: {changes[0]}. Undo that, or run a new study.")
        return self.design


def reopen(plan: Plan, supplied: Supplied, names: Collection[str], dataset: Dataset | None = None) -> Reopened:
    """The table is read again and held against its hash, unless it is given."""
    plan = with_own_metrics(plan, supplied)
    dataset = dataset or restore_dataset(plan, supplied.inputs)
    algorithms, lacking = restore_algorithms(plan, dataset, supplied, names)
    changes = {name: changes_in(algorithm, plan.algorithms[name]) for name, algorithm in algorithms.items()}
    return Reopened(
        Design(plan, dataset, algorithms), lacking, {name: found for name, found in changes.items() if found}
    )
