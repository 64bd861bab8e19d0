"""Kills studies with SIGKILL at random moments, resumes each, and checks that nothing was lost or done twice.

A moment lies between the writing of the plan to local disk, before which nothing has begun, and the study's end.
Every study starts without a database, so some die while it is being created.
"""

import argparse
import contextlib
import os
import random
import tempfile
import time
from collections import Counter
from pathlib import Path

from mlflow import MlflowClient

import tracked_harness as th
from tests.support import gated
from tests.support.servers import wait_until
from tests.support.tables import children


@contextlib.contextmanager
def running_study():
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        os.environ["TRACKED_HARNESS_JOURNAL"] = f"{folder}/journal"
        arguments = gated.prepare()
        Path("slow.py").write_text(gated.MODULE.replace("    with open(", "    time.sleep(0.4)\n    with open("))
        gated.open_the_gate()
        with gated.started(*arguments, env=os.environ | {"TMPDIR": folder}) as process:
            wait_until(lambda: list(Path().glob("journal/*/record/plan.json")))
            yield process, f"sqlite:///{folder}/mlflow.db"


def progress(uri):
    """How far the study had come, and how many folds the store had."""
    if not Path("mlflow.db").exists():
        return "creating the database", 0
    client = MlflowClient(uri)
    studies = client.search_runs(
        [one.experiment_id for one in client.search_experiments()], "tags.harness.role = 'study'"
    )
    if not studies:
        return "creating the run", 0
    folds = sum(run.info.status == "FINISHED" for run in children(client, studies[0].info.run_id, "fold"))
    if studies[0].info.status == "FINISHED":
        return "exiting", folds
    return "fitting" if folds < gated.FOLDS else "writing the results", folds


def flaws_after_resuming(uri, unbroken, folds_stored):
    made_before = len(gated.fits_made())
    with gated.started("resume", "last") as process:
        if process.wait() != 0:
            return [gated.log()]
    study, client = th.load("last", uri), MlflowClient(uri)
    runs = client.search_runs([one.experiment_id for one in client.search_experiments()])
    held = {
        "predictions": study.predictions.equals(unbroken.predictions),
        "verdict": study.verdict == unbroken.verdict,
        "each run once": len(runs) == 1 + 3 + gated.FOLDS,
        "each run finished": all(run.info.status == "FINISHED" for run in runs),
        "no fold fitted again": len(gated.fits_made()) - made_before <= gated.FOLDS - folds_stored,
    }
    return [*th.verify(study.run_id, tracking_uri=uri).problems, *(name for name, holds in held.items() if not holds)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=50)
    options = parser.parse_args()
    os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
    with running_study() as (process, uri):
        started = time.monotonic()
        wait_until(lambda: "Seal:" in gated.log())
        duration = time.monotonic() - started
        process.wait()
        unbroken = th.load("last", uri)
    chance, phases, recovered = random.Random(0), Counter(), 0
    for _ in range(options.studies):
        with running_study() as (process, uri):
            time.sleep(chance.uniform(0, duration))
            process.kill()
            process.wait()
            time.sleep(0.5)  # its workers notice and end
            phase, folds_stored = progress(uri)
            phases[phase] += 1
            if flaws := flaws_after_resuming(uri, unbroken, folds_stored):
                print(f"Not recovered, killed while {phase}: {flaws}", flush=True)
            recovered += not flaws
    print(f"{recovered} of {options.studies} recovered. Killed while: {dict(phases.most_common())}")


if __name__ == "__main__":
    main()
