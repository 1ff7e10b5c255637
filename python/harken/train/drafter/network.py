"""The recurrent drafter in PyTorch. The core's recurrent_network.cpp runs it."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from harken.compile.whisper.drafter_file import HEADS, KEY_SIZE, REACH, REACH_BACK, SIZE

IGNORED = -100

_DROPOUT = 0.15
_HIDDEN_DROPOUT = 0.3  # higher, since a hidden state is unique and easily memorised
_POINTER_WEIGHT = 0.3
_DEPTH_DECAY = 0.85
_SAMPLED_CLASSES = 2560


@dataclass(frozen=True)
class Batch:
    """A chain starts at one token of a window, and its targets are the tokens after that."""

    audio: Tensor  # windows x frames x width
    lengths: Tensor  # windows
    hidden: Tensor  # windows x chains x width; zeros before the first token
    classes: Tensor  # windows x chains x (depth + 1); IGNORED past the end
    frames: Tensor  # the same shape: where each was spoken

    def to(self, device: torch.device) -> "Batch":
        return Batch(*(tensor.to(device) for tensor in vars(self).values()))


def _product(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """A linear layer as a convolution, which on AMD CPUs is 1.5x as fast as PyTorch's product.

    Each new shape is compiled, so rows are padded.
    """
    rows = x.reshape(-1, x.shape[-1])
    image = functional.pad(rows, (0, 0, 0, -len(rows) % 64))[None, :, None].permute(0, 3, 1, 2)
    result = functional.conv2d(image, weight[..., None, None], bias).permute(0, 2, 3, 1)
    return result.reshape(-1, len(weight))[: len(rows)].reshape(*x.shape[:-1], -1)


class _Linear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        return _product(input, self.weight, self.bias)


class DrafterNetwork(nn.Module):
    audio_mean: Tensor
    audio_scale: Tensor

    def __init__(self, embeddings: Tensor, width: int, listens: bool) -> None:
        """`embeddings`, classes x SIZE, initialise the table that input and output share."""
        super().__init__()
        self.listens = listens
        self.initial = _Linear(width, SIZE)
        self.input_gates = _Linear(SIZE, 3 * SIZE)
        self.state_gates = _Linear(SIZE, 3 * SIZE)
        self.mix = _Linear((1 + HEADS if listens else 1) * SIZE, 2 * SIZE)
        self.project = _Linear(2 * SIZE, SIZE)
        self.output = _Linear(SIZE, len(embeddings))
        self.output.weight.data = embeddings.clone()
        if listens:
            self.register_buffer("audio_mean", torch.zeros(width))
            self.register_buffer("audio_scale", torch.ones(width))
            self.audio = _Linear(width, SIZE)
            self.convolutions = nn.ModuleList(_Linear(3 * SIZE, SIZE) for _ in range(2))
            self.feature_norm = nn.LayerNorm(SIZE)
            self.keys = _Linear(SIZE, HEADS * KEY_SIZE)
            self.query = _Linear(SIZE, HEADS * (KEY_SIZE + REACH))

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The output layer's input for each target, and the pointing head's loss."""
        states = self._states(batch)
        wanted = batch.classes[..., 1:] != IGNORED
        pointer_loss = states.new_zeros(())
        if self.listens:
            attended, pointer_loss = self._attend(states, batch)
            states = torch.cat([states, attended], -1)
        mixed = self._drop(functional.gelu(self.mix(self._drop(states[wanted]))))
        return self.project(mixed), pointer_loss

    def loss(self, batch: Batch) -> Tensor:
        outputs, pointer_loss = self(batch)
        targets = batch.classes[..., 1:]
        wanted = targets != IGNORED
        depths = torch.arange(targets.shape[-1], device=targets.device).expand_as(targets)
        weights = _DEPTH_DECAY ** depths[wanted]
        losses = self._sampled_cross_entropy(outputs, targets[wanted])
        total: Tensor = (losses * weights).sum() / weights.sum() + _POINTER_WEIGHT * pointer_loss
        return total

    def _sampled_cross_entropy(self, outputs: Tensor, targets: Tensor) -> Tensor:
        """Sampled softmax over the targets, the commonest classes and a sample of the others."""
        bias = self.output.bias
        priority = torch.rand_like(bias)
        priority[bias.topk(_SAMPLED_CLASSES // 3).indices] = 2
        priority[targets] = 2
        certain = priority == 2
        count = min(len(bias), max(_SAMPLED_CLASSES, int(certain.sum()) + _SAMPLED_CLASSES // 4))
        chosen = priority.topk(count).indices.sort().values
        boost = ((~certain).sum() / (~certain[chosen]).sum()).log().nan_to_num()
        logits = _product(outputs, self.output.weight[chosen], (bias + boost * ~certain)[chosen])
        places = torch.searchsorted(chosen, targets)
        return functional.cross_entropy(logits, places, reduction="none")

    def _drop(self, x: Tensor, share: float = _DROPOUT) -> Tensor:
        return functional.dropout(x, share, self.training)

    def _states(self, batch: Batch) -> Tensor:
        hidden = functional.layer_norm(batch.hidden, batch.hidden.shape[-1:])
        started = batch.hidden.any(-1, keepdim=True)
        state = torch.tanh(self.initial(self._drop(hidden, _HIDDEN_DROPOUT))) * started
        read = batch.classes[..., :-1].clamp(min=0)
        if self.training:  # randomly replace inputs with class 0, the unknown token
            read = read * (torch.rand(read.shape, device=read.device) > 0.04)
        states = []
        for x in self.input_gates(functional.embedding(read, self.output.weight)).unbind(2):
            (x_reset, x_update, x_new), (reset, update, new) = (
                gates.chunk(3, -1) for gates in (x, self.state_gates(state))
            )
            fresh = torch.tanh(x_new + torch.sigmoid(x_reset + reset) * new)
            state = torch.lerp(fresh, state, torch.sigmoid(x_update + update))
            states.append(state)
        return torch.stack(states, 2)

    def _features(self, batch: Batch) -> Tensor:
        windows, frames, width = batch.audio.shape
        live = (torch.arange(frames, device=batch.audio.device) < batch.lengths[:, None])[..., None]
        scale = self._drop(self.audio_scale.expand(windows, 1, width))
        x = self.audio((batch.audio - self.audio_mean).mul_(scale)) * live
        for gap, convolution in zip((1, 2), self.convolutions, strict=True):
            padded = functional.pad(x, (0, 0, gap, gap))
            taps = torch.cat([padded[:, :frames], x, padded[:, 2 * gap :]], -1)
            x = (x + functional.gelu(convolution(taps))) * live
        features: Tensor = self.feature_norm(x)
        return features

    def _attend(self, states: Tensor, batch: Batch) -> tuple[Tensor, Tensor]:
        """In training, each step attends from the frame where the model found the token before."""
        features = self._features(batch)
        windows, frames, _ = features.shape
        queries = self.query(states.flatten(1, 2)).unflatten(-1, (HEADS, -1)).transpose(1, 2)
        keys = self.keys(features).unflatten(-1, (HEADS, -1)).permute(0, 2, 3, 1)

        origins = batch.frames[..., :-1].flatten(1) - REACH_BACK
        places = origins[:, None, :, None] + torch.arange(REACH, device=origins.device)
        outside = (places < 0) | (places >= batch.lengths[:, None, None, None])
        places = places.clamp(0, frames - 1).expand(-1, HEADS, -1, -1)
        scores = (queries[..., :KEY_SIZE] @ keys).gather(-1, places) / 8 + queries[..., KEY_SIZE:]
        weights = scores.masked_fill(outside, -1e9).softmax(-1)
        spread = weights.new_zeros(*weights.shape[:-1], frames).scatter_add(-1, places, weights)
        attended = (spread.flatten(1, 2) @ features).unflatten(1, (HEADS, -1)).transpose(1, 2)

        # The model's own attention is a frame or so off, so a near miss counts as right.
        near = (places[:, 0] - batch.frames[..., 1:].flatten(1)[..., None]).abs() <= 1
        known = (batch.classes[..., 1:].flatten(1) != IGNORED) & near.any(-1)
        misses = -((weights[:, 0] * near).sum(-1) + 1e-3).log()
        pointer_loss = (misses * known).sum() / known.sum().clamp(min=1)
        return attended.reshape(windows, *states.shape[1:3], -1), pointer_loss
