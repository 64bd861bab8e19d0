"""Brings an earlier format's plan up to today's, in memory. A stored file is never rewritten, since it is sealed.

A field that an earlier format lacks needs nothing here, as long as its default means what happened then.
"""

import json
import re
from typing import Any


def upgraded_plan(plan: dict[str, Any]) -> dict[str, Any]:
    if plan["format"] == 1:
        plan = plan | {"algorithms": [_with_stable_names(algorithm) for algorithm in plan["algorithms"]]}
    return plan


def _with_stable_names(algorithm: dict[str, Any]) -> dict[str, Any]:
    """Format 1 named our own classes by the module that they were in."""
    recipe = re.sub(r'"tracked_harness\.[\w.]+:', '"tracked_harness:', json.dumps(algorithm["recipe"]))
    # And a splitter's `stratify` was True by default, which then left a numeric target alone.
    recipe = recipe.replace('"stratify": true', '"stratify": null')
    return algorithm | {"recipe": json.loads(recipe)}
