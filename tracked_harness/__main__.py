from tracked_harness.cli import main

main(prog_name="tracked-harness")
