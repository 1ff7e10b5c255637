"""From a model and recordings to a drafter in its bundle."""

import hashlib
import json
import shutil
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import torch
from filelock import FileLock, Timeout

from harken import runtime
from harken.cache import MANIFEST, TRAINED_DRAFTER
from harken.errors import AudioError, OptionError
from harken.model import Model
from harken.train.corpus import Recording, held_out_speakers
from harken.train.drafter_data import SPECIAL_CLASSES, Classes
from harken.train.drafter_file import write_drafter
from harken.train.drafter_fit import depth_accuracy, fit_drafter, weights_of
from harken.train.labels import StoredExample, label, stored_examples

# `auto` uses a drafter for the languages that have this share of its tokens.
_LANGUAGE_SHARE = 0.1
_TRIAL_RECORDINGS = 40
_TRIAL_SECONDS = 60


@dataclass(frozen=True)
class Plan:
    bundle: Path
    recordings: Sequence[Recording]
    language: str | None
    listens: bool
    epochs: int
    threads: int
    output: Path | None  # the bundle's own place if None
    work: Path | None  # kept afterwards, if given


@dataclass(frozen=True)
class Result:
    file: Path
    languages: list[str]
    tokens: int
    held_out_speakers: int
    depth_accuracy: list[float]
    tokens_a_step: float


def train_drafter(plan: Plan, warn: Callable[[str], None]) -> Result:
    work = plan.work or plan.bundle.with_name(f".{plan.bundle.name}.training")
    file = plan.output or plan.bundle / TRAINED_DRAFTER
    if file.is_dir() or not file.parent.is_dir():
        raise OptionError(f"cannot write {file}: give a file in a folder that exists")
    work.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(work / "lock", timeout=0))
        except Timeout:
            raise OptionError(f"another training is using {work}") from None
        result = _train(plan, work, file, warn)
    if plan.work is None:
        shutil.rmtree(work)
    return result


def _train(plan: Plan, work: Path, file: Path, warn: Callable[[str], None]) -> Result:
    core = runtime.open_bundle(plan.bundle, plan.threads)
    labels = work / f"{core.fingerprint()}-{_digest(plan.language)}"
    labels.mkdir(exist_ok=True)
    for failure in label(core, plan.recordings, plan.language, labels):
        warn(f"skipped {failure}")

    spoken = [r for r in plan.recordings if next(stored_examples(labels, [r]), None)]
    if len(spoken) < 2:
        raise AudioError("fewer than two of the recordings hold speech")
    speakers = held_out_speakers(spoken)
    held_out = [r for r in spoken if r.speaker in speakers]
    examples = list(stored_examples(labels, (r for r in spoken if r.speaker not in speakers)))
    manifest = json.loads((plan.bundle / MANIFEST).read_bytes())
    classes = Classes(examples, manifest["tokens"]["end"], manifest["tokens"]["first_timestamp"])

    torch.set_num_threads(plan.threads)
    run = _digest([e.file.name for e in examples], plan.listens, plan.epochs)
    network = fit_drafter(
        plan.bundle,
        examples,
        classes,
        listens=plan.listens,
        epochs=plan.epochs,
        checkpoint=labels / f"{run}.pt",
    )
    languages = _main_languages(examples)
    description = {
        "model": manifest["name"],
        "fingerprint": core.fingerprint(),
        "languages": languages,
        "listens": plan.listens,
        "classes": SPECIAL_CLASSES + len(classes.tokens),
    }
    write_drafter(file, weights_of(network, classes), description)
    return Result(
        file,
        languages,
        sum(len(example.tokens) for example in examples),
        len(speakers),
        depth_accuracy(network, list(stored_examples(labels, held_out)), classes),
        _tokens_a_step(Model(core), file, held_out, plan.language),
    )


def _digest(*values: object) -> str:
    return hashlib.sha256(ascii(values).encode()).hexdigest()[:12]


def _main_languages(examples: Sequence[StoredExample]) -> list[str]:
    tokens: Counter[str] = Counter()
    for example in examples:
        tokens[example.language] += len(example.tokens)
    least = min(_LANGUAGE_SHARE * tokens.total(), max(tokens.values()))
    return [language for language, count in tokens.most_common() if count >= least]


def _tokens_a_step(
    model: Model, file: Path, recordings: Sequence[Recording], language: str | None
) -> float:
    """As the core decodes with it: a tree at each step, as large as pays on this machine."""
    with model.profile() as profile:
        for recording in recordings[:_TRIAL_RECORDINGS]:
            model.transcribe(
                recording.path, language=language, drafter=file, batch_size=1, end=_TRIAL_SECONDS
            )
    return profile.counters.get("tokens", 0) / profile.counters.get("steps", 1)
