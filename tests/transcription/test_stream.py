"""Live transcription, fed as fast as the test can, so that nothing depends on the clock."""

import asyncio
import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import harken
from harken.profiling.replay import replay
from helpers import (
    RATE,
    clip,
    clip_path,
    hiss,
    load_samples,
    longest_in,
    music,
    normalise,
    silence,
    telephone,
    text_of,
    word_error,
    words_of,
)
from streaming import check_updates, confirmed, play, transcript


def pcm(samples):
    return (samples * 32767).round().astype("<i2").tobytes()


@pytest.fixture(scope="module")
def sentence(tiny):
    return play(tiny, np.concatenate([silence(2), clip("a"), silence(1.5)]), 0.25, language="en")


def test_words_are_confirmed_while_the_speaker_goes_on(sentence, tiny):
    assert normalise(confirmed(sentence)) == normalise(text_of("a"))
    assert len(confirmed(u for u in sentence if u.time < 5).split()) >= 5
    offline = words_of(tiny.transcribe(clip("a"), language="en", word_timestamps=True))
    starts = [word.start - 2 for word in words_of(transcript(sentence))]
    assert starts == pytest.approx([word.start for word in offline], abs=0.2)


def test_a_pause_ends_the_utterance_and_confirms_its_tail(sentence):
    (ending,) = (update for update in sentence if update.utterance_ended)
    assert ending.hypothesis == ""
    assert normalise(ending.confirmed).endswith("family")
    assert 0.5 < ending.time - ending.words[-1].end < 1.2


def test_a_half_spoken_word_is_not_guessed_at(base):
    samples = clip("a")
    words = words_of(base.transcribe(samples, language="en", word_timestamps=True))
    long_ones = [index for index, word in enumerate(words) if word.end - word.start > 0.3][1:]
    assert len(long_ones) >= 3
    for index in long_ones:
        stream = base.stream(language="en")
        stream.feed(samples[: int((words[index].start + words[index].end) / 2 * RATE)])
        said = normalise("".join(word.word for word in words[:index])).split()
        shown = normalise(stream.update().hypothesis).split()
        assert shown == said[: len(shown)]
        # An unsure word may wait for 0.6 s.
        assert all(word.end > words[index].start - 0.6 for word in words[len(shown) : index - 1])


def test_the_hypothesis_does_not_flicker(tiny):
    noisy = clip("a") + hiss(20, 0.1)[: len(clip("a"))]
    updates = play(tiny, noisy, every=0.2, language="en")
    texts = [
        normalise(confirmed(updates[:end]) + u.hypothesis).split()
        for end, u in enumerate(updates, 1)
    ]
    corrects = [new[: len(old)] != old for old, new in itertools.pairwise(texts)]
    assert any(corrects)
    # Only at a pause may one correction follow another at once.
    assert sum(map(all, itertools.pairwise(corrects))) <= 1


def test_passes_reuse_the_last_ones_work(tiny):
    with tiny.profile() as profile:
        play(tiny, clip("long")[: 12 * RATE], 0.3, language="en", drafter=None)
    assert profile.counters["reused_frames"] > 0
    assert profile.counters["accepted_tokens"] > 0.4 * profile.counters["drafted_tokens"] > 0


@pytest.mark.parametrize("every", [1.3, 200])
def test_continuous_speech_has_each_word_once(tiny, every):
    """With end_silence this long, only trimming keeps the audio within a window."""
    updates = play(tiny, clip("long"), every, language="en", end_silence=5)
    assert word_error(text_of("long"), confirmed(updates)) < 0.06


def test_the_size_of_the_chunks_does_not_matter(tiny):
    """Seeded sizes, and odd counts of bytes."""
    data = pcm(np.concatenate([clip("a"), silence(3), clip("b")[: 3 * RATE]]))
    second, results = 2 * RATE, []
    random = np.random.default_rng(0)
    for sizes in (itertools.repeat(640), itertools.repeat(second), random.integers(1, 3000, 9999)):
        stream, updates, sizes = tiny.stream(language="en"), [], iter(sizes)
        for start in range(0, len(data), second):
            rest = data[start : start + second]
            while rest:
                size = next(sizes)
                stream.feed(rest[:size])
                rest = rest[size:]
            updates.append(stream.update())
        results.append(check_updates([*updates, stream.finish()]))
    assert results[0] == results[1] == results[2]
    # It stopped in mid-sentence.
    expected = normalise(f"{text_of('a')} {text_of('b')}").split()
    found = normalise(confirmed(results[0])).split()
    assert len(found) > len(text_of("a").split()) + 5
    assert word_error(" ".join(expected[: len(found)]), " ".join(found)) < 0.1


