"""A saved model carries what it needs of a local package, and nothing else."""

import subprocess
import sys
from pathlib import Path

import tracked_harness as th
from tests.support.tables import houses
from tracked_harness.importing import import_object

MODEL = """
import re
from pathlib import Path
from sklearn.dummy import DummyRegressor
from .parts.offsets import OFFSET
HERE = Path(__file__).parent
SCALE = "scale"
VERSION, ANYTHING = (HERE / "VERSION").read_text(), re.compile(".*")
LANGUAGES = list((HERE / "words").iterdir())
TRAINING = HERE / "data" / "customers.csv"
SETTINGS = [name for name in (".env", "prod.env") if (HERE / name).exists()]

def training_table():
    return TRAINING.read_text()

def scale():
    return float((HERE / "data" / f"{SCALE}.txt").read_text())

class Shifted(DummyRegressor):
    def predict(self, X):
        return super().predict(X) * 0 + OFFSET * scale()

if __name__ == "__main__":
    print(training_table(), open("notes.md"))
"""
NEEDED = {
    "__init__.py": "",
    "model.py": MODEL,
    "parts/offsets.py": "import os\nOFFSET = int(open(os.path.join(os.path.dirname(__file__), 'offset.json')).read())",
    "parts/offset.json": "6",
    "data/scale.txt": "7",
    "words/en": "the",
    "VERSION": "1",
}
PRIVATE = (".env", "prod.env", ".git/a.txt", "notes.md", "deploy.py", "data/customers.csv", "data/dump.parquet")


def test_a_package_is_carried_without_its_data_and_settings_and_runs_elsewhere(client):
    for name, text in (NEEDED | dict.fromkeys(PRIVATE, "private = 1")).items():
        Path("shop", name).parent.mkdir(parents=True, exist_ok=True)
        Path("shop", name).write_text(text)
    study = th.compare({"m": import_object("shop.model:Shifted")()}, houses(), target="price", cv="holdout", n_jobs=1)
    th.decide(study.run_id, "m", "To try it")
    th.refit(study.run_id, houses(), trust="shop")

    (copy,) = Path().resolve().glob("**/code/shop")
    assert {file.relative_to(copy).as_posix() for file in copy.rglob("*") if file.is_file()} == set(NEEDED)
    script = "from shop.model import Shifted; print(Shifted().fit([[0]], [0]).predict([[0]])[0])"
    assert subprocess.check_output([sys.executable, "-c", script], cwd=copy.parent, text=True).strip() == "42.0"
