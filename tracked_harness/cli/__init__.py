"""The command line. Commands import what they need when they run, so that `--help` is instant."""

import atexit
import errno
import gc
import os
import signal
import sys
from typing import Any

import click

from tracked_harness.cli import audit, browse, predict, registry, run
from tracked_harness.errors import HarnessError
from tracked_harness.system import system
from tracked_harness.text import printable
from tracked_harness.version import __version__


class _Program(click.Group):
    def main(self, *arguments: Any, **options: Any) -> Any:
        # On Windows, click would take a name or a reason with * or $ for a pattern of files or a variable.
        return super().main(*arguments, windows_expand_args=False, **options)

    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except HarnessError as error:
            click.echo(f"Error: {printable(error)}", err=True)
            context.exit(error.exit_status)
        except KeyboardInterrupt as interrupt:
            click.echo(str(interrupt) or "Stopped.", err=True)
            context.exit(128 + getattr(interrupt, "signal_number", signal.SIGINT))
        except OSError as error:
            if system.is_closed_pipe(error):  # click ends quietly on this one
                raise BrokenPipeError(errno.EPIPE, "the reader has gone") from None
            raise


_SETTINGS = {
    "help_option_names": ["-h", "--help"],
    "max_content_width": 110,
    "token_normalize_func": lambda name: name.replace("_", "-"),  # `mlflow run -P test_size=0.2` passes --test_size
}


@click.group(cls=_Program, context_settings=_SETTINGS)
@click.version_option(__version__, prog_name="tracked-harness")
@click.pass_context
def main(context: click.Context) -> None:
    """Which algorithm should we use, and can we prove it?

    \b
    Start with:  tracked-harness run data.csv --target COLUMN
    An ID is a study's run id, a unique prefix of it, or 'last'.
    """
    os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
    # The libraries are a million objects that stay. Looking through them for garbage slows a short study and its exit.
    gc.set_threshold(2_000_000 if context.invoked_subcommand in ("list", "show", "verify", "gate") else 100_000)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):  # a terminal that lacks a character must not lose the result
            stream.reconfigure(errors="replace")
    system.encode_pipes_fully()


for _command in (
    *(run.run, run.benchmark, run.resume, run.refit, predict.predict),
    *(browse.list_studies, browse.show, browse.splits, browse.compare, browse.ui, browse.delete, browse.restore),
    *(registry.promote, registry.history),
    *(audit.verify, audit.gate, audit.replay, audit.report, audit.export, audit.decide),
):
    main.add_command(_command)
