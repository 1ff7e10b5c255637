"""The real tiny model against transformers."""

import numpy as np
import pytest
import torch
from transformers import WhisperForConditionalGeneration

import harken
from checkpoints import reference_logits, tiny_reference, tiny_tokenizer
from harken._core import tools
from helpers import clip, load_samples, longest_in, recorded
from parity import EXACT, START, generated, log_probabilities, tokens_of


@pytest.fixture(scope="module")
def fp32():
    return harken.load("tiny", precision="fp32", threads=2)


@pytest.mark.parametrize("name", ["a", "b", "numbers", "word"])
def test_fp32_gives_the_same_tokens(fp32, name):
    assert tokens_of(fp32.transcribe(clip(name), language="en", **EXACT)) == generated(clip(name))


def test_fp32_gives_the_same_tokens_on_recorded_speech(fp32, speech):
    for row in recorded(speech, "short")[:5]:
        samples = load_samples(row["path"])
        assert tokens_of(fp32.transcribe(samples, language="en", **EXACT)) == generated(samples)


@pytest.mark.slow
def test_an_english_only_model_gives_the_same_tokens(speech):
    reference = WhisperForConditionalGeneration.from_pretrained("openai/whisper-tiny.en")
    with harken.load("tiny.en", precision="fp32", threads=2) as model:
        for row in recorded(speech, "short")[:5]:
            samples = load_samples(row["path"])
            expected = generated(samples, reference, language=None)
            assert tokens_of(model.transcribe(samples, **EXACT)) == expected


def test_without_timestamps(fp32):
    result = fp32.transcribe(clip("a"), language="en", without_timestamps=True, **EXACT)
    assert tokens_of(result) == generated(clip("a"), return_timestamps=False)


def test_a_prompt_steers_it_the_same_way(fp32):
    prompt = "ALL OF THIS IS WRITTEN IN CAPITALS, AND SO IS WHAT FOLLOWS"
    ids = torch.tensor(
        [50361, *tiny_tokenizer().encode(f" {prompt}", add_special_tokens=False).ids]
    )
    found = tokens_of(fp32.transcribe(clip("a"), language="en", initial_prompt=prompt, **EXACT))
    assert found == generated(clip("a"), prompt_ids=ids)
    assert found != generated(clip("a"))


def test_translation_and_detection(fp32, speech):
    samples = longest_in(speech, "de")
    result = fp32.transcribe(samples, task="translate", **EXACT)
    assert result.language == "de"
    assert tokens_of(result) == generated(samples, language="de", task="translate")


def test_scores_are_the_references(fp32):
    options = {"language": "en", "without_timestamps": True, "suppress_tokens": [], **EXACT}
    (segment,) = fp32.transcribe(clip("a"), **options).segments
    tokens = [*START, 50363, *segment.tokens, 50257]
    logits = reference_logits(tiny_reference(), clip("a"), tokens[:-1])
    assert segment.no_speech_prob == pytest.approx(
        np.exp(log_probabilities(logits)[0, 50362]), rel=1e-2
    )
    chosen = log_probabilities(logits[3:, :50258])[np.arange(len(tokens) - 4), tokens[4:]]
    assert segment.avg_logprob == pytest.approx(chosen.mean(), abs=2e-3)


def test_beam_search_finds_likelier_text_than_greedy(tiny, speech):
    gains = []
    for row in recorded(speech, "languages", "ru")[:6]:
        options = {"language": "ru", "temperature": 0, "without_timestamps": True}
        greedy, beam = (tiny.transcribe(row["path"], beam_size=n, **options) for n in (1, 5))
        gains.append(beam.segments[0].avg_logprob - greedy.segments[0].avg_logprob)
    assert np.mean(gains) > 0.02


def test_beam_search_agrees_on_clear_speech(fp32):
    result = fp32.transcribe(
        clip("b"), language="en", beam_size=3, without_timestamps=True, **EXACT
    )
    assert tokens_of(result) == generated(clip("b"), num_beams=3, return_timestamps=False)


@pytest.mark.parametrize(
    ("precision", "silence_cache", "limit"),
    [("fp32", False, 1e-6), ("fp16", False, 1e-6), ("int8", False, 2e-3), ("int8", True, 1e-2)],
)
def test_next_token_divergence(precision, silence_cache, limit):
    tokens = START + generated(clip("b"))
    model = harken.load("tiny", precision=precision, threads=2)
    found = log_probabilities(
        tools.logits(model._core, clip("b"), tokens, silence_cache).astype(float)
    )
    expected = log_probabilities(
        reference_logits(tiny_reference(), clip("b"), tokens).astype(float)
    )
    assert (np.exp(expected) * (expected - found)).sum(-1).mean() < limit
