"""What can be compared, and how one fit is made."""

import sys
from collections.abc import Iterator
from pathlib import Path


class _WithCarriedCode(list[str]):
    """Models of release 0.1.0 carry `estimators.py` and `preparation.py` as modules of this very package.

    Python would look for them only here. So those two names stay unused, and the search goes on to the folder of
    code that MLflow has put on `sys.path`.
    """

    def __iter__(self) -> Iterator[str]:
        yield from super().__iter__()
        folders = (Path(entry, *__name__.split(".")) for entry in sys.path)
        yield from (str(folder) for folder in folders if folder.is_dir() and not (folder / "__init__.py").exists())


__path__ = _WithCarriedCode(__path__)
