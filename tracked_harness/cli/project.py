"""The MLproject's main entry point: `run`, on the bundled example if no data is given."""

import argparse
from pathlib import Path

from tracked_harness.cli import main
from tracked_harness.system import system
from tracked_harness.text import secrets_in

if __name__ == "__main__":
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--url", default="")
    data, *options = system.arguments()
    known, options = parser.parse_known_args(options)
    if secrets_in(known.url):  # the study would seal the run's params, and every export would carry it
        raise SystemExit(
            "MLflow has logged the password in url. Delete this run, and leave the password to the driver."
        )
    is_root_folder = Path(data) == Path(data).parent
    source = known.url or ("--config=examples/penguins.yaml" if is_root_folder else data)
    main(["run", source, *options], prog_name="tracked-harness")
