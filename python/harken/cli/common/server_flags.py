"""What `harken serve`, `worker` and `jobs` share. It imports nothing slow, and no extra."""

import argparse
import os
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from harken.cli.common import flags
from harken.errors import HarkenError

if TYPE_CHECKING:
    from harken.server.models import Models
    from harken.server.node import Node

DEFAULT_PORT = 8000

_MODULES = (
    "dbos",
    "fastapi",
    "prometheus_client",
    "python_multipart",
    "snowballstemmer",
    "uvicorn",
    "websockets",
)


def require_extra() -> None:
    if not all(map(find_spec, _MODULES)):
        raise HarkenError("this command needs the server extra; run `pip install 'harken[server]'`")


def add_key(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--api-key",
        type=lambda text: text or None,
        default=os.environ.get("HARKEN_API_KEY"),
        metavar="KEY",
        help="default: $HARKEN_API_KEY",
    )


def add_node(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("models").add_argument
    add(
        "-m",
        "--model",
        action="append",
        help=f"{flags.MODEL_HELP}; repeat it to allow several; default: auto",
    )
    add("--precision", choices=flags.PRECISIONS, help="default: int8, or a bundle's own")
    add("--device", default="auto", help="as for transcribe; default: auto")
    add("--threads", type=flags.COUNT, metavar="N", help="CPU threads for each model")

    add = parser.add_argument_group("library").add_argument
    add("--data-dir", type=Path, metavar="DIR", help="default: harken, in the user's data folder")
    add(
        "--database",
        type=lambda text: text or None,
        default=os.environ.get("HARKEN_DATABASE"),
        metavar="URL",
        help="postgresql://...; default: $HARKEN_DATABASE, or SQLite in the data folder",
    )
    add("--storage", metavar="PLACE", help="a folder or s3://... for audio; default: --data-dir")


def open_node(arguments: argparse.Namespace) -> "tuple[Node, Models]":
    from platformdirs import user_data_path

    from harken.server.models import Models
    from harken.server.node import Node

    data_dir = arguments.data_dir or user_data_path("harken", appauthor=False)
    node = Node(data_dir, arguments.database, arguments.storage)
    loading = {name: getattr(arguments, name) for name in ("precision", "device", "threads")}
    # Release 0.1.0 queued its jobs for small by default.
    default = ["auto", "small"] if node.jobs.has_unfinished("small") else ["auto"]
    return node, Models(arguments.model or default, **loading)
