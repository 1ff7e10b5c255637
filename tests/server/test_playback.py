"""The copy that browsers play is on the transcript's clock, whatever was uploaded."""

import io

import av
import numpy as np
import pytest

from harken.media import TrackChoice
from harken.server.library.playable import excerpt, make_playable
from helpers import RATE, Sound, clip, clip_path, encode, load_samples, mux, silence
from service import RECORDINGS, refusal

SPEECH = np.concatenate([silence(20), clip("a"), silence(3)])


def with_h264(codec, format="mp4"):
    file = io.BytesIO()
    with av.open(file, "w", format=format) as container:
        picture = container.add_stream("h264", rate=5, width=64, height=48)
        sound = container.add_stream(codec, rate=48000, layout="mono")
        for shade in range(5 * 29):
            frame = av.VideoFrame.from_ndarray(np.full((48, 64, 3), shade, np.uint8), "rgb24")
            container.mux(picture.encode(frame))
        frame = av.AudioFrame.from_ndarray(SPEECH[None], "flt", "mono")
        frame.sample_rate, frame.pts = RATE, 0
        container.mux([*picture.encode(None), *sound.encode(frame), *sound.encode(None)])
    return file.getvalue()


UPLOADS = {
    "wav": (lambda: encode(SPEECH), "audio/wav", False),
    "flac": (lambda: encode(SPEECH, "flac", "flac"), "audio/flac", False),
    "m4a": (lambda: encode(SPEECH, "mp4", "aac"), "audio/mp4", False),
    "mp4": (lambda: with_h264("aac"), "video/mp4", False),
    "mp3": (lambda: encode(SPEECH, "mp3", "mp3"), "audio/mp4", True),
    "aiff": (lambda: encode(SPEECH, "aiff", "pcm_s16be"), "audio/mp4", True),
    "caf": (lambda: encode(SPEECH, "caf", "alac"), "audio/mp4", True),
    "opposed": (lambda: encode([SPEECH, -SPEECH], "caf"), "audio/mp4", True),
    "ac3": (lambda: with_h264("ac3"), "video/mp4", True),
    "ts": (lambda: with_h264("mp2", "mpegts"), "video/mp4", True),
    "mkv": (lambda: mux([Sound(SPEECH)], picture_seconds=29), "video/mp4", True),
}


@pytest.mark.parametrize("kind", UPLOADS)
def test_it_plays_and_seeks_to_the_same_sound(tmp_path, kind):
    make, media_type, is_copy = UPLOADS[kind]
    (path := tmp_path / "upload").write_bytes(make())
    with path.open("rb") as upload, (tmp_path / "copy").open("w+b") as copy:
        playable = make_playable(upload, TrackChoice(), copy)
    assert (playable.media_type, playable.is_copy) == (media_type, is_copy)
    first_sound = np.flatnonzero(np.array(playable.peaks) > 10)[0] / len(playable.peaks)
    assert first_sound * len(SPEECH) / RATE == pytest.approx(20.1, abs=0.3)

    played = tmp_path / ("copy" if is_copy else "upload")
    with played.open("rb") as file:
        found = excerpt(file, 21, 22)
    likeness = np.correlate(SPEECH[20 * RATE : 23 * RATE], found)
    assert abs(np.abs(likeness).argmax() - RATE) < 0.05 * RATE
    assert np.abs(likeness).max() > 0.9 * (found @ found) > 0
    if media_type == "video/mp4":
        with av.open(played) as container:
            assert container.streams.video[0].codec_context.name == "h264"
            assert [frame.time for frame in container.decode(video=0)][-1] > 27.5


def test_the_server_prepares_it_once_from_the_jobs_track_and_deletes_it(server):
    id = server.submit(mux([Sound(clip("a")), Sound(clip("thanks"))]), track="1")
    path = f"{RECORDINGS}/{id}/playback"
    assert refusal(server.http.get(path)) == (409, "not_ready")
    assert server.playback(id)["media_type"] == "audio/mp4"
    content = server.http.get(path).content
    assert len(load_samples(io.BytesIO(content))) == pytest.approx(len(clip("thanks")), abs=2000)
    assert server.http.get(path, headers={"Range": "bytes=5-9"}).content == content[5:10]
    server.wait(id)
    server.http.delete(f"{RECORDINGS}/{id}").raise_for_status()
    assert not list(server.data.glob(f"*/{id}"))


def test_an_upload_that_browsers_play_is_not_copied(server):
    id = server.submit(clip_path("word"), 'Q3 "plan".html')
    assert server.wait(id)["name"] == 'Q3 "plan".html'
    server.playback(id)
    response = server.http.get(f"{RECORDINGS}/{id}/playback")
    assert response.content == clip_path("word").read_bytes()
    assert response.headers["content-type"] == "audio/flac"
