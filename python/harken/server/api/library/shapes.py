"""What the library's routes take and give. Its OpenAPI description is made from these."""

from typing import Annotated, Literal

from fastapi import Path, Query
from pydantic import BaseModel, Field, StringConstraints

from harken.server.library.recordings import Status

Id = Annotated[str, Path(pattern="^[0-9a-f]+$")]
Limit = Annotated[int, Query(ge=1, le=1000)]
Words = Annotated[str, Query(max_length=200)]
Name = Annotated[
    str, StringConstraints(strip_whitespace=True, max_length=100, pattern=r"^\P{Cc}+$")
]
Title = Annotated[
    str, StringConstraints(strip_whitespace=True, max_length=255, pattern=r"^\P{Cc}+$")
]


class Error(BaseModel):
    message: str
    type: str
    param: str | None
    code: str


class Failure(BaseModel):
    error: Error


class Gap(BaseModel):
    start: float
    end: float
    channel: int | None


class Note(BaseModel):
    text: str
    time: float | None = Field(description="The moment that it is about")


class Recording(BaseModel):
    id: str
    name: str
    created: float = Field(description="Seconds since 1970")
    bytes: int
    duration: float | None
    model: str
    status: Status
    error: str | None
    is_worth_retrying: bool = Field(description="False if the file or the options are at fault")
    language: str | None
    warnings: list[str]
    gaps: list[Gap] = Field(description="The dropped ranges that still have no words")
    notes: list[Note] = Field(description="The other warnings, in words for people")
    speakers: dict[str, str] = Field(description="Each speaker's label, and their name")
    all_speakers: dict[str, str] = Field(description="With those whom corrections left no words")
    revision: int = Field(description="How often corrections have been saved")
    has_speech: bool
    progress: float


class RecordingList(BaseModel):
    data: list[Recording]
    total: int = Field(description="Of those that pass the filters")
    counts: dict[Status, int] = Field(description="Of the whole library")


class Renaming(BaseModel):
    name: Title | None = None
    speakers: dict[str, Name] = Field({}, description="New names, by label")


class Hit(BaseModel):
    recording: str
    name: str
    language: str | None
    start: float
    text: str
    pieces: list[str] = Field(description="Text to show, in which every second piece is a match")


class Found(BaseModel):
    data: list[Hit]
    recordings: list[Recording] = Field(description="Found by their own or their speakers' names")
    recordings_total: int = Field(description="How many of those there are, whatever the limit")


class EditedPiece(BaseModel):
    text: str = Field(max_length=100_000)
    speaker: Name | None = Field(None, description="A label. A new one adds a speaker")
    starts_turn: bool = False
    gap: tuple[float, float] | None = Field(
        None, description="The start and end of the dropped range that this text is for"
    )


class Piece(EditedPiece):
    language: str | None
    start: float
    end: float
    words: list[tuple[str, float, float, float]] = Field(
        description="Each word's text, start, end and probability"
    )


class Edits(BaseModel):
    revision: int = Field(ge=0, lt=2**31, description="The one that was edited")
    passages: dict[int, Annotated[list[EditedPiece], Field(min_length=1, max_length=999)]] = Field(
        min_length=1, max_length=50
    )


class Passages(BaseModel):
    recording: Recording
    is_aligning: bool = Field(
        description="Corrected words may yet get better times, in no revision"
    )
    passages: dict[int, list[Piece]] = Field(description="By the number of the model's segment")


class Track(BaseModel):
    number: int
    language: str | None = Field(description="As the file tags it")
    is_read: bool = Field(description="By this recording's job")


class TrackList(BaseModel):
    data: list[Track]


class Playback(BaseModel):
    status: Literal["preparing", "ready", "failed"]
    error: str | None = None
    media_type: str | None = None
    peaks: list[int] = Field([], description="From 0 to 100, evenly over the recording")


class VoiceSource(BaseModel):
    recording: str = Field(pattern="^[0-9a-f]+$")
    speaker: Name = Field(description="The label of a speaker who has been named")
    replace: bool = Field(False, description="Whether to replace a voice of the same name")


class Voice(BaseModel):
    id: str
    name: str
    created: float
    recording: str | None = Field(description="With which it is forgotten, if any")


class VoiceList(BaseModel):
    data: list[Voice]


class Language(BaseModel):
    code: str
    name: str


class Choices(BaseModel):
    models: dict[str, list[Language]] = Field(description="The default is first")
    extensions: list[str] = Field(description="Of the files to take from a folder")
    needs_key: bool
