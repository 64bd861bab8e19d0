"""One algorithm's out-of-fold predictions from all splits, and the curves that they give."""

from dataclasses import dataclass

import numpy as np

from tracked_harness.data.rows import Answers
from tracked_harness.record.record import Record
from tracked_harness.scoring.built_in.ranking import rankings
from tracked_harness.scoring.prediction import Prediction

MOST_POOLED = 200_000
SHARES = np.linspace(0, 1, 101)  # of the rows, at which gains are read


@dataclass(frozen=True, eq=False)
class Pooled:
    rows: np.ndarray  # positions in the table; a row comes once for each split that tested it
    answers: Answers
    prediction: Prediction

    @classmethod
    def of(cls, record: Record, name: str) -> "Pooled":
        plan = record.plan
        made = [(plan.splits[fit.split].test, fit.prediction) for fit in plan.fits_of(name, record.fits)]
        rows = np.concatenate([test for test, prediction in made if prediction])
        return cls(rows, plan.rows.answers(rows), Prediction.join([one for _, one in made if one]))

    def take(self, places: np.ndarray) -> "Pooled":
        return Pooled(self.rows[places], self.answers.take(places), self.prediction.take(places))

    def sample(self) -> "Pooled":
        """For curves, which sort the rows."""
        if len(self.rows) <= MOST_POOLED:
            return self
        return self.take(np.sort(np.random.default_rng(0).choice(len(self.rows), MOST_POOLED, replace=False)))

    @property
    def weight(self) -> np.ndarray:
        return self.answers.weight_or_ones

    @property
    def can_rank(self) -> bool:
        return self.prediction.probabilities is not None or self.prediction.decision is not None

    def calibration(self) -> tuple[np.ndarray, np.ndarray] | None:
        """The mean forecast and the mean outcome in each tenth of the forecasts."""
        actual, positive, chances = self.answers.actual, self.answers.positive, self.prediction.probabilities
        if not self.answers.classes:
            forecast, outcome = self.prediction.values, actual
        elif chances is None:
            return None
        elif positive is None:
            forecast, outcome = chances.max(axis=1), chances.argmax(axis=1) == actual
        else:
            forecast, outcome = chances[:, positive], actual == positive
        tenth = np.searchsorted(np.quantile(forecast, np.linspace(0.1, 0.9, 9)), forecast)
        sizes, forecasts, outcomes = (np.bincount(tenth, self.weight * values) for values in (1, forecast, outcome))
        return forecasts[sizes > 0] / sizes[sizes > 0], outcomes[sizes > 0] / sizes[sizes > 0]

    def gains(self) -> np.ndarray | None:
        """The share of the outcome in each of `SHARES` of the rows, the highest forecasts first."""
        if self.answers.classes:
            pairs = rankings(self.answers, self.prediction) if self.can_rank else []
        else:
            pairs = [(self.answers.actual, self.prediction.values)] if self.answers.actual.min() >= 0 else []
        curves = [self._gains(outcome, forecast) for outcome, forecast in pairs if self.weight @ outcome > 0]
        return np.mean(curves, axis=0) if curves else None

    def _gains(self, outcome: np.ndarray, forecast: np.ndarray) -> np.ndarray:
        # Tied forecasts form one step, so the order of the file earns nothing.
        level = np.unique(-forecast, return_inverse=True)[1]
        rows, found = (np.r_[0, np.bincount(level, self.weight * values).cumsum()] for values in (1, outcome))
        return np.interp(SHARES, rows / rows[-1], found / found[-1])
