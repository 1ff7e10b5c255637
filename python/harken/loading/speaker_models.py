"""Finds the models for speakers: a bundle's own, or else ones that are downloaded once."""

import math
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from harken import licences
from harken.checkpoints.speaker_models import (
    EMBEDDING,
    NOTICES,
    SEGMENTATION,
    download_campplus,
    download_segmentation,
)
from harken.errors import ModelError
from harken.files import replacing
from harken.loading.cache import cache_folder

# Saved voices carry this name, so it changes only if the embeddings do.
_CAMPPLUS = "campplus-1"
_RETRY_SECONDS = 600
_next_tries: dict[Callable[[], Path], float] = {}


def find_segmentation(bundle: Path) -> Path | None:
    return _find([bundle / SEGMENTATION], download_segmentation)


def find_embedding(bundle: Path) -> Path | None:
    return _find([bundle / EMBEDDING, _cached_campplus()], _compile_campplus)


def fetch_speaker_models() -> dict[str, Path]:
    """By their names in a bundle. Only CAM++ may be missing, since every bundle has a stand-in."""
    files = {SEGMENTATION: download_segmentation()}
    try:
        files[EMBEDDING] = _compile_campplus()
    except ModelError as error:
        warnings.warn(f"{error}, so speakers will be less accurate", stacklevel=2)
    return files


def add_speaker_models(bundle: Path, files: dict[str, Path]) -> None:
    for name, source in files.items():
        notice = name.replace(".onnx", ".NOTICE")
        terms = (
            licences.mit_text(licences.SEGMENTATION)
            if name == SEGMENTATION
            else licences.apache_text()
        )
        text = f"{NOTICES[notice]}\n{terms}"
        for target, content in (notice, text.encode()), (name, source.read_bytes()):
            with replacing(bundle / target) as file:
                file.write(content)


def _find(places: list[Path], fetch: Callable[[], Path]) -> Path | None:
    """None if the model is out of reach. The core then warns."""
    for place in filter(Path.exists, places):
        return place
    # So that an offline process waits for the network only once in each period.
    if time.monotonic() < _next_tries.get(fetch, -math.inf):
        return None
    try:
        return fetch()
    except ModelError:
        _next_tries[fetch] = time.monotonic() + _RETRY_SECONDS
        return None


def _cached_campplus() -> Path:
    return cache_folder() / f"{_CAMPPLUS}.onnx"


def _compile_campplus() -> Path:
    path = _cached_campplus()
    if path.exists():
        return path
    content = download_campplus()
    from harken.checkpoints.torch_archive import read_archive
    from harken.compile.campplus import build_campplus

    try:
        with TemporaryDirectory() as folder:
            (checkpoint := Path(folder, "campplus.pt")).write_bytes(content)
            tensors = read_archive(checkpoint)
            model = build_campplus(lambda name: tensors[name](), _CAMPPLUS)
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as file:
            file.write(model)
    except OSError as error:
        raise ModelError(f"cannot write CAM++ to {path} ({error.strerror})") from error
    return path
