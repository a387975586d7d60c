"""The `mot-assoc` command. Commands import their libraries when they run, so that `--help` is instant."""

import atexit
import gc
import signal
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, NoReturn

import typer

from mot_assoc.cli.assign import assign_command
from mot_assoc.cli.evaluate import eval_command
from mot_assoc.cli.fuse_calibrate import calibrate_command
from mot_assoc.cli.fuse_kitti import kitti_command
from mot_assoc.cli.fuse_log import fuse_log_command
from mot_assoc.cli.output import showing_compilation
from mot_assoc.cli.render import render_command
from mot_assoc.cli.track import demo_command, track_command
from mot_assoc.cli.tune import tune_command
from mot_assoc.cli.warmup import warmup_command
from mot_assoc.errors import InputError, MissingExtraError

_INTERRUPTED, _TERMINATED = 128 + signal.SIGINT, 128 + signal.SIGTERM

app = typer.Typer(
    no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
)
app.command("demo")(demo_command)
app.command("track")(track_command)
app.command("tune")(tune_command)
app.command("eval")(eval_command)
app.command("render")(render_command)
app.command("assign")(assign_command)
app.command("warmup")(warmup_command)
fuse = typer.Typer(no_args_is_help=True, help="Fuse several sensors into tracks in world coordinates.")
fuse.command("log")(fuse_log_command)
fuse.command("calibrate")(calibrate_command)
fuse.command("kitti")(kitti_command)
app.add_typer(fuse, name="fuse")


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print("mot-assoc", version("mot-assoc"))
        raise typer.Exit


@app.callback()
def _describe(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    """Track objects, and score trackers."""


def main() -> None:
    """Run a command. What a user can put right ends in one line on stderr, and no traceback."""
    # Collecting numba's and pandas' objects, on import and at exit, would take a fifth of a run on MOT17.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    warnings.formatwarning = lambda message, *_, **__: f"warning: {message}\n"
    try:
        with _exiting_on_sigterm(), showing_compilation():
            app(prog_name="mot-assoc")
    except (InputError, MissingExtraError) as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except MemoryError:
        _fail("out of memory; try fewer or shorter sequences")
    except KeyboardInterrupt:
        _fail("interrupted", _INTERRUPTED)
    except SystemExit as stop:
        if stop.code == _INTERRUPTED:  # typer catches Ctrl-C itself, and says nothing
            _fail("interrupted", _INTERRUPTED)
        if stop.code == _TERMINATED:
            _fail("terminated", _TERMINATED)
        raise


@contextmanager
def _exiting_on_sigterm() -> Iterator[None]:
    """By default the signal skips every `finally`, and so leaves scratch files. A second one still does."""

    def unwind(*_: object) -> NoReturn:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        sys.exit(_TERMINATED)

    previous = signal.signal(signal.SIGTERM, unwind)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)


def _fail(message: str, status: int = 1) -> NoReturn:
    print("error:", " ".join(message.splitlines()), file=sys.stderr)
    sys.exit(status)
