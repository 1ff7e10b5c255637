"""Turns a call's keywords into the core's options, with files for models and audio for voices."""

import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from io import IOBase
from typing import Any

from harken import _core
from harken._core import Use
from harken.checkpoints import hub
from harken.errors import AudioError
from harken.loading.cache import find_bundle, find_drafter
from harken.loading.speaker_models import find_embedding, find_segmentation
from harken.media import AudioReader
from harken.native.reading import reading
from harken.options.table import check_options, parse_options
from harken.voice import VOICE_SUFFIX, Voice


def resolve_options(
    model: _core.Model, keywords: Mapping[str, Any], use: Use = Use.FILES
) -> _core.Options:
    hears_voices = check_options(keywords, use).hears_voices
    given = dict(keywords)
    for name, find in ("speaker_model", find_embedding), ("segmentation_model", find_segmentation):
        if given.get(name):
            given[name] = hub.speaker_model_file(given[name])
        elif hears_voices:
            given[name] = find(model.folder())
    if given.get("drafter") not in (None, "auto"):
        given["drafter"] = find_drafter(given["drafter"])
    if given.get("hypothesis_model"):
        given["hypothesis_model"] = find_bundle(given["hypothesis_model"], None)

    options = parse_options(given, use)
    for index, (name, audio) in enumerate((given.get("known_speakers") or {}).items()):
        if isinstance(audio, str | os.PathLike) and str(audio).lower().endswith(VOICE_SUFFIX):
            audio = Voice.load(audio)
        if isinstance(audio, Voice):
            options.set_voice(index, audio.to_json())
            continue
        try:
            with _rewinding(audio), reading(AudioReader(audio)) as reader:
                options.read_known_speaker(index, reader)
        except AudioError as error:
            raise AudioError(f"the sample of {name} cannot be read: {error}") from None
    return options


@contextmanager
def _rewinding(audio: object) -> Iterator[None]:
    """An open file may serve as a sample in many calls."""
    with ExitStack() as stack:
        if isinstance(audio, IOBase) and not audio.closed and audio.seekable():
            stack.callback(audio.seek, audio.tell())
        yield
