import base64
import csv
import html
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from bs4 import BeautifulSoup
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

import tracked_harness as th
from tests.support.tables import artifacts, children, customers, houses
from tracked_harness import text

AWKWARD = ["<b>x</b>", "a|b", "[x](y)", "[red]", "it's", "=1+1", "$a$ *b* _c_ `d`", "a/../b", "日本語"]


def plot_texts(page):
    images = [base64.b64decode(image["src"].partition(",")[2]) for image in page("img")]
    return [[node.text for node in ElementTree.fromstring(image).iterfind(".//{*}text")] for image in images]


def test_awkward_names_stay_text_and_every_view_gives_the_same_verdict(cli, client):
    table = customers().replace({"Yes": "<=50K", "No": "<i>no</i>"}).rename(columns={"churn": "<u>y</u>"})
    study = th.compare(dict.fromkeys(AWKWARD, "linear"), table, target="<u>y</u>", cv=10)
    folder, verdict = artifacts(client, study.run_id), str(study.verdict)
    note = (
        MarkdownIt("commonmark").enable("table").render(client.get_run(study.run_id).data.tags["mlflow.note.content"])
    )
    pages = [
        BeautifulSoup(page, "html.parser") for page in (note, (folder / "report.html").read_text(), study._repr_html_())
    ]
    for page in pages:
        assert [row("td")[1].text.strip() for row in page.tbody("tr")] == study.leaderboard.algorithm.tolist()
        assert verdict in page.text and not page(["b", "i", "u", "em", "script"])
    assert {link["href"].rpartition("/")[2] for link in pages[0].table("a")} == {
        run.info.run_id for run in children(client, study.run_id, "algorithm")
    }
    assert set(AWKWARD) <= set(plot_texts(pages[1])[0])
    shown = cli("show", "last").stdout
    assert verdict in shown and all(name in shown for name in AWKWARD)
    assert cli("show", "last", "--format", "json").objects[0]["verdict"]["text"] == verdict
    assert "'=1+1" in {line[0] for line in csv.reader((folder / "scores.csv").read_text().splitlines())}
    assert th.verify(study.run_id)


def test_control_characters_never_reach_the_terminal(cli, client):
    th.compare({"a\x1b[2Jb\nc": "linear"}, houses(), target="price", cv=5)
    shown = cli("show", "last").stdout + cli("list").stdout
    assert "\x1b" not in shown and r"a\x1b[2Jb\nc" in shown


def test_the_description_stays_whole_with_fifty_algorithms(client):
    algorithms = {
        f"gradient_boosting_with_a_long_name depth={n}": th.function(
            lambda train, test, n: [100 + n * row[0] for row in test], n
        )
        for n in range(50)
    }
    study = th.compare(algorithms, houses(), target="price", cv=5)
    note = client.get_run(study.run_id).data.tags["mlflow.note.content"]
    page = BeautifulSoup(MarkdownIt("commonmark").enable("table").render(note), "html.parser")
    assert len(note) < 8000 and len(page.table("a")) == 51 and page.img and study.seal in note


@pytest.mark.parametrize(
    ("table", "diagnostics"),
    [(customers(), ["Confusion matrix", "ROC curve"]), (houses(), ["Actual against predicted", "Residuals"])],
)
def test_the_report_is_one_file_with_every_section(table, diagnostics, tmp_path):
    study = th.compare(["linear", "tree"], table.assign(x=1), target=table.columns[-1], drop="x", cv=5, track=False)
    study.save_report("report.html")
    source = (tmp_path / "report.html").read_text()
    page = BeautifulSoup(source, "html.parser")
    assert not re.search(r"https?:|url\(|<link|<script", source) and all(
        image["src"].startswith("data:") for image in page("img")
    )
    titles = [image["alt"] for image in page("img")]
    assert titles[3:-2] == ["Calibration", "Lift", *(f"{title}: linear" for title in diagnostics)]
    assert all(title in texts for title, texts in zip(titles, plot_texts(page), strict=True))
    for heading in ("against the baseline", "gaps to the leader", "Fold by fold", "splits", "fit time", "reproduce"):
        assert any(heading in title.text for title in page("h2"))
    tree = page.find("h3", string="tree").find_next("dl").text
    assert "max_depth=6" in tree and "Missing numbers are filled in" in tree
    left_out, used = (page.find("h3", string=re.compile(title)).find_next("tbody") for title in ("Left out", "Used"))
    assert [row.td.text for row in used("tr")] == list(table.columns[:-1]) and "it was dropped" in left_out.text


