"""Finds the bundle for a model's name or folder, and has it compiled on first use."""

import hashlib
import os
import re
import warnings
from contextlib import suppress
from functools import partial
from pathlib import Path

from harken import _core
from harken.checkpoints import hub
from harken.checkpoints.layouts import refuse_file
from harken.compile.bundle_format import (
    MANIFEST,
    TRAINED_DRAFTER,
    Form,
    Manifest,
    is_bundle,
    is_outdated,
    is_slowed,
    outdated_note,
)
from harken.errors import ModelError, OptionError
from harken.loading.verification import verify_if_changed
from harken.trained_drafters import move_out_of_cache

PRECISIONS = ("int8", "fp16", "fp32")

_SIZE_UNITS = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "ki": 2**10, "mi": 2**20, "gi": 2**30}


def compile_source(
    source: Path | str,
    precision: str,
    output_dir: str | os.PathLike[str] | None = None,
    target_size: int | str | None = None,
) -> Path:
    from harken.compile.bundle import ensure_bundle, upgrade_bundle

    form = Form(precision, None if target_size is None else _read_size(target_size))
    if form.target_size and precision != "int8":
        raise OptionError(f"a target size needs the precision int8, not {precision}")
    destination = cached_path(source, form) if output_dir is None else Path(output_dir)
    ensure_bundle(source, source_identity(source), form, destination)
    if is_outdated(destination):
        upgrade_bundle(source, source_identity(source), form, destination, offline=False)
    return destination


def find_bundle(model: str | os.PathLike[str], precision: str | None) -> Path:
    """The model's bundle, compiled if need be, and with its checksums verified."""
    source = find_source(model)
    if isinstance(source, Path) and is_bundle(source):
        if (manifest := Manifest.find(source)) and precision not in (None, manifest.form.precision):
            compiled = manifest.form.precision
            raise OptionError(f"{source} was compiled as {compiled}, not {precision}")
        bundle = source
        if is_slowed(bundle):  # a bundle that is given by its path is never changed
            advise_once(bundle, compile_command(bundle))
    else:
        precision = "int8" if precision is None else precision
        check_precision(precision)
        bundle = cached_path(source, Form(precision))
        for file in cache_folder().glob(f"*.v1/{TRAINED_DRAFTER}"):
            move_out_of_cache(file)
        if not is_bundle(bundle):
            compile_source(source, precision)
        elif is_slowed(bundle) and not outdated_note(bundle).exists():
            from harken.compile.bundle import upgrade_bundle

            upgrade_bundle(source, source_identity(source), Form(precision), bundle, offline=True)
    for each in bundles_in(bundle):
        verify_if_changed(each / MANIFEST, cache_folder(), partial(_core.verify_bundle, each))
    return bundle


def bundles_in(folder: Path) -> list[Path]:
    """The folder itself, or the members that a folder of auto holds."""
    manifest = Manifest.find(folder)
    return _core.bundles_in(folder) if manifest and manifest.family == "auto" else [folder]


def is_auto(model: object) -> bool:
    return isinstance(model, str) and model.strip().lower() == "auto"


def find_drafter(drafter: str | os.PathLike[str]) -> Path:
    """A drafter's file, or the bundle of a model that is to draft."""
    if os.path.isfile(drafter):
        return Path(drafter).resolve()
    try:
        find_source(drafter)
    except ModelError:
        raise OptionError(
            f'the drafter {os.fspath(drafter)!r} is not "auto", a drafter\'s file or a model'
        ) from None
    return find_bundle(drafter, None)


def at_revision(model: str | os.PathLike[str], revision: str | None) -> str | os.PathLike[str]:
    """One name for the model and its revision, in the form ID@REVISION."""
    if revision is None:
        return model
    source = find_source(model)
    if isinstance(source, Path):
        raise OptionError(f"a revision is for a model on the hub, but {source} is a folder")
    if "@" in source:
        raise OptionError(f"{model} names a revision already")
    return hub.join_revision(source, revision)


def find_source(model: str | os.PathLike[str]) -> Path | str:
    """A folder, or a hub id with any revision after an @.

    A size name wins over a folder of that name, which is ./small.
    """
    if isinstance(model, str) and model.strip().lower() in hub.NAMES:
        return hub.NAMES[model.strip().lower()]
    if is_auto(model):
        raise OptionError("auto is several models, and this takes one, such as parakeet or turbo")
    if not isinstance(model, str | os.PathLike):
        raise OptionError(f"the model must be a name or a path, not {model!r}")
    folder = Path(model).expanduser()
    if os.fspath(model) and os.path.isdir(folder):
        return folder.resolve()
    if os.path.isfile(folder):
        refuse_file(folder)
    if isinstance(model, str):
        name, has_revision, revision = model.partition("@")
        name = hub.NAMES.get(name.strip().lower(), name)
        if re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name, re.ASCII):
            return hub.join_revision(name, revision) if has_revision else name
    raise ModelError(
        f"the model {os.fspath(model)!r} is not a folder, a hub id such as openai/whisper-small, "
        f"or one of auto, {', '.join(hub.NAMES)}"
    )


def advise_once(about: Path, command: str) -> None:
    """Say which command upgrades that folder, unless the cache records that it has been said."""
    note = outdated_note(cache_folder() / hashlib.sha256(bytes(about)).hexdigest()[:16])
    if note.exists():
        return
    with suppress(OSError):  # with a read-only cache, the advice is repeated
        note.parent.mkdir(parents=True, exist_ok=True)
        note.touch()
    warnings.warn(
        f"{about} is from an earlier Harken, and works, but more slowly; to gain the speed, "
        f"run `{command}`",
        stacklevel=1,
    )


def compile_command(bundle: Path) -> str:
    """The command that makes this bundle again, in its place."""
    manifest = Manifest.read(bundle)
    command, (precision, target_size) = f"harken compile {manifest.name}", manifest.form
    if target_size:
        command += f" --target-size {target_size}"
    elif precision != "int8":
        command += f" --precision {precision}"
    return f"{command} -o {bundle}"


def source_identity(source: Path | str) -> str:
    """A name for a bundle's source. For a folder, it changes whenever one of the files does."""
    if isinstance(source, str):
        name, at, revision = source.partition("@")
        return name.replace("/", "--") + at + revision.replace("/", "%2F")
    kinds = {".json", ".safetensors", ".bin"}
    files = sorted(path for path in source.iterdir() if path.suffix in kinds and path.is_file())
    state = [(path, path.stat().st_size, path.stat().st_mtime_ns) for path in files]
    return "folder-" + hashlib.sha256(ascii([source, state]).encode()).hexdigest()[:16]


def cache_folder() -> Path:
    root = os.environ.get("HARKEN_CACHE")
    if not root:
        from platformdirs import user_cache_dir

        root = user_cache_dir("harken")
    return Path(root).expanduser()


def cached_path(source: Path | str, form: Form) -> Path:
    # The suffix .v1 is the version of this naming scheme, not of the bundle format.
    return cache_folder() / f"{source_identity(source)}.{form.target_size or form.precision}.v1"


def _read_size(size: int | str) -> int:
    match = re.fullmatch(r"(\d+(?:\.\d+)?) *([kmg]i?|)b?", str(size).strip().lower())
    count = int(float(match[1]) * _SIZE_UNITS[match[2]]) if match and len(match[1]) < 20 else 0
    if count < 10**6:
        raise OptionError(f"the target size must be one such as 180MB or 0.6GB, not {size!r}")
    return count


def check_precision(precision: str) -> None:
    if precision not in PRECISIONS:
        raise OptionError(f"precision must be one of {', '.join(PRECISIONS)}, not {precision!r}")
