"""What a person sees on a laptop, in the UI that `tracked-harness ui` starts."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

import tracked_harness as th
from tests.support.browser import assert_shows_ranking, cell, chromium, is_readable
from tests.support.challenges import challenge, leaking, refuted, renewals
from tests.support.released import Released
from tests.support.servers import answers, background, free_port
from tests.support.tables import customers, houses, saved

pytestmark = pytest.mark.slow
PHONE = {"width": 390, "height": 800}


@pytest.fixture(scope="module")
def visit():
    with chromium() as visit:
        yield visit


@pytest.fixture(scope="module")
def ui(tmp_path_factory, unpacked_release):
    """Opened on a study of release 0.1.0. Then come a study with a leak, and the same without it."""
    folder, port = tmp_path_factory.mktemp("ui"), free_port()
    shutil.copytree(unpacked_release, folder, dirs_exist_ok=True)
    released = Released(folder)
    old = released.studies["first"]
    command = ("tracked-harness", "ui", old["run_id"], "--no-browser", "--port", port)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TRACKED_HARNESS_JOURNAL", str(folder / "journal"))
        patch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
        with background(*command, "--tracking-uri", released.uri, stdout=subprocess.PIPE, cwd=folder) as process:
            try:
                link, table = process.stdout.readline().strip(), folder / "houses with tax.csv"
                houses(300).eval("price = price * 1000").eval("tax = price / 50 + area").to_csv(table, index=False)
                settings = {"target": "price", "cv": 10, "n_jobs": 1, "tracking_uri": released.uri}
                leaky = th.compare(["linear", "tree"], table, keep="tax", **settings)
                clean = th.compare(["linear", "tree"], table, drop="tax", **settings)
                yield SimpleNamespace(uri=released.uri, old=old, old_link=link, leaky=leaky, clean=clean, port=port)
            finally:
                process.terminate()
                process.wait(60)
    assert not answers(f"http://127.0.0.1:{port}/health")


def test_each_link_shows_its_own_study_after_a_second_one_and_an_extension(ui, visit):
    extended = th.compare(["knn"], extend=ui.clean.run_id, n_jobs=1, tracking_uri=ui.uri)
    for study, opening in ((ui.leaky, "INFLATED: UNSOUND"), (ui.clean, "recommended"), (extended, "recommended")):
        page = visit(study.url.replace(":5000/", f":{ui.port}/"))
        assert_shows_ranking(page, study)
        standing = cell(page, study.leaderboard.algorithm.tolist().index(study.verdict.recommended), "standing")
        assert standing.inner_text().startswith(opening) and is_readable(standing, len(opening))
    assert f":{ui.port}/" in ui.leaky.url and page.get_by_text("MLflow Assistant").is_visible()
    standing.click(position={"x": 30, "y": 10})
    preview = page.get_by_test_id("preview-sidebar-content").get_by_text("Choose linear.")
    assert is_readable(preview, len("recommended (click for why)\n\nChoose linear"))
    assert_shows_names(visit(ui.clean.plain_url), ui.clean.leaderboard.algorithm)


def assert_shows_names(page, names):
    expect(page.locator('.ag-row [col-id*="Run Name"] a')).to_have_count(len(names))
    for place, name in enumerate(names):
        expect(cell(page, place, "Run Name").get_by_role("link")).to_have_text(name)


def test_ui_gives_a_study_of_the_release_its_own_view_and_it_still_verifies(ui, visit):
    page, board = visit(ui.old_link), ui.old["leaderboard"]
    assert_shows_names(page, [row["algorithm"] for row in board])
    place = [row["algorithm"] for row in board].index("linear")
    assert is_readable(cell(page, place, "harness.verdict")) and is_readable(cell(page, place, "_ci_high"), 5)
    assert float(cell(page, place, "_ci_high").inner_text()) == pytest.approx(board[place]["ci_high"])
    assert th.verify(ui.old["run_id"], seal=ui.old["seal"], tracking_uri=ui.uri).problems == ()


def test_a_recommendation_far_down_the_ranking_is_on_the_first_screen(ui, visit):
    def line(train, test, slope):
        return [100 + slope * row[0] for row in test]

    lines = {f"line {n}": th.function(line, 20 - n / 100) for n in range(12)}
    settings = {"target": "price", "cv": 5, "n_jobs": 1, "tracking_uri": ui.uri}
    last = th.compare(lines, houses(), **settings | {"track": False, "tracking_uri": None}).leaderboard.algorithm[11]
    study = th.compare(lines, houses(), simplicity=[last], rule="one-se", **settings)
    page = visit(study.url.replace(":5000/", f":{ui.port}/"))
    row = study.leaderboard.algorithm.tolist().index(study.verdict.recommended)
    assert row > 8
    assert is_readable(page.locator('[col-id*="standing"]', has_text="recommended"), len("recommended"))


def test_the_description_shows_verdict_decision_and_model_before_it_folds(ui, visit):
    run_id = ui.clean.run_id
    th.decide(run_id, "tree", "The <b>regulator</b> wants rules", tracking_uri=ui.uri)
    th.refit(run_id, register="house prices", tracking_uri=ui.uri)
    page = visit(f"{ui.clean.url.partition('?')[0]}/{run_id}")
    page.get_by_text("Show more").scroll_into_view_if_needed()
    head = page.locator(".note-editor-preview-content p").first
    assert head.inner_text() == str(th.load(run_id, ui.uri).dossier.answer) and "<b>regulator</b>" in head.inner_text()
    assert is_readable(head)
    page.get_by_text("Show more").click()
    page.wait_for_function("document.querySelector('img[src*=leaderboard]').naturalWidth > 0")
    assert is_readable(page.get_by_text(ui.clean.verdict.text))
    page.goto(ui.clean.url.partition("#")[0] + head.get_by_role("link").get_attribute("href"))
    expect(page.locator(".note-editor-preview-content")).to_contain_text(
        re.compile("overruling the recommendation.*tree: rmse.*not final-", re.S)
    )
    assert page.locator(f'.note-editor-preview-content a[href$="{run_id}"]').count() == 1


FIRST_LINES = {
    "replace": "Replace the champion with linear.",
    "choose": "Choose linear.",
    "keep": "Keep the champion.",
    "undecided": "Undecided: no algorithm is proven.",
    "refuted": "Refuted: do not ship linear.",
    "unsound": "Unsound: this study cannot justify shipping linear.",
}


def study_that_is(status, uri):
    noise = saved(renewals(200, 0, informative=False).drop(columns="live"))
    return {
        "replace": lambda: challenge(tracking_uri=uri, later=renewals(200, 1)),
        "choose": lambda: challenge(tracking_uri=uri, champion=None, drop="live"),
        "keep": lambda: challenge(tracking_uri=uri, live=0.97),
        "undecided": lambda: th.compare(["linear"], noise, target="renews", cv=4, n_jobs=1, tracking_uri=uri),
        "refuted": lambda: refuted(tracking_uri=uri),
        "unsound": lambda: leaking(tracking_uri=uri),
    }[status]()


@pytest.mark.parametrize("status", FIRST_LINES)
def test_from_a_link_to_a_decision_and_from_the_registry_back(ui, visit, tmp_path, status):
    study = study_that_is(status, ui.uri)
    page = visit(study.url.replace(":5000/", f":{ui.port}/"))
    page.locator('.ag-row [col-id*="Run Name"] a', has_text="linear").click()
    note = page.locator(".note-editor-preview-content")
    expect(note).to_contain_text(FIRST_LINES[status])
    page.go_back()
    row = study.leaderboard.algorithm.tolist().index("linear")
    expect(
        page.locator(f'.ag-row[row-index="{row}"]').get_by_text(f"accuracy {study.leaderboard['mean'][row]:.3f}")
    ).to_be_visible()

    th.decide(study, "linear", "We have talked it over.")
    version = th.refit(study, register=status).registered
    lines = th.load(study).dossier.answer.lines
    assert lines[0] == FIRST_LINES[status].replace("no algorithm is", "linear is not") and version in lines[3]
    page.goto(f"{page.url.partition('#')[0]}#/models/{status}/versions/1")
    expect(note.locator("p").first).to_have_text("\n".join(lines))
    # A new tab, since MLflow keeps what it has once read of a run.
    page = visit(page.url.partition("#")[0] + note.locator(f'a[href$="{study.run_id}"]').get_attribute("href"))
    expect(page.locator(".note-editor-preview-content p").first).to_have_text("\n".join(lines))

    box = visit(th.write_report(study, tmp_path / "report.html").as_uri(), PHONE).locator(".answer")
    assert box.inner_text().splitlines() == list(lines) and is_readable(box)
    assert ("good" in box.get_attribute("class")) == (status in ("replace", "choose"))


def test_the_experiments_first_page_says_where_to_click(ui, visit):
    page = visit(ui.clean.url.partition("/runs?")[0])
    link = page.get_by_role("link", name="Model training › Runs")
    assert is_readable(link)
    page.goto(ui.clean.url.partition("#")[0] + link.get_attribute("href"))
    for study in (ui.leaky, ui.clean):
        assert is_readable(page.locator(".ag-row").get_by_role("link", name=study.run_id[:6]).first, 6)


def test_the_report_never_scrolls_sideways_on_a_phone_or_on_paper(visit, tmp_path):
    names = {"a_very_long_name_" * 8: "linear", "tree": "tree"}
    table = customers().rename(columns={"spend": "spend_" * 30})
    th.compare(names, table, target="churn", cv=3, name="x" * 120, track=False).save_report("report.html")
    page = visit((tmp_path / "report.html").as_uri(), PHONE)
    cut_off = "[...document.querySelectorAll('.table')].filter(one => one.scrollWidth > one.clientWidth).length"
    assert page.evaluate(cut_off) == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 718, "height": 1000})  # A4, within margins of 1 cm
    assert page.evaluate("document.documentElement.scrollWidth") == 718 and page.evaluate(cut_off) == 0
