"""The training loop. It shows progress, and after a kill resumes exactly where it last saved."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path

import torch
from accelerate.utils import broadcast, reduce  # type: ignore[import-untyped]
from torch import Tensor
from tqdm import tqdm

from harken.files import replacing
from harken.train.workspace import team

_SAVE_SECONDS = 30
_MAX_SAVING_SHARE = 0.03  # of the time; a large network saves less often to stay within it
_WARM_UP = 0.03
_COOL_DOWN = 0.6


def fit(
    network: torch.nn.Module,
    optimisers: Sequence[torch.optim.Optimizer],
    loss_at: Callable[[int], Tensor],
    steps: int,
    checkpoint: Path,
) -> None:
    """`loss_at` gives a step's loss, and must depend on nothing but the step and the network.

    Several processes take a step each, and make one update from the mean of their gradients.
    """
    processes, leads = team().num_processes, team().is_main_process
    peak_rates = [group["lr"] for each in optimisers for group in each.param_groups]
    first = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, map_location="cpu")
        first = saved["step"]
        network.load_state_dict(saved["network"])
        for optimiser, state in zip(optimisers, saved["optimisers"], strict=True):
            optimiser.load_state_dict(state)
    groups = [group for each in optimisers for group in each.param_groups]
    trained = [parameter for group in groups for parameter in group["params"]]
    broadcast(network.state_dict())  # machines may have initialised it with different rounding

    network.train()
    due = 0.0
    with tqdm(desc="Training", total=steps, initial=first, unit="step", disable=not leads) as bar:
        for start in range(first, steps, processes):
            step, end = start + team().process_index, min(start + processes, steps)
            torch.manual_seed(step)
            done = (start + end) / 2 / steps
            for group, rate in zip(groups, peak_rates, strict=True):
                group["lr"] = rate * min(1, done / _WARM_UP, (1 - done) / _COOL_DOWN)
            network.zero_grad()
            if step < end:
                loss = loss_at(step)
                torch.autograd.backward(loss)
                bar.set_postfix_str(f"loss {loss.item():.3g}", refresh=False)
            if processes > 1:
                _average_gradients(trained, end - start)
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1)
            for optimiser in optimisers:
                optimiser.step()
            if leads and (time.monotonic() >= due or end == steps):
                began = time.monotonic()
                _save(network, optimisers, end, checkpoint)
                due = began + max(_SAVE_SECONDS, (time.monotonic() - began) / _MAX_SAVING_SHARE)
            bar.update(end - start)
    network.eval()


def _average_gradients(parameters: Sequence[Tensor], count: int) -> None:
    """Use one all-reduce. In the last update, some processes may have had no step."""
    own = [torch.zeros_like(p) if p.grad is None else p.grad for p in parameters]
    mean = reduce(torch.cat([gradient.flatten() for gradient in own]), "sum") / count
    for parameter, part in zip(parameters, mean.split([g.numel() for g in own]), strict=True):
        parameter.grad = part.view_as(parameter)


def _save(
    network: torch.nn.Module, optimisers: Sequence[torch.optim.Optimizer], step: int, file: Path
) -> None:
    states = [optimiser.state_dict() for optimiser in optimisers]
    with replacing(file) as stream:
        torch.save({"step": step, "network": network.state_dict(), "optimisers": states}, stream)
