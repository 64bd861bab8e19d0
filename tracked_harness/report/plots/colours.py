"""Each algorithm's colour, in our plots and in MLflow's charts alike."""

import colorsys
from collections.abc import Iterator
from itertools import count, groupby

from tracked_harness.algorithms.catalogue.named import BASELINE
from tracked_harness.record.plan import Plan

GREY = "#777777"
# Okabe and Ito's colours, then Tol's: colour-blind readers can tell them apart.
DISTINCT = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999933")
_OTHERS = ("#332288", "#CC6677", "#117733", "#AA4499", "#44AA99", "#882255", "#C9B037", "#6699CC", "#994F00")
_USUAL = ("linear", "tree", "forest", "boosting", "knn", "svm", "least-squares", "naive-bayes")
_RESERVED = dict(zip(_USUAL, DISTINCT, strict=True)) | {BASELINE: GREY, "random": "#BBBBBB"}
_GOLDEN_TURN = 0.381966  # of the colour wheel, which keeps neighbours apart however many follow


def _spare_colours() -> Iterator[str]:
    yield from _OTHERS
    for step in count():
        red, green, blue = colorsys.hls_to_rgb(step * _GOLDEN_TURN % 1, 0.35 + 0.1 * (step % 3), 0.7)
        yield f"#{round(red * 255):02X}{round(green * 255):02X}{round(blue * 255):02X}"


def colours(plan: Plan) -> dict[str, str]:
    """A catalogue name has its colour in every study. Other names keep theirs when the study is extended."""
    groups = groupby(plan.info.algorithms, lambda info: info.reused_from and info.reused_from.seal)
    by_study = [list(own) for _, own in groups]
    oldest_first, spare = [info.name for own in reversed(by_study) for info in own], _spare_colours()
    return {name: _RESERVED.get(name) or next(spare) for name in oldest_first}
