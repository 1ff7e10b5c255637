"""The metrics by stage, and traces of a running server."""

from concurrent.futures import ThreadPoolExecutor

from helpers import clip_path
from service import RECORDINGS, refusal, until


def test_metrics_have_the_stages_the_queue_and_the_lag(start):
    server = start("serve")
    server.wait(server.submit(clip_path("a")))
    encoder = {"model": "tiny", "stage": "encoder"}
    assert server.metric("harken_stage_seconds_count", **encoder) == 1
    assert server.metric("harken_stage_seconds_bucket", le="+Inf", **encoder) == 1
    assert server.metric("harken_stage_seconds_bucket", le="0.0001", **encoder) == 0
    assert server.metric("harken_queue_wait_seconds_count") == 1
    with server.openai.realtime.connect(extra_query={"intent": "transcription"}) as connection:
        connection.input_audio_buffer.append(audio="A" * 64000)
        until(lambda: server.metric("harken_stream_lag_seconds_count", model="tiny"), "a pass")


def test_a_retried_job_waits_from_its_retry(server):
    id = server.submit(clip_path("word"))
    server.wait(id)
    server.sql("DELETE FROM transcripts WHERE recording = ?", id)
    server.sql("UPDATE recordings SET status = 'failed', created = 0 WHERE id = ?", id)
    before = [server.metric(f"harken_queue_wait_seconds_{part}") for part in ("count", "sum")]
    server.act(id, "retry").raise_for_status()
    server.wait(id)
    server.http.delete(f"{RECORDINGS}/{id}")
    assert server.metric("harken_queue_wait_seconds_count") == before[0] + 1
    assert server.metric("harken_queue_wait_seconds_sum") < before[1] + 3600


def test_a_trace_has_the_calls_of_the_next_seconds(server):
    with ThreadPoolExecutor(2) as pool:
        asked = [pool.submit(server.http.get, "/trace?seconds=4") for _ in range(2)]
        until(lambda: any(each.done() for each in asked), "the second request's refusal")
        while not all(each.done() for each in asked):
            server.post("/v1/audio/transcriptions", clip_path("thanks")).raise_for_status()
    trace, refused = sorted((each.result() for each in asked), key=lambda reply: reply.status_code)
    assert refusal(refused) == (409, "trace_under_way")
    calls = [e["args"]["call"] for e in trace.json()["traceEvents"] if e["name"] == "encoder"]
    assert calls and len(set(calls)) == len(calls)
    assert server.http.get("/trace?seconds=61").status_code == 400
