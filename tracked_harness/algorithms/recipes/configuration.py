"""scikit-learn's global settings, which change what a model does without being any of its parameters."""

from typing import Any

import sklearn

from tracked_harness.algorithms.adapting.parts import parts

# Those that bear on results. The rest are about speed and display.
_DEFAULTS = {
    "transform_output": "default",
    "enable_metadata_routing": False,
    "assume_finite": False,
    "skip_parameter_validation": False,
    "array_api_dispatch": False,
    "sparse_interface": "spmatrix",
}


def changed_settings() -> dict[str, str | bool]:
    return {name: value for name, value in sklearn.get_config().items() if _DEFAULTS.get(name, value) != value}


def settings_with(recorded: dict[str, str | bool] | None, callers: dict[str, Any]) -> dict[str, Any]:
    """A record that kept none runs under the caller's."""
    if recorded is None:
        return callers
    return {name: recorded.get(name, _DEFAULTS[name]) if name in _DEFAULTS else callers[name] for name in callers}


def output_of(part: Any) -> str | None:
    """What `set_output` chose. scikit-learn has no public way to ask."""
    return getattr(part, "__dict__", {}).get("_sklearn_output_config", {}).get("transform")


def set_own_output(part: Any, output: str) -> None:
    """`set_output` would overrule the steps inside it too."""
    part._sklearn_output_config = {"transform": output}


def fix_outputs(model: Any) -> None:
    """Writes the global `transform_output` into each transformer, so that a saved model does not depend on it."""
    if (output := sklearn.get_config()["transform_output"]) != "default":
        for part in parts(model):
            if hasattr(part, "set_output") and output_of(part) is None:
                set_own_output(part, output)
