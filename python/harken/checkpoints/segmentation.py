"""Finds the segmentation model for speakers, which is downloaded once."""

import time
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from harken.checkpoints import hub
from harken.errors import ModelError
from harken.files import replacing

# pyannote's segmentation-3.0, which needs no account in this export.
SEGMENTATION_REPOSITORY = "onnx-community/pyannote-segmentation-3.0"
_FILE = "onnx/model.onnx"
SEGMENTATION_FILES = _IN_BUNDLE, _NOTICE_FILE = "segmentation.onnx", "segmentation.NOTICE"
_RETRY_SECONDS = 600
_NOTICE = f"""{_IN_BUNDLE} is pyannote's segmentation-3.0, by Alexis Plaquet and Hervé Bredin.
Copyright CNRS, under the MIT licence: https://huggingface.co/{SEGMENTATION_REPOSITORY}
"""


def find_segmentation(bundle: Path) -> Path | None:
    """The bundle's own, or else the hub's. None if that is out of reach; the core then warns."""
    own = bundle / _IN_BUNDLE
    return own if own.exists() else _download_if_possible(time.monotonic() // _RETRY_SECONDS)


def add_segmentation(bundle: Path) -> None:
    files = {
        _NOTICE_FILE: _NOTICE.encode(),
        _IN_BUNDLE: download_segmentation().read_bytes(),
    }
    for name, content in files.items():
        with replacing(bundle / name) as file:
            file.write(content)


def download_segmentation() -> Path:
    cached = hub.cached_file(SEGMENTATION_REPOSITORY, _FILE)
    return cached or hub.download(SEGMENTATION_REPOSITORY, [_FILE]) / _FILE


@lru_cache(1)  # so that an offline process waits for the network only once in each period
def _download_if_possible(period: float) -> Path | None:
    with suppress(ModelError):
        return download_segmentation()
    return None
