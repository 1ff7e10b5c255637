"""Whisper tiny's checkpoint, and altered copies of it that are made without PyTorch."""

import json
import shutil
from functools import cache

import numpy as np
from safetensors.numpy import load_file, save_file

from harken.checkpoints import hub

EMBEDDINGS = "model.decoder.embed_tokens.weight"


@cache
def tiny_folder():
    return hub.download_checkpoint("openai/whisper-tiny")


def edit_json(path, change):
    content = json.loads(path.read_bytes())
    change(content)
    path.write_text(json.dumps(content))


def update_json(path, **changes):
    edit_json(path, lambda content: content.update(changes))


def write_copy(folder, change_weights, **config):
    """`change_weights` maps the tensors by name to those that are saved."""
    folder.mkdir(exist_ok=True)
    for name in ("config.json", "generation_config.json", "tokenizer.json"):
        shutil.copyfile(tiny_folder() / name, folder / name)
    update_json(folder / "config.json", **config)
    weights = change_weights(load_file(tiny_folder() / "model.safetensors"))
    weights = {name: np.ascontiguousarray(tensor) for name, tensor in weights.items()}
    save_file(weights, folder / "model.safetensors", {"format": "pt"})
    return folder


def write_reduced(folder):
    """One layer and one head of tiny, which compile quickly and write nonsense."""
    sizes = {384: 64, 1536: 256}

    def reduce(weights):
        return {
            name: tensor[tuple(slice(sizes.get(size, size)) for size in tensor.shape)]
            for name, tensor in weights.items()
            if ".layers." not in name or ".layers.0." in name
        }

    shape = {"layers": 1, "attention_heads": 1, "ffn_dim": 256}
    halves = {f"{half}_{k}": v for half in ("encoder", "decoder") for k, v in shape.items()}
    write_copy(folder, reduce, d_model=64, **halves)
    edit_json(folder / "generation_config.json", lambda content: content.pop("alignment_heads"))
    return folder
