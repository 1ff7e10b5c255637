"""The flags that choose a model, and those that stand for `harken.options.Options`."""

import argparse
import math
from collections.abc import Callable
from dataclasses import fields
from typing import Any, TypeVar

T = TypeVar("T")

MODEL_HELP = "a size (tiny, base, small, medium, large-v3, turbo), a hub id or a folder"
REVISION_HELP = "a hub model's branch, tag or commit; default: main"
DEVICE_HELP = "cpu, or untested: cuda, cuda:N, coreml, coreml-encoder, a provider of ONNX Runtime"
PRECISIONS = ("int8", "fp16", "fp32")


def value(parse: Callable[[str], T], expected: str) -> Callable[[str], T]:
    """An argparse type whose error says what was expected."""

    def convert(text: str) -> T:
        try:
            return parse(text)
        except ValueError:
            raise argparse.ArgumentTypeError(f"expected {expected}, not {text!r}") from None

    return convert


def _positive(kind: Callable[[str], float]) -> Callable[[str], float]:
    def parse(text: str) -> float:
        if not 0 < kind(text) < math.inf:
            raise ValueError(text)
        return kind(text)

    return parse


def _list_of(kind: Callable[[str], T]) -> Callable[[str], tuple[T, ...]]:
    return lambda text: tuple(kind(item.strip()) for item in text.split(",") if item.strip())


def _speakers(text: str) -> bool | int | tuple[int, int] | str:
    if text in ("auto", "channels"):
        return text == "auto" or text
    least, is_range, most = text.partition("-")
    return (int(least), int(most)) if is_range else int(text)


def _track(text: str) -> int | str:
    if text != "all" and int(text) < 0:
        raise ValueError(text)
    return text if text == "all" else int(text)


COUNT = value(_positive(int), "a whole number above 0")
DURATION = value(_positive(float), "seconds above 0")
_THRESHOLD = value(lambda text: None if text.lower() == "none" else float(text), "a number or none")


def add_model(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("model")
    group.add_argument("-m", "--model", default="small", help=f"{MODEL_HELP}; default: small")
    group.add_argument("--revision", help=REVISION_HELP)
    group.add_argument("--precision", choices=PRECISIONS, help="default: int8, or a bundle's own")
    group.add_argument("--device", default="auto", help=f"{DEVICE_HELP}; default: auto (cpu)")
    group.add_argument("--threads", type=COUNT, metavar="N", help="CPU threads to use")


def given_model(arguments: argparse.Namespace) -> dict[str, Any]:
    """The flags of `add_model`, as keywords of `harken.load`."""
    from harken.cache import at_revision

    settings = {name: getattr(arguments, name) for name in ("precision", "device", "threads")}
    return {"model": at_revision(arguments.model, arguments.revision), **settings}


def unset_group(parser: argparse.ArgumentParser, title: str) -> Callable[..., argparse.Action]:
    """Adds flags that stay unset unless given, so that the defaults live in the API alone."""
    return parser.add_argument_group(title, argument_default=argparse.SUPPRESS).add_argument


def add_vocabulary(parser: argparse.ArgumentParser) -> None:
    add = unset_group(parser, "language and vocabulary")
    add("-l", "--language", help="a code or name; default: detected")
    add("--languages", type=_list_of(str), metavar="A,B", help="detect among these only")
    add("--multilingual", action="store_true", help="detect a language for each segment")
    add("--task", choices=("transcribe", "translate"), help="translate gives English")
    add("--initial-prompt", metavar="TEXT", help="text taken to precede the recording")
    add("--hotwords", type=_list_of(str), metavar="A,B", help="names and terms to expect")


def add_track(add: Callable[..., argparse.Action]) -> None:
    add(
        "--track",
        type=value(_track, "a number from 0, or all"),
        metavar="N",
        help="which of a file's audio tracks: a number from 0, or all; "
        "default: one in --language, or else the main one",
    )


def add_drafter(add: Callable[..., argparse.Action]) -> None:
    add(
        "--drafter",
        type=lambda text: None if text.lower() == "none" else text,
        metavar="WHICH",
        help="what guesses tokens ahead: auto (the default), none, a drafter file or a model",
    )


def add_options(parser: argparse.ArgumentParser) -> None:
    add_vocabulary(parser)

    add = unset_group(parser, "times and speakers")
    add("--start", type=float, metavar="SECONDS", help="skip the audio before this")
    add("--end", type=float, metavar="SECONDS", help="skip the audio after this")
    add("--word-timestamps", action="store_true", help="time every word")
    add(
        "--speakers",
        nargs="?",
        const=True,
        type=value(_speakers, "auto, channels, a count or a range such as 2-5"),
        metavar="HOW",
        help="label speakers: auto (if no value is given), a count, a range such as 2-5, "
        "or channels for one speaker a channel",
    )
    add("--speaker-model", metavar="MODEL", help="an ONNX speaker embedding: file or hub id")

    add = unset_group(parser, "decoding")
    add(
        "--temperature",
        type=value(_list_of(float), "numbers separated by commas"),
        metavar="T,T",
        help="tried in turn until the text passes the thresholds",
    )
    add("--beam-size", type=int, metavar="N", help="beams at temperature 0; default: greedy")
    add("--best-of", type=int, metavar="N", help="samples drawn above temperature 0")
    add("--patience", type=float, metavar="X", help="beam search's patience factor")
    add("--length-penalty", type=float, metavar="X", help="exponent used to rank candidates")
    add("--seed", type=int, metavar="N", help="seed for sampling")
    add("--condition-on-previous-text", action="store_true", help="prompt with the text so far")
    add(
        "--suppress-tokens",
        type=value(_list_of(int), "token ids separated by commas"),
        metavar="ID,ID",
        help="tokens never to write; -1 stands for Whisper's non-speech symbols",
    )
    add("--without-timestamps", action="store_true", help="decode no timestamp tokens")
    add("--max-new-tokens", type=int, metavar="N", help="most tokens in one window")

    add = unset_group(parser, "guards (none switches one off)")
    for flag, meaning in (
        ("--compression-ratio-threshold", "retry text that is more repetitive than this"),
        ("--logprob-threshold", "retry text whose mean log-probability is below this"),
        ("--no-speech-threshold", "skip improbable text whose no-speech score is above this"),
        ("--compression-ratio-hallucination-threshold", "drop text that stays above this"),
    ):
        add(flag, type=_THRESHOLD, metavar="X", help=meaning)

    add = unset_group(parser, "speed")
    add_drafter(add)
    add("--draft-text", metavar="TEXT", help="what is likely to be said, used only to go faster")
    add("--batch-size", type=int, metavar="N", help="windows decoded together")
    add("--no-vad-filter", dest="vad_filter", action="store_false", help="decode non-speech too")
    add(
        "--no-silence-cache",
        dest="silence_cache",
        action="store_false",
        help="encode the padding of every 30 s window, as Whisper does",
    )


def given_options(arguments: argparse.Namespace) -> dict[str, Any]:
    from harken.options import Options

    names = {field.name for field in fields(Options)}
    return {name: given for name, given in vars(arguments).items() if name in names}
