"""A stored transcript can still be made into a result, and written again."""

import json

import harken
from compatibility.samples import cut_to
from harken.writers import render
from helpers import STORED


def test_a_transcript_is_rebuilt_from_its_json_and_written_again():
    stored = json.loads((STORED / "transcript.json").read_bytes())
    segments = [
        harken.Segment(**segment | {"words": [harken.Word(**word) for word in segment["words"]]})
        for segment in stored["segments"]
    ]
    dropped = [harken.DroppedRange(**fields) for fields in stored["dropped"]]
    turns = [harken.SpeakerTurn(**fields) for fields in stored["turns"]]
    result = harken.Transcript(
        **stored | {"segments": segments, "dropped": dropped, "turns": turns}
    )
    assert cut_to(json.loads(render(result, "json")), stored) == stored
