"""A fitted model as MLflow's folder of files."""

import shutil
from contextlib import chdir
from pathlib import Path
from typing import Any

import cloudpickle
import mlflow.sklearn
import numpy as np
from mlflow.models import Model, ModelSignature
from mlflow.types.schema import AnyType, ColSpec, ParamSchema, ParamSpec, Schema

from tracked_harness.algorithms.fitting.seeding import seeded
from tracked_harness.errors import HarnessError
from tracked_harness.models.bundle import READS_TEXT, ModelBundle
from tracked_harness.models.carrying import Carried, modules_in_pickle
from tracked_harness.models.own_modules import OwnModules
from tracked_harness.models.training_rows import TRAINING_ROWS
from tracked_harness.record.index import ALL_ROWS, OUTCOME, OVERRULED, RunEntry
from tracked_harness.record.record import Record
from tracked_harness.shared_state import caught_warnings
from tracked_harness.text import quoted, shorten
from tracked_harness.tracking.models import model_loader

_ANSWERS = ("predict", "predict_proba")


def save_model(bundle: ModelBundle, record: Record, entry: RunEntry, scratch: Path) -> Path:
    types, folder = bundle.trusted_types, scratch / "model"
    if types is None:
        modules = modules_in_pickle(cloudpickle.dumps(bundle.model))
    else:
        modules = {name.rpartition(".")[0] for name in types}
    carried = Carried.of([model_loader.__name__, *modules])
    form: dict[str, Any] = {"serialization_format": "cloudpickle"}
    if types is not None:
        form = {"serialization_format": "skops", "skops_trusted_types": types}
    code = carried.write(scratch / "code").parent
    for place, file in bundle.code.items():
        (code / place).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, code / place)
    mlflow.sklearn.save_model(
        bundle.model,
        str(folder),
        code_paths=[str(path) for path in sorted(code.iterdir())],
        signature=_signature(bundle, record),
        pip_requirements=bundle.requirements,
        metadata={"study": record.run_id, "seal": record.seal, "algorithm": bundle.algorithm, READS_TEXT: True}
        | {"outcome": entry.tags[OUTCOME], "overruled": entry.tags[OVERRULED], ALL_ROWS: entry.tags.get(ALL_ROWS)},
        **form,
    )
    _point_at(carried, folder, types)
    (folder / TRAINING_ROWS).write_bytes(bundle.training_rows)
    if bundle.trial_rows is not None:
        _require_same_when_loaded(bundle, folder)
    return folder


def _point_at(carried: Carried, folder: Path, types: list[str] | None) -> None:
    """From here on the model names the code that it carries, and no installed copy."""
    description = Model.load(str(folder))
    flavour = description.flavors["sklearn"]
    file = folder / flavour["pickled_model"]
    file.write_bytes((carried.in_pickle if types is None else carried.in_skops)(file.read_bytes()))
    flavour["skops_trusted_types"] = types and list(map(carried.renamed, types))
    description.flavors["python_function"]["loader_module"] = carried.renamed(model_loader.__name__)
    description.save(str(folder / "MLmodel"))


def _require_same_when_loaded(bundle: ModelBundle, folder: Path) -> None:
    """The user's files may be newer than the code that was imported from them, or need a file that stays behind."""

    def answers(model: Any) -> list[np.ndarray]:
        with seeded(0):
            return [np.ravel(getattr(model, name)(bundle.trial_rows)) for name in _ANSWERS if hasattr(model, name)]

    def agree(first: list[np.ndarray], second: list[np.ndarray]) -> bool:
        pairs = zip(first, second, strict=True)
        return all(np.allclose(*pair, 1e-4) if pair[0].dtype.kind == "f" else np.array_equal(*pair) for pair in pairs)

    try:
        with caught_warnings():
            fitted, again = answers(bundle.model), answers(bundle.model)
    except Exception:  # once typed, the study's own cells may be ambiguous to the model
        return
    owner = f"A saved model of {quoted(bundle.algorithm)}"
    try:
        with OwnModules(folder).in_use(), chdir(folder.parent):
            served = answers(mlflow.sklearn.load_model(str(folder)))
    except Exception as error:
        raise HarnessError(
            f"{owner} would not run in another folder ({type(error).__name__}: {shorten(str(error), 200)}). Keep each "
            "file that it reads beside its module, and open it as Path(__file__).with_name('NAME')."
        ) from error
    if agree(fitted, again) and not agree(fitted, served):  # one that draws its own random numbers never agrees
        raise HarnessError(
            f"{owner} would predict otherwise than the one that was scored, as when a module is edited after it was "
            "imported. Restart Python, and run a new study."
        )


def _signature(bundle: ModelBundle, record: Record) -> ModelSignature:
    """MLflow refuses whole numbers for a double, and a missing value for a long, so the model checks types itself."""
    classes, rows = record.plan.rows.classes, bundle.model["rows"]
    output = {bool: "boolean", int: "long", str: "string"}[type(classes[0])] if classes else "double"
    columns: list[Any] = [ColSpec(AnyType(), name) for name in ([None] * rows.width if rows.width else rows.sources)]
    params = ParamSchema([ParamSpec(model_loader.OUTPUT, "string", model_loader.LABELS)])
    return ModelSignature(Schema(columns) if columns else None, Schema([ColSpec(output)]), params)
