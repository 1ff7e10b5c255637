"""The commands and their flags, from the parser that answers each one's `--help`."""

import argparse
import runpy
import sys
from contextlib import suppress
from unittest import mock

# Values that the manual allows, for flags that have no list of choices.
_VALUES = {
    "--format": ["txt", "srt", "vtt", "tsv", "json", "rttm", "srt,json", "all"],
    "--speakers": ["auto", "channels", "2", "2-5"],
    "--temperature": ["0", "0,0.4"],
    "--suppress-tokens": ["-1,7"],
    "--snr": ["20,-5"],
    "--compression-ratio-threshold": ["none"],
    "--compression-ratio-hallucination-threshold": ["none"],
    "--logprob-threshold": ["none"],
    "--no-speech-threshold": ["none"],
}


def run(*arguments):
    """The exit status of `python -m harken`, run in this process."""
    with mock.patch.object(sys, "argv", ["harken", *map(str, arguments)]):
        try:
            runpy.run_module("harken", run_name="__main__")
        except SystemExit as stop:
            return stop.code


def arguments_of(*command):
    with mock.patch.object(argparse.ArgumentParser, "print_help", autospec=True) as print_help:
        run(*command, "--help")
    return print_help.call_args.args[0]._actions


def describe(*command):
    subject = " ".join(["command harken", *command])
    yield subject
    actions = arguments_of(*command)
    for position, action in enumerate((a for a in actions if not a.option_strings), 1):
        if action.nargs == argparse.PARSER:
            for name in action.choices:
                yield from describe(*command, name)
        else:
            yield from (f"{subject}: {fact}" for fact in _positional(action, position))
    for action in actions:
        if action.option_strings:
            yield from (f"{subject}: {fact}" for fact in _flag(action))


def _positional(action, position):
    yield f"argument {position} is {(action.metavar or action.dest).upper()}"
    if action.nargs not in ("?", "*"):
        yield f"requires argument {position}"
    if action.nargs in ("+", "*"):
        yield f"argument {position} repeats"


def _flag(action):
    shortest = min(action.option_strings, key=len)
    for flag in action.option_strings:
        if not flag.startswith("--"):
            continue
        if not shortest.startswith("--"):
            yield f"{flag} is also {shortest}"
        if action.required:
            yield f"requires {flag}"
        if action.nargs in (0, "?"):
            yield f"{flag} stands alone"
        if action.nargs in (None, "?"):
            yield f"{flag} takes a value{_default(action)}"
            yield from (f"{flag} accepts {value}" for value in _accepted(action, flag))
        if isinstance(action, argparse._AppendAction):
            yield f"{flag} repeats"


def _default(action):
    is_plain = isinstance(action.default, str | int | float) and action.default != argparse.SUPPRESS
    return f" = {action.default}" if is_plain else ""


def _accepted(action, flag):
    if action.choices:
        yield from action.choices
        return
    for value in _VALUES.get(flag, ()):
        with suppress(ValueError, argparse.ArgumentTypeError):
            (action.type or str)(value)
            yield value
