"""harken train: teach a model to go faster, from recordings alone."""

import argparse
from importlib.util import find_spec
from pathlib import Path

from harken.cli import flags
from harken.cli.console import emit, report
from harken.errors import HarkenError

SUMMARY = "Train a drafter, which speeds a model up without changing its text."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    kinds = parser.add_subparsers(title="what to train", metavar="WHAT", required=True)
    add = kinds.add_parser(
        "drafter", help=SUMMARY, description=SUMMARY, allow_abbrev=False
    ).add_argument
    add("model", metavar="MODEL", help=flags.MODEL_HELP)
    add("audio", type=Path, metavar="AUDIO", help="a folder of recordings, or a table of paths")
    add("-l", "--language", help="of the recordings; default: detected in each")
    add("--epochs", type=flags.COUNT, default=6, metavar="N", help="default: 6")
    add("--no-listen", dest="listens", action="store_false", help="draft from the text alone")
    add("-o", "--output", type=Path, metavar="FILE", help="default: into the model's bundle")
    add("--work-dir", type=Path, metavar="DIR", help="keep labels and checkpoints here")
    add("--precision", choices=flags.PRECISIONS, help="default: int8, or a bundle's own")
    add("--threads", type=flags.COUNT, metavar="N", help="CPU threads to use")


def run(arguments: argparse.Namespace) -> bool:
    if find_spec("torch") is None:
        raise HarkenError("training needs PyTorch; run `pip install 'harken[train]'`")
    from harken import _core
    from harken.cache import find_bundle
    from harken.runtime import thread_count
    from harken.train.corpus import find_recordings

    language = arguments.language and _core.language_code(arguments.language)
    recordings = find_recordings(arguments.audio, language)
    from harken.train.drafter import Plan, train_drafter

    plan = Plan(
        find_bundle(arguments.model, arguments.precision),
        recordings,
        language,
        arguments.listens,
        arguments.epochs,
        thread_count(arguments.threads),
        arguments.output,
        arguments.work_dir,
    )
    result = train_drafter(plan, report)
    depths = ", ".join(f"{100 * share:.0f}%" for share in result.depth_accuracy)
    emit(
        f"{result.file}\n"
        f"Trained on {result.tokens} tokens of {', '.join(result.languages)}. "
        f"Held-out speakers: {result.held_out_speakers}\n"
        f"Chains right, by depth: {depths}\n"
        f"Tokens a step: {result.tokens_a_step:.2f}\n"
    )
    return True
