"""The MLproject's main entry point: `run`, on the bundled example if no data is given."""

from pathlib import Path

from tracked_harness.cli import main
from tracked_harness.system import system

if __name__ == "__main__":
    data, url, *options = system.arguments()
    is_root_folder = Path(data) == Path(data).parent
    source = url or ("--config=examples/penguins.yaml" if is_root_folder else data)
    main(["run", source, *options], prog_name="tracked-harness")
