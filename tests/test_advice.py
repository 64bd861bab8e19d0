import pickle

import pytest

import tracked_harness as th
from tests.support.tables import customers
from tracked_harness.errors import with_flags_and_keywords, with_keywords


@pytest.mark.parametrize(
    ("flags", "keywords"),
    [
        ("Leave it out with --drop, or use --keep if so.", "Leave it out with drop=, or use keep= if so."),
        ("Pass --header or --no-header.", "Pass header=True or header=False."),
        ("Lower --folds, or use --strategy loo.", "Lower folds=, or use strategy='loo'."),
        ("Pass --decimal . or --decimal , to say.", "Pass decimal='.' or decimal=',' to say."),
        ("as in: --cost fn=500 --cost fp=100", "as in: costs={'fn': 500, 'fp': 100}"),
        ("Pass --missing -9 --missing 99.", "Pass missing=[-9, 99]."),
        ("Add one, as in -m f1.", "Add one, as in scoring='f1'."),
        ("The study's column '--x' needs --text '--x'.", "The study's column '--x' needs text='--x'."),
        (
            "Use --refit, or run: tracked-harness refit last --trust M",
            "Use refit=True, or run: tracked-harness refit last --trust M",
        ),
    ],
)
def test_flags_become_keywords_but_not_in_names_or_commands(flags, keywords):
    assert with_keywords(flags) == keywords


def test_stored_advice_serves_both():
    assert with_flags_and_keywords("Name it with --group.") == "Name it with --group (in Python: groups=)."
    assert with_flags_and_keywords("Bring more rows.") == "Bring more rows."


def test_each_caller_is_advised_in_its_own_words(cli):
    customers().to_csv("t.csv", index=False)
    with pytest.raises(th.InputError, match="with target=: its name"):
        th.compare(["linear"], "t.csv", track=False)
    assert "with --target: its name" in cli("run", "t.csv", status=2).output


def test_public_functions_can_still_be_pickled():
    assert pickle.loads(pickle.dumps(th.compare)) is th.compare
