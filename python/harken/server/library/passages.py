"""A transcript as it is edited. A passage is one of the model's segments, and is made of pieces.

A passage has one piece until a user splits it. Corrections replace whole passages, so the model's
document never changes. A piece is what the page is sent, and what the database holds.

Text for a gap, which is one of the model's dropped ranges, is a piece of the passage beside it.
"""

from bisect import bisect
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, islice, takewhile
from typing import NotRequired, TypedDict

from harken import DroppedRange, Segment, SpeakerTurn, Transcript, Word, _core

Span = tuple[float, float]
TimedWord = tuple[str, float, float, float]  # text, start, end and probability


class Piece(TypedDict):
    text: str
    speaker: str | None  # a label
    starts_turn: bool
    start: float
    end: float
    words: list[TimedWord]
    gap: NotRequired[Span | None]  # that it was typed into; older corrections lack the key
    language: NotRequired[str | None]  # of the model's segment, so a correction need not hold it


Passages = dict[int, list[Piece]]

_TOO_SHORT_FOR_A_GAP = 1.5  # seconds


def pieces_of(result: Transcript) -> list[Piece]:
    """One for each of the model's segments. Without any, a gap still needs a passage."""
    if not result.segments:
        gaps = ((round(d.start, 2), round(d.end, 2)) for d in result.dropped[:1])
        return [blank_piece(gap) | {"language": result.language} for gap in gaps]
    turns = _core.paragraphs(result.segments)
    return [
        new_piece(s.text, s.speaker, number in turns, (s.start, s.end), s.words or ())
        | {"language": s.language or result.language}
        for number, s in enumerate(result.segments)
    ]


def new_piece(
    text: str,
    speaker: str | None,
    starts_turn: bool,
    span: Span,
    words: Sequence[Word],
    gap: Span | None = None,
) -> Piece:
    timed = [(w.word, w.start, w.end, w.probability if w.probability > 0 else 0) for w in words]
    return Piece(
        text=text,
        speaker=speaker,
        starts_turn=starts_turn,
        start=span[0],
        end=span[1],
        words=timed,
        gap=gap,
    )


def blank_piece(gap: Span) -> Piece:
    return new_piece("", None, True, (gap[0], gap[0]), (), gap)


def is_same_gap(gap: Sequence[float], dropped: DroppedRange) -> bool:
    """Clients know a gap from its warning, whose times are rounded."""
    return abs(gap[0] - dropped.start) < 0.02 and abs(gap[1] - dropped.end) < 0.02


def open_gaps(
    dropped: Sequence[DroppedRange], original: Sequence[Piece], corrections: Passages
) -> tuple[DroppedRange, ...]:
    """Those that nobody has typed in, and over which no passage has grown."""
    filled, added = [], []
    for number, pieces in corrections.items():
        start, end = original[number]["start"], original[number]["end"]
        for piece in pieces:
            if (gap := piece.get("gap")) and piece["words"]:
                filled.append(gap)
            added += [word for word in piece["words"] if word[2] <= start or word[1] >= end]

    def is_grown_over(gap: DroppedRange) -> bool:
        inside = [word for word in added if word[1] < gap.end and word[2] > gap.start]
        if not inside or gap.channel is not None:  # the words may be another channel's
            return False
        first, last = min(word[1] for word in inside), max(word[2] for word in inside)
        left = max(first - gap.start, 0) + max(gap.end - last, 0)
        return left < min((gap.end - gap.start) / 2, _TOO_SHORT_FOR_A_GAP)

    return tuple(
        each
        for each in dropped
        if not any(is_same_gap(gap, each) for gap in filled) and not is_grown_over(each)
    )


def corrected(result: Transcript, corrections: Passages) -> Transcript:
    """Its paragraphs are the page's turns."""
    if not any(corrections.values()):
        return result
    original = pieces_of(result)
    sources = result.segments or [Segment(0, 0, 0, 0, "", (), 0, 0, 0, 0, result.language or "")]
    segments: list[Segment] = []
    turns, speaker, starts_turn = list(result.turns), None, True
    for number, source in enumerate(sources):
        changed = corrections.get(number)
        for piece in changed or [original[number]]:
            # A turn whose first piece has been emptied begins with the next.
            starts_turn |= piece["starts_turn"] or piece["speaker"] != speaker
            speaker = piece["speaker"]
            for new in _as_segments(piece, sources, number) if changed else [source]:
                segments.append(replace(new, id=len(segments), starts_paragraph=starts_turn))
                starts_turn = False
                if piece.get("gap"):
                    turns = _reassigned(turns, new, speaker)
                elif speaker != source.speaker:
                    turns = _reassigned(turns, new, source.speaker)
    return replace(
        result,
        text="".join(segment.text for segment in segments),
        segments=tuple(segments),
        dropped=open_gaps(result.dropped, original, corrections),
        turns=tuple(sorted(turns, key=lambda turn: turn.start)),
    )


def _as_segments(piece: Piece, sources: Sequence[Segment], number: int) -> Iterator[Segment]:
    """Text that was typed over several of the model's segments is cut where those began."""
    source = sources[number]
    later = takewhile(lambda each: each.start < piece["end"], islice(sources, number + 1, None))
    own_end = gap[1] if (gap := piece.get("gap")) else source.end
    cuts = [each.start for each in later if each.start >= own_end]
    words = [Word(*word, piece["speaker"]) for word in piece["words"]]
    for _, group in groupby(words, lambda word: bisect(cuts, (word.start + word.end) / 2)):
        run = tuple(group)
        is_whole = len(run) == len(words)
        text = piece["text"] if is_whole else "".join(word.word for word in run)
        yield replace(
            source,
            speaker=piece["speaker"],
            start=piece["start"] if is_whole else run[0].start,
            end=piece["end"] if is_whole else run[-1].end,
            text=text,
            tokens=source.tokens if text == source.text else (),
            words=run,
        )


def _reassigned(turns: list[SpeakerTurn], new: Segment, former: str | None) -> list[SpeakerTurn]:
    """The turns, with the segment's time taken from its former speaker and given to its new one."""
    kept = []
    for turn in turns:
        if turn.speaker != former or turn.end <= new.start or turn.start >= new.end:
            kept.append(turn)
            continue
        rests = (replace(turn, end=new.start), replace(turn, start=new.end))
        kept += [rest for rest in rests if rest.end > rest.start]
    return kept + ([SpeakerTurn(new.start, new.end, new.speaker)] if new.speaker else [])
