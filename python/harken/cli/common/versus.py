"""`--versus`: another configuration, given as flags that override the command's own."""

import argparse
import copy
import shlex
from collections.abc import Callable
from typing import NoReturn

from harken.errors import OptionError


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise OptionError(f"--versus: {message}")


def overridden(
    arguments: argparse.Namespace, flags: str, add_flags: Callable[[argparse.ArgumentParser], None]
) -> argparse.Namespace:
    parser = _Parser(add_help=False, allow_abbrev=False)
    add_flags(parser)
    try:
        words = shlex.split(flags)
    except ValueError as error:
        parser.error(str(error).lower())
    return parser.parse_args(words, copy.copy(arguments))
