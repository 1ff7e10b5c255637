"""From a checkpoint and recordings to a checkpoint with a new encoder or decoder."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch

from harken import cache, hub, runtime
from harken.compile.checkpoint import Checkpoint
from harken.errors import AudioError, ModelError, OptionError
from harken.train import lessons as lesson_store
from harken.train.block_encoder import Blocks
from harken.train.corpus import Recording, held_out_speakers
from harken.train.decoder import DecoderCourse
from harken.train.encoder import EncoderCourse
from harken.train.lessons import Lesson
from harken.train.screening import close_enough
from harken.train.student import TOKENIZER_FILES, Agreement, Student, batch_at
from harken.train.takes import Take, join
from harken.train.workspace import digest, team, workspace

_TRIAL_LESSONS = 40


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
    steps: int | None  # the course's own number of passes if None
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
    """There is no result for an untrained student, nor in any process but the first."""
    output = plan.output.resolve()
    if not output.parent.is_dir() or (
        output.exists() and (output.is_file() or any(output.iterdir()))
    ):
        raise OptionError(f"cannot write {plan.output}: give a new folder in one that exists")
    teacher = _find_teacher(plan)
    with workspace(plan.work, output) as work:
        torch.set_num_threads(plan.threads)
        student = Student(teacher)
        course = (
            EncoderCourse(student, plan.change)
            if isinstance(plan.change, Blocks)
            else DecoderCourse(student, plan.change.layers)
        )
        result = None if plan.steps == 0 else _teach(plan, course, work, warn)
        if team().is_main_process:
            student.save(output)
    return result


def _find_teacher(plan: Plan) -> Checkpoint:
    source = cache.find_source(plan.model)
    if isinstance(source, str):
        hub.download(source, TOKENIZER_FILES)  # transformers reads more of them than Harken does
        source = hub.download_checkpoint(source)
    if (source / cache.MANIFEST).exists():
        raise ModelError(f"{source} is a bundle; give the checkpoint that it was compiled from")
    teacher = Checkpoint(source)
    layers = teacher.shape.decoder_layers
    if isinstance(plan.change, FewerLayers) and plan.change.layers >= layers:
        raise OptionError(f"the decoder of {plan.model} has {layers} layers; ask for fewer")
    if isinstance(plan.change, Blocks) and "encoder_blocks" in teacher.config:
        raise OptionError(f"{plan.model} has a block encoder already; start from one without")
    return teacher


def _teach(
    plan: Plan, course: EncoderCourse | DecoderCourse, work: Path, warn: Callable[[str], None]
) -> Result | None:
    folder, taught = _label(plan, work, warn)
    speakers = held_out_speakers([r for take in taught for r in take.recordings])
    held_out: list[Lesson] = []
    lessons: list[Lesson] = []
    dropped = 0
    for take, own in taught.items():
        if take.recordings[0].speaker in speakers:
            held_out += own
            continue
        kept = own
        if isinstance(plan.change, FewerLayers):
            kept = close_enough(own, take.reference, plan.change.max_error_rate)
        lessons += kept
        dropped += len(own) - len(kept)
    if dropped and not lessons:
        raise AudioError("every label is too far from its reference; check those, or --max-wer")
    if not lessons:
        raise AudioError("too few of the recordings hold speech, since some are held out")

    trial = batch_at(held_out, 0, min(len(held_out), _TRIAL_LESSONS))
    before = course.agreement(trial) if team().is_main_process else None
    size = plan.batch_size or course.batch_size
    steps = plan.steps or math.ceil(course.passes * len(lessons) / size)
    run = digest(plan.change, [lesson.file.name for lesson in lessons], steps, size)
    course.train(lessons, steps, size, folder / f"{run}.pt")
    if before is None:
        return None
    return Result(len(lessons), dropped, steps, len(trial), before, course.agreement(trial))


def _label(
    plan: Plan, work: Path, warn: Callable[[str], None]
) -> tuple[Path, dict[Take, list[Lesson]]]:
    bundle = cache.find_bundle(plan.model, plan.precision)
    # A cached bundle's name changes with its checkpoint's files, and with its precision.
    folder = work / f"lessons-v{lesson_store.FORMAT}-{digest(bundle.name, plan.language)}"
    folder.mkdir(exist_ok=True)
    takes = join(plan.recordings)
    core = runtime.open_bundle(bundle, plan.threads)
    lesson_store.prepare(core, takes, plan.language, folder, warn)
    return folder, {take: own for take in takes if (own := lesson_store.lessons_of(take, folder))}
