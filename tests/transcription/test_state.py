"""Calls leave no state behind, and threads, signals and forks do not disturb each other."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import harken
from helpers import clip, clip_path, silence


@pytest.fixture(scope="module")
def tiny():
    """With two threads even in a parallel run, since sharing them is under test."""
    return harken.load("tiny", threads=2)


def endless():
    """Hours of speech: a call on it only ends in time if it is stopped."""
    samples = clip("long")
    return (samples for _ in range(500))


def test_the_first_segment_comes_before_later_windows_are_encoded(tiny):
    with tiny.profile() as profile:
        next(tiny.iter_segments(np.tile(clip("long"), 3), language="en"))
    assert sum(span.name == "encoder" for span in profile.spans) <= 2  # of a batch of 8


def run_python(code):
    command = [
        sys.executable,
        "-W",
        "ignore",
        "-c",
        code,
        str(clip_path("a")),
        str(clip_path("long")),
    ]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout


def test_one_call_does_not_leak_into_the_next(tiny):
    fresh = [
        harken.load("tiny", threads=2).transcribe(samples) for samples in (silence(3), clip("a"))
    ]
    tiny.transcribe(clip("b"), language="de", initial_prompt="Guten Morgen.", temperature=0.5)
    assert tiny.transcribe(silence(3)) == fresh[0]
    next(tiny.iter_segments(clip("long"), condition_on_previous_text=True))
    assert tiny.transcribe(clip("a")) == fresh[1]


def test_fallback_gives_the_same_tokens_every_time(tiny):
    options = {"logprob_threshold": 0, "temperature": (0.8, 1.0), "best_of": 2}
    results = [tiny.transcribe(clip("numbers"), **options) for _ in range(5)]
    assert results[0].segments[0].temperature > 0
    assert all(result == results[0] for result in results)


def test_threads_get_their_serial_results(tiny):
    calls = [
        ("a", {}),
        ("b", {"beam_size": 2}),
        ("long", {"word_timestamps": True}),
        ("numbers", {"urgent": True}),
    ]
    serial = [tiny.transcribe(clip(name), **options) for name, options in calls]
    with ThreadPoolExecutor(4) as pool:
        futures = [pool.submit(tiny.transcribe, clip(name), **options) for name, options in calls]
    assert [future.result() for future in futures] == serial


def start_endless(pool, model, **keywords):
    started = threading.Event()
    results = model.transcribe_many(endless(), progress=lambda _: started.set(), **keywords)
    future = pool.submit(list, results)
    assert started.wait(60)
    return future


def test_an_urgent_call_overtakes_a_long_one_which_can_be_cancelled(tiny):
    cancel = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        long_call = start_endless(pool, tiny, cancel=cancel)
        try:
            assert tiny.transcribe(clip("a"), urgent=True).text
            assert not long_call.done()
        finally:
            cancel.set()
        with pytest.raises(harken.Cancelled, match="cancelled"):
            long_call.result()


def test_closing_the_model_cancels_its_calls():
    with ThreadPoolExecutor(1) as pool:
        with harken.load("tiny", threads=2) as model:
            long_call = start_endless(pool, model)
        with pytest.raises(harken.Cancelled, match="closed"):
            long_call.result()
    with pytest.raises(harken.Cancelled, match="closed"):
        model.transcribe(clip("a"))


def test_the_core_works_without_the_gil_and_stops_inside_the_encoder(base):
    """A second thread cancels once the audio has been read; no Python code runs after that."""
    read, cancel, progress = threading.Event(), threading.Event(), []

    class Samples:
        def __array__(self, *_, **__):
            read.set()
            return clip("long")[: 29 * 16000]

    def cancel_once_read():
        read.wait()
        cancel.set()

    threading.Thread(target=cancel_once_read).start()
    with pytest.raises(harken.Cancelled):
        base.transcribe(Samples(), cancel=cancel, progress=progress.append, beam_size=8)
    assert max(progress, default=0) < 29


def test_an_error_in_the_progress_callback_reaches_the_caller(tiny):
    with pytest.raises(ZeroDivisionError):
        tiny.transcribe(clip("long"), progress=lambda seconds: 1 / 0)
    assert tiny.transcribe(clip("thanks")).text


def test_ctrl_c_stops_a_call_and_the_model_goes_on(tiny):
    output = run_python("""if True:
        import harken, signal, sys, threading
        model = harken.load("tiny")
        threading.Timer(1, signal.raise_signal, [signal.SIGINT]).start()
        try:
            list(model.transcribe_many([sys.argv[2]] * 500))
        except KeyboardInterrupt:
            print(model.transcribe(sys.argv[1]).text)""")
    assert output.strip() == tiny.transcribe(clip("a")).text.strip()


def test_a_forked_child_is_told_to_load_again_and_exits_cleanly(tiny):
    output = run_python("""if True:
        import harken, os, sys
        model = harken.load("tiny", threads=2)
        text = model.transcribe(sys.argv[1]).text
        for uses_model in (True, False):
            if os.fork() == 0:
                if uses_model:
                    try:
                        model.transcribe(sys.argv[1])
                    except harken.HarkenError as error:
                        print(error)
                    print(harken.load("tiny", threads=2).transcribe(sys.argv[1]).text == text)
                sys.exit(0)
            print(os.wait()[1], flush=True)
        print(model.transcribe(sys.argv[1]).text == text)""")
    message, *rest = output.splitlines()
    assert "load it again in the child" in message
    assert rest == ["True", "0", "0", "True"]


def test_python_exits_cleanly_while_a_daemon_thread_transcribes(tiny):
    assert "done" in run_python("""if True:
        import harken, sys, threading, time
        results = harken.load("tiny").transcribe_many([sys.argv[2]] * 500)
        threading.Thread(target=list, args=[results], daemon=True).start()
        time.sleep(1)
        print("done")""")


def test_the_input_is_left_untouched(tiny):
    samples = clip("a")
    tiny.transcribe(samples)
    np.testing.assert_array_equal(samples, clip("a"))
