"""A table's layout: its units, its period and its copies. The splits, the features and the findings follow from it."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from tracked_harness.data.codes import connected_groups
from tracked_harness.data.dataset import Dataset
from tracked_harness.data.layout.copies import find_copies
from tracked_harness.data.layout.leak import COPIES, DRIFT, ENTITY, Leak
from tracked_harness.data.layout.periods import calendars, find_period, occasions, with_drift
from tracked_harness.data.layout.units import FEWEST_UNITS, find_panel, find_unit

__all__ = ["COPIES", "DRIFT", "ENTITY", "FEWEST_UNITS", "Leak", "TableLayout", "find_layout"]

_MOST_UNITS = 2  # such as visits, and the patients who made them


@dataclass(frozen=True, eq=False)
class TableLayout:
    copies: Leak | None = None
    units: tuple[Leak, ...] = ()
    period: Leak | None = None
    is_panel: bool = False  # the first unit and the period identify the rows
    is_calendar: bool = True  # all units share the period, as they do a year and not a visit's number

    @property
    def ties(self) -> list[Leak]:
        return [*([self.copies] if self.copies else []), *self.units]

    @property
    def leaks(self) -> list[Leak]:
        return [*self.ties, *([self.period] if self.period else [])]

    def guarding(self, chosen: Collection[Leak]) -> "TableLayout":
        def marked(leak: Leak) -> Leak:
            return replace(leak, guarded=leak in chosen)

        copies, period = self.copies and marked(self.copies), self.period and marked(self.period)
        return replace(self, copies=copies, units=tuple(map(marked, self.units)), period=period)


def find_layout(dataset: Dataset, kept: Collection[str] = ()) -> TableLayout:
    """Each search looks past the rows that an earlier one tied together, or copies would pass for a unit."""
    rows = dataset.rows
    if rows.time is not None:
        # Whatever recurs from the past will recur in use, too. It only matters whose series a row belongs to.
        given = Leak(DRIFT, rows.time, 0, next(iter(dataset.summary.columns_with("time")), None))
        panel = find_panel(dataset, [given], is_calendar=True)
        unit = panel[0] if panel else find_unit(dataset, None, kept)
        return TableLayout(units=(unit,) if unit else (), is_panel=bool(panel))
    copies, periods = find_copies(dataset), calendars(dataset)
    dated = find_panel(dataset, periods, is_calendar=True)
    panel = dated or find_panel(dataset, occasions(dataset), is_calendar=False)
    units, tied = [panel[0]] if panel else [], rows.group
    for leak in filter(None, (copies, *units)):
        tied = connected_groups(tied, leak.levels)
    while len(units) < _MOST_UNITS and (unit := find_unit(dataset, tied, kept)):
        units.append(unit)
        tied = connected_groups(tied, unit.levels)
    if dated:
        return TableLayout(copies, tuple(units), with_drift(dated[1], dataset, tied), is_panel=True)
    period = find_period(dataset, periods, tied, kept)
    if panel and not period:
        return TableLayout(copies, tuple(units), panel[1], is_panel=True, is_calendar=False)
    return TableLayout(copies, tuple(unit for unit in units if not period or unit.column != period.column), period)
