"""Assembles what a native app ships. docs/sdk.md describes the folder."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from harken import _core
from harken.checkpoints.speaker_models import EMBEDDING
from harken.compile.bundle_format import is_bundle
from harken.errors import ModelError, OptionError
from harken.licences import WHISPER, mit_text
from harken.loading.cache import find_bundle, is_auto
from harken.loading.compiling import compile_model
from harken.loading.speaker_models import add_speaker_models, fetch_speaker_models
from harken.native import runtime

_SDK = Path(_core.__file__).with_name("sdk")
_LINKS = {"libharken.so": "libharken.so.1", "libharken.dylib": "libharken.1.dylib"}


class ModelChoice(NamedTuple):
    name: str | os.PathLike[str]
    precision: str | None
    target_size: str | None
    has_speakers: bool


def write_package(folder: Path, model: ModelChoice | None) -> None:
    """All of it, or nothing. An earlier package is not replaced, since an app may live in it."""
    folder = folder.resolve()
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise OptionError(f"{folder} holds files already; give a new or empty folder")
    if model and is_bundle(source := Path(model.name)) and folder.is_relative_to(source.resolve()):
        raise OptionError(f"{folder} lies inside the bundle that is to be packaged")
    with _filling(folder) as package:
        shutil.copytree(_SDK, package, dirs_exist_ok=True)
        libraries = package / ("bin" if os.name == "nt" else "lib")
        for link, library in _LINKS.items():
            if (libraries / library).exists():
                (libraries / link).symlink_to(library)
        licences = package / "share/doc/harken"
        _add_runtime(libraries, licences)
        drafters = list(runtime.SHIPPED_DRAFTERS.glob("*.drafter"))
        if model:
            drafters = _add_model(model, package, licences)
        for drafter in drafters:
            (libraries / "harken-drafters").mkdir(exist_ok=True)
            shutil.copyfile(drafter, libraries / "harken-drafters" / drafter.name)


@contextmanager
def _filling(folder: Path) -> Iterator[Path]:
    """Yields an empty folder, whose content then moves into `folder`. Its parent is for scratch."""
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with TemporaryDirectory(prefix=".partial-", dir=folder) as staging:
            (package := Path(staging, "package")).mkdir()
            yield package
            for part in list(package.iterdir()):
                part.rename(folder / part.name)
    finally:
        if is_new and not any(folder.iterdir()):
            folder.rmdir()


def _add_runtime(libraries: Path, licences: Path) -> None:
    library = runtime.library_path()
    for file in (
        library,
        *library.parent.glob("*onnxruntime_providers_*"),
    ):  # those are for devices
        shutil.copyfile(file, libraries / file.name)
    for name in ("LICENSE", "ThirdPartyNotices.txt"):
        shutil.copyfile(library.parents[1] / name, licences / f"onnxruntime.{name}")


def _add_model(model: ModelChoice, package: Path, licences: Path) -> list[Path]:
    """Returns the drafters that suit it."""
    speaker_models = fetch_speaker_models() if model.has_speakers else {}
    if model.has_speakers and EMBEDDING not in speaker_models:
        raise ModelError("--speakers needs CAM++; HARKEN_SPEAKER_CHECKPOINT may name a copy")
    # Beside the package, since compiling leaves lock files next to a bundle.
    bundle = package.with_name("model")
    _write_bundle(model, bundle)
    drafters = []
    for member in _core.bundles_in(bundle):
        core = runtime.open_bundle(member, threads=1)
        if core.info().family == "whisper":
            drafters += [file for file in core.drafters() if file.parent != member]
            (licences / "whisper.LICENSE").write_text(mit_text(WHISPER), encoding="utf-8")
        del core  # Windows cannot move mapped files
        add_speaker_models(member, speaker_models)
        for text in (*member.glob("*.LICENSE"), *member.glob("*NOTICE*")):
            name = "parakeet.NOTICE" if text.name == "NOTICE.txt" else text.name
            shutil.copyfile(text, licences / name)
    for lock in bundle.glob(".*.lock"):
        lock.unlink()
    bundle.rename(package / "model")
    return drafters


def _write_bundle(model: ModelChoice, bundle: Path) -> None:
    source = Path(model.name)
    if is_auto(model.name) or model.target_size or not is_bundle(source):
        precision = model.precision or "int8"
        compile_model(
            model.name, precision=precision, output_dir=bundle, target_size=model.target_size
        )
        return
    _core.verify_bundle(source := find_bundle(source, model.precision))
    if any(
        not member.resolve().is_relative_to(source.resolve()) for member in _core.bundles_in(source)
    ):
        raise ModelError(f"{source} only points to its bundles; give the model as auto")
    shutil.copytree(source, bundle)
