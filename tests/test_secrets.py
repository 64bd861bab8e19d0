"""No secret reaches a store, a journal, a page or an export, and nothing innocent is hidden."""

import inspect
import warnings
import zipfile
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import BaseEstimator, RegressorMixin

import tracked_harness as th
from tests.support.tables import houses
from tracked_harness.importing import import_object
from tracked_harness.text import settings_without_secrets, without_secrets

KEY = "made-up-4711"
# Put together here, so that no scanner takes them for real ones.
SHAPED = [
    "gh" + "p_" + "a1B2" * 9,
    "s" + "k-proj-" + "Zx9" * 8,
    "AK" + "IA" + "Q7" * 8,
    "ey" + "Jabcdefgh.ijklmnopq.rs",
]


class Service(RegressorMixin, BaseEstimator):
    def __init__(self, clientSecret=None, options=None, note=None, fails=False):
        self.clientSecret, self.options, self.note, self.fails = clientSecret, options, note, fails

    def fit(self, X, y):
        warnings.warn(f"Logging in with {self.clientSecret!r}", stacklevel=1)
        if self.fails:
            raise PermissionError(f"{self.clientSecret} was revoked")
        self.mean_ = np.mean(y)
        return self

    def predict(self, X):
        return np.full(len(X), self.mean_)


def call_service(train, test, password):
    raise PermissionError(f"wrong: {password}")


def compare(algorithms, **settings):
    return th.compare(algorithms, houses(), target="price", cv="holdout", n_jobs=1, **settings)


@pytest.mark.parametrize(
    "settings",
    [
        *({name: KEY} for name in ("secret_key", "model__apiKey", "DB_PASSWORD", "X-Api-Key", "refreshToken", "pwd")),
        {"password": 47114711},
        {"passphrase": KEY.encode()},
        {"auth": ("reader", KEY)},
        {"credentials": {"id": [KEY]}},
        {"extra": [{"Cookie": KEY}]},
        {"headers": [("accept", "json"), ("api_key", KEY)]},
        {"extra": [("h", f"Bearer {KEY}")]},
        {"dsn": f"host=db password='{KEY} x' user=reader"},
        {"odbc": f"Server=db;Uid=reader;Pwd={{{KEY}}};"},
        {"url": f"postgresql://reader:{KEY}@db/sales", "comment": f"it is {KEY}"},
        {"url": "mysql://reader:a%2Fb4711@db/sales", "comment": "it is a/b4711"},
        {"url": f"https://example.org/v1?token={KEY}", "comment": KEY},
        {"json": f'{{"private_key": "{KEY}"}}'},
        {"pem": f"-----BEGIN RSA PRIVATE KEY-----\n{KEY}\n-----END RSA PRIVATE KEY-----"},
        {"vendor_key": "0f4711aa" * 4},
        {"x": "q8Zk4711Lm3PaW9xT2vB7nR5cY1d"},
    ],
)
def test_a_secret_is_found_by_its_name_or_its_shape_and_hidden_in_every_setting(settings):
    assert "4711" not in str(settings_without_secrets(settings))


@pytest.mark.parametrize("key", SHAPED)
def test_a_vendors_key_is_hidden_in_any_text(key):
    assert without_secrets(f"Incorrect key provided: {key}") == "Incorrect key provided: (hidden)"


def test_innocent_settings_and_sentences_stay():
    settings = {
        "token_pattern": r"(?u)\b\w\w+\b",
        "max_tokens": 100_000,
        "tokenizer": "bert-base-uncased",
        "pad_token": "[PAD]",
        "key": "a",
        "sort_key": "customer_id_2024_region",
        "password_length": 12,
        "password_file": "/run/secrets/db",
        "use_auth": True,
        "auth": "none",
        "author": "Ada",
        "seal": "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08",
        "model": "models:/m-aaeb59c0dbf740aaa391bfc2faf9d231",
        "name": "HistGradientBoostingClassifier2024",
        "library": "sk-learn-compatible-estimator",
        "error": "Invalid token: expected a number. Basic authentication failed for the Bearer token.",
    }
    assert settings_without_secrets(settings) == {name: str(value) for name, value in settings.items()}


def test_a_key_from_the_environment_is_hidden_in_an_error(monkeypatch):
    monkeypatch.setenv("VENDOR_API_KEY", KEY)

    def refuse(train, test):
        raise PermissionError(f"{KEY} has expired")

    assert compare({"m": refuse}, track=False).leaderboard.error.dropna().item().endswith("(hidden) has expired")


def test_a_column_that_is_named_like_a_secret_hides_nothing(client):
    table = houses().assign(token=lambda rows: np.resize(["a", "b"], len(rows)))
    study = th.compare(["linear"], table, target="price", cv="holdout", n_jobs=1, refit=True)
    assert th.replay(study.run_id, table, n_jobs=1).ok


