"""Checkpoints that fix their language or task, or that add tokens."""

import shutil

import numpy as np
import pytest
import torch
import transformers
from safetensors.numpy import load_file

import harken
from checkpoints import features, tiny_tokenizer
from harken.compile.whisper.checkpoint import WhisperCheckpoint
from harken.compile.whisper.vocabulary import Vocabulary
from helpers import check_result, clip, text_of, word_error, words_of
from tiny_checkpoint import EMBEDDINGS, edit_json, tiny_folder, update_json, write_copy

START, ENGLISH, GERMAN = 50258, 50259, 50261
TRANSLATE, TRANSCRIBE, NO_TIMESTAMPS = 50358, 50359, 50363
FIRST_ADDED = 51865
REPLACED = " the"


def write_extended(folder, names, added_rows):
    """tiny with these tokens added. `added_rows` makes the new embeddings from the old table."""
    table = load_file(tiny_folder() / "model.safetensors")[EMBEDDINGS]
    table = np.concatenate([table, added_rows(table)])
    write_copy(folder, lambda weights: weights | {EMBEDDINGS: table}, vocab_size=len(table))
    tokens = [{"id": id, "content": name} for id, name in enumerate(names, FIRST_ADDED)]
    edit_json(folder / "tokenizer.json", lambda content: content["added_tokens"].extend(tokens))
    return folder


@pytest.fixture(scope="module")
def extended(tmp_path_factory):
    """tiny with two words, a language and an unused row added, which stand for tokens it knows."""
    replaced = tiny_tokenizer().encode(REPLACED, add_special_tokens=False).ids[0]
    folder = write_extended(
        tmp_path_factory.mktemp("extended"),
        [" [UH]", "<|en-au|>", "[UM]"],
        # The last row would win wherever the first does, if it were not forbidden.
        lambda table: [table[replaced], table[ENGLISH], table[0], 1.1 * table[replaced]],
    )

    def configure(generation):
        generation["lang_to_id"]["<|en-au|>"] = FIRST_ADDED + 1
        generation["suppress_tokens"].append(replaced)
        generation["language"] = "<|en-au|>"

    edit_json(folder / "generation_config.json", configure)
    bundle = harken.compile_model(folder, output_dir=folder / "bundle")
    return harken.load(bundle, threads=2)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"without_timestamps": True},
        {"word_timestamps": True, "speakers": 1},
        {"beam_size": 3},
        {"drafter": "tiny"},
    ],
    ids=str,
)
def test_an_added_word_is_written_as_text(extended, tiny, options):
    original = tiny.transcribe(clip("a"), **options)
    assert f"{REPLACED} " in original.text
    result = check_result(extended.transcribe(clip("a"), **options))
    assert result.text == original.text.replace(f"{REPLACED} ", " [UH] ")
    assert [s.end for s in result.segments] == pytest.approx(
        [s.end for s in original.segments], abs=0.1
    )
    if "word_timestamps" in options:
        assert " [UH]" in [word.word for word in words_of(result)]


def test_an_added_word_is_written_by_a_stream(extended):
    stream = extended.stream()
    stream.feed(clip("a"))
    assert word_error(text_of("a").replace(f"{REPLACED} ", " uh "), stream.finish().confirmed) == 0


def test_a_fixed_language_gives_way_to_the_callers_choice(extended):
    def language(**options):
        return extended.transcribe(clip("thanks"), **options).language

    assert language() == language(language="en-au") == "en-au"
    assert language(language="English") == language(languages=["de", "en"]) == "en"


def test_a_fixed_task_gives_way_to_the_callers_choice(tiny, tmp_path):
    bundle = shutil.copytree(harken.compile_model("tiny"), tmp_path / "bundle")
    update_json(bundle / "manifest.json", defaults={"language": "de", "task": "translate"})
    fixed, audio, brief = harken.load(bundle), clip("thanks"), {"temperature": 0}
    translated, transcribed = (
        tiny.transcribe(audio, language="de", task=task, **brief)
        for task in ("translate", "transcribe")
    )
    assert translated != transcribed
    assert fixed.transcribe(audio, **brief) == translated
    assert fixed.transcribe(audio, task="transcribe", **brief) == transcribed


@pytest.fixture
def fine_tune(reduced, tmp_path):
    def configure(generation, **config):
        folder = shutil.copytree(reduced, tmp_path / "fine-tune")
        update_json(folder / "generation_config.json", **generation)
        update_json(folder / "config.json", **config)
        return folder

    return configure


@pytest.mark.parametrize(
    "generation",
    [
        {"language": "german"},
        {"language": "de", "task": "translate"},
        {"language": "<|de|>", "forced_decoder_ids": [[1, ENGLISH], [2, TRANSLATE]]},
        {"forced_decoder_ids": [[1, ENGLISH], [2, TRANSCRIBE]]},
        {"forced_decoder_ids": [[1, GERMAN], [2, TRANSLATE], [3, NO_TIMESTAMPS]]},
    ],
    ids=str,
)
def test_the_defaults_give_the_prompt_of_transformers(fine_tune, generation):
    folder = fine_tune(generation)
    reference = transformers.WhisperForConditionalGeneration.from_pretrained(folder)
    with torch.no_grad():
        output = reference.generate(
            **features(clip("word")), max_new_tokens=1, return_dict_in_generate=True
        )
    vocabulary = Vocabulary(WhisperCheckpoint(folder))
    tokens, defaults = vocabulary.describe(), vocabulary.defaults()
    language, task = tokens["languages"][defaults["language"]], defaults.get("task", "transcribe")
    assert output.sequences[0, :3].tolist() == [START, language, tokens[task]]


@pytest.mark.parametrize(
    ("generation", "forced", "expected"),
    [
        ({}, ENGLISH, {}),
        ({"forced_decoder_ids": None}, ENGLISH, {}),
        ({"forced_decoder_ids": None}, GERMAN, {"language": "de"}),
        ({"task": "transcribe"}, GERMAN, {}),
        ({"language": "de", "is_multilingual": False}, GERMAN, {}),
    ],
)
def test_the_english_in_openais_config_is_not_obeyed(fine_tune, generation, forced, expected):
    folder = fine_tune(generation, forced_decoder_ids=[[1, forced], [2, TRANSCRIBE]])
    assert Vocabulary(WhisperCheckpoint(folder)).defaults() == expected


def test_an_added_control_token_is_no_language(tmp_path):
    folder = write_extended(tmp_path, ["<|pad|>", "<|kab|>"], lambda table: table[:2])
    languages = Vocabulary(WhisperCheckpoint(folder)).describe()["languages"]
    assert ("pad" in languages, "kab" in languages) == (False, True)


def test_a_fixed_language_without_a_token_is_reported(fine_tune):
    with pytest.warns(UserWarning, match="'klingon', which has no token"):
        assert Vocabulary(WhisperCheckpoint(fine_tune({"language": "klingon"}))).defaults() == {}


def test_embeddings_that_were_cut_short_are_named(fine_tune):
    with pytest.raises(harken.ModelError, match="has 50365 tokens, but Whisper's timestamps"):
        Vocabulary(WhisperCheckpoint(fine_tune({}, vocab_size=50365)))
