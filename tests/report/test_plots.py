import itertools

import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex
from matplotlib.text import Text
from sklearn.calibration import calibration_curve
from sklearn.datasets import make_blobs

import tracked_harness as th
from tests.support.tables import customers, houses
from tracked_harness.report.plots.gallery import KINDS


def untracked(algorithms, table, target="last", **settings):
    return th.compare(algorithms, table, target=target, track=False, n_jobs=1, **settings)


def slopes(count):
    return {
        f"slope {n}": th.function(lambda train, test, n: [100 + n * row[0] for row in test], n) for n in range(count)
    }


def key_of(figure):
    legend = figure.axes[0].get_legend()
    return {
        text.get_text(): to_hex(line.get_color()) for text, line in zip(legend.texts, legend.get_lines(), strict=True)
    }


def caption(figure):
    return " ".join(figure.texts[0].get_text().split())


def blobs(classes):
    X, y = make_blobs(20 * classes, centers=classes, random_state=0)
    return pd.DataFrame(X, columns=["x", "y"]).assign(kind=[f"c{label:02}" for label in y])


@pytest.fixture(scope="module")
def churn():
    return untracked(["linear", "tree"], customers(400), cv=4)


@pytest.fixture(scope="module")
def sales():
    table = houses(200)
    table.insert(0, "day", pd.date_range("2021-03-01", periods=200))
    return untracked(["linear", "tree"], table.sample(frac=1, random_state=0), time="day", folds=4)


@pytest.fixture(scope="module")
def raced():
    return untracked(slopes(12), houses(), cv=4, race=True)


@pytest.mark.parametrize("kind", KINDS)
def test_a_plot_has_a_title_and_all_its_text_lies_inside_it(churn, sales, raced, kind):
    figure = {"confusion": churn, "roc": churn, "race": raced}.get(kind, sales).plot(kind)
    drawn = figure.get_tightbbox(FigureCanvasAgg(figure).get_renderer())
    assert figure.axes[0].get_title() and min(drawn.x0, drawn.y0) >= 0
    assert drawn.x1 <= figure.get_figwidth() and drawn.y1 <= figure.get_figheight()


def test_a_plot_that_does_not_apply_names_those_that_do(churn):
    assert churn.plot()._repr_png_().startswith(b"\x89PNG")
    with pytest.raises(th.InputError, match=r"no 'residuals' plot. It gives 'scores'.*'roc'"):
        churn.plot("residuals")
    with pytest.raises(th.InputError, match="Did you mean 'linear'"):
        churn.plot("roc", "liner")


def test_calibration_and_lift_are_those_worked_out_by_hand(churn):
    own = churn.predictions.query("algorithm == 'linear'")
    hit = (own.actual == "Yes").to_numpy()
    observed, forecast = calibration_curve(hit, own.probability_1, n_bins=10, strategy="quantile")
    assert churn.plot("calibration", "linear").axes[0].lines[0].get_xydata() == pytest.approx(np.c_[forecast, observed])
    lift = dict(churn.plot("lift", "linear").axes[0].lines[0].get_xydata().round(9).tolist())
    best_first = hit[np.argsort(-own.probability_1.to_numpy())]
    assert [lift[10], lift[50]] == pytest.approx([best_first[:top].mean() / hit.mean() for top in (40, 200)])


def test_tied_predictions_earn_no_lift_from_the_order_of_the_file():
    study = untracked({"flat": lambda train, test: [1.0] * len(test)}, houses().sort_values("price"), cv=3)
    assert study.plot("lift").axes[0].lines[0].get_ydata() == pytest.approx(1)


def test_an_algorithm_has_one_colour_of_its_own_in_every_plot():
    study = untracked({"linear": "linear", **slopes(5)}, houses(), cv=3)
    folds = key_of(study.plot("folds"))
    assert len(set(folds.values())) == 7 and key_of(study.plot("lift")).items() <= folds.items()
    dots = study.plot().axes[0].collections[1].get_facecolors()
    assert dict(zip(study.leaderboard.algorithm, map(to_hex, dots), strict=True)) == folds


def test_every_point_has_a_label_that_no_other_covers():
    figure = untracked(slopes(30), houses(), cv=3).plot("time")
    renderer, labels = FigureCanvasAgg(figure).get_renderer(), figure.axes[0].texts
    for label in labels:
        label.update_positions(renderer)
    assert {label.get_text() for label in labels} == set(slopes(30))
    boxes = [Text.get_window_extent(label, renderer) for label in labels]
    assert not any(one.overlaps(other) for one, other in itertools.combinations(boxes, 2))


def test_every_class_has_a_roc_curve_or_is_named_as_left_out():
    study = untracked(["naive-bayes"], blobs(8), cv=3)
    assert len(set(key_of(study.plot("roc")).values())) == 8
    study = untracked(["naive-bayes"], blobs(26), cv=3)
    pages = [study.plot("roc", page=page) for page in (1, 2, 3)]
    assert [name for page in pages for name in key_of(page)] == list(study.classes[:24])
    assert "not 'c24', 'c25'. Page 1 of 3" in caption(pages[0]) and "not 'c15'" in caption(study.plot("confusion"))


def test_a_sampled_scatter_keeps_the_largest_errors_and_says_so():
    study = untracked(["linear"], houses(3000), cv=3)
    errors = study.predictions.query("algorithm == 'linear'").eval("abs(actual - predicted)")
    figure = study.plot("residuals")
    assert set(errors.nlargest(100)) <= set(np.abs(figure.axes[0].lines[0].get_ydata()))
    assert caption(figure).startswith("Of 3,000 predictions, the 100 largest errors")


def test_a_time_study_shows_dates(sales, tmp_path):
    def ticks(kind):
        return [label.get_text() for label in sales.plot(kind).axes[0].get_xticklabels()]

    assert ticks("splits")[::2] == ["2021-03-01", "2021-09-16"] and ticks("folds")[0] == "1\n2021-04-10"
    assert (ticks("timeline")[0], ticks("timeline")[-1]) == ("2021-04-10", "2021-09-16")
    sales.save_report("report.html")
    assert "2021-03-01 to 2021-04-09" in (tmp_path / "report.html").read_text()
