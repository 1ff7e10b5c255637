"""transformers' tokens, and the options with which Harken should give the same."""

import torch

from checkpoints import features, tiny_reference

EXACT = {"silence_cache": False, "vad_filter": False, "temperature": 0}
START = [50258, 50259, 50359]


def generated(samples, reference=None, pad_with_zeros=False, **options):
    """The text and timestamp tokens that transformers writes, by default with tiny."""
    reference = reference or tiny_reference()
    options = {"language": "en", "return_timestamps": True, **options}
    inputs = features(samples, reference.config.num_mel_bins)
    if pad_with_zeros:  # from the first frame that no sample reaches
        inputs.input_features[..., (len(samples) + 200) // 160 + 1 :] = 0
    tokens = reference.generate(**inputs, **options)[0].tolist()
    ids = reference.generation_config
    special = range(ids.eos_token_id, ids.no_timestamps_token_id + 1)
    return [token for token in tokens if token not in special]


def tokens_of(result):
    return [token for segment in result.segments for token in segment.tokens]


def log_probabilities(logits):
    return torch.from_numpy(logits).log_softmax(-1).numpy()
