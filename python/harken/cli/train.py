"""`harken train`."""

import argparse
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from harken.cli.common import flags
from harken.cli.common.console import emit, report
from harken.errors import HarkenError

if TYPE_CHECKING:
    from harken.train.corpus import Recording

_Add: TypeAlias = Callable[..., argparse.Action]

SUMMARY = "Train a drafter, a block encoder or a smaller decoder, from recordings alone."
_KINDS = {
    "drafter": "Train a drafter, which speeds a model up without changing its text.",
    "encoder": "Teach the encoder to work in blocks, so that a finished one is encoded once.",
    "decoder": "Distil the decoder into fewer layers, to run alone or as a draft model.",
}
_LOOP_MODULES = ("torch", "accelerate")
_DISTILLING_MODULES = ("transformers", "jiwer", "whisper_normalizer")
_BLOCK_FRAMES = {"diagonal": 750, "causal": 250}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    kinds = parser.add_subparsers(title="what to train", metavar="WHAT", required=True)
    adders: dict[str, _Add] = {}
    for kind, summary in _KINDS.items():
        command = kinds.add_parser(kind, help=summary, description=summary, allow_abbrev=False)
        command.set_defaults(kind=kind)
        add = adders[kind] = command.add_argument
        add("model", metavar="MODEL", help="a size of Whisper, a hub id or a folder")
        add("audio", type=Path, metavar="AUDIO", help="a folder of recordings, or a table of paths")
        add("-l", "--language", help="of the recordings; default: detected in each")
        flags.add_encoding(add)
        add("--work-dir", type=Path, metavar="DIR", help="keep labels and checkpoints here")
        add("--threads", type=flags.COUNT, metavar="N", help="CPU threads to use")

    add = adders["drafter"]
    add("--epochs", type=flags.COUNT, default=6, metavar="N", help="default: 6")
    add("--no-listen", dest="listens", action="store_false", help="draft from the text alone")
    add("-o", "--output", type=Path, metavar="FILE", help="default: in the user's data folder")
    add("--overwrite", action="store_true", help="replace that file, or this language's drafter")
    add("--precision", choices=flags.PRECISIONS, help="default: int8, or a bundle's own")

    add = adders["encoder"]
    _add_distilling(add)
    add(
        "--mask",
        choices=_BLOCK_FRAMES,
        default="diagonal",
        help="a block hears only itself (the default), or earlier blocks too",
    )
    add(
        "--block-frames",
        type=flags.COUNT,
        metavar="N",
        help="of 20 ms; default: 750 if diagonal, 250 if causal",
    )

    add = adders["decoder"]
    _add_distilling(add)
    add("--layers", type=flags.COUNT, default=2, metavar="N", help="default: 2")
    add(
        "--max-wer",
        type=flags.value(float, "a percentage", lambda percent: percent >= 0),
        default=10,
        metavar="PERCENT",
        help="drop labels that are further than this from a table's text; default: 10",
    )


def _add_distilling(add: _Add) -> None:
    add("-o", "--output", type=Path, required=True, metavar="DIR", help="for the new checkpoint")
    add(
        "--steps",
        type=flags.value(int, "a whole number, 0 or more", lambda steps: steps >= 0),
        metavar="N",
        help="batches to train on; 0 leaves it untrained; default: a few passes over the audio",
    )
    add("--batch-size", type=flags.COUNT, metavar="N", help="windows in a step")
    add("--precision", choices=flags.PRECISIONS, help="of the teacher; default: int8")


def run(arguments: argparse.Namespace) -> bool:
    drafts = arguments.kind == "drafter"
    for module in _LOOP_MODULES + (() if drafts else _DISTILLING_MODULES):
        if find_spec(module) is None:
            raise HarkenError(f"training needs {module}; run `pip install 'harken[train]'`")
    from harken import _core
    from harken.train.corpus import find_recordings

    language = arguments.language and _core.language_code(arguments.language)
    recordings = find_recordings(arguments.audio, language, arguments.encoding)
    (_train_drafter if drafts else _distil)(arguments, recordings, language)
    return True


def _train_drafter(
    arguments: argparse.Namespace, recordings: list["Recording"], language: str | None
) -> None:
    from harken.loading.cache import find_bundle
    from harken.native.runtime import thread_count
    from harken.train.drafter.training import Plan, train_drafter

    plan = Plan(
        find_bundle(arguments.model, arguments.precision),
        recordings,
        language,
        arguments.listens,
        arguments.epochs,
        thread_count(arguments.threads),
        arguments.output,
        arguments.work_dir,
        arguments.overwrite,
    )
    if result := train_drafter(plan, report):
        depths = ", ".join(f"{100 * share:.0f}%" for share in result.depth_accuracy)
        emit(
            f"{result.file}\n"
            f"Trained on {result.tokens} tokens of {', '.join(result.languages)}. "
            f"Held-out speakers: {result.held_out_speakers}\n"
            f"Chains right, by depth: {depths}\n"
            f"Tokens a step: {result.tokens_a_step:.2f}\n"
        )


def _distil(
    arguments: argparse.Namespace, recordings: list["Recording"], language: str | None
) -> None:
    from harken.native.runtime import thread_count
    from harken.train.distillation.block_encoder import Blocks
    from harken.train.distillation.training import FewerLayers, Plan, distil

    plan = Plan(
        arguments.model,
        Blocks(arguments.mask, arguments.block_frames or _BLOCK_FRAMES[arguments.mask])
        if arguments.kind == "encoder"
        else FewerLayers(arguments.layers, arguments.max_wer / 100),
        recordings,
        language,
        arguments.steps,
        arguments.batch_size,
        arguments.precision,
        thread_count(arguments.threads),
        arguments.output,
        arguments.work_dir,
    )
    if result := distil(plan, report):
        before, after = result.before, result.after
        dropped = f"; dropped for their errors: {result.dropped_windows}"
        emit(
            f"{plan.output}\n"
            f"Trained for {result.steps} steps on {result.windows} windows"
            f"{dropped if result.dropped_windows else ''}\n"
            f"Held-out windows: {result.held_out_windows}\n"
            f"Divergence from the teacher, in nats a token: "
            f"{before.divergence:.4f} before, {after.divergence:.4f} after\n"
            f"Tokens chosen as by the teacher: "
            f"{before.same_choice:.1%} before, {after.same_choice:.1%} after\n"
        )