@pytest.mark.parametrize("lead", [7.0, 8.5])
def test_real_repeats_survive_a_trim(base, lead):
    opening = base.transcribe(clip("long")[: 12 * RATE], language="en", word_timestamps=True)
    cut = next(word.end for word in words_of(opening) if word.end > lead)
    repeats = np.tile(np.concatenate([clip("thanks"), silence(0.1)]), 3)
    samples = np.concatenate([clip("long")[: int(cut * RATE)], repeats, clip("a")])
    text = normalise(confirmed(play(base, samples, 0.6, language="en", end_silence=2)))
    assert text.count("thank you") == 3
    assert text.endswith(normalise(text_of("a")))


def test_a_short_end_silence_repeats_no_word(base):
    """Each utterance starts afresh here, with a lead-in that is longer than the pause before it."""
    said = clip("a")[: np.flatnonzero(np.abs(clip("a")) > 0.02)[-1]]
    samples = np.concatenate([said, silence(0.3), clip("thanks")])
    updates = play(base, samples, 1, languages=["en", "de"], multilingual=True, end_silence=0.2)
    assert sum(update.utterance_ended for update in updates) > 1
    assert normalise(confirmed(updates)).endswith("the whole family thank you")


def test_a_word_in_the_last_half_second_is_kept(base):
    updates = play(base, np.concatenate([silence(3), clip("word")]), language="en")
    assert normalise(confirmed(updates)) == normalise(text_of("word"))
    assert updates[-1].time == pytest.approx(3 + len(clip("word")) / RATE)


@pytest.mark.parametrize("language", ["en", "ru", "ja"])
@pytest.mark.parametrize("prompt", [None, "Thanks for watching."])
def test_noise_shows_nothing(tiny, language, prompt):
    hum = (0.05 * np.sin(np.arange(5 * RATE) * 2 * np.pi * 50 / RATE)).astype(np.float32)
    samples = np.concatenate([silence(5), hiss(5), hum, music(5)])
    updates = play(tiny, samples, language=language, initial_prompt=prompt)
    assert not any(update.confirmed or update.hypothesis for update in updates)


def test_silence_never_runs_the_model_and_real_thanks_are_kept(tiny):
    with tiny.profile() as profile:
        assert play(tiny, silence(20))[-1].language is None
    assert {span.name for span in profile.spans} == {"update", "voice_activity"}
    samples = np.concatenate([clip("thanks"), hiss(20, 0.002)])
    assert normalise(confirmed(play(tiny, samples, language="en"))) == "thank you"


@pytest.mark.parametrize("language", ["de", "ja"])
def test_the_language_comes_from_speech_alone(base, speech, language):
    said = longest_in(speech, language)
    updates = play(base, np.concatenate([silence(12), hiss(12), music(11), said]))
    assert {update.language for update in updates if update.time < 35} == {None}
    assert {update.language for update in updates if update.confirmed} == {language}
    expected = base.transcribe(said, language=language).text
    assert word_error(*(" ".join(text) for text in (expected, confirmed(updates)))) < 0.3


def test_each_utterance_may_have_its_own_language(base, speech):
    samples = np.concatenate([clip("a"), silence(1.5), longest_in(speech, "ru")])
    segments = transcript(play(base, samples, 1, multilingual=True)).segments
    assert (segments[0].language, segments[-1].language) == ("en", "ru")


def test_translation(base, speech):
    updates = play(base, longest_in(speech, "ru"), 1, language="ru", task="translate")
    assert len(confirmed(updates).split()) > 4
    assert confirmed(updates).isascii()


def test_a_translation_is_cut_only_at_pauses(base):
    """English into English, so that the text shows where each cut fell."""
    names = ["a", "b", "thanks", "a", "b"]
    samples = np.concatenate([x for name in names for x in (clip(name), silence(0.2))])
    updates = play(base, samples, 1, language="en", task="translate", end_silence=5)
    assert word_error(" ".join(map(text_of, names)), confirmed(updates)) < 0.06
    pieces = [update.confirmed for update in updates if update.confirmed]
    assert len(pieces) > 2
    assert all(piece[-1] in ".,!?" for piece in pieces)


