"""Fits that need not be made again. They come just as made ones do, so nothing that follows can tell them apart."""

import hashlib
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace

from tracked_harness.algorithms.fitting.fit import Fit
from tracked_harness.execution.trainer import Assignment
from tracked_harness.resampling.splits import Split

Making = Generator[Fit, None, None]


@dataclass(frozen=True, eq=False)
class Reusable:
    algorithms: dict[str, str] = field(default_factory=dict)  # the fingerprint of each that has one
    fits: dict[tuple[str, int], Fit] = field(default_factory=dict)

    def fingerprints(self, split: Split) -> dict[str, str]:
        """Of each algorithm's fit on the split."""
        rows = hashlib.sha256(b"%d %d " % (split.index, len(split.train_ranges)))
        rows.update(split.train_ranges.tobytes() + split.test_ranges.tobytes())
        return {
            name: hashlib.sha256(own.encode() + rows.digest()).hexdigest()[:32] for name, own in self.algorithms.items()
        }

    def run(self, assignments: Sequence[Assignment], make: Callable[[Sequence[Assignment]], Making]) -> Making:
        rest, marks = [], {}
        for one in assignments:
            # An ensemble does without a member that has failed, so it is then another model.
            names = () if any(fit.error for fit in one.given) else one.algorithms
            found = [self.fits[key] for name in names if (key := (name, one.split.index)) in self.fits]
            yield from found
            if (left := one.after(*found)).algorithms:
                rest.append(left)
                marks[one.split.index] = self.fingerprints(one.split)
        with closing(make(rest)) as made:
            for fit in made:
                yield replace(fit, fingerprint=marks[fit.split].get(fit.algorithm))
