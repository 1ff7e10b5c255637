"""A flag for each option in the core's table."""

import argparse
import os
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple

from harken._core import Use
from harken.cli.common import flags
from harken.errors import OptionError
from harken.options import text
from harken.options.table import Option, all_options, options_for
from harken.text_files import MARK, decode, read_bytes

_MOST_TERM_BYTES = 4 << 20
_SHORT_FLAGS = {"language": ["-l"]}
_PLACEHOLDERS = {"integer": "N", "number": "X", "speakers": "HOW", "mapping": "OLD=NEW,..."}


class CommandParser(argparse.ArgumentParser):
    """Lets `--speakers` stand alone before an input, which argparse would take for its value."""

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        if self.get_default("has_speakers_flag"):
            args = [
                "--speakers=auto" if word == "--speakers" and _is_input(following) else word
                for word, following in zip_longest(args, args[1:], fillvalue="")
            ]
        return super().parse_known_args(args, namespace)


def _is_input(word: str) -> bool:
    try:
        text.parse(all_options()["speakers"], word)
    except ValueError:
        return word == "-" or os.path.exists(word) or Path(word).suffix[1:2].isalpha()
    return False


def add_options(parser: argparse.ArgumentParser, *uses: Use, title: str = "transcription") -> None:
    """The flags stay unset unless given, since a fine-tuned model may have its own defaults."""
    group = parser.add_argument_group(title, argument_default=argparse.SUPPRESS)
    options: dict[str, Option] = {}
    for use in uses:
        for name, option in options_for(use).items():
            options.setdefault(name, option)
    for option in options.values():
        if not option.has_flag:
            continue
        flag = option.name.replace("_", "-")
        if option.type != "flag":
            group.add_argument(*_SHORT_FLAGS.get(option.name, []), f"--{flag}", **_settings(option))
            continue
        defaults = {options_for(use).get(option.name, option).default for use in uses}
        if True in defaults:
            summary = f"do not {option.help}"
            group.add_argument(f"--no-{flag}", dest=option.name, action="store_false", help=summary)
        if False in defaults:
            group.add_argument(f"--{flag}", action="store_true", help=option.help)
    if "speakers" in options:
        parser.set_defaults(has_speakers_flag=True)
    if "hotwords" in options:
        summary = "more hotwords, one on each line"
        group.add_argument("--hotwords-file", type=read_terms, metavar="FILE", help=summary)
        flags.add_encoding(group.add_argument)
    if "known_speakers" in options:
        group.add_argument(
            "--known-speaker",
            dest="known_speakers",
            action=_AddKnownSpeaker,
            metavar="NAME=FILE",
            help="label this person by name, from a few seconds of their voice; may be repeated",
        )


def given_options(arguments: argparse.Namespace) -> dict[str, Any]:
    given = {name: getattr(arguments, name) for name in all_options() if name in arguments}
    if "hotwords_file" in arguments:
        given["hotwords"] = (
            *given.get("hotwords", ()),
            *arguments.hotwords_file.terms(arguments.encoding),
        )
    return given


def option_files(arguments: argparse.Namespace) -> list[Path]:
    """What the options may read, and no output may therefore replace."""
    given = vars(arguments)
    names = [given.get(name) for name in ("drafter", "speaker_model", "segmentation_model")]
    names += given.get("known_speakers", {}).values()
    terms = [arguments.hotwords_file.path] if "hotwords_file" in given else []
    return [*terms, *map(Path, filter(None, names))]


class _AddKnownSpeaker(argparse.Action):
    def __call__(
        self, parser: argparse.ArgumentParser, given: argparse.Namespace, text: Any, *_: Any
    ) -> None:
        name, _sign, file = (part.strip() for part in text.partition("="))
        known = vars(given).setdefault(self.dest, {})
        if not name or not file:
            raise argparse.ArgumentError(self, f"expected NAME=FILE, not {text!r}")
        if name in known:
            raise argparse.ArgumentError(self, f"{name} is given twice")
        # A shell leaves a tilde alone after the equals sign.
        known[name] = os.path.expanduser(file)
        if not os.path.exists(known[name]):
            raise argparse.ArgumentError(self, f"there is no file {file}")


class TermsFile(NamedTuple):
    path: Path
    content: bytes

    def terms(self, encoding: str | None) -> list[str]:
        lines = decode(self.content, str(self.path), encoding).lstrip(MARK).splitlines()
        return [term for line in lines if (term := line.strip())]


def read_terms(path: str) -> TermsFile:
    try:
        return TermsFile(Path(path), read_bytes(path, _MOST_TERM_BYTES))
    except OptionError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _settings(option: Option) -> dict[str, Any]:
    summary = option.help
    if option.default is not None and option.type != "speakers":
        summary += f"; default: {text.as_field(option, option.default)}"
        summary += "; none switches it off" if option.takes_none else ""
    if option.choices:
        return {"choices": option.choices, "help": summary}
    placeholder = _PLACEHOLDERS.get(option.type, option.type.upper())
    settings = {
        "type": flags.value(partial(text.parse, option), text.expected(option)),
        "metavar": f"{placeholder},..." if option.is_list else placeholder,
        "help": summary,
    }
    return settings | {"nargs": "?", "const": True} if option.type == "speakers" else settings