@pytest.mark.parametrize("options", [{}, {"compression_ratio_threshold": None}])
def test_twelve_real_repeats_are_all_written(base, options):
    samples = np.tile(np.concatenate([clip("numbers"), silence(0.3)]), 12)
    once = normalise(base.transcribe(clip("numbers"), language="en").text)
    written = normalise(confirmed(play(base, samples, 1, language="en", **options)))
    assert written.count(once.split()[0]) == 12


def test_overload_is_reported_and_bounded_and_loses_nothing(tiny):
    samples = clip("long")
    stream = tiny.stream(language="en", max_backlog=70)
    stream.feed(samples[: 65 * RATE])
    with pytest.raises(harken.AudioError, match="max_backlog"):
        stream.feed(samples[65 * RATE :])
    behind = stream.update()
    assert behind.time + behind.lag == pytest.approx(65)
    assert behind.lag == stream.backlog > 30
    stream.feed(samples[65 * RATE :])
    assert word_error(text_of("long"), confirmed(check_updates([behind, stream.finish()]))) < 0.06


@pytest.mark.slow
def test_twenty_minutes_leave_the_work_of_a_pass_flat(tiny):
    """Benchmarks/live/streams.py measures time and memory."""
    stream, frames = tiny.stream(language="en"), []
    for lap in range(12):
        samples = np.concatenate([clip("long"), silence(120 if lap == 5 else 1)])
        updates = []
        with tiny.profile() as profile:
            for start in range(0, len(samples), RATE):
                stream.feed(samples[start : start + RATE])
                updates.append(stream.update())
        assert word_error(text_of("long"), confirmed(updates)) < 0.06
        frames.append(profile.counters["encoded_frames"])
    assert max(frames) < 1.2 * min(frames)


def test_any_rate_and_channels(tiny):
    mono = load_samples(clip_path("a"), 44100)
    updates = play(tiny, np.stack([mono, -mono], 1), 1, sample_rate=44100, channels=2)
    assert normalise(confirmed(updates)) == normalise(text_of("a"))


def test_bad_samples_are_refused_and_the_stream_goes_on(tiny):
    stream = tiny.stream(language="en")
    stream.feed(clip("a")[:RATE])
    for bad, cause in (
        (np.full(100, np.nan, np.float32), "NaN"),
        (np.zeros((100, 2), np.float32), "channels=1"),
        (np.full(100, 9000.0), "32768"),
        ("a.wav", "expected"),
    ):
        with pytest.raises(harken.AudioError, match=cause):
            stream.feed(bad)
    stream.feed(np.zeros(0, np.float32))
    stream.feed(clip("a")[RATE:])
    assert normalise(stream.finish().confirmed) == normalise(text_of("a"))
    assert stream.finish().confirmed == ""
    with pytest.raises(harken.OptionError, match="ended"):
        stream.feed(silence(1))


@pytest.mark.parametrize(
    "options",
    [
        {"beam_size": 2},
        {"speakers": "channels"},
        {"vad_filter": False},
        {"temperature": 0.4},
        {"start": 3},
        {"sample_rate": 5},
        {"channels": 0},
        {"update_interval": 0},
        {"end_silence": "soon"},
        {"max_backlog": 1, "update_interval": 2},
        {"langauge": "en"},
    ],
)
def test_options_that_cannot_work_are_refused_by_name(tiny, options):
    with pytest.raises(harken.OptionError, match=next(iter(options))):
        tiny.stream(**options)


def test_many_streams_share_a_model(tiny):
    clips = [clip(name) for name in ("a", "b", "numbers", "thanks")]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda samples: play(tiny, samples, 1), clips))
    assert together == [play(tiny, samples, 1) for samples in clips]


def test_a_file_makes_progress_beside_streams_that_never_rest(tiny):
    done = threading.Event()

    def talk():
        while not done.is_set():
            play(tiny, clip("a")[: 3 * RATE], 0.2, language="en")

    with ThreadPoolExecutor(5) as pool:
        talkers = [pool.submit(talk) for _ in range(4)]
        try:
            text = pool.submit(tiny.transcribe, clip("b")).result(timeout=120).text
        finally:
            done.set()
    assert [talker.exception() for talker in talkers] == [None] * 4
    assert word_error(text_of("b"), text) < 0.1


def test_closing_a_finished_stream_ends_its_loop_quietly(tiny):
    stream = tiny.stream(language="en")
    stream.feed(clip("thanks"))
    stream.end()
    assert normalise(confirmed(stream.close() or update for update in stream)) == "thank you"


