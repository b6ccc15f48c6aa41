"""The table of commands, and how a command ends."""

import atexit
import gc
import json
import logging
import os
import signal
import sys
import warnings
from collections.abc import Callable
from functools import wraps
from importlib import import_module
from typing import Any, NoReturn

import typer

from ddml_spark.engine.progress import showing_progress
from ddml_spark.errors import DdmlError, PlatformError, SetupError, explained, printable
from ddml_spark.kernels.importing import collect_seldom, spare_unused
lazy from ddml_spark.config.engine import SUBMITTED

_COMMANDS = {
    "The main job": ("demo", "run", "apply", "check", "fetch"),
    "Its stages, one by one": ("ingest", "features", "train", "score", "suggest", "rank", "classify", "evaluate"),
    "More": ("communities", "paper", "show", "report", "doctor", "settings", "compile", "pack"),
}
BAD_INPUT, PLATFORM_FAILED, INTERRUPTED = 1, 3, 130

app = typer.Typer(
    help="Find the links that a collection of pages is missing, and the pages that matter in it.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode="markdown",
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _guarded(command: Callable[..., None]) -> Callable[..., None]:
    """Show progress, and end a failure with its message and exit code instead of a stack trace."""

    @wraps(command)
    def guarded(**options: Any) -> None:
        try:
            with showing_progress(), explained():
                command(**options)
        except BrokenPipeError:
            raise
        except (SetupError, FileNotFoundError) as error:
            _fail(str(error), BAD_INPUT, options)
        except (PlatformError, OSError, MemoryError) as error:
            _fail(str(error) or "Out of memory.", PLATFORM_FAILED, options)
        except DdmlError as error:
            _fail(str(error), BAD_INPUT, options)
        except KeyboardInterrupt:
            _fail("Interrupted. Run the same command again to go on.", INTERRUPTED, options)

    return guarded


def _fail(message: str, code: int, options: dict[str, Any]) -> NoReturn:
    print(printable(f"ddml: {message}", keep="\n"), file=sys.stderr)
    if options.get("as_json"):
        print(json.dumps({"error": message, "exit_code": code}))
    raise typer.Exit(code)


for panel, names in _COMMANDS.items():
    for name in names:
        app.command(name, rich_help_panel=panel)(_guarded(import_module(f"{__package__}.{name}").command))


def main(arguments: list[str] | None = None) -> None:
    # A scheduler's request to stop gets the same clean-up as Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Py4J logs a stack trace for each call that an interrupt cuts short.
    logging.getLogger().addHandler(logging.NullHandler())
    # Commands hand Spark only Arrow batches.
    warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")
    collect_seldom()
    atexit.register(gc.freeze)  # spares a last walk of all objects
    app.callback()(spare_unused)
    try:
        app(arguments, prog_name="ddml")
    except SystemExit as ending:
        if ending.code == INTERRUPTED:
            # Python would wait for the tasks that are still running on threads.
            sys.stdout.flush()
            os._exit(INTERRUPTED)
        raise


def submit(command: str) -> None:
    """Run a command on the session that `spark-submit` has configured."""
    main([command, *sys.argv[1:], "--master", SUBMITTED])
