"""A model of the user's own code is the one that was scored, whatever has the same module names."""

import importlib
import sys
from pathlib import Path

import pytest
from sklearn.metrics import root_mean_squared_error

import tracked_harness as th
from tests.support.tables import houses

MODEL = """
from sklearn.linear_model import LinearRegression
import helper

class Own(LinearRegression):
    def predict(self, X):
        import late
        return super().predict(X) + helper.offset() + late.OFFSET
"""
FILE_BESIDE = "from pathlib import Path\ndef offset(): return float(Path(__file__).with_name('offset.txt').read_text())"


def constant(value):
    return f"def offset(): return {value}"


@pytest.fixture
def own(client, monkeypatch):
    """Writes the modules, and imports them afresh."""
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    sys.path.append(str(Path.cwd()))

    def imported(helper, late=0, model=MODEL):
        for name, text in {"mine": model, "helper": helper, "late": f"OFFSET = {late}"}.items():
            Path(f"{name}.py").write_text(text)
            sys.modules.pop(name, None)
        importlib.invalidate_caches()
        return importlib.import_module("mine").Own()

    return imported


def study_of(algorithms, seed=0, **settings):
    return th.compare(algorithms, houses(200, seed), target="price", cv=4, n_jobs=1, **settings)


def test_a_champion_runs_on_its_own_modules_and_leaves_the_challengers_alone(own):
    study_of({"own": own(constant(0))}, register="sales")
    table, path = houses(200, 1), list(sys.path)
    served = th.predict("models:/sales/1", table).predicted
    challenger = own(constant(7), late=5)
    helper, study = sys.modules["helper"], study_of({"own": challenger}, 1, champion="models:/sales/1")
    scores = study.leaderboard.set_index("algorithm").scores
    by_hand = [root_mean_squared_error(table.price[test], served[test]) for _, test in study.splits]
    assert scores["champion"] == pytest.approx(by_hand) and min(scores["own"]) > max(by_hand)
    assert sys.modules["helper"] is helper and sys.path == path


def test_two_versions_predict_each_with_its_own_modules(own):
    for offset in (0, 2):
        study_of({"own": own(constant(offset), late=offset)}, register="sales")
    first, second = (th.predict(f"models:/sales/{number}", houses()).predicted for number in (1, 2))
    assert (second - first).tolist() == pytest.approx([4] * 120) and th.verify("models:/sales/1")


def test_a_module_that_was_edited_after_its_import_is_not_shipped(own, client):
    model = own(constant(0))
    Path("helper.py").write_text(constant(3))
    with pytest.raises(th.HarnessError, match="would predict otherwise than the one that was scored"):
        study_of({"own": model}, register="sales")
    assert not client.search_registered_models()


def test_a_file_beside_the_module_is_carried_and_must_be_the_one_that_was_scored(own):
    Path("offset.txt").write_text("1")
    study = study_of({"own": own(FILE_BESIDE)})
    Path("offset.txt").write_text("9")
    with pytest.raises(th.InputError, match="is not what the study ran: on the first split"):
        th.refit(study, houses(200), trust="mine")
    Path("offset.txt").write_text("1")
    th.refit(study, houses(200), trust="mine")
    before = th.predict(study, houses()).predicted
    Path("offset.txt").unlink()
    assert th.predict(study, houses()).predicted.equals(before)


def test_a_model_that_needs_the_working_folder_is_not_saved(own):
    Path("offset.txt").write_text("1")
    with pytest.raises(th.HarnessError, match=r"would not run in another folder \(FileNotFoundError.*__file__"):
        study_of({"own": own("def offset(): return float(open('offset.txt').read())")}, refit=True)


def test_code_that_draws_its_own_random_numbers_is_still_saved(own):
    helper = "import random\ndef offset(): return random.SystemRandom().uniform(0, 5)"
    assert study_of({"own": own(helper)}, refit=True).model


@pytest.mark.parametrize(
    "unused",
    [
        "DB = {'user': 'ann', 'password': 'sesame-4711'}",
        "class Settings:\n    password: str = 'sesame-4711'",
        "def connect(): return dict(password='sesame-4711')",
        "HEADERS = [('api_key', 'sesame-4711')]",
        "URLS = ['postgresql://ann:sesame-4711@db/shop']",
    ],
)
def test_a_secret_anywhere_in_a_carried_module_stops_the_save(own, unused):
    with pytest.raises(th.HarnessError, match=r"would hold a secret, in .*helper\.py"):
        study_of({"own": own(f"{constant(0)}\n{unused}")}, refit=True)
    assert not any(b"sesame-4711" in file.read_bytes() for file in Path("mlartifacts").rglob("*") if file.is_file())


def test_an_edited_algorithm_does_not_stand_in_for_the_live_model(own):
    model = MODEL.replace("        import late\n", "").replace("import helper", "import helper, late")
    assert th.promote(study_of({"own": own(constant(8), model=model)}), "sales@prod", houses(200), trust="mine")
    for offset, moves in ((11, False), (8, True)):
        study = study_of({"own": own(constant(offset), model=model), "line": "least-squares"}, champion="own")
        promotion = th.promote(study, "sales@prod", houses(200))
        assert promotion.gate.passed and promotion.moved == moves


def test_labels_that_need_the_working_folder_stop_the_save_though_the_probabilities_do_not(own):
    model = """
from sklearn.linear_model import LogisticRegression

class Own(LogisticRegression):
    def predict(self, X):
        return self.classes_[(self.predict_proba(X)[:, 1] > float(open("cut.txt").read())) * 1]
"""
    Path("cut.txt").write_text("0.5")
    X, y = houses()[["area", "age"]], houses().price > 100
    with pytest.raises(th.HarnessError, match="would not run in another folder"):
        th.compare({"own": own("", model=model)}, X, y, cv=4, n_jobs=1, refit=True)
