"""Fits as files: the record's tables of predictions, and the packets that carry one split's fits."""

import io
import json
import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from tracked_harness.algorithms.fitting.fit import Fit
from tracked_harness.record.plan import APPARENT, FINAL, Fits, Plan
from tracked_harness.record.storage.files import to_json
from tracked_harness.record.storage.plan_files import label_column, label_values
from tracked_harness.scoring.prediction import Prediction, distance
from tracked_harness.text import key as safe_name

FITS, PREDICTIONS, HELD_OUT = "fits.json", "predictions.parquet", "held_out.npz"
DIAGNOSTICS = "diagnostics.zip"
# Apart, so that nobody averages them in with the splits by mistake.
_OWN_FILES = {APPARENT: "apparent_predictions.parquet", FINAL: "final_predictions.parquet"}
_PARTS = ("values", "probabilities", "decision")
_FLOAT32 = "is_float32"


def _facts(fit: Fit) -> dict[str, Any]:
    facts = {
        name: value for name, value in vars(fit).items() if name not in ("prediction", "held_out", "scores", "files")
    }
    return facts | ({_FLOAT32: True} if fit.prediction and fit.prediction.is_float32 else {})


def _from_facts(facts: dict[str, Any], held_out: np.ndarray | None, prediction: Prediction | None = None) -> Fit:
    facts = dict(facts)
    if facts.pop(_FLOAT32, False) and prediction:
        prediction = replace(prediction, is_float32=True)
    return Fit(**{**facts, "warnings": tuple(facts["warnings"]), "prediction": prediction, "held_out": held_out})


def _held_out(fits: Sequence[Fit]) -> dict[str, Any]:
    return {f"{place}_held_out": fit.held_out for place, fit in enumerate(fits) if fit.held_out is not None}


def own_files(fits: Sequence[Fit]) -> dict[str, bytes]:
    """What `on_fit` returned for one split, by the names that it has on the fold's run."""
    return {f"{safe_name(fit.algorithm)}.{name}": content for fit in fits for name, content in fit.files.items()}


def _zip(fits: Sequence[Fit], target: Any) -> None:
    with zipfile.ZipFile(target, "w") as archive:
        for fit in fits:
            for name, content in own_files([fit]).items():
                archive.writestr(zipfile.ZipInfo(f"split-{fit.split}/{name}"), content)


def _unzip(source: Any, fits: Iterable[Fit]) -> None:
    owners = {f"split-{fit.split}/{safe_name(fit.algorithm)}": fit for fit in fits}
    with zipfile.ZipFile(source) as archive:
        for member in archive.infolist():
            owner, _, name = member.filename.partition(".")
            if member.compress_type != zipfile.ZIP_STORED or not re.fullmatch(r"[\w-]+\.[\w-]+", name):
                raise ValueError(f"{DIAGNOSTICS} holds a file that no study wrote")  # an extension would copy it
            owners[owner].files[name] = archive.read(member)


def pack(fits: Sequence[Fit]) -> bytes:
    arrays: dict[str, Any] = {"fits": np.frombuffer(to_json([_facts(fit) for fit in fits]), dtype=np.uint8)}
    for place, fit in enumerate(fits):
        parts = [(name, getattr(fit.prediction, name)) for name in _PARTS] if fit.prediction else ()
        arrays |= {f"{place}_{name}": values for name, values in parts if values is not None}
    if any(fit.files for fit in fits):
        _zip(fits, zipped := io.BytesIO())
        arrays["files"] = np.frombuffer(zipped.getvalue(), dtype=np.uint8)
    buffer = io.BytesIO()
    np.savez(buffer, **arrays, **_held_out(fits))
    return buffer.getvalue()


def unpack(content: bytes) -> list[Fit]:
    with np.load(io.BytesIO(content), allow_pickle=False) as arrays:
        fits = [
            _from_facts(
                facts,
                arrays.get(f"{place}_held_out"),
                None if facts["error"] else Prediction(*(arrays.get(f"{place}_{part}") for part in _PARTS)),
            )
            for place, facts in enumerate(json.loads(arrays["fits"].tobytes()))
        ]
        if "files" in arrays:
            _unzip(io.BytesIO(arrays["files"].tobytes()), fits)
    return fits


def prediction_table(plan: Plan, fits: Sequence[Fit]) -> pa.Table:
    """The predictions of some fits of one algorithm."""
    rows = plan.rows
    made = [fit.prediction for fit in fits if fit.prediction]
    indices = [fit.split for fit in fits if fit.prediction]
    positions = np.concatenate([plan.split(index).test for index in indices])
    columns = {
        "algorithm": pa.repeat(fits[0].algorithm, len(positions)),
        "split": np.repeat(np.array(indices, dtype=np.int32), [len(part.values) for part in made]),
        "row": positions.astype(np.int32),
        "actual": label_column(rows.actual[positions], rows),
        "predicted": label_column(np.concatenate([part.values for part in made]), rows),
    }
    size = len(rows.classes)
    if size:
        chances = np.concatenate([_or_nan(part.probabilities, len(part.values), size) for part in made])
        columns |= {f"probability_{place}": chances[:, place] for place in range(size)}
    if size == 2:
        columns["decision"] = np.concatenate([_or_nan(part.decision, len(part.values)) for part in made])
    return pa.table(columns)


