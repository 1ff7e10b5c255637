"""Finds and loads the model that a converted one was made from."""

import os
import re
import shutil
import warnings
from pathlib import Path

import harken
from harken.compile.bundle_format import Form, Manifest, is_bundle
from harken.loading import cache

SIZES = (
    *(size + kind for size in ("tiny", "base", "small", "medium") for kind in (".en", "")),
    *("large-v1", "large-v2", "large-v3", "large"),
    *("distil-large-v2", "distil-medium.en", "distil-small.en"),
    *("distil-large-v3", "distil-large-v3.5", "large-v3-turbo", "turbo"),
)

# Only known publishers: anyone else's faster-whisper-small may be a fine-tune.
_CONVERTED = {
    **{
        f"{owner}/faster-whisper-{size}{suffix}": size
        for owner, suffix in (("systran", ""), ("guillaumekln", ""), ("rhasspy", "-int8"))
        for size in SIZES
    },
    **{
        f"systran/faster-distil-whisper-{size.removeprefix('distil-')}": size
        for size in SIZES
        if size.startswith("distil-")
    },
    "distil-whisper/distil-large-v3-ct2": "distil-large-v3",
    "distil-whisper/distil-large-v3.5-ct2": "distil-large-v3.5",
    "mobiuslabsgmbh/faster-whisper-large-v3-turbo": "turbo",
    "dropbox-dash/faster-whisper-large-v3-turbo": "turbo",
    "deepdml/faster-whisper-large-v3-turbo-ct2": "turbo",
}
_SNAPSHOT = re.compile(r"models--([^/]+?)--([^/]+)/snapshots/\w+$")  # in the hub's cache

# `download_model` puts its bundle in this subfolder, since the folder may hold a converted model.
BUNDLE_SUBFOLDER = "harken"

_PRECISIONS = {
    **dict.fromkeys(("default", "auto"), None),
    **dict.fromkeys(("int8", "int8_float32", "int8_float16", "int8_bfloat16"), "int8"),
    **dict.fromkeys(("int16", "float16", "bfloat16"), "fp16"),
    "float32": "fp32",
}


def prefer_folder(model: str | os.PathLike[str]) -> str | os.PathLike[str]:
    """For faster-whisper, unlike Harken, a folder wins over a size of the same name."""
    if not isinstance(model, str | os.PathLike) or not os.path.isdir(model):
        return model
    bundle = Path(model, BUNDLE_SUBFOLDER)
    return os.path.abspath(bundle if is_bundle(bundle) else model)


def find_original(model: str | os.PathLike[str], revision: str | None) -> tuple[str, str | None]:
    """Harken's name for the model, and its revision."""
    if not isinstance(model, str | os.PathLike):
        raise harken.OptionError(f"the model must be a name or a path, not {model!r}")
    name = os.fspath(model)
    if snapshot := _SNAPSHOT.search(Path(name).as_posix()):
        size = _CONVERTED.get("/".join(snapshot.groups()).lower())
    else:
        size = name if name in SIZES else _CONVERTED.get(name.lower())
    if size is None:
        return name, None if os.path.isdir(name) else revision
    if revision not in (None, "main"):
        message = f"Harken ignores revision={revision!r}: it loads the original {size}"
        warnings.warn(message, stacklevel=3)
    return size, None


def load(
    model: str,
    revision: str | None,
    device: str,
    compute_type: str,
    threads: int | None,
    download_root: str | os.PathLike[str] | None,
    local_files_only: bool,
) -> harken.Model:
    if compute_type not in _PRECISIONS:
        raise harken.OptionError(
            f"compute_type must be one of {', '.join(_PRECISIONS)}, not {compute_type!r}"
        )
    if device == "auto" and _has_nvidia_gpu():
        message = (
            'Harken runs device="auto" on the CPU, where faster-whisper would use the GPU; '
            'give device="cuda" or device="cpu"'
        )
        warnings.warn(message, stacklevel=3)
    precision = _PRECISIONS[compute_type]
    is_cpu = device in ("auto", "cpu")
    if download_root and is_cpu and precision in (None, "int8") and not cache.is_auto(model):
        bundle = bundle_in(download_root, model, revision)
        if is_bundle(bundle):
            model, revision = str(bundle), None
    manifest = None if model in SIZES else Manifest.find(Path(model))
    fixed = (manifest and manifest.form.precision) if is_cpu else "fp16"
    if fixed and precision not in (None, fixed):
        message = f"Harken ignores compute_type={compute_type!r}: this model runs in {fixed}"
        warnings.warn(message, stacklevel=3)
    if fixed:
        precision = None
    if local_files_only and not isinstance(cache.find_source(model), Path):
        require_compiled(model, revision, precision or "int8")
    try:
        return harken.load(
            model, precision=precision, device=device, threads=threads, revision=revision
        )
    except harken.ModelError as error:
        if not os.path.isfile(os.path.join(model, "model.bin")):
            raise
        raise harken.ModelError(
            f"{error}. If the program needs this folder, add that model to it with "
            f"harken.compat.faster_whisper.download_model(NAME, {model!r})"
        ) from None


def bundle_in(cache_dir: str | os.PathLike[str], model: str, revision: str | None) -> Path:
    """Its place in a program's own cache, which other models share."""
    source = cache.find_source(cache.at_revision(model, revision))
    name = cache.cached_path(source, Form("int8")).name
    return Path(cache_dir, BUNDLE_SUBFOLDER, name).expanduser().absolute()


def _has_nvidia_gpu() -> bool:
    """By the driver's tool, since starting CUDA to ask is slow, and breaks it in a forked child."""
    is_hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    return not is_hidden and shutil.which("nvidia-smi") is not None


def require_compiled(model: str, revision: str | None, precision: str) -> Path:
    """The cached bundle. The public API cannot forbid a download, so this looks in the cache."""
    name = cache.at_revision(model, revision)
    bundle = cache.cached_path(cache.find_source(name), Form(precision))
    if not is_bundle(bundle):
        # Programs catch this type, and then ask again with downloads allowed.
        raise FileNotFoundError(
            f"local_files_only is set, but Harken has not compiled {name} yet; "
            f"run `harken compile {name} --precision {precision}` once"
        )
    return bundle


def copy_compiled(model: str, revision: str | None, destination: Path) -> None:
    from harken.compile.bundle import copy_bundle

    identity = cache.source_identity(cache.find_source(cache.at_revision(model, revision)))
    copy_bundle(
        lambda: require_compiled(model, revision, "int8"), identity, Form("int8"), destination
    )
