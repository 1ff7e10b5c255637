"""Decodes a file into blocks: a chained Ogg's links in turn, and chosen tracks side by side."""

from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from functools import partial
from typing import IO

from harken.errors import AudioError
from harken.media import ogg
from harken.media.arrays import Blocks
from harken.media.containers import Container
from harken.media.conversion import as_channels
from harken.media.decoder import Decoder
from harken.media.report import Report
from harken.media.tracks import TrackChoice, choose_tracks


def decode_file(
    file: IO[bytes],
    name: str,
    choice: TrackChoice,
    resources: ExitStack,
    report: Report,
    start: int = 0,
) -> tuple[float | None, Blocks]:
    """The declared duration, and blocks that can be read until `resources` is closed."""
    # The search reads the whole file, which seeking is meant to avoid.
    links = [] if start else ogg.find_links(file)
    if len(links) > 1:
        return _chain_duration(file, name, links), _chain_blocks(file, name, links, choice, report)
    container = resources.enter_context(closing(Container(file, name)))
    numbers = choose_tracks(container, choice, partial(_can_decode, file, name), report)
    if len(numbers) == 1:
        return container.duration, Decoder(container, numbers[0], report, start).blocks()
    # Each track gets its own demuxer. With one, a badly interleaved file would pile up whole tracks
    # in memory.
    tracks = []
    for number in numbers:
        own = resources.enter_context(closing(Container(file, name)))
        blocks = Decoder(own, number, replace(report, prefix=f"track {number}: "), start).blocks()
        tracks.append(resources.enter_context(closing(blocks)))
    return container.duration, as_channels(tracks)


def _can_decode(file: IO[bytes], name: str, number: int) -> bool:
    """A track may have a decoder, and yet be empty or use what the decoder lacks."""
    with (
        suppress(AudioError),
        closing(Container(file, name)) as container,
        closing(Decoder(container, number, Report([])).blocks()) as blocks,
    ):
        return next(blocks, None) is not None
    return False


def _chain_duration(file: IO[bytes], name: str, links: list[range]) -> float | None:
    total = 0.0
    for link in links:
        with (
            suppress(AudioError),  # reported when reading gets there
            ogg.copy_of(file, link) as copy,
            closing(Container(copy, name)) as container,
        ):
            total += container.duration or 0.0
    return total or None


def _chain_blocks(
    file: IO[bytes], name: str, links: list[range], choice: TrackChoice, report: Report
) -> Blocks:
    position, failure = 0.0, None
    for link in links:
        link_report = replace(report, offset=position)
        try:
            with ogg.copy_of(file, link) as copy, ExitStack() as resources:
                _, blocks = decode_file(copy, name, choice, resources, link_report)
                for samples, rate in resources.enter_context(closing(blocks)):
                    position += samples.shape[1] / rate
                    yield samples, rate
        except AudioError as error:
            link_report.unreadable_link(error)
            failure = failure or error
    if failure and not position:
        raise failure
