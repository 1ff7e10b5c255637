"""The functions that go with the model."""

import os
from pathlib import Path

import harken
from harken.compat.faster_whisper._models import (
    BUNDLE_SUBFOLDER,
    SIZES,
    bundle_in,
    copy_compiled,
    find_original,
    require_compiled,
)


def available_models() -> list[str]:
    return list(SIZES)


def download_model(
    size_or_id: str,
    output_dir: str | os.PathLike[str] | None = None,
    local_files_only: bool = False,
    cache_dir: str | os.PathLike[str] | None = None,
    revision: str | None = None,
    use_auth_token: str | bool | None = None,
) -> str:
    """Download and compile the original model, and return a folder that `WhisperModel` loads."""
    model, revision = find_original(size_or_id, revision)
    if output_dir is not None:
        bundle = Path(output_dir, BUNDLE_SUBFOLDER)
    elif cache_dir is not None:
        output_dir = bundle = bundle_in(cache_dir, model, revision)
    elif local_files_only:
        return str(require_compiled(model, revision, "int8"))
    else:
        return str(harken.compile_model(model, revision=revision))
    if local_files_only:
        copy_compiled(model, revision, bundle)
    else:
        harken.compile_model(model, output_dir=bundle, revision=revision)
    return os.fspath(output_dir)


def format_timestamp(
    seconds: float, always_include_hours: bool = False, decimal_marker: str = "."
) -> str:
    if seconds < 0:
        raise harken.OptionError(f"a timestamp cannot be negative, as {seconds} is")
    whole, thousandths = divmod(round(seconds * 1000), 1000)
    fields = [whole // 3600, whole // 60 % 60, whole % 60]
    shown = fields if always_include_hours or fields[0] else fields[1:]
    return ":".join(f"{field:02}" for field in shown) + f"{decimal_marker}{thousandths:03}"
