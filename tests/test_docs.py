"""Follows each page of the manual to the letter, and runs every example."""

import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from bs4 import BeautifulSoup
from click.testing import CliRunner

import tracked_harness as th
from tests.support.tables import ROOT
from tracked_harness.cli import main
from tracked_harness.outcome.outcome import REASONS
from tracked_harness.spec import Spec

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")), ROOT / "examples/README.md"]


def blocks(page):
    """`make` is left to CI, which runs it. The record's recipe has a test of its own."""
    found = re.findall(r"^```(sh|python|yaml)\n(.*?)^```", page.read_text(), re.S | re.M)
    return [(kind, code) for kind, code in found if not code.startswith("make ") and page.name != "record.md"]


@pytest.fixture
def checkout(client):
    shutil.copytree(ROOT / "examples", "examples")
    for name in ("MLproject", "conda.yaml"):
        shutil.copy(ROOT / name, name)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.stem)
def test_the_commands_and_snippets_of_a_page_work_in_order(page, cli, checkout):
    for kind, code in blocks(page):
        if file := re.match(r"# (\S+\.(py|yaml))\n", code):
            Path(file[1]).write_text(code)
        elif kind == "python":
            subprocess.run([sys.executable, "-c", code], check=True)
        else:
            for program, *arguments in (shlex.split(line, comments=True) for line in code.splitlines()):
                cli(*arguments) if program == "tracked-harness" else subprocess.run([program, *arguments], check=True)
    assert th.verify("last")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The build is strict, so a link or an anchor that leads nowhere fails it."""
    pytest.importorskip("mkdocs")
    folder = tmp_path_factory.mktemp("site")
    subprocess.run([sys.executable, "-m", "mkdocs", "build", "--site-dir", folder], cwd=ROOT, check=True)
    return folder


@pytest.mark.slow
def test_the_reference_names_every_command_option_key_function_and_code(site):
    options = [flag for one in main.commands.values() for option in one.params for flag in option.opts]
    expected = {
        "cli spec": [*(f"tracked-harness {name}" for name in main.commands), *(x for x in options if x[:2] == "--")],
        "spec": [field.alias or name for name, field in Spec.model_fields.items()],
        "python": [f"th.{name}" for name in th.__all__ if name not in ("__version__", "Study", "Suite")],
        "codes": REASONS,
    }
    for pages, names in expected.items():
        html = "".join((site / f"reference/{page}.html").read_text() for page in pages.split())
        text = BeautifulSoup(html, "html.parser").get_text(" ")
        assert [name for name in names if name not in text] == []


@pytest.mark.slow
def test_the_site_has_search_and_loads_nothing_from_other_hosts(site):
    assert "final-test-refutes" in (site / "search/search_index.json").read_text()
    for page in site.rglob("*.html"):
        assert not re.findall(r'<(?:script|link|img)[^>]*(?:src|href)="(?:https?:)?//', page.read_text()), page


def test_the_architecture_names_only_files_that_exist():
    paths = re.findall(r"`(\w+/[\w/]*\.py|\w+/\w+/)`", (ROOT / "docs/architecture.md").read_text())
    assert (
        paths and [path for path in paths if not any((ROOT / top / path).exists() for top in ("", th.__name__))] == []
    )


def test_the_tutorial_and_the_recipes_stay_short():
    pages = [ROOT / "docs/tutorial.md", *ROOT.glob("docs/recipes/*.md")]
    assert sum(len(page.read_text().split()) for page in pages) < 6_000


def example(name, capsys):
    runpy.run_path(f"examples/{name}.py", run_name="__main__")
    return capsys.readouterr().out


def test_plain_functions_beat_the_baseline(checkout, capsys):
    assert "Choose 5 neighbours" in example("from_scratch", capsys)


def test_single_splits_of_the_loan_book_swing_widely(checkout, capsys):
    swings = re.findall(r"from (\S+) to (\S+),", example("loans", capsys))
    assert len(swings) == 3 and float(swings[0][1]) - float(swings[0][0]) > 0.1


def test_a_win_by_row_vanishes_by_group(checkout, capsys):
    shown = example("grouped_rows", capsys)
    assert re.search("By row: The score is inflated .* Choose knn", shown)
    assert "By patient: No algorithm is shown to beat" in shown


def test_a_shuffled_time_series_flatters(checkout, capsys):
    shown = example("time_series", capsys)
    shuffled, forward = map(float, re.findall(r": mae (\S+),", shown))
    assert forward > 1.5 * shuffled and shown.count("The score is inflated") == 1


def test_the_tuned_spec_runs(checkout, cli):
    (study,) = cli("run", "--config", "examples/tuned.yaml", "--format", "json").objects
    assert len(study["leaderboard"]) == 5 and study["final_test"]["vs_baseline"]["relation"] == "better"


def test_a_challenger_passes_the_gate_and_becomes_the_next_version(checkout, capsys):
    shown = example("churn_champion", capsys)
    assert "Replace the champion with tree" in shown and "PASS" in shown and "production: models:/churn/2" in shown


def test_mileage_helps_the_claim_frequency(checkout, capsys):
    assert "Choose poisson (with mileage)" in example("claim_frequency", capsys)


def test_six_months_from_a_database_replace_the_champion_only_when_the_relation_changes(
    checkout, cli, postgres, server, monkeypatch
):
    database, exits = postgres(), []
    monkeypatch.setenv("MLFLOW_TRACKING_URI", server.url)
    for month in range(1, 7):
        monkeypatch.setattr(sys, "argv", ["new_month.py", database, str(month)])
        runpy.run_path("examples/monthly/new_month.py", run_name="__main__")
        champion = ["--champion", "models:/renewals@prod"] * (month > 1)
        cli("run", database, "--config", "examples/monthly/study.yaml", *champion)
        exits.append(
            CliRunner().invoke(main, ["promote", "last", "--to", "renewals@prod", "--data", database]).exit_code
        )
    story = cli("history", "renewals", "--format", "json").objects
    assert exits == [0, 1, 1, 0, 1, 1]
    assert [event["status"] for event in story] == ["choose", "keep", "keep", "replace", "keep", "keep"]
    assert [event["version"] for event in story if event["aliases"]] == ["models:/renewals/2"]
