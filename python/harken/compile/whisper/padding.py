"""Finds the cheapest padding with which a short window still reads like a whole one."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from math import isfinite
from pathlib import Path
from statistics import fmean
from typing import Any, Self

import numpy as np

from harken import _core
from harken.compile.speech import CLIPS, read_clip

WHOLE = "silence.bin"
POOLED = "silence-pooled.bin"

# The mel value of padding depends on the clip's loudness. This gain matches real speech's.
_CLIP_GAIN = np.float32(2)
# docs/bundles.md has what the released models measure against these limits.
_MAX_DIVERGENCE = 0.02  # nats for each token
_MAX_LANGUAGE_DIVERGENCE = 0.1  # nats for each clip
_MAX_CHANGED_SHARE = 0.01  # of the tokens

Entries = dict[str, Any]  # of a manifest
_NO_CACHE: Entries = {"silence_cache": {"enabled": False}}
_CACHE: Entries = {"silence_cache": {"enabled": True}}


@dataclass(frozen=True)
class Check:
    """What one padding changes, over all the clips."""

    divergence: float
    language_divergence: float
    changed_share: float
    fault: str | None

    @classmethod
    def of(cls, effects: Sequence["_core.tools.PaddingEffect"]) -> Self:
        tokens = sum(effect.tokens for effect in effects)
        divergence = sum(effect.divergence for effect in effects) / tokens
        language = fmean(effect.language_divergence for effect in effects)
        changed = sum(effect.changed_tokens for effect in effects) / tokens
        passes = {
            "a text ended elsewhere": not any(effect.moves_ending for effect in effects),
            "the text changed": divergence <= _MAX_DIVERGENCE and changed <= _MAX_CHANGED_SHARE,
            "the language changed": language <= _MAX_LANGUAGE_DIVERGENCE,
        }
        fault = next((fault for fault, passed in passes.items() if not passed), None)
        return cls(divergence, language, changed, fault)


def choose_padding(
    manifest: Entries,
    bundle: Path,
    open_with: Callable[[Entries], _core.Model],
    *,
    allow_cache: bool = True,
) -> Entries:
    """Return the manifest's entries for the padding. `open_with` opens the bundle with such."""
    build_cache(open_with(_NO_CACHE), bundle)
    if "encoder_blocks" in manifest["architecture"]:  # it was trained with this cache
        return _CACHE

    exact = _read_exactly(open_with(_NO_CACHE), manifest["tokens"]["languages"] or ["en"])
    checks = {}
    for label, entries in _candidates(open_with, allow_cache=allow_cache):
        model = open_with(entries)
        check = Check.of([_core.tools.measure_padding(model, reading) for reading in exact])
        del model  # Windows cannot delete a file that is mapped
        is_finite = isfinite(check.divergence + check.language_divergence)  # JSON has no NaN
        checks[label] = asdict(check) if is_finite else {"fault": check.fault}
        if not check.fault:
            break
    else:
        entries = _NO_CACHE
        warnings.warn(
            f"{manifest['name']} will encode whole windows, because with shorter ones "
            f"{check.fault}; short recordings will take longer",
            stacklevel=1,
        )
    if entries is not _CACHE:
        (bundle / WHOLE).unlink()
        (bundle / POOLED).unlink(missing_ok=True)
    return entries | {"padding_checks": checks}


def _candidates(
    open_with: Callable[[Entries], _core.Model], *, allow_cache: bool
) -> Iterator[tuple[str, Entries]]:
    """The cheapest first."""
    model = open_with(_NO_CACHE)
    plans = _core.tools.plan_samples(model)  # while the cache still has the encoder's keys
    if allow_cache:
        _core.tools.make_silence_compact(model)
        yield "cache", _CACHE
    for plan in plans:
        yield f"sample of {len(plan['positions'])}", _NO_CACHE | {"padding_sample": plan}


def _read_exactly(model: _core.Model, known: Sequence[str]) -> list["_core.tools.ExactReading"]:
    paths = {path: path.stem.split("-")[1] for path in sorted(CLIPS.glob("check-*.flac"))}
    # A fine-tune may have none of these languages.
    chosen = [path for path, language in paths.items() if language in known] or list(paths)
    return [_core.tools.read_exactly(model, read_clip(path), paths[path]) for path in chosen]


def build_cache(model: _core.Model, folder: Path) -> None:
    clips = [_CLIP_GAIN * read_clip(path) for path in sorted(CLIPS.glob("build-*.flac"))]
    _core.tools.build_silence_cache(model, clips, folder / WHOLE)
