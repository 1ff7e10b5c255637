"""Processes are killed and the database crashes, and every job still gets one result."""

import random
import time
from concurrent.futures import ThreadPoolExecutor

import httpx2
import numpy as np
import pytest

from helpers import RATE, clip, clip_path, encode, normalise, text_of, word_error
from service import RECORDINGS, refusal, until

NAMES = ("thanks", "word")


def submit_surely(server, number):
    """Submit as a careful client does: retry under one idempotency key until it is accepted."""
    name = NAMES[number % 2]

    def attempt():
        try:
            headers = {"Idempotency-Key": str(number)}
            response = server.post(RECORDINGS, clip_path(name), name, headers, language="en")
        except httpx2.TransportError:
            return None
        assert response.status_code in (200, 201, 503), response.text
        return response.is_success and response.json()["id"]

    return until(attempt, "the server to take a job")


def check_one_result_each(server, ids):
    for number, id in enumerate(ids):
        server.wait(id)
        assert word_error(text_of(NAMES[number % 2]), server.export(id, "txt").text) == 0
    assert sum(server.counts().values()) == len(set(ids)) == len(ids)
    hits = server.search("thank", limit=1000) + server.search("yes", limit=1000)
    assert sorted(hit["recording"] for hit in hits) == sorted(ids)


def test_a_dead_workers_jobs_are_taken_over_across_a_database_crash(
    start, postgres, database_url, tmp_path
):
    shared = ("--database", database_url, "--storage", tmp_path / "shared")
    server = start("serve", "--no-worker", *shared)
    ids = [submit_surely(server, number) for number in range(24)]
    doomed = start("worker", *shared)
    until(lambda: server.counts()["running"], "the worker to begin")
    doomed.kill()
    assert server.counts()["running"]

    postgres.crash()
    assert refusal(server.http.get("/health")) == (503, "database_unavailable")
    postgres.start()
    start("worker", *shared)
    check_one_result_each(server, ids)


@pytest.mark.slow
def test_200_jobs_on_postgresql_with_two_workers(start, postgres, database_url, tmp_path):
    shared = ("--database", database_url, "--storage", tmp_path / "shared")
    server = start("serve", "--no-worker", *shared)
    first, second = start("worker", *shared), start("worker", *shared)

    def crash_database():
        postgres.crash()
        time.sleep(3)
        postgres.start()
        until(lambda: server.http.get("/health").is_success, "the database")

    crashes = [server.restart, first.restart, crash_database, second.restart, server.restart]
    run_200_jobs(server, [*crashes, first.restart, crash_database])


@pytest.mark.slow
def test_200_jobs_on_sqlite(start):
    server = start("serve")
    run_200_jobs(server, [server.restart] * 6)


def run_200_jobs(server, crashes):
    """Jobs arrive in waves, so that each crash hits both uploads and running jobs."""
    rng, submitted = random.Random(0), []
    with ThreadPoolExecutor(2) as pool:
        for wave, crash in zip(np.array_split(range(200), len(crashes)), crashes, strict=True):
            submitted += [pool.submit(submit_surely, server, int(number)) for number in wave]
            submitted[-rng.randint(5, 15)].result()
            until(lambda: server.counts()["running"], "a running job")
            crash()
        ids = [future.result() for future in submitted]
    check_one_result_each(server, ids)


@pytest.mark.slow
@pytest.mark.parametrize("speakers", [False, True])
def test_finished_parts_survive_a_kill_and_a_retry(start, speakers):
    server = start("serve")
    audio = np.zeros(720 * RATE, np.float32)  # three parts, each with speech in it
    for second in (10, 340, 620):
        audio[second * RATE :][: 60 * RATE] = np.resize(clip("long"), 60 * RATE)
    id = server.submit(encode(audio, "flac", "flac"), language="en", speakers=speakers)

    def finished_parts():
        return server.sql("SELECT number FROM parts WHERE document NOT NULL")

    until(finished_parts, "a part")
    server.kill()
    done = finished_parts()
    assert 1 <= len(done) < 3
    server.sql("UPDATE parts SET document = replace(document, 'apple', 'pear')")
    server.restart()
    server.act(id, "cancel").raise_for_status()
    server.act(id, "retry").raise_for_status()
    assert bool(server.wait(id)["speakers"]) == speakers
    text = normalise(server.export(id, "txt").text)
    assert (text.count("pear trees"), text.count("apple trees")) == (len(done), 3 - len(done))


@pytest.mark.slow
def test_a_job_that_has_only_its_speakers_to_find_survives_a_kill_and_a_retry(start, ten_minutes):
    server = start("serve")
    id = server.submit(ten_minutes, language="en", speakers=True)
    until(lambda: server.job(id)["progress"] > 0.9999, "the last part")
    server.act(id, "cancel").raise_for_status()
    server.act(id, "retry").raise_for_status()
    server.restart()
    assert list(server.wait(id)["speakers"]) == ["SPEAKER_00"]


@pytest.mark.slow
def test_lost_storage_fails_a_job_until_it_is_retried(start, database_url, tmp_path):
    shared = ("--database", database_url, "--storage", tmp_path / "shared")
    server = start("serve", "--no-worker", *shared)
    id = submit_surely(server, 0)
    (tmp_path / "shared").rename(tmp_path / "away")
    worker = start("worker", *shared)
    job = server.wait(id, "failed")
    assert "kept failing" in job["error"] and job["is_worth_retrying"]
    (tmp_path / "away").rename(tmp_path / "shared")
    server.act(id, "retry").raise_for_status()
    check_one_result_each(server, [id])
    worker.stop()
    server.stop()