def _or_nan(values: np.ndarray | None, *shape: int) -> np.ndarray:
    return np.full(shape, np.nan) if values is None else values


def prediction_tables(plan: Plan, fits: Fits, indices: Sequence[int]) -> Iterator[pa.Table]:
    for name in plan.algorithms:
        own = [fits[name, index] for index in indices if (name, index) in fits]
        if any(fit.prediction for fit in own):
            yield prediction_table(plan, own)


def _files(plan: Plan) -> dict[str, Sequence[int]]:
    return {PREDICTIONS: range(len(plan.splits))} | {file: [index] for index, file in _OWN_FILES.items()}


def write_fits(plan: Plan, fits: Fits, folder: Path) -> None:
    ordered = [fits[key] for key in sorted(fits)]
    (folder / FITS).write_bytes(to_json(list(map(_facts, ordered))))
    if any(fit.files for fit in ordered):
        _zip(ordered, folder / DIAGNOSTICS)
    if arrays := _held_out(ordered):
        np.savez(folder / HELD_OUT, **arrays)
    for file, indices in _files(plan).items():
        writer = None
        for table in prediction_tables(plan, fits, indices):
            repeated = ["algorithm", "split", *(("actual", "predicted") if plan.rows.classes else ())]
            writer = writer or pq.ParquetWriter(folder / file, table.schema, use_dictionary=repeated)
            writer.write_table(table)
        if writer:
            writer.close()


def read_fits(plan: Plan, folder: Path) -> Fits:
    """Raises ValueError where the predictions are not exactly those that the plan calls for."""
    stored = {(facts["algorithm"], facts["split"]): facts for facts in json.loads((folder / FITS).read_bytes())}
    held_out = {}
    if (folder / HELD_OUT).exists():
        with np.load(folder / HELD_OUT, allow_pickle=False) as arrays:
            held_out = {key: arrays.get(f"{place}_held_out") for place, key in enumerate(stored)}
    fits = {key: _from_facts(facts, None) for key, facts in stored.items()}
    if any((name, index) not in fits for index in plan.steps for name in plan.algorithms_on(index)):
        raise ValueError(f"{FITS} lacks a fit that the plan calls for")
    for file, indices in _files(plan).items():
        wanted = [(name, index) for name in plan.algorithms for index in indices]
        wanted = [key for key in wanted if key in fits and not fits[key].error]
        if wanted:
            for key, prediction in zip(wanted, _read_predictions(plan, folder / file, wanted), strict=True):
                fits[key] = _from_facts(stored[key], held_out.get(key), prediction)
    if (folder / DIAGNOSTICS).exists():
        _unzip(folder / DIAGNOSTICS, fits.values())
    return fits


def _read_predictions(plan: Plan, path: Path, wanted: list[tuple[str, int]]) -> Iterator[Prediction]:
    rows, names = plan.rows, tuple(plan.algorithms)
    table = pq.ParquetFile(path).read()
    tests = {index: plan.split(index).test for index in {index for _, index in wanted}}
    sizes = [len(tests[index]) for _, index in wanted]
    positions = np.concatenate([tests[index] for _, index in wanted])
    expected = {
        "algorithm": (
            label_values(table["algorithm"], names),
            np.repeat([names.index(name) for name, _ in wanted], sizes),
        ),
        "split": (table["split"].to_numpy(), np.repeat([index for _, index in wanted], sizes)),
        "row": (table["row"].to_numpy(), positions),
        "actual": (label_values(table["actual"], rows.classes), rows.actual[positions]),
    }
    for column, (found, planned) in expected.items():
        if not np.array_equal(found, planned):
            raise ValueError(f"column '{column}' of {path.name} does not match the plan's splits and rows")
    values = label_values(table["predicted"], rows.classes)
    chances = [table[f"probability_{place}"].to_numpy() for place in range(len(rows.classes))]
    extras = (
        np.column_stack(chances) if chances else None,
        table["decision"].to_numpy() if len(chances) == 2 else None,
    )
    for end, size in zip(np.cumsum(sizes), sizes, strict=True):
        probabilities, decision = (
            None if extra is None or np.isnan(extra[end - size]).any() else extra[end - size : end] for extra in extras
        )
        yield Prediction(values[end - size : end], probabilities, decision)


def same_fits(first: Sequence[Fit], second: Sequence[Fit]) -> bool:
    return list(map(_facts, first)) == list(map(_facts, second)) and all(
        distance(one.prediction, other.prediction) == 0 for one, other in zip(first, second, strict=True)
    )
