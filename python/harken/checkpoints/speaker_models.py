"""Downloads the models for speakers: pyannote's segmentation-3.0, and 3D-Speaker's CAM++."""

import hashlib
import os
from http.client import HTTPException
from pathlib import Path

from harken.checkpoints import hub
from harken.errors import ModelError

# It needs no account in this export.
SEGMENTATION_REPOSITORY = "onnx-community/pyannote-segmentation-3.0"
SEGMENTATION_REVISION = "733a93b6473d019a773298e08cefa686894b1854"
_SEGMENTATION_FILE = "onnx/model.onnx"

_CAMPPLUS_REPOSITORY = "iic/speech_campplus_sv_zh_en_16k-common_advanced"
_CAMPPLUS_URL = (
    f"https://www.modelscope.cn/api/v1/models/{_CAMPPLUS_REPOSITORY}/repo"
    "?Revision=v1.0.0&FilePath=campplus_cn_en_common.pt"
)
_CAMPPLUS_SHA256 = "92f29b94e6948786a26778c9e302525d185bb08c8b9f5252ed98776902840199"
_CAMPPLUS_BYTES = 28_044_640
_TIMEOUT_SECONDS = 10

# What `harken compile --speakers` adds to a bundle. The core opens the models by these names.
SEGMENTATION, EMBEDDING = "segmentation.onnx", "embedding.onnx"
NOTICES = {
    "segmentation.NOTICE": f"""{SEGMENTATION} is pyannote's segmentation-3.0, by Alexis Plaquet \
and Hervé Bredin.
Copyright CNRS, under the MIT licence: https://huggingface.co/{SEGMENTATION_REPOSITORY}
""",
    "embedding.NOTICE": f"""{EMBEDDING} is CAM++, by the 3D-Speaker team at Alibaba, converted to \
ONNX.
It is under the Apache License 2.0: https://www.modelscope.cn/models/{_CAMPPLUS_REPOSITORY}
""",
}


def download_segmentation() -> Path:
    repository, file = SEGMENTATION_REPOSITORY, _SEGMENTATION_FILE
    if cached := hub.cached_file(repository, file, SEGMENTATION_REVISION):
        return cached
    try:
        return hub.download(hub.join_revision(repository, SEGMENTATION_REVISION), [file]) / file
    except hub.DownloadError:
        if cached := hub.cached_file(repository, file):  # offline, another revision will do
            return cached
        raise


def download_campplus() -> bytes:
    """The makers' checkpoint, from their hub or from the copy that the environment names."""
    from urllib.request import urlopen

    hub.disable_telemetry()
    from huggingface_hub.constants import HF_HUB_OFFLINE

    copy = os.environ.get("HARKEN_SPEAKER_CHECKPOINT")
    source = copy or _CAMPPLUS_URL
    if HF_HUB_OFFLINE and not copy:
        raise hub.DownloadError("cannot download CAM++, since HF_HUB_OFFLINE is set")
    try:
        with Path(copy).open("rb") if copy else urlopen(source, timeout=_TIMEOUT_SECONDS) as file:
            content: bytes = file.read(_CAMPPLUS_BYTES)
    except (OSError, HTTPException) as error:
        raise hub.DownloadError(f"cannot get CAM++ from {source} ({error})") from error
    if hashlib.sha256(content).hexdigest() != _CAMPPLUS_SHA256:
        raise ModelError(f"{source} is not CAM++'s checkpoint, or is damaged")
    return content
