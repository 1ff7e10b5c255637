"""`harken compile`."""

import argparse
from pathlib import Path

import harken
from harken.cli.common.console import emit
from harken.cli.common.flags import MODEL_HELP, PRECISIONS, REVISION_HELP

SUMMARY = "prepare a model ahead of its first use, and print the bundle's path"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help=MODEL_HELP)
    parser.add_argument("--revision", help=REVISION_HELP)
    parser.add_argument("--precision", choices=PRECISIONS, default="int8", help="default: int8")
    parser.add_argument(
        "--target",
        type=str.lower,
        choices=("cpu", "onnx", "coreml"),
        default="cpu",
        help="add the programs for a device: onnx serves cuda, coreml-encoder and other providers; "
        "default: cpu",
    )
    parser.add_argument(
        "--target-size", metavar="SIZE", help="compress until the bundle fits, as in 180MB"
    )
    parser.add_argument(
        "--speakers",
        action="store_true",
        help="add the models for speakers (15 MB), for use offline and in the C SDK",
    )
    parser.add_argument(
        "-o",
        "--output-dir",
        type=Path,
        metavar="DIR",
        help="write the bundle here, not to the cache",
    )


def run(arguments: argparse.Namespace) -> bool:
    from harken.compile.requirements import require_compiler
    from harken.loading.auto import FIRST, MEMBERS
    from harken.loading.cache import at_revision, find_bundle, is_auto
    from harken.loading.devices import add_target
    from harken.loading.speaker_models import add_speaker_models, fetch_speaker_models

    require_compiler(arguments.target)
    model = at_revision(arguments.model, arguments.revision)
    if is_auto(model) and arguments.target != "cpu":  # by name, so that their checkpoints stay
        for each in MEMBERS:
            find_bundle(each, arguments.precision)
    bundle = harken.compile_model(
        model,
        precision=arguments.precision,
        output_dir=arguments.output_dir,
        target_size=arguments.target_size,
    )
    members = {name: bundle / name for name in MEMBERS} if is_auto(model) else {model: bundle}
    speaker_models = fetch_speaker_models() if arguments.speakers else {}
    for name, member in members.items():
        if is_auto(model) and not arguments.output_dir:
            member = find_bundle(name, arguments.precision)
        lacks_target = is_auto(model) and (name, arguments.target) == (FIRST, "coreml")
        if arguments.target != "cpu" and not lacks_target:
            add_target(name, member, arguments.target)
        add_speaker_models(member, speaker_models)
    emit(f"{bundle}\n")
    return True
