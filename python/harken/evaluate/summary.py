"""Scores the passes, giving the JSON document from which every report is made."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from importlib.metadata import distributions
from typing import Any, TypeAlias

from harken.evaluate import bootstrap
from harken.evaluate.clips import Clip
from harken.evaluate.passes import Pass
from harken.evaluate.scoring import (
    Errors,
    is_scored_by_character,
    japanese_word_errors,
    repeated_ngrams,
    word_errors,
    words,
)

FORMAT = 1
_FEW_GROUPS = 30

Json: TypeAlias = dict[str, Any]


@dataclass(frozen=True)
class _Scored:
    """One clip. The lists have an item for each pass."""

    language: str
    group: Hashable
    errors: list[Errors]
    repeats: list[int]
    reference_repeats: int


def summarise(
    manifest: str,
    clips: Sequence[Clip],
    passes: Sequence[Pass],
    notes: Sequence[str],
    *,
    resample: str,
    skip_unreadable: bool,
) -> Json:
    """The first configuration is the baseline, and the first condition is the clean one."""
    notes = list(notes)
    languages = _scoring_languages(clips, passes, notes)
    scored: dict[int, _Scored] = {}
    unreadable = []
    for index, (clip, language) in enumerate(zip(clips, languages, strict=True)):
        heard = [each.heard[index] for each in passes]
        if error := next((h.error for h in heard if h.error), None):
            unreadable.append({"name": clip.name, "error": error, "scored": not skip_unreadable})
            if skip_unreadable:
                continue
        scored[index] = _Scored(
            language,
            (resample == "speakers" and clip.speaker) or index,
            [word_errors(clip.reference, h.text, language) for h in heard],
            [repeated_ngrams(h.text, language) for h in heard],
            repeated_ngrams(clip.reference, language),
        )

    return {
        "format": FORMAT,
        "harken": next((found.version for found in distributions(name="harken")), None),
        "manifest": manifest,
        "bootstrap": {"draws": bootstrap.DRAWS, "level": bootstrap.LEVEL, "resampled": resample},
        "notes": [*notes, *_cautions(clips, scored, resample), *_warnings(clips, passes)],
        "unreadable": unreadable,
        "configurations": [_configuration(p, clips) for p in passes if p.condition.name is None],
        "scores": list(_all_scores(clips, passes, scored)),
        "clips": [_clip(clips[index], index, passes, each) for index, each in scored.items()],
    }


def _scoring_languages(
    clips: Sequence[Clip], passes: Sequence[Pass], notes: list[str]
) -> list[str]:
    """Avoid each clip's detected language, or a model's mistake would decide its scoring."""
    if passes[0].configuration.options.get("task") == "translate":
        return ["en"] * len(clips)
    unlabelled = [index for index, clip in enumerate(clips) if not clip.language]
    # Not every model says which language it hears.
    counts = (Counter(filter(None, (p.heard[i].language for i in unlabelled))) for p in passes)
    detected: Counter[str] = next(filter(None, counts), Counter())
    usual = max(detected, key=detected.__getitem__, default="en")
    if unlabelled:
        notes.append(
            f"Clips without a language are scored as {usual}, detected in {detected[usual]} of "
            f"{len(unlabelled)}. A language column or --language settles it."
        )
    return [clip.language or usual for clip in clips]


def _cautions(clips: Sequence[Clip], scored: dict[int, _Scored], resample: str) -> Iterator[str]:
    if empty := sum(not words(clips[i].reference, each.language) for i, each in scored.items()):
        yield f"Clips with no words in their reference, where each word is an insertion: {empty}."
    groups = Counter(language for language, _ in {(s.language, s.group) for s in scored.values()})
    if few := [f"{code} has {n}" for code, n in sorted(groups.items()) if n < _FEW_GROUPS]:
        yield (
            f"An interval needs at least {bootstrap.MIN_GROUPS} {resample}, and tends to be too "
            f"narrow with fewer than {_FEW_GROUPS}: {', '.join(few)}."
        )


def _warnings(clips: Sequence[Clip], passes: Sequence[Pass]) -> Iterator[str]:
    names: dict[str, dict[str, None]] = defaultdict(dict)
    for each in passes:
        for clip, heard in zip(clips, each.heard, strict=True):
            for warning in heard.warnings:
                names[warning][clip.name] = None
    for warning, (first, *rest) in names.items():
        yield f"{first}{f' and {len(rest)} more' if rest else ''}: {warning}"


def _configuration(clean: Pass, clips: Sequence[Clip]) -> Json:
    configuration = clean.configuration
    audio = sum(c.seconds for c, heard in zip(clips, clean.heard, strict=True) if not heard.error)
    return {
        "name": configuration.name,
        "label": configuration.label,
        **configuration.model,
        "options": configuration.options,
        "detects_language": configuration.detects_language,
        "audio_seconds": audio,
        "wall_seconds": clean.seconds,
        "real_time_factor": clean.seconds / audio if audio else None,
    }


def _clip(clip: Clip, index: int, passes: Sequence[Pass], scored: _Scored) -> Json:
    results = [
        {
            **_key(each),
            "text": each.heard[index].text,
            "language": each.heard[index].language,
            "error": each.heard[index].error,
            **asdict(errors),
            "repeated_5grams": repeats,
        }
        for each, errors, repeats in zip(passes, scored.errors, scored.repeats, strict=True)
    ]
    return {
        "name": clip.name,
        "language": scored.language,
        "speaker": clip.speaker,
        "seconds": clip.seconds,
        "reference": clip.reference,
        "results": results,
    }


def _key(each: Pass) -> Json:
    condition = each.condition
    return {"configuration": each.configuration.name, "noise": condition.name, "snr": condition.snr}


def _all_scores(
    clips: Sequence[Clip], passes: Sequence[Pass], scored: dict[int, _Scored]
) -> Iterator[Json]:
    """The first rows are those of the whole set."""
    languages = sorted({each.language for each in scored.values()})
    measures = {code: "cer" if is_scored_by_character(code) else "wer" for code in languages}
    if len(languages) > 1:
        measure, *others = set(measures.values())
        yield from _scores("all", "mixed" if others else measure, list(scored.values()), passes)
    for language, measure in measures.items():
        own = {index: each for index, each in scored.items() if each.language == language}
        yield from _scores(language, measure, list(own.values()), passes)
        if language == "ja":
            by_word = [_by_mecab(clips[i].reference, i, passes, each) for i, each in own.items()]
            yield from _scores(language, "wer", by_word, passes)


def _by_mecab(reference: str, index: int, passes: Sequence[Pass], scored: _Scored) -> _Scored:
    errors = [japanese_word_errors(reference, each.heard[index].text) for each in passes]
    return replace(scored, errors=errors)


def _scores(
    language: str, measure: str, clips: list[_Scored], passes: Sequence[Pass]
) -> Iterator[Json]:
    draws = bootstrap.resampled_rates(
        [[errors.total for errors in clip.errors] for clip in clips],
        [clip.errors[0].length for clip in clips],
        [clip.group for clip in clips],
    )
    baselines: dict[Hashable, int] = {}
    for column, each in enumerate(passes):
        total = sum((clip.errors[column] for clip in clips), Errors())
        base = baselines.setdefault(each.condition, column)
        difference = None
        if base != column and total.length:
            changes = [clip.errors[column].total - clip.errors[base].total for clip in clips]
            difference = {
                "rate": sum(changes) / total.length,
                "interval": bootstrap.interval(draws[:, column] - draws[:, base]),
                "clips_better": sum(change < 0 for change in changes),
                "clips_worse": sum(change > 0 for change in changes),
            }
        yield {
            **_key(each),
            "language": language,
            "measure": measure,
            "clips": len(clips),
            "rate": total.rate if total.length else None,
            "interval": bootstrap.interval(draws[:, column]),
            **asdict(total),
            "repeated_5grams": sum(clip.repeats[column] for clip in clips),
            "reference_repeated_5grams": sum(clip.reference_repeats for clip in clips),
            "difference": difference,
        }