def test_no_file_holds_a_secret_and_a_replay_asks_for_it(client):
    algorithms = {
        "plain": Service(KEY, {"headers": {"Authorization": f"Basic {KEY}b"}}, note=f"uses {KEY}"),
        "other": Service(note=KEY),
        "failing": Service(f"{KEY}\\n", fails=True),
        "varied": {"use": Service, "variants": {"clientSecret": ["first-4711-x", "second-4711-x"]}},
        "searched": {"use": Service, "search": {"grid": {"clientSecret": ["third-4711-x", "fourth-4711-x"]}}},
        "function": th.function(call_service, "fifth-4711-x"),
    }
    study = compare(algorithms)
    assert "varied clientSecret=(hidden 2)" in set(study.leaderboard.algorithm)
    th.write_report(study.run_id, "report.html")
    th.export(study.run_id, "study.zip")
    zipfile.ZipFile("study.zip").extractall("unpacked")
    contents = {file: file.read_bytes() for file in Path().rglob("*") if file.is_file()}
    assert not [file for file, content in contents.items() if b"up-4711" in content or b"-4711-x" in content]

    asked = th.replay(study.run_id, houses(), n_jobs=1, trust=__name__).algorithms
    assert "secret" in asked["plain"].detail and "secret" in asked["other"].detail
    given = th.replay(
        study.run_id,
        houses(),
        n_jobs=1,
        algorithms={name: algorithms[name] for name in asked.keys() & {"plain", "other"}},
    )
    assert {given.algorithms[name].outcome for name in ("plain", "other")} == {"identical"} and not given.changes


def test_a_model_that_would_carry_a_secret_is_not_saved(client):
    with pytest.raises(th.InputError, match="would hold its secret"):
        compare({"m": Service(KEY)}, refit=True, allow_pickle=True)


MODULE = """
import os
from sklearn.dummy import DummyRegressor
TOKEN = {token}
class Calls(DummyRegressor):
    def fit(self, X, y):
        {use}
        return super().fit(X, y)
"""


def test_a_secret_in_the_code_is_hidden_in_its_error():
    Path("calls.py").write_text(MODULE.format(token=repr(KEY), use="raise OSError(f'{TOKEN} is unknown')"))
    study = compare({"m": import_object("calls:Calls")()}, track=False)
    assert study.leaderboard.error.dropna().item() == "OSError: (hidden) is unknown"


@pytest.mark.parametrize(
    ("token", "use", "is_saved"),
    [
        (repr(KEY), "len(TOKEN)", False),
        ("None", "self.kept_ = os.environ['A_TOKEN']", False),
        ("os.environ['A_TOKEN']", "len(TOKEN)", True),
    ],
)
def test_a_model_is_saved_only_if_neither_its_state_nor_its_code_holds_a_secret(
    client, monkeypatch, token, use, is_saved
):
    monkeypatch.setenv("A_TOKEN", "sixth-4711-x")
    Path("calls.py").write_text(MODULE.format(token=token, use=use))
    study = compare({"m": import_object("calls:Calls")()})
    th.decide(study.run_id, "m", "To try it")
    with nullcontext() if is_saved else pytest.raises(th.HarnessError, match="would hold a secret"):
        th.refit(study.run_id, houses(), trust="calls")


@pytest.mark.parametrize("name", ["token", "padding_token", "vectorizer__blankToken", "RARE_TOKEN"])
def test_a_token_of_text_stays_and_a_token_of_access_is_hidden(name):
    for text in ("[PAD]", "<|endoftext|>", "<extra_id_0>", "</s>", "__rare__", "whitespace", "UNK", "|", r"\w+"):
        assert settings_without_secrets({name: text}) == {name: text}
    for text in (KEY, "hunter2", "kQzTrWpa", "correct-horse-battery", "<a1b2c3d4e5f6>"):
        assert settings_without_secrets({name: text}) == {name: "(hidden)"}
    assert settings_without_secrets({"api_token": "letmein"}) == {"api_token": "(hidden)"}


def test_a_model_with_tokens_of_text_is_saved(client):
    tokens = {"pad_token": "[PAD]", "unk_token": "[UNK]", "token": "word", "gap_token": "<|nothing|>"}
    imports = "import warnings, numpy as np\nfrom sklearn.base import BaseEstimator, RegressorMixin\n"
    Path("words.py").write_text(f"{imports}{inspect.getsource(Service)}\nTOKENS = {tokens}")
    study = compare({"m": import_object("words:Service")(options=tokens)})
    th.decide(study.run_id, "m", "To try it")
    assert th.refit(study.run_id, houses(), trust="words").uri


def test_a_megabyte_of_addresses_is_searched_to_its_end():
    addresses = "x://" * 250_000  # half an hour, if each were searched to the end of the text
    assert without_secrets(f"{addresses} db://me:{KEY}@host?a=1 {KEY}") == f"{addresses} db://host (hidden)"
