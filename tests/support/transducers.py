"""Parakeet checkpoints for the tests, and what transformers computes from them."""

import json
import string

import torch
import transformers

LETTERS = ["<unk>", "<|nospeech|>", "<pad>", "▁", ".", *string.ascii_lowercase]
TOKENS = [*LETTERS, *(f"▁{letter}" for letter in string.ascii_lowercase)]
ENCODER = {
    "hidden_size": 128,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "intermediate_size": 256,
    "subsampling_conv_channels": 32,
    "num_mel_bins": 32,
    "initializer_range": 0.08,
}


def write_random(folder, *, encoder=None, front_end=None, **shape):
    """A checkpoint of random weights. Returns its model and its feature extractor."""
    shape = {"decoder_hidden_size": 128, "initializer_range": 0.2, **shape}
    config = transformers.ParakeetTDTConfig(
        vocab_size=len(TOKENS) + 1,
        blank_token_id=len(TOKENS),
        encoder_config=ENCODER | (encoder or {}),
        **shape,
    )
    torch.manual_seed(0)
    model = transformers.ParakeetForTDT(config).eval()
    for name, tensor in model.state_dict().items():
        if name.endswith("running_var"):
            tensor.uniform_(0.5, 2)
        elif tensor.ndim == 1:  # biases, gains and means start trivial, which would hide a mix-up
            tensor += 0.1 * torch.randn_like(tensor)
        elif "subsampling.layers" in name:  # or all frames would come out nearly alike
            tensor *= 2 / (tensor.std() * tensor[0].numel() ** 0.5)
    model.generation_config = transformers.GenerationConfig(
        decoder_start_token_id=len(TOKENS),
        pad_token_id=2,
        suppress_tokens=[config.vocab_size + i for i in range(len(config.durations))],
    )
    model.save_pretrained(folder)
    extractor = transformers.ParakeetFeatureExtractor(
        feature_size=config.encoder_config.num_mel_bins, **front_end or {}
    )
    extractor.save_pretrained(folder)
    vocabulary = {
        "model": {"vocab": {text: i for i, text in enumerate(TOKENS)}},
        "added_tokens": [],
    }
    (folder / "tokenizer.json").write_text(json.dumps(vocabulary))
    return model, extractor


@torch.no_grad()
def reference_logits(model, extractor, samples, tokens):
    """The joint's, for every frame, after the predictor has read the tokens."""
    encoded = model.get_audio_features(**_features(extractor, samples))
    frames = encoded.pooler_output[0, : encoded.attention_mask.sum()]
    prediction = model.decoder(torch.tensor([tokens]))[0, -1]
    return model.joint(encoder_hidden_states=frames, decoder_hidden_states=prediction).numpy()


def reference_tokens(model, extractor, samples):
    written = model.generate(**_features(extractor, samples), max_new_tokens=4000).sequences[0]
    return [token for token in written.tolist() if token != model.config.blank_token_id]


def _features(extractor, samples):
    return extractor(samples, sampling_rate=16000, return_tensors="pt")
