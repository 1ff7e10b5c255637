"""The checkpoints in the hub client's cache, which other programs share."""

import json
import shutil
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from harken.checkpoints import hub
from harken.checkpoints.speaker_models import SEGMENTATION_REPOSITORY, SEGMENTATION_REVISION
from harken.compile.families import FAMILIES, family_name

if TYPE_CHECKING:
    from huggingface_hub import CachedRepoInfo, HFCacheInfo


@dataclass(frozen=True)
class Download:
    names: list[str]  # every ID or ID@REVISION that leads here, with the plainest first
    path: Path
    delete: Callable[[], None]
    is_intact: bool = True


def cached_downloads(compiled: Collection[str]) -> list[Download]:
    """Those of the `compiled` models, and of any other that Harken can use."""
    hub.disable_telemetry()
    from huggingface_hub import constants, scan_cache_dir

    root = Path(constants.HF_HUB_CACHE).expanduser().resolve()
    if not root.is_dir():
        return []
    known = {*hub.NAMES.values(), SEGMENTATION_REPOSITORY, *(m.partition("@")[0] for m in compiled)}
    cache = scan_cache_dir(root)
    found: list[Download] = []
    for repository in cache.repos:
        is_wanted = repository.repo_id in known or _is_speech_model(repository)
        if repository.repo_type == "model" and repository.revisions and is_wanted:
            found += _revisions(cache, repository)
            known.discard(repository.repo_id)
    for name in known:  # the scan leaves out a download that is damaged, or was stopped early
        if (folder := root / f"models--{name.replace('/', '--')}").is_dir():
            found.append(Download([name], folder, partial(shutil.rmtree, folder), is_intact=False))
    return sorted(found, key=lambda download: download.names)


def _revisions(cache: "HFCacheInfo", repository: "CachedRepoInfo") -> Iterator[Download]:
    # The client deletes by commit, and a fork has the same commits as its parent.
    alone = replace(cache, repos=frozenset({repository}))
    name = repository.repo_id
    for revision in repository.revisions:
        refs = [*sorted(revision.refs, key=lambda ref: (ref != "main", ref)), revision.commit_hash]
        names = [name if ref == "main" else f"{name}@{ref}" for ref in refs]
        is_pinned = (name, revision.commit_hash) == (SEGMENTATION_REPOSITORY, SEGMENTATION_REVISION)
        yield Download(
            [name, *names] if is_pinned and name not in names else names,
            # The last revision takes its repository with it, and so any half-downloaded files.
            repository.repo_path if len(repository.revisions) == 1 else revision.snapshot_path,
            alone.delete_revisions(revision.commit_hash).execute,
        )


def _is_speech_model(repository: "CachedRepoInfo") -> bool:
    for revision in repository.revisions:
        with suppress(OSError, ValueError, LookupError, TypeError):
            config = json.loads((revision.snapshot_path / "config.json").read_bytes())
            if family_name(config["model_type"]) in FAMILIES:
                return True
    return False
