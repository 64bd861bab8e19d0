"""What a check is, and what it is given."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from tracked_harness.data.dataset import Dataset
from tracked_harness.data.layout import TableLayout
from tracked_harness.record.finding import Finding
from tracked_harness.record.plan import Fits, Plan

Stage = Literal[
    "leaks",  # before the first fit, and again in an extension
    "data",  # before the first fit
    "metric",  # before the first fit, and again when the deciding metric changes; there may be no table
    "scores",  # after the last fit
    "studies",  # when several studies are ranked together; there is no table
]


@dataclass(frozen=True, eq=False)
class Evidence:
    plan: Plan
    table: Dataset | None = None
    fits: Fits = field(default_factory=dict)
    sources: Sequence[Plan] = ()  # the studies that are ranked together
    layout: TableLayout = field(default_factory=TableLayout)
    found: Sequence[Finding] = ()  # by the earlier checks of this stage

    @property
    def dataset(self) -> Dataset:
        assert self.table, "the check's stage has no table"
        return self.table


@dataclass(frozen=True)
class Check:
    code: str
    stage: Stage
    test: Callable[[Evidence], str | Sequence[Finding] | None]  # a message, or findings with more to them than that
    remedy: str = ""  # for a message

    def findings(self, evidence: Evidence) -> Sequence[Finding]:
        found = self.test(evidence) or ()
        return [Finding(self.code, found, self.remedy)] if isinstance(found, str) else found
