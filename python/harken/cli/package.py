"""`harken package`."""

import argparse
from pathlib import Path

from harken.cli.common.console import emit
from harken.cli.common.flags import MODEL_HELP, PRECISIONS, REVISION_HELP
from harken.errors import OptionError

SUMMARY = "write a folder with all that a native app needs: the library, its runtime and a model"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_mutually_exclusive_group(required=True).add_argument
    add("model", nargs="?", metavar="MODEL", help=MODEL_HELP)
    add("--no-model", action="store_true", help="for an app that gets its bundles elsewhere")
    add = parser.add_argument
    add("-o", "--output-dir", type=Path, metavar="DIR", required=True, help="a new or empty folder")
    add("--speakers", action="store_true", help="add the models for speakers (15 MB)")
    add("--revision", help=REVISION_HELP)
    add("--precision", choices=PRECISIONS, help="default: int8")
    add("--target-size", metavar="SIZE", help="compress until the bundle fits, as in 180MB")


def run(arguments: argparse.Namespace) -> bool:
    from harken.loading.cache import at_revision
    from harken.packaging import ModelChoice, write_package

    details = arguments.precision, arguments.target_size, arguments.speakers
    if arguments.no_model and any((*details, arguments.revision)):
        raise OptionError("--no-model takes no flags that are about a model")
    model = None
    if not arguments.no_model:
        model = ModelChoice(at_revision(arguments.model, arguments.revision), *details)
    write_package(arguments.output_dir, model)
    emit(f"{arguments.output_dir}\n")
    return True
