"""Downloads from the Hugging Face hub."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from harken.checkpoints.layouts import refuse_other_layout
from harken.errors import ModelError, OptionError

_SIZES = ("tiny", "base", "small", "medium")
_DISTILLED = ("small.en", "medium.en", "large-v2", "large-v3", "large-v3.5")
NAMES = {
    **{name: f"openai/whisper-{name}" for size in _SIZES for name in (size, f"{size}.en")},
    **{name: f"openai/whisper-{name}" for name in ("large-v2", "large-v3", "large-v3-turbo")},
    "large-v1": "openai/whisper-large",
    "large": "openai/whisper-large-v3",
    "turbo": "openai/whisper-large-v3-turbo",
    **{f"distil-{name}": f"distil-whisper/distil-{name}" for name in _DISTILLED},
    "parakeet": "nvidia/parakeet-tdt-0.6b-v3",
}

_DESCRIPTION = [
    "config.json",
    "generation_config.json",
    "tokenizer.json",
    "vocab.json",
    "added_tokens.json",
]
# Repositories often hold the weights in several forms; the first that is there is taken.
_WEIGHTS = [
    ["model.safetensors"],
    ["model.safetensors.index.json", "model-*-of-*.safetensors"],
    ["pytorch_model.bin"],
    ["pytorch_model.bin.index.json", "pytorch_model-*-of-*.bin"],
]
_OFFLINE_REMEDY = ". To work offline"


class DownloadError(ModelError):
    """The hub could not be reached, or the download failed."""

    @property
    def cause(self) -> str:
        """The message without its remedy."""
        return str(self).partition(_OFFLINE_REMEDY)[0]


def join_revision(name: str, revision: str) -> str:
    """The form ID@REVISION, which every function here accepts in place of a hub id."""
    # The revision becomes a part of paths in the caches.
    is_valid = isinstance(revision, str) and re.fullmatch(r"\w[\w./+-]{0,99}", revision)
    if not is_valid or ".." in revision:
        raise OptionError(f"the revision must name a branch, tag or commit, not {revision!r}")
    return name if revision == "main" else f"{name}@{revision}"


def cached_checkpoint(repository: str) -> Path:
    """The folder of an earlier download, which may lack files. This never uses the network."""
    return download(repository, _DESCRIPTION, cached_only=True)


def cached_file(repository: str, name: str, commit: str | None = None) -> Path | None:
    """From the cache's documented layout, since the hub's client is slow to import."""
    disable_telemetry()
    from huggingface_hub.constants import HF_HUB_CACHE

    folder = Path(HF_HUB_CACHE).expanduser() / f"models--{repository.replace('/', '--')}"
    with suppress(OSError):
        commit = commit or (folder / "refs/main").read_text(encoding="utf-8")
        file = folder / "snapshots" / commit / name
        return file if file.is_file() else None
    return None


def download_checkpoint(repository: str) -> Path:
    try:
        for patterns in _WEIGHTS:
            folder = download(repository, _DESCRIPTION + patterns)
            if (folder / patterns[0]).exists():
                return folder
        refuse_other_layout(repository, _list_files(repository))
    except DownloadError as error:
        raise DownloadError(
            f"{error}{_OFFLINE_REMEDY}, run `harken compile {repository} -o DIR` on a machine "
            "with a network, copy that folder here, and give it as the model"
        ) from error.__cause__
    raise ModelError(f"{repository} holds no weights in the format of transformers")


def speaker_model_file(name: str | os.PathLike[str]) -> Path:
    """A file as it is, or the ONNX model of a hub repository."""
    if Path(name).is_file():
        return Path(name)
    if not isinstance(name, str) or name.endswith(".onnx") or name.count("/") != 1:
        raise ModelError(f"the model {name} for speakers is neither a file nor a hub id")

    def models(folder: Path) -> list[Path]:
        # Shortest name first, since quantised variants add a suffix to the plain model's name.
        return sorted(folder.rglob("*.onnx"), key=lambda path: (len(path.name), path))

    try:
        found = models(download(name, ["*.onnx"], cached_only=True))
    except ModelError:
        found = []
    found = found or models(download(name, ["*.onnx"]))
    if not found:
        raise ModelError(f"{name} holds no ONNX model")
    return found[0]


def download(repository: str, patterns: list[str], *, cached_only: bool = False) -> Path:
    with _asking_hub(repository) as (name, revision):
        from huggingface_hub import snapshot_download

        folder = snapshot_download(
            name, revision=revision, allow_patterns=patterns, local_files_only=cached_only
        )
    if not cached_only:
        _remove_abandoned(Path(folder).parents[1])
    return Path(folder)


def _remove_abandoned(repository: Path) -> None:
    """Delete what killed downloads left of files that are whole by now, as the client does not."""
    for partial in repository.glob("blobs/*.incomplete"):
        if partial.with_name(partial.name.partition(".")[0]).exists():
            with suppress(OSError):
                partial.unlink()


def disable_telemetry() -> None:
    """Call this before importing the hub's client, which reads the setting then."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")


def _list_files(repository: str) -> list[str]:
    with _asking_hub(repository) as (name, revision):
        from huggingface_hub import list_repo_files

        return list_repo_files(name, revision=revision)


@contextmanager
def _asking_hub(repository: str) -> Iterator[tuple[str, str | None]]:
    """Yield the hub id and the revision, and turn a failure into an error with a remedy."""
    disable_telemetry()
    from huggingface_hub import errors

    name, _, revision = repository.partition("@")
    log_in = "log in with `hf auth login`, or set HF_TOKEN"
    try:
        yield name, revision or None
    except errors.GatedRepoError as error:
        raise ModelError(
            f"{name} is gated: ask for access at https://huggingface.co/{name}, then {log_in}"
        ) from error
    except errors.RepositoryNotFoundError as error:
        raise ModelError(
            f"{name} is neither a folder nor a public model on the hub; if it is private, {log_in}"
        ) from error
    except errors.RevisionNotFoundError as error:
        raise ModelError(f"{name} has no branch, tag or commit called {revision}") from error
    except Exception as error:  # the hub's client raises its own errors and its HTTP library's
        # For a network failure, the client's own message is about its cache. Report the cause.
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise DownloadError(f"cannot download {repository} ({cause})") from error
