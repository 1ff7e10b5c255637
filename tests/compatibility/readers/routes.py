"""The HTTP routes, from a running server's replies."""

import json

from prometheus_client.parser import text_string_to_metric_families

from compatibility.facts import json_fields
from compatibility.samples import EXPORTS
from helpers import clip_path
from server.service import RECORDINGS

_AUDIO = clip_path("thanks")
_TOO_LONG = "word " * 300
# The server ignores a field that it does not know. These values get a refusal or a warning.
_VOCABULARY = {"model": "?", "language": "?", "languages[]": "?"}
_PROMPTS = {"prompt": _TOO_LONG, "keywords[]": _TOO_LONG}
_REQUEST = ("temperature", "response_format", "timestamp_granularities[]", "stream")


def describe(server):
    for part in (_service, _library, _queue):
        yield from part(server)
    yield from _audio(server, "transcriptions", "diarized_json")
    yield from _audio(server, "translations")


def _reply(route, response, case="", *, typed=True):
    """`typed` is off where a field's value depends on how far a job has come."""
    subject = f"route {route} {case}".strip()
    kind = response.headers.get("content-type", "no body").partition(";")[0]
    yield f"{subject}: answers {response.status_code}, {kind}"
    if kind == "application/json":
        for field in json_fields(response.json()):
            yield f"{subject}: reply {field if typed else field.partition(' = ')[0]}"
    elif kind == "text/event-stream":
        for data in response.text.split("data: ")[1:]:
            if data.startswith("{"):
                event = json.loads(data)
                yield from (f"{subject}: event {event['type']} {f}" for f in json_fields(event))
            else:
                yield f"{subject}: event {data.strip()}"


def _refused_fields(route, send, values):
    for name, value in values.items():
        if (response := send({name: value})).is_client_error:
            code = response.json()["error"]["code"]
            yield f"route {route}: reads {name}, refusing with {response.status_code} {code}"


def _service(server):
    for path in ("/", "/health", "/v1/models"):
        yield from _reply(f"GET {path}", server.http.get(path))
    for name in ("tiny", "whisper-1", "gpt-4o-transcribe", "unknown"):
        yield from _reply("GET /v1/models/NAME", server.http.get(f"/v1/models/{name}"), f"({name})")
    yield from _reply("POST /library/session", server.http.post("/library/session"))
    server.http.cookies.clear()  # or later requests would need no key
    metrics = server.http.get("/metrics")
    yield from _reply("GET /metrics", metrics)
    for family in text_string_to_metric_families(metrics.text):
        for sample in family.samples:
            if sample.name.startswith("harken_") and not sample.name.endswith("_created"):
                metric = f"route GET /metrics: {family.type} {sample.name}"
                yield from [metric, *(f"{metric} has the label {x}" for x in sample.labels)]


def _audio(server, name, *own_formats):
    path = f"/v1/audio/{name}"
    route = f"POST {path}"

    def send(fields):
        return server.post(path, _AUDIO, **fields)

    yield from _reply(route, send({}))
    yield from _reply(route, server.post(path, b"no audio"), "(bad audio)")
    yield from _refused_fields(route, send, _VOCABULARY | dict.fromkeys(_REQUEST, "?"))
    for field, value in _PROMPTS.items():
        if send({field: value, "language": "en"}).json().get("warnings"):
            yield f"route {route}: reads {field}, with warnings if it is too long"
    formats = ("json", "text", "srt", "vtt", *own_formats)
    for fields in (
        *({"response_format": format} for format in formats),
        {"response_format": "verbose_json", "timestamp_granularities[]": ["segment", "word"]},
        *({"response_format": format, "stream": "true"} for format in ("json", *own_formats)),
    ):
        pairs = (f"{k}={v if isinstance(v, str) else '+'.join(v)}" for k, v in fields.items())
        yield from _reply(route, send(fields | {"language": "en"}), f"({', '.join(pairs)})")


def _library(server):
    http, route = server.http, f"{RECORDINGS}/ID"
    id = server.submit(_AUDIO, speakers="true", task="transcribe")
    prompted = {name: server.submit(_AUDIO, **{name: value}) for name, value in _PROMPTS.items()}
    for name, job in prompted.items():
        if server.wait(job)["warnings"]:
            yield f"route POST {RECORDINGS}: reads {name}, with warnings if it is too long"
    server.wait(id)
    path = f"{RECORDINGS}/{id}"
    yield from _reply(f"GET {route}", http.get(path))
    for format in (None, *EXPORTS):
        response = http.get(f"{path}/transcript", params={"format": format} if format else {})
        yield from _reply(f"GET {route}/transcript", response, f"(format={format or 'unset'})")
    yield from _reply(f"GET {route}/audio", http.get(f"{path}/audio"))
    part = http.get(f"{path}/audio", headers={"Range": "bytes=0-9"})
    yield from _reply(f"GET {route}/audio", part, "(Range)")
    yield from _reply(f"PATCH {route}", http.patch(path, json={"speakers": {"SPEAKER_00": "Ann"}}))

    yield from _reply(f"GET {RECORDINGS}", http.get(RECORDINGS))
    yield from _reply("GET /library/search", http.get("/library/search", params={"q": "thank"}))
    for queried, given, wrong in (
        (RECORDINGS, {}, {"limit": "?", "offset": "?"}),
        ("/library/search", {"q": "thank"}, {"limit": "?", "q": _TOO_LONG}),
    ):
        yield from _refused_fields(
            f"GET {queried}", lambda x, at=queried, q=given: http.get(at, params=q | x), wrong
        )
    yield from _reply(f"DELETE {route}", http.delete(path))
    yield from _reply(f"GET {route}", http.get(path), "(unknown)")


def _queue(server):
    route = f"POST {RECORDINGS}"
    wrong = _VOCABULARY | {"task": "?", "speakers": "?"}
    yield from _refused_fields(route, lambda x: server.post(RECORDINGS, _AUDIO, **x), wrong)

    def submit():
        """Long enough to be unfinished when it is cancelled."""
        return server.post(RECORDINGS, clip_path("long"), headers={"Idempotency-Key": "long"})

    first = submit()
    id = first.json()["id"]
    replies = [(action, server.act(id, action)) for action in ("cancel", "retry", "cancel")]
    yield from _reply(route, first, typed=False)
    yield from _reply(route, submit(), "(repeated Idempotency-Key)", typed=False)
    for action, response in replies:
        yield from _reply(f"{route}/ID/{action}", response, typed=False)
    server.http.delete(f"{RECORDINGS}/{id}")
