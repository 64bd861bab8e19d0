"""The user's `on_fit`, as a function and as the record names it."""

from dataclasses import replace
from typing import Any

from tracked_harness.errors import InputError
from tracked_harness.importing import import_object
from tracked_harness.study.design import Design


def with_hook(design: Design, given: Any) -> Design:
    if given is None:
        return design
    if not callable(hook := import_object(given) if isinstance(given, str) and ":" in given else given):
        raise InputError("--on-fit takes a function of one argument, the fit. Name it as module:name.")
    name = given if isinstance(given, str) else f"{hook.__module__}:{getattr(hook, '__qualname__', '<object>')}"
    return replace(design, on_fit=hook).with_info(spec=design.plan.info.spec.model_copy(update={"on_fit": name}))
