"""Whisper checkpoints for the tests, and what transformers computes from them."""

import json
from functools import cache

import numpy as np
import torch
import transformers

from tiny_checkpoint import tiny_folder

# vocabulary size, end, start, translate, transcribe, previous, no speech, no timestamps, 0.00 s
ENGLISH = (51864, 50256, 50257, 50357, 50358, 50360, 50361, 50362, 50363)
MULTILINGUAL = (51865, 50257, 50258, 50358, 50359, 50361, 50362, 50363, 50364)
V3 = (51866, 50257, 50258, 50359, 50360, 50362, 50363, 50364, 50365)


@cache
def tiny_reference():
    return transformers.WhisperForConditionalGeneration.from_pretrained(tiny_folder()).eval()


@cache
def tiny_tokenizer():
    import tokenizers

    return tokenizers.Tokenizer.from_file(str(tiny_folder() / "tokenizer.json"))


def features(samples, bands=80):
    extractor = transformers.WhisperFeatureExtractor(feature_size=bands)
    return extractor(samples, sampling_rate=16000, return_tensors="pt", return_attention_mask=True)


@torch.no_grad()
def reference_logits(model, samples, tokens):
    mel = features(samples, model.config.num_mel_bins).input_features
    return model(mel, decoder_input_ids=torch.tensor([tokens])).logits[0].numpy()


def relative_error(found, expected):
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


def write_random(folder, family=MULTILINGUAL, *, dtype=torch.float32, generation=None, **shape):
    """A checkpoint of random weights in a real family's token layout. Returns it as saved."""
    size, end, start = family[:3]
    settings = {"d_model": 128, "encoder_layers": 2, "decoder_layers": 2, "init_std": 0.08, **shape}
    heads, inner = settings["d_model"] // 64, settings["d_model"] * 4
    config = transformers.WhisperConfig(
        vocab_size=size,
        encoder_attention_heads=heads,
        decoder_attention_heads=heads,
        encoder_ffn_dim=inner,
        decoder_ffn_dim=inner,
        pad_token_id=end,
        bos_token_id=end,
        eos_token_id=end,
        decoder_start_token_id=start,
        **settings,
    )
    torch.manual_seed(0)
    model = transformers.WhisperForConditionalGeneration(config).eval()
    with torch.no_grad():  # biases and gains start trivial, which would hide a mix-up
        for parameter in model.parameters():
            if parameter.ndim == 1:
                parameter += 0.1 * torch.randn_like(parameter)
    model.to(dtype).save_pretrained(folder)
    (folder / "generation_config.json").write_text(json.dumps(generation or {}))
    _write_tokenizer(folder, family)
    return model.float()


def _write_tokenizer(folder, family):
    real = json.loads((tiny_folder() / "tokenizer.json").read_bytes())
    end = family[1]
    special = [token["content"] for token in real["added_tokens"] if token["id"] < 50364]
    if family == V3:
        special.insert(special.index("<|translate|>"), "<|yue|>")
    text = {name: index for name, index in real["model"]["vocab"].items() if index < end}
    (folder / "vocab.json").write_text(json.dumps(text))
    (folder / "added_tokens.json").write_text(
        json.dumps({s: i for i, s in enumerate(special, end)})
    )
