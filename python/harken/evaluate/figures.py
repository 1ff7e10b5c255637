"""Selects and formats figures from the JSON document, for both the text and the HTML report."""

from collections import defaultdict

from harken.evaluate.summary import Json

_MEASURES = {"wer": "WER", "cer": "CER", "mixed": "Pooled error"}
_ABSENT = "n/a"


def clean_scores(document: Json) -> list[Json]:
    """The scores without noise. The whole set's come first, one for each configuration."""
    return [score for score in document["scores"] if score["noise"] is None]


def curves(document: Json) -> dict[str, list[list[Json]]]:
    """For each noise and configuration, the whole set's scores: clean, then at each level."""
    scores = document["scores"]
    whole = [score for score in scores if title(score) == title(scores[0])]
    found: dict[str, list[list[Json]]] = defaultdict(list)
    for noise in dict.fromkeys(score["noise"] for score in whole if score["noise"]):
        for configuration in document["configurations"]:
            own = [score for score in whole if score["configuration"] == configuration["name"]]
            found[noise].append([score for score in own if score["noise"] in (None, noise)])
    return found


def extent(document: Json) -> str:
    clips = document["clips"]
    seconds = sum(clip["seconds"] for clip in clips)
    length = f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:,.0f} min"
    return f"{len(clips):,} clip{'s' * (len(clips) != 1)}, {length} of audio"


def unreadable(document: Json) -> str:
    clips = document["unreadable"]
    fate = "counted as wholly deleted" if clips[0]["scored"] else "left out of every score"
    return f"{len(clips)} clip{'s' * (len(clips) != 1)} could not be read: {fate}"


def failure(clip: Json) -> str:
    name, error = clip["name"], clip["error"]
    return str(error) if name in error else f"{name}: {error}"


def title(score: Json) -> str:
    by_mecab = (score["language"], score["measure"]) == ("ja", "wer")
    return f"{_MEASURES[score['measure']]} ({score['language']}{', MeCab' * by_mecab})"


def level(score: Json) -> str:
    return "clean" if score["noise"] is None else f"{score['snr']:g} dB"


def percent(rate: float | None) -> str:
    return _ABSENT if rate is None else f"{100 * rate:.2f}%"


def points(rate: float) -> str:
    return f"{100 * rate:+.2f}"


def span(interval: list[float] | None, sign: str = "") -> str:
    return " to ".join(f"{100 * end:{sign}.2f}" for end in interval) if interval else _ABSENT


def speed(configuration: Json) -> str:
    factor = configuration["real_time_factor"]
    return _ABSENT if factor is None else f"{factor:.3g} ({1 / factor:.1f}x real time)"


def verdict(difference: Json) -> str:
    if not difference["clips_better"] and not difference["clips_worse"]:
        return "same"
    low, high = difference["interval"] or (0, 0)
    return "better" if high < 0 else "worse" if low > 0 else "unclear"
