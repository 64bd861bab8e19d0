"""Brings an earlier format's plan up to today's, in memory. A stored file is never rewritten, since it is sealed.

A field that an earlier format lacks needs nothing here, as long as its default means what happened then.
"""

import json
from typing import Any

Plain = dict[str, Any]


def upgraded_plan(plan: Plain) -> Plain:
    for step in (_from_format_1, _from_format_2)[plan["format"] - 1 :]:
        plan = step(plan)
    return plan


def _from_format_1(plan: Plain) -> Plain:
    return plan | {"algorithms": [one | {"recipe": _with_stable_names(one["recipe"])} for one in plan["algorithms"]]}


def _with_stable_names(recipe: Any) -> Any:
    """Format 1 named our own classes by the module that they were in."""
    if isinstance(recipe, list):
        return [_with_stable_names(part) for part in recipe]
    if not isinstance(recipe, dict):
        return recipe
    recipe = {key: _with_stable_names(part) for key, part in recipe.items()}
    if not str(recipe.get("class")).startswith("tracked_harness."):
        return recipe
    # Our splitters' `stratify` was True by default, which then left a numeric target alone.
    params = recipe["params"] | ({"stratify": None} if recipe["params"].get("stratify") is True else {})
    return recipe | {"class": f"tracked_harness:{recipe['class'].partition(':')[2]}", "params": params}


def _from_format_2(plan: Plain) -> Plain:
    seals = [one["reused_from"]["seal"] for one in plan["algorithms"] if one.get("reused_from")]
    return plan | {
        "algorithms": [_as_candidate(one, plan.get("champion")) for one in plan["algorithms"]],
        "origin": {"kind": "extends" if plan["spec"]["extend"] else "joins" if seals else "new", "seals": seals},
        # A final test was fitted on the whole history. Without one, nothing binds a model to that.
        "final_in_window": not plan.get("final_rows"),
    }


def _as_candidate(flat: Plain, champion: str | None) -> Plain:
    """Until format 3 an algorithm's fields stood side by side. Each part takes its own from them."""
    if address := flat.get("champion"):
        kind = "stored model" if address.startswith("models:/") else "fixed predictions"
    elif (address := flat["reference"]) and ":" not in address:
        kind = "catalogue"
    else:
        kind = "function" if "function" in flat["recipe"] else "estimator"
    is_champion = flat.get("champion") or flat["name"] == champion
    return flat | {
        "source": {"kind": kind, "address": address, "settings": flat["settings"]},
        "role": "champion" if is_champion else "baseline" if flat["is_reference"] else "challenger",
        "variant": flat,
        "handling": flat,
        "reused_from": flat.get("reused_from") and flat["reused_from"] | {"tuned_on": flat.get("tuned_on")},
    }


def without_outputs(recipe: Any) -> Any:
    """Today's recipe, to hold against one from before format 3, which says nothing of `set_output`."""

    def strip(part: Plain) -> Plain:
        return {key: value for key, value in part.items() if key != "output" or "class" not in part}

    return json.loads(json.dumps(recipe), object_hook=strip)
