"""Every key of the spec is named wherever a user looks for it."""

import inspect
import re

import pytest

import tracked_harness as th
from tests.support.tables import houses
from tracked_harness.cli import main
from tracked_harness.keywords import Settings
from tracked_harness.spec import Spec

KEYS = {field.alias or name for name, field in Spec.model_fields.items()}
SCIKIT_LEARNS_WORDS = {"y", "cv", "scoring", "groups", "random_state", "n_jobs"}


def test_compare_shows_the_common_settings_and_types_the_rest():
    parameters = inspect.signature(th.compare).parameters
    named = {name for name, parameter in parameters.items() if parameter.kind != parameter.VAR_KEYWORD}
    assert len(parameters) <= 20 and not named & Settings.__annotations__.keys()
    assert named | Settings.__annotations__.keys() == KEYS | SCIKIT_LEARNS_WORDS | {"track", "tracking_uri"}
    assert set(re.findall(r"^    (\w+): ", inspect.getdoc(th.compare), re.M)) == named


def test_a_misspelt_setting_gets_a_suggestion():
    with pytest.raises(th.InputError, match="Did you mean 'final_test'"):
        th.compare(["linear"], houses(), target="price", finaltest=0.2)


def test_the_help_of_run_has_every_option_once_under_a_subject(cli):
    subjects = dict(re.findall(r"^(\w[\w ]+):\n((?:  .*\n)+)", cli("run", "--help").stdout, re.M))
    listed = [flag for text in subjects.values() for flag in re.findall(r"^  (?:-\w, )?(--[\w-]+)", text, re.M)]
    options = [param for param in main.commands["run"].params if param.param_type_name == "option"]
    assert sorted(listed) == sorted(option.opts[0] for option in options)
    assert {option.name for option in options} >= KEYS - {"data"}
    assert "--target" in subjects["Data"] and "--gap" in subjects["Splits"] and len(subjects) >= 6
