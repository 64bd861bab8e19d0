"""Imports what the user names as `module:name`."""

import importlib
import sys
from functools import reduce
from pathlib import Path
from typing import Any

from tracked_harness.errors import InputError, suggestion
from tracked_harness.text import quoted


def import_object(path: str) -> Any:
    module_name, _, name = path.partition(":")
    module_name = module_name.replace("\\", "/").removesuffix(".py").removeprefix("./").replace("/", ".")
    folder = str(Path.cwd())
    # The folder stays on the path, because the module may import its neighbours when it is called.
    if folder not in sys.path:
        sys.path.append(folder)
    importlib.invalidate_caches()
    try:
        module = importlib.import_module(module_name)
    except (Exception, SystemExit) as error:
        raise InputError(
            f"Cannot import {quoted(module_name)} ({type(error).__name__}: {error}). "
            "It must be installed, or be a file in the working folder."
        ) from error
    try:
        return reduce(getattr, name.split("."), module)
    except AttributeError:
        public = [attribute for attribute in dir(module) if not attribute.startswith("_")]
        raise InputError(f"{quoted(module_name)} has no {quoted(name)}. {suggestion(name, public)}") from None