def test_without_the_no_speech_guard_an_invented_ending_stays_as_in_a_file(tiny):
    def live(samples, **options):
        stream = tiny.stream(language="en", **options)
        stream.feed(samples)
        return stream.finish().confirmed

    # Cut within the word after "Most of them came from", tiny makes up an ending.
    speech = clip("long")
    cuts = (speech[end - 2 * RATE : end] for end in range(615429, 622000, 160))
    samples = next(cut for cut in cuts if live(cut) != live(cut, no_speech_threshold=None))
    for options in ({}, {"no_speech_threshold": None}):
        whole = tiny.transcribe(samples, language="en", without_timestamps=True, **options)
        assert live(samples, **options) == whole.text


def test_iterating_while_another_thread_feeds(tiny):
    stream, shown = tiny.stream(language="en"), threading.Event()

    def record():
        stream.feed(clip("a")[: 3 * RATE])
        shown.wait(60)
        stream.feed(clip("a")[3 * RATE :])
        stream.end()

    threading.Thread(target=record).start()
    updates = [shown.set() or update for update in stream]
    assert updates[0].hypothesis.startswith(" The children")
    assert normalise(confirmed(check_updates(updates))) == normalise(text_of("a"))


def test_asyncio(tiny):
    async def listen():
        stream, updates = tiny.stream(language="en"), []
        stream.feed(clip("a")[: 3 * RATE])
        async for update in stream:
            if not updates:
                stream.feed(clip("a")[3 * RATE :])
                stream.end()
            updates.append(update)

        idle = tiny.stream()
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(anext(aiter(idle)), 0.1)
        with pytest.raises(harken.Cancelled):
            idle.update()
        return updates

    assert normalise(confirmed(asyncio.run(listen()))) == normalise(text_of("a"))


def test_closing_the_stream_or_its_model_ends_a_loop():
    model = harken.load("tiny", threads=1)
    for close in (lambda stream: stream.close(), lambda _: model.close()):
        stream = model.stream()
        threading.Timer(0.05, close, [stream]).start()
        with pytest.raises(harken.Cancelled):
            list(stream)


def test_a_longer_interval_means_fewer_passes(tiny):
    timed = list(replay(tiny.stream(language="en", update_interval=2), clip("a"), RATE))
    assert len(timed) <= 3
    assert all(each.shown >= each.update.time + each.seconds - 1e-3 for each in timed)
    assert normalise(confirmed(each.update for each in timed)) == normalise(text_of("a"))


def test_a_replay_in_real_time_hears_no_audio_before_it_is_spoken(tiny):
    timed = list(replay(tiny.stream(language="en"), clip("a"), RATE, real_time=True))
    assert all(each.shown >= each.update.time - 1e-3 for each in timed)
    assert normalise(confirmed(each.update for each in timed)) == normalise(text_of("a"))


@pytest.mark.parametrize("name", ["word", "thanks"])
@pytest.mark.parametrize("noise", [0, 0.001, 0.003])
def test_a_short_reply_gives_the_text_of_its_file(base, name, noise):
    reply = np.concatenate([silence(0.7), clip(name), silence(1)])
    reply = 0.1 * telephone(reply + hiss(len(reply) / RATE, noise))
    text = base.transcribe(reply, language="en").text
    assert normalise(text) == normalise(text_of(name))
    assert normalise(confirmed(play(base, reply, 0.2, language="en"))) == normalise(text)


def test_a_stream_writes_speech_that_its_prompt_already_holds(base):
    samples = np.concatenate([clip("a"), silence(0.3), clip("b")])
    updates = play(base, samples, 3, language="en", initial_prompt=text_of("a"))
    assert word_error(f"{text_of('a')} {text_of('b')}", confirmed(updates)) < 0.1


@pytest.mark.parametrize("third", [3.9, 4, 4.1])
def test_one_pass_that_fails_loses_no_word(base, third):
    """base loops on this clip if it ends at 4 s, after some words have been confirmed."""
    stream, updates = base.stream(language="en"), []
    *parts, rest = np.split(clip("a"), [round(RATE * seconds) for seconds in (1.9, 2, third)])
    for part in parts:
        stream.feed(part)
        updates.append(stream.update())
    stream.feed(rest)
    assert word_error(text_of("a"), confirmed([*updates, stream.finish()])) == 0
