import ast
import math
import re
import typing
import zlib
from pathlib import Path

import numpy as np
import pytest

import harken
from harken._core import Use, inspection
from harken.options import text
from harken.options.keywords import FileOptions, StreamOptions
from harken.options.table import all_options, check_options, options_for
from helpers import check_result, clip, text_of, word_error


@pytest.mark.parametrize(
    ("keywords", "use"), [(FileOptions, Use.FILES), (StreamOptions, Use.STREAMS)]
)
def test_the_typed_keywords_are_the_tables(keywords, use):
    hints = typing.get_type_hints(keywords)
    assert hints.keys() == options_for(use).keys()
    scalars = {"flag": "bool", "integer": "int", "number": "float", "seconds": "float"}
    for name, option in options_for(use).items():
        hint = str(hints[name])
        assert ("abc.Sequence" in hint) == option.is_list, name
        assert scalars.get(option.type, "") in hint, name
        assert all(repr(choice) in hint for choice in option.choices or ()), name
        if "None" in hint:
            check_options({name: None}, use)
        else:
            assert not option.takes_none, name


def test_the_manual_has_each_options_default_and_uses():
    manual = (Path(__file__).parents[2] / "docs" / "options.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| `(\w+)` \| `(.+?)` \| ([a-z, ]+) \|", manual, re.MULTILINE)
    assert {name: (ast.literal_eval(default), uses) for name, default, uses in rows} == {
        name: (
            option.default,
            ", ".join(
                label.lower() for label, use in Use.__members__.items() if name in options_for(use)
            ),
        )
        for name, option in all_options().items()
    }


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("speakers", True),
        ("speakers", False),
        ("speakers", (1, 1)),
        ("speakers", (2, 5)),
        ("speakers", "channels"),
        ("hotwords", ("Ada Lovelace", "none")),
        ("replacements", {"a, b": "c=d"}),
        ("suppress_tokens", ()),
        ("temperature", (0, 0.5)),
        ("no_speech_threshold", None),
        ("vad_filter", False),
        ("initial_prompt", "none"),
    ],
)
def test_a_value_survives_the_queues_form(name, value):
    option = options_for(Use.JOBS)[name]
    assert text.parse_field(option, str(text.as_field(option, value))) == value


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"beam_size": 0}, "beam_size must be a whole number from 1 to 32, not 0"),
        ({"beam_size": 2.5}, "beam_size"),
        ({"batch_size": 10**30}, "batch_size"),
        ({"seed": 2**63}, "seed"),
        ({"temperature": []}, "temperature"),
        ({"temperature": "hot"}, "temperature"),
        ({"temperature": math.nan}, "finite"),
        ({"task": "summarise"}, "task"),
        ({"language": "klingon"}, 'does not know the language "klingon"'),
        ({"language": "en", "languages": ["de"]}, "cannot be combined"),
        ({"suppress_tokens": [99999]}, "99999"),
        ({"suppress_tokens": [50257]}, "50257"),
        ({"speakers": (3, 2)}, "speakers"),
        ({"speakers": 0}, "speakers"),
        ({"vad_filter": "no"}, "vad_filter must be true or false"),
        ({"start": 5, "end": 5}, "end must come after start"),
        ({"initial_prompt": "x" * 2**22}, "4 MiB"),
        ({"initial_prompt": b"bytes"}, "type bytes"),
        ({"log_prob_threshold": -1}, "did you mean logprob_threshold"),
    ],
)
def test_a_bad_option_is_named(tiny, options, message):
    with pytest.raises(harken.OptionError, match=message):
        tiny.iter_segments(clip("word"), **options)


@pytest.mark.parametrize("name", all_options())
def test_every_option_refuses_a_wrong_type(name):
    with pytest.raises(harken.OptionError, match=name):
        check_options(
            {name: {0: ["this"]}}, Use.FILES if name in options_for(Use.FILES) else Use.STREAMS
        )


@pytest.mark.parametrize("arguments", [{"threads": 0}, {"device": "tpu"}, {"precision": "int4"}])
def test_a_bad_way_to_load_is_named(arguments):
    with pytest.raises(harken.OptionError, match=next(iter(arguments))):
        harken.load("tiny", **arguments)


@pytest.mark.parametrize("name", ["EN", "English", "en-US", "en_GB", " en "])
def test_a_language_may_be_written_in_any_usual_way(tiny, name):
    assert tiny.transcribe(clip("word"), language=name).language == "en"


def test_numpy_values_are_options_too(tiny):
    options = {"temperature": np.arange(0, 1.1, 0.5), "beam_size": np.int64(2)}
    assert word_error(text_of("thanks"), tiny.transcribe(clip("thanks"), **options).text) == 0


def test_suppressed_tokens_are_not_written(tiny):
    banned = tiny.transcribe(clip("a")).segments[0].tokens[2]
    result = tiny.transcribe(clip("a"), suppress_tokens=[-1, banned])
    assert result.text
    assert all(banned not in segment.tokens for segment in result.segments)


def test_the_compression_ratio_is_whispers(tiny):
    result = tiny.transcribe(clip("a"))
    written = result.text.strip().encode()
    assert result.segments[0].compression_ratio == len(written) / len(zlib.compress(written))


def test_sampling_follows_its_seed(tiny):
    options = {"temperature": 1.3, "best_of": 1, "logprob_threshold": None, "max_new_tokens": 30}
    texts = [
        check_result(tiny.transcribe(clip("thanks"), seed=s, **options)).text for s in (1, 1, 2, 3)
    ]
    assert texts[0] == texts[1]
    assert len(set(texts)) > 1


@pytest.mark.parametrize(("tokens", "hotwords"), [(223, 0), (224, 0), (1000, 300)])
def test_a_long_prompt_is_trimmed_and_does_not_leak(tiny, tokens, hotwords):
    sentence = " The committee met on Tuesday to discuss the budget for the coming year."
    ids = (inspection.encode(tiny._core, sentence) * 100)[-tokens:]
    result = tiny.transcribe(
        clip("long"),
        initial_prompt=inspection.decode(tiny._core, ids),
        hotwords=[f"Zorblax{n}" for n in range(hotwords // 5)],
        condition_on_previous_text=hotwords > 0,
    )
    assert word_error(text_of("long"), check_result(result).text) < 0.1
    assert "committee" not in result.text
    assert "Zorblax" not in result.text
    assert any("223 tokens" in warning for warning in result.warnings) == (tokens > 223)
