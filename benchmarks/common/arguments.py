"""The command-line arguments that the benchmarks share."""

import argparse
import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from harken.checkpoints import hub

DEFAULT_MODELS = ("base", "small")


def benchmark_parser(
    description: str | None,
    models: Sequence[str] = DEFAULT_MODELS,
    cache: bool = True,
    named_only: bool = False,
) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    _add_path(parser, "--speech", "HARKEN_SPEECH", "the speech folder")
    if cache:
        _add_path(parser, "--cache", "HARKEN_BENCH_CACHE", "where transcripts are kept")
    add_models(parser, models, named_only)
    parser.add_argument("--threads", type=int, default=2)
    return parser


def add_models(
    parser: argparse.ArgumentParser,
    default: Sequence[str] = DEFAULT_MODELS,
    named_only: bool = False,
) -> None:
    """`named_only` refuses folders and hub ids, for a command that looks up `hub.NAMES`."""
    parser.add_argument(
        "--models",
        nargs="+",
        choices=list(hub.NAMES) if named_only else None,
        default=list(default),
        metavar="SIZE",
        help=f"such as small, medium or turbo (default: {' '.join(default)})",
    )


def add_limit(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--limit", type=int, metavar="N", help="only the first N clips of a set")


def add_shard(parser: argparse.ArgumentParser) -> None:
    """Add `--shard`, parsed into the slice of the work that is this process's."""

    def shard(text: str) -> slice:
        index, count = map(int, text.split("/"))
        return slice(index, None, count)

    parser.add_argument("--shard", type=shard, default="0/1", metavar="I/N", help="part I of N")


def add_harken_options(parser: argparse.ArgumentParser) -> None:
    """Add `--option`, parsed into pairs for `dict`."""

    def option(text: str) -> tuple[str, Any]:
        name, value = text.split("=", 1)
        return name, json.loads(value)

    parser.add_argument(
        "--option",
        dest="options",
        type=option,
        action="append",
        default=[],
        metavar="NAME=JSON",
        help="pass an option to Harken's transcribe, as in vad_filter=false; may be repeated",
    )


def add_peers(parser: argparse.ArgumentParser, required: bool = True) -> None:
    _add_path(
        parser, "--peer-models", "HARKEN_PEER_MODELS", "the peers' converted models", required
    )
    _add_path(
        parser, "--peer-python", "HARKEN_PEER_PYTHON", "the Python that has the peers", required
    )
    _add_path(
        parser, "--whisper-cpp", "HARKEN_WHISPER_CPP", "a native whisper-server", required=False
    )


def _add_path(
    parser: argparse.ArgumentParser, flag: str, variable: str, meaning: str, required: bool = True
) -> None:
    default = os.environ.get(variable)
    parser.add_argument(
        flag,
        type=Path,
        default=default,
        required=required and default is None,
        help=f"{meaning} (default: ${variable})",
    )
