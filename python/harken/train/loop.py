"""The training loop: it shows progress, and goes on after a kill as if there had been none."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path

import torch
from torch import Tensor
from tqdm import tqdm

from harken.files import replacing

_SAVE_SECONDS = 30
_WARM_UP = 0.03
_COOL_DOWN = 0.6


def fit(
    network: torch.nn.Module,
    optimisers: Sequence[torch.optim.Optimizer],
    loss_at: Callable[[int], Tensor],
    steps: int,
    checkpoint: Path,
) -> None:
    """`loss_at` gives a step's loss, and must depend on nothing but the step and the network."""
    peak_rates = [group["lr"] for each in optimisers for group in each.param_groups]
    first = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, map_location="cpu")
        first = saved["step"]
        network.load_state_dict(saved["network"])
        for optimiser, state in zip(optimisers, saved["optimisers"], strict=True):
            optimiser.load_state_dict(state)
    groups = [group for each in optimisers for group in each.param_groups]

    network.train()
    due = 0.0
    with tqdm(range(first, steps), desc="Training", total=steps, initial=first, unit="step") as bar:
        for step in bar:
            torch.manual_seed(step)
            done = (step + 0.5) / steps
            for group, rate in zip(groups, peak_rates, strict=True):
                group["lr"] = rate * min(1, done / _WARM_UP, (1 - done) / _COOL_DOWN)
            network.zero_grad()
            loss = loss_at(step)
            torch.autograd.backward(loss)
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1)
            for optimiser in optimisers:
                optimiser.step()
            bar.set_postfix_str(f"loss {loss.item():.2f}", refresh=False)
            if time.monotonic() > due or step + 1 == steps:
                _save(network, optimisers, step + 1, checkpoint)
                due = time.monotonic() + _SAVE_SECONDS
    network.eval()


def _save(
    network: torch.nn.Module, optimisers: Sequence[torch.optim.Optimizer], step: int, file: Path
) -> None:
    states = [optimiser.state_dict() for optimiser in optimisers]
    with replacing(file) as stream:
        torch.save({"step": step, "network": network.state_dict(), "optimisers": states}, stream)
