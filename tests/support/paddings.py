"""Bundles whose padding is a sample. tiny would keep its silence cache, so these take it away."""

import shutil
from contextlib import contextmanager
from unittest import mock

from harken._core import tools
from harken.compile.whisper import padding
from tiny_checkpoint import update_json


@contextmanager
def always_sampled():
    """Makes the compiler take its smallest sample, unchecked."""

    def choose(manifest, bundle, open_with, **_):
        whole = {"silence_cache": {"enabled": False}}
        padding.build_cache(open_with(whole), bundle)
        plan = tools.plan_samples(open_with(whole))[0]
        for file in bundle.glob("silence*.bin"):
            file.unlink()
        return whole | {"padding_sample": plan}

    with mock.patch.object(padding, "choose_padding", choose):
        yield


def released_with_unfit_cache(bundle, folder, **changes):
    """A copy whose manifest says of its cache what that of a released turbo does."""
    copy = shutil.copytree(bundle, folder, ignore=shutil.ignore_patterns("coreml.v1"))
    cache = {"enabled": True, "divergence": 0.06, "fault": None}
    update_json(copy / "manifest.json", silence_cache=cache, **changes)
    return copy


def rows_of(model, work):
    """What `work` returns, and how many rows the encoder computed for it."""
    with model.profile() as profile:
        result = work()
    return result, profile.counters["encoded_frames"]
