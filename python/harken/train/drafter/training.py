"""From a model and recordings to a drafter's file."""

import shutil
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import torch

from harken import _core
from harken.compile.bundle_format import Manifest
from harken.errors import AudioError, OptionError
from harken.files import free_name
from harken.model import Model
from harken.native import runtime
from harken.train.corpus import Recording, held_out_speakers
from harken.train.drafter.data import Classes
from harken.train.drafter.fit import depth_accuracy, fit_drafter, save_drafter
from harken.train.drafter.labels import StoredExample, label, stored_examples
from harken.train.workspace import digest, own_share, team, workspace
from harken.trained_drafters import drafter_folder, drafter_path

# `auto` uses a drafter for the languages that have this share of its tokens.
_LANGUAGE_SHARE = 0.1
_VALIDATION_RECORDINGS = 40
_VALIDATION_SECONDS = 60


@dataclass(frozen=True)
class Plan:
    bundle: Path
    recordings: Sequence[Recording]
    language: str | None
    listens: bool
    epochs: int
    threads: int
    output: Path | None  # if None, into the folder of trained drafters
    work: Path | None  # kept afterwards, if given
    overwrite: bool = False


@dataclass(frozen=True)
class Result:
    file: Path
    languages: list[str]
    tokens: int
    held_out_speakers: int
    depth_accuracy: list[float]
    tokens_a_step: float


def train_drafter(plan: Plan, warn: Callable[[str], None]) -> Result | None:
    """With several processes, only the first returns a result."""
    if plan.output and (plan.output.is_dir() or not plan.output.parent.is_dir()):
        raise OptionError(f"cannot write {plan.output}: give a file in a folder that exists")
    manifest = Manifest.read(plan.bundle)
    if manifest.family != "whisper":
        raise OptionError(f"{manifest.name} needs no drafter; only Whisper's models use one")
    if manifest.form.target_size:
        raise OptionError(
            f"{plan.bundle} is compressed; train on the model itself, "
            "since a drafter fits all of its bundles"
        )
    core = runtime.open_bundle(plan.bundle, plan.threads)
    Model(core).check_options(language=plan.language)
    if plan.output or plan.language:  # otherwise the name is known only after labelling
        _destination(plan, core.fingerprint(), [plan.language or ""])
    # Each language has its own workspace, so that finishing one does not delete another's.
    name = f"{core.fingerprint()}-{digest(plan.language)}"
    with workspace(plan.work, drafter_folder() / name) as work:
        if plan.work is None:
            _take_from_cache(plan.bundle.with_name(f".{plan.bundle.name}.training") / name, work)
        return _train(plan, core, work / name, warn)


def _destination(plan: Plan, fingerprint: str, languages: Sequence[str]) -> Path:
    file = plan.output or drafter_path(fingerprint, languages)
    if plan.overwrite and file.exists():
        if any(file.samefile(recording.path) for recording in plan.recordings):
            raise OptionError(f"cannot write {file}: it is an input")
    elif file.exists():
        raise OptionError(f"kept {file}; --overwrite replaces it, and --output names another file")
    file.parent.mkdir(parents=True, exist_ok=True)
    return file


def _take_from_cache(labels: Path, work: Path) -> None:
    """Go on with a training that an earlier release left unfinished beside the bundle."""
    if team().is_main_process and labels.is_dir() and not (work / labels.name).exists():
        shutil.move(labels, work)
        with suppress(OSError):  # it may hold another language's
            (labels.parent / "lock").unlink(missing_ok=True)
            labels.parent.rmdir()
    team().wait_for_everyone()


def _train(
    plan: Plan, core: _core.Model, labels: Path, warn: Callable[[str], None]
) -> Result | None:
    labels.mkdir(exist_ok=True)
    for failure in label(Model(core), own_share(plan.recordings), plan.language, labels):
        warn(f"skipped {failure}")
    team().wait_for_everyone()

    spoken = [r for r in plan.recordings if next(stored_examples(labels, [r]), None)]
    if len(spoken) < 2:
        raise AudioError("fewer than two of the recordings hold speech")
    speakers = held_out_speakers(spoken)
    held_out = [r for r in spoken if r.speaker in speakers]
    examples = list(stored_examples(labels, (r for r in spoken if r.speaker not in speakers)))
    manifest = Manifest.read(plan.bundle)
    languages = _main_languages(examples)
    file = _destination(plan, core.fingerprint(), languages)
    classes = Classes(
        examples, manifest.entries["tokens"]["end"], manifest.entries["tokens"]["first_timestamp"]
    )

    torch.set_num_threads(plan.threads)
    run = digest([e.file.name for e in examples], plan.listens, plan.epochs)
    network = fit_drafter(
        plan.bundle,
        examples,
        classes,
        listens=plan.listens,
        epochs=plan.epochs,
        checkpoint=labels / f"{run}.pt",
    )
    if not team().is_main_process:
        return None
    file = file if plan.overwrite else free_name(file)  # another training may have ended meanwhile
    save_drafter(file, network, classes.tokens, manifest.name, core.fingerprint(), languages)
    return Result(
        file,
        languages,
        sum(len(example.tokens) for example in examples),
        len(speakers),
        depth_accuracy(network, list(stored_examples(labels, held_out)), classes),
        _tokens_a_step(Model(core), file, held_out, plan.language),
    )


def _main_languages(examples: Sequence[StoredExample]) -> list[str]:
    tokens: Counter[str] = Counter()
    for example in examples:
        tokens[example.language] += len(example.tokens)
    least = min(_LANGUAGE_SHARE * tokens.total(), max(tokens.values()))
    return [language for language, count in tokens.most_common() if count >= least]


def _tokens_a_step(
    model: Model, file: Path, recordings: Sequence[Recording], language: str | None
) -> float:
    """Tokens per decoder step with this drafter, at the draft size that pays on this machine."""
    with model.profile() as profile:
        for recording in recordings[:_VALIDATION_RECORDINGS]:
            model.transcribe(
                recording.path,
                language=language,
                drafter=file,
                batch_size=1,
                end=_VALIDATION_SECONDS,
            )
    return profile.counters.get("tokens", 0) / profile.counters.get("steps", 1)
