import pytest
from jupyter_client.manager import run_kernel

from tests.support.tables import PENGUINS

CELL = f"""
import time
import tracked_harness as th

def slow(train, test):
    time.sleep(0.4)
    return [train[0][-1]] * len(test)

study = th.compare([slow], {str(PENGUINS)!r}, target="sex", cv=5, track=False, n_jobs=1)
study.plot()
"""


@pytest.mark.slow
def test_a_notebook_shows_a_long_studys_progress_then_clears_it_and_shows_a_plot():
    messages = []
    with run_kernel() as kernel:
        assert kernel.execute_interactive(CELL, output_hook=messages.append, timeout=180)["content"]["status"] == "ok"
    *bars, cleared, plot = [message["content"]["data"] for message in messages if "data" in message["content"]]
    assert bars and all('max="10"' in bar["text/html"] and "of 10 fits" in bar["text/plain"] for bar in bars)
    assert cleared["text/html"] == "" and "image/png" in plot
