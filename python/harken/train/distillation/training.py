"""From a checkpoint and recordings to a checkpoint with a new encoder or decoder."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch

from harken import Model
from harken.checkpoints import hub
from harken.compile.bundle_format import is_bundle
from harken.compile.families import family_of
from harken.compile.whisper.checkpoint import WhisperCheckpoint
from harken.errors import AudioError, ModelError, OptionError
from harken.loading import cache
from harken.native import runtime
from harken.train.corpus import Recording, held_out_speakers
from harken.train.distillation import labels
from harken.train.distillation.block_encoder import Blocks
from harken.train.distillation.decoder import DecoderObjective
from harken.train.distillation.encoder import EncoderObjective
from harken.train.distillation.labels import Example
from harken.train.distillation.screening import close_enough
from harken.train.distillation.student import TOKENIZER_FILES, Agreement, Student, batch_at
from harken.train.windows import RecordingGroup, join
from harken.train.workspace import digest, team, workspace

_VALIDATION_EXAMPLES = 40


@dataclass(frozen=True)
class FewerLayers:
    layers: int
    max_error_rate: float  # of a label, against a reference


@dataclass(frozen=True)
class Plan:
    model: str
    change: Blocks | FewerLayers
    recordings: Sequence[Recording]
    language: str | None
    steps: int | None  # if None, the objective's default number of epochs
    batch_size: int | None
    precision: str | None  # of the teacher
    threads: int
    output: Path
    work: Path | None  # kept afterwards, if given


@dataclass(frozen=True)
class Result:
    windows: int
    dropped_windows: int
    steps: int
    held_out_windows: int
    before: Agreement
    after: Agreement


def distil(plan: Plan, warn: Callable[[str], None]) -> Result | None:
    """Returns None for an untrained student, and in every process but the first."""
    output = plan.output.resolve()
    if not output.parent.is_dir() or (
        output.exists() and (output.is_file() or any(output.iterdir()))
    ):
        raise OptionError(f"cannot write {plan.output}: give a new folder in one that exists")
    teacher = _find_teacher(plan)
    with workspace(plan.work, output) as work:
        torch.set_num_threads(plan.threads)
        student = Student(teacher)
        objective = (
            EncoderObjective(student, plan.change)
            if isinstance(plan.change, Blocks)
            else DecoderObjective(student, plan.change.layers)
        )
        result = None if plan.steps == 0 else _train(plan, objective, work, warn)
        if team().is_main_process:
            student.save(output)
    return result


def _find_teacher(plan: Plan) -> WhisperCheckpoint:
    source = cache.find_source(plan.model)
    if isinstance(source, str):
        hub.download(source, TOKENIZER_FILES)  # transformers reads more of them than Harken does
        source = hub.download_checkpoint(source)
    if is_bundle(source):
        raise ModelError(f"{source} is a bundle; give the checkpoint that it was compiled from")
    teacher = family_of(source).open_checkpoint(source)
    if not isinstance(teacher, WhisperCheckpoint):
        raise OptionError(f"{plan.model} cannot be distilled; Whisper's models, such as small, can")
    layers = teacher.shape.decoder_layers
    if isinstance(plan.change, FewerLayers) and plan.change.layers >= layers:
        raise OptionError(f"the decoder of {plan.model} has {layers} layers; ask for fewer")
    if isinstance(plan.change, Blocks) and "encoder_blocks" in teacher.config:
        raise OptionError(f"{plan.model} has a block encoder already; start from one without")
    return teacher


def _train(
    plan: Plan,
    objective: EncoderObjective | DecoderObjective,
    work: Path,
    warn: Callable[[str], None],
) -> Result | None:
    folder, labelled = _label(plan, work, warn)
    speakers = held_out_speakers([r for group in labelled for r in group.recordings])
    held_out: list[Example] = []
    examples: list[Example] = []
    dropped = 0
    for group, own in labelled.items():
        if group.recordings[0].speaker in speakers:
            held_out += own
            continue
        kept = own
        if isinstance(plan.change, FewerLayers):
            kept = close_enough(own, group.reference, plan.change.max_error_rate)
        examples += kept
        dropped += len(own) - len(kept)
    if dropped and not examples:
        raise AudioError("every label is too far from its reference; check those, or --max-wer")
    if not examples:
        raise AudioError("too few of the recordings hold speech, since some are held out")

    validation = batch_at(held_out, 0, min(len(held_out), _VALIDATION_EXAMPLES))
    before = objective.agreement(validation) if team().is_main_process else None
    size = plan.batch_size or objective.batch_size
    steps = plan.steps or math.ceil(objective.passes * len(examples) / size)
    run = digest(plan.change, [example.file.name for example in examples], steps, size)
    objective.train(examples, steps, size, folder / f"{run}.pt")
    if before is None:
        return None
    return Result(
        len(examples), dropped, steps, len(validation), before, objective.agreement(validation)
    )


def _label(
    plan: Plan, work: Path, warn: Callable[[str], None]
) -> tuple[Path, dict[RecordingGroup, list[Example]]]:
    bundle = cache.find_bundle(plan.model, plan.precision)
    # A cached bundle's name changes with its checkpoint's files, and with its precision.
    folder = work / f"examples-v{labels.FORMAT}-{digest(bundle.name, plan.language)}"
    folder.mkdir(exist_ok=True)
    groups = join(plan.recordings)
    teacher = Model(runtime.open_bundle(bundle, plan.threads))
    labels.prepare(teacher, groups, plan.language, folder, warn)
    return folder, {group: own for group in groups if (own := labels.examples_of(group, folder))}
