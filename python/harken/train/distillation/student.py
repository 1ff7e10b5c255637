"""The student, a copy of the teacher in PyTorch: loading it, its losses, and saving it."""

import json
import math
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import save_file
from torch import Tensor
from torch.nn import functional
from transformers import WhisperForConditionalGeneration

from harken.compile.whisper.checkpoint import WhisperCheckpoint
from harken.compile.whisper.vocabulary import Vocabulary
from harken.files import write_whole
from harken.train.distillation.labels import Example
from harken.train.workspace import team

TOKENIZER_FILES = [
    "added_tokens.json",
    "merges.txt",
    "normalizer.json",
    "preprocessor_config.json",
    "special_tokens_map.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "vocab.json",
]
_COMMON_TOKENS = 2048  # the lowest ids
_SAMPLED_TOKENS = 2048


@dataclass(frozen=True)
class Reading:
    """The student's decoder, teacher-forced on a batch of examples. Each row is one token."""

    tokens: Tensor
    teacher: Tensor  # the teacher's hidden state that chose the token
    student: Tensor
    languages: Tensor  # each window's language token; empty for an English-only model
    at_start: Tensor  # the student's hidden state where it predicts the language


@dataclass(frozen=True)
class Agreement:
    divergence: float  # nats a token
    same_choice: float  # the share of tokens for which both have the same best guess


class Student:
    """All of `model` starts frozen. Its embeddings stay so, and give the teacher's logits too."""

    def __init__(self, teacher: WhisperCheckpoint) -> None:
        model: Any = WhisperForConditionalGeneration.from_pretrained(
            teacher.folder, dtype=torch.float32
        )
        self.model = model.requires_grad_(False).to(team().device)
        self.config, self.generation = dict(teacher.config), dict(teacher.generation)
        self._folder = teacher.folder
        self._vocabulary = Vocabulary(teacher).describe()

    def tensor(self, example: Example, name: str) -> Tensor:
        values = torch.from_numpy(example.load(name)).to(self.model.device)
        return values.float() if values.is_floating_point() else values

    def read(self, examples: Sequence[Example], states: Tensor) -> Reading:
        """Teacher-force the decoder. `states` is the encoder's output for each example."""
        prompts = [states.new_tensor(self._prompt(x), dtype=torch.long) for x in examples]
        tokens = [self.tensor(example, "tokens") for example in examples]
        rows = [torch.cat([p, t[:-1]]) for p, t in zip(prompts, tokens, strict=True)]
        hidden = self.model.model.decoder(
            torch.nn.utils.rnn.pad_sequence(rows, batch_first=True),
            encoder_hidden_states=states,
            use_cache=False,
        ).last_hidden_state
        choosing = zip(hidden, prompts, rows, strict=True)
        named = len(examples) if self._vocabulary["languages"] else 0
        return Reading(
            torch.cat(tokens),
            torch.cat([self.tensor(example, "hidden") for example in examples]),
            torch.cat([h[len(prompt) - 1 : len(row)] for h, prompt, row in choosing]),
            torch.cat([prompt[1:2] for prompt in prompts])[:named],
            hidden[:named, 0],
        )

    def losses(self, reading: Reading) -> tuple[Tensor, Tensor]:
        """The divergence from the teacher, and the cross-entropy of its tokens and language."""
        targets = torch.cat([reading.tokens, reading.languages])
        classes, boost = self._classes(targets)
        table = self.model.proj_out.weight[classes]
        teacher, student = (
            functional.linear(hidden, table, boost).log_softmax(-1)
            for hidden in (reading.teacher, torch.cat([reading.student, reading.at_start]))
        )
        return (
            _divergences(teacher, student[: len(teacher)]).mean(),
            functional.nll_loss(student, torch.searchsorted(classes, targets)),
        )

    def agreement(self, readings: Sequence[Reading]) -> Agreement:
        """How closely the student matches the teacher, over the whole vocabulary."""
        divergences, same = [], []
        for reading in readings:
            teacher, student = (
                self.model.proj_out(hidden).log_softmax(-1)
                for hidden in (reading.teacher, reading.student)
            )
            divergences.append(_divergences(teacher, student))
            same.append((teacher.argmax(-1) == student.argmax(-1)).float())
        return Agreement(torch.cat(divergences).mean().item(), torch.cat(same).mean().item())

    def save(self, output: Path) -> None:
        """Copy the teacher's config and tokenizer files, so that the same tools can load this."""
        staging = output.with_name(f".{output.name}.partial")
        shutil.rmtree(staging, ignore_errors=True)  # left by a process that was killed
        staging.mkdir()
        weights = {name: t.cpu().contiguous() for name, t in self.model.state_dict().items()}
        if self.model.config.tie_word_embeddings:
            del weights["proj_out.weight"]
        save_file(weights, staging / "model.safetensors", {"format": "pt"})
        types = {name: "float32" for name in ("dtype", "torch_dtype") if name in self.config}
        write_whole(staging / "config.json", [json.dumps(self.config | types, indent=2)])
        if self.generation:
            write_whole(staging / "generation_config.json", [json.dumps(self.generation, indent=2)])
        for name in TOKENIZER_FILES:
            if (self._folder / name).exists():
                shutil.copyfile(self._folder / name, staging / name)
        staging.replace(output)

    def _prompt(self, example: Example) -> list[int]:
        known = self._vocabulary
        prompt = [known["start"]]
        if known["languages"]:
            prompt += [known["languages"][example.language], known["transcribe"]]
        return prompt if example.timestamps else [*prompt, known["no_timestamps"]]

    def _classes(self, targets: Tensor) -> tuple[Tensor, Tensor]:
        """Sampled softmax: the tokens to score, and the correction added to their logits.

        On a CPU the whole vocabulary would cost as much as the rest of a small model, so there a
        sample stands for the rare tokens that are not targets.
        """
        ids = torch.arange(len(self.model.proj_out.weight), device=targets.device)
        certain = (ids < _COMMON_TOKENS) | (ids >= self._vocabulary["end"])
        certain[targets] = True
        chance = _SAMPLED_TOKENS / len(ids) if targets.is_cpu else 1
        classes = ids[certain | (torch.rand(len(ids), device=ids.device) < chance)]
        return classes, ~certain[classes] * -math.log(chance)


def batch_at(examples: Sequence[Example], step: int, size: int) -> list[Example]:
    """The examples for a step. Each epoch has its own order."""
    places = (divmod(place, len(examples)) for place in range(step * size, (step + 1) * size))
    return [examples[_order(len(examples), epoch)[index]] for epoch, index in places]


@lru_cache(2)
def _order(count: int, epoch: int) -> list[int]:
    return list(np.random.default_rng(epoch).permutation(count))


def _divergences(teacher: Tensor, student: Tensor) -> Tensor:
    return functional.kl_div(student, teacher, reduction="none", log_target=True).sum(-1)
