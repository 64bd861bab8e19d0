"""Eight simulated visits for each of 40 patients. Split by row, a model recognises the patient and not the illness."""

import numpy as np
import pandas as pd

import tracked_harness as th


def visits(patients=40, each=8):
    random = np.random.default_rng(3)
    traits = np.repeat(random.normal(size=(patients, 5)), each, axis=0)
    table = pd.DataFrame(traits + random.normal(0, 0.35, traits.shape), columns=[f"reading_{n}" for n in range(5)])
    ill = np.repeat(random.permutation(patients) % 2 == 0, each)  # unrelated to the readings
    return table.assign(patient=np.repeat([f"P{n:02}" for n in range(patients)], each), ill=ill)


if __name__ == "__main__":
    # Left to itself, the study finds the patients and keeps each on one side.
    for title, splitting in {"By row": {"cv": "kfold"}, "By patient": {}}.items():
        study = th.compare(["knn"], visits(), target="ill", name="visits", experiment="examples", **splitting)
        print(f"{title}: {study.verdict}\n")