@pytest.mark.parametrize(("target", "tone"), [("price", "good"), ("noise", "plain"), ("total", "bad")])
def test_only_a_sound_recommendation_is_green(target, tone):
    table = houses().assign(noise=np.random.default_rng(5).normal(size=120), total=lambda rows: rows.area + rows.age)
    study = th.compare(["linear"], table[["area", "age", target]], target=target, cv=10, track=False)
    assert tone in BeautifulSoup(study._repr_html_(), "html.parser").find(class_="answer")["class"]
    assert ("INFLATED" in study.plot().axes[0].get_title()) == (tone == "bad")


def test_the_notebook_has_every_metric_and_the_final_test_prints_as_a_result():
    study = th.compare(["linear"], customers(300), target="churn", final_test=0.2, cv=5, track=False)
    page = BeautifulSoup(study._repr_html_(), "html.parser")
    assert set(study.scores.columns[4:]) <= {heading.text for heading in page("th")}
    assert repr(study.final_test) == str(study.final_test) == study.final_test.text in page.text
    assert page.find("h3", string="On the 60 final test rows")


def test_a_study_where_everything_fails_still_has_its_pages(client):
    study = th.compare([lambda train, test: 1 / 0], houses(), target="price", cv=3)
    assert "No verdict" in (artifacts(client, study.run_id) / "report.html").read_text() and th.verify(study.run_id)


@given(st.text(st.characters(exclude_categories=["C", "Z"]), min_size=1) | st.text("*_`[]()<>|&#!\\~ab", min_size=1))
def test_escaped_markdown_renders_as_the_text_itself(name):
    rendered = MarkdownIt("commonmark").enable("strikethrough").renderInline(text.markdown(name))
    assert "<" not in rendered and html.unescape(rendered) == name


@pytest.mark.slow
@given(st.lists(st.text(), unique=True))
def test_keys_are_valid_and_distinct(names):
    keys = list(map(text.key, names))
    assert len(set(keys)) == len(names) and all(re.fullmatch(r"[\w-]{0,70}", key, re.ASCII) for key in keys)


@pytest.mark.parametrize(
    ("url", "clean"),
    [
        ("https://me:p@ss@host/x?token=1#k", "https://host/x"),
        ("postgresql://me:a/b#c@host:5432/db", "postgresql://host:5432/db"),
        ("https://ghp_token@host/repo.git", "https://host/repo.git"),
        ("http://host:5000/a@b", "http://host:5000/a@b"),
    ],
)
def test_logins_and_queries_are_taken_out_of_urls(url, clean):
    assert text.without_secrets(f"at {url} now") == f"at {clean} now"


def test_numbers_keep_their_digits_at_any_scale():
    assert [text.number(value) for value in np.array([0.80412, 0.00042, 1234567.8, -0.0, 3e-7])] == [
        "0.804",
        "0.00042",
        "1,234,568",
        "0.000",
        "3.00e-07",
    ]


@pytest.mark.parametrize(("name", "cause"), [("table.csv", "is no HTML file"), ("nowhere/a.html", "no folder")])
def test_saving_a_report_overwrites_no_table(name, cause, tmp_path):
    (tmp_path / "table.csv").write_text("a,b")
    study = th.compare(["tree"], houses(), target="price", cv=3, track=False)
    with pytest.raises(th.InputError, match=cause):
        study.save_report(name)
    assert (tmp_path / "table.csv").read_text() == "a,b"
