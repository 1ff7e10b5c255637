"""The `harken` command. Each command's module imports what is slow only when it runs."""

import argparse
import os
import sys
import warnings
from collections.abc import Sequence
from typing import Any

from harken.cli import (
    align,
    compile,
    convert,
    doctor,
    evaluate,
    jobs,
    listen,
    models,
    package,
    profile,
    serve,
    train,
    transcribe,
    worker,
)
from harken.cli.common.console import report
from harken.cli.common.option_flags import CommandParser
from harken.errors import HarkenError, OptionError

_COMMANDS = {
    "transcribe": transcribe,
    "listen": listen,
    "align": align,
    "convert": convert,
    "models": models,
    "compile": compile,
    "package": package,
    "profile": profile,
    "train": train,
    "evaluate": evaluate,
    "doctor": doctor,
    "serve": serve,
    "worker": worker,
    "jobs": jobs,
}

_FAILED = 1
_WRONG_USAGE = 2
# What a shell reports for a program killed by SIGINT or SIGPIPE.
_INTERRUPTED = 130
_BROKEN_PIPE = 141


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    # NumPy's threads have nothing to do here, yet spin on the cores while a model loads.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    warnings.formatwarning = lambda message, *_, **__: f"harken: warning: {message}\n"
    try:
        arguments = _parser().parse_args(argv)
        return 0 if arguments.run(arguments) else _FAILED
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        # Python flushes standard output once more as it exits, and would complain then.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _BROKEN_PIPE
    except (HarkenError, OSError) as error:
        report(f"error: {error}")
        return _WRONG_USAGE if isinstance(error, OptionError) else _FAILED


class _PrintVersion(argparse.Action):
    """Unlike argparse's own action, looks the version up only when it is asked for."""

    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print(f"harken {version('harken')}")
        parser.exit()


def _parser() -> argparse.ArgumentParser:
    # Abbreviations are off, so that adding a flag can never break somebody's script.
    parser = argparse.ArgumentParser(
        prog="harken",
        description="Fast speech recognition with Whisper and Parakeet.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action=_PrintVersion, nargs=0, help="show the version")
    commands = parser.add_subparsers(
        title="commands", metavar="COMMAND", required=True, parser_class=CommandParser
    )
    for name, module in _COMMANDS.items():
        command = commands.add_parser(
            name, help=module.SUMMARY, description=module.SUMMARY, allow_abbrev=False
        )
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser
