"""The flags that choose a model and a track, and the types of flags that commands share."""

import argparse
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

T = TypeVar("T")

MODEL_HELP = "auto, parakeet, a size of Whisper (tiny, base, small, medium, large-v3, turbo), "
MODEL_HELP += "a hub id or a folder"
REVISION_HELP = "a hub model's branch, tag or commit; default: main"
DEVICE_HELP = "cpu, or untested: cuda, cuda:N, coreml, coreml-encoder, a provider of ONNX Runtime"
PRECISIONS = ("int8", "fp16", "fp32")


def value(
    parse: Callable[[str], T], expected: str, is_valid: Callable[[T], bool] = lambda _: True
) -> Callable[[str], T]:
    """An argparse type whose error says what was expected."""

    def convert(text: str) -> T:
        with suppress(ValueError):
            if is_valid(parsed := parse(text)):
                return parsed
        raise argparse.ArgumentTypeError(f"expected {expected}, not {text!r}")

    return convert


def _track(text: str) -> int | str:
    if text != "all" and int(text) < 0:
        raise ValueError(text)
    return text if text == "all" else int(text)


COUNT = value(int, "a whole number above 0", lambda count: count > 0)


def add_model(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("model")
    group.add_argument("-m", "--model", default="auto", help=f"{MODEL_HELP}; default: auto")
    group.add_argument("--revision", help=REVISION_HELP)
    group.add_argument("--precision", choices=PRECISIONS, help="default: int8, or a bundle's own")
    group.add_argument("--device", default="auto", help=f"{DEVICE_HELP}; default: auto (cpu)")
    group.add_argument("--threads", type=COUNT, metavar="N", help="CPU threads to use")


def given_model(arguments: argparse.Namespace) -> dict[str, Any]:
    """The flags of `add_model`, as keywords of `harken.load`."""
    from harken.loading.cache import at_revision

    settings = {name: getattr(arguments, name) for name in ("precision", "device", "threads")}
    return {"model": at_revision(arguments.model, arguments.revision), **settings}


def add_encoding(add: Callable[..., argparse.Action]) -> None:
    summary = "of the text files that are read, such as cp1252; default: UTF-8 or UTF-16"
    add("--encoding", metavar="NAME", default=None, help=summary)


def add_track(add: Callable[..., argparse.Action]) -> None:
    add(
        "--track",
        type=value(_track, "a number from 0, or all"),
        metavar="N",
        help="which of a file's audio tracks: a number from 0, or all; "
        "default: one in --language, or else the main one",
    )
