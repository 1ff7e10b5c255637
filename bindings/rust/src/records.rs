//! Owned copies of the library's results. Times are seconds.

use std::ffi::c_char;

use crate::ffi::{self, string};

pub(crate) trait Record {
    type Raw;
    /// # Safety
    /// `raw` must be part of a result that has not been freed.
    unsafe fn read(raw: *const Self::Raw) -> Self;
}

/// # Safety
/// The two must be a list of a result that has not been freed.
pub(crate) unsafe fn list<T: Record>(items: *const *const T::Raw, count: usize) -> Vec<T> {
    // SAFETY: the caller's promise.
    (0..count).map(|i| unsafe { T::read(*items.add(i)) }).collect()
}

/// # Safety
/// `text` must be a C string.
pub(crate) unsafe fn unless_empty(text: *const c_char) -> Option<String> {
    // SAFETY: the caller's promise.
    Some(unsafe { string(text) }).filter(|text| !text.is_empty())
}

impl Record for String {
    type Raw = c_char;
    unsafe fn read(raw: *const c_char) -> Self {
        // SAFETY: the caller's promise.
        unsafe { string(raw) }
    }
}

/// A word with its leading space and its punctuation.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Word {
    pub text: String,
    pub start: f64,
    pub end: f64,
    pub probability: f64,
    pub speaker: Option<String>,
    pub heard: bool,
}

impl Record for Word {
    type Raw = ffi::Word;
    unsafe fn read(raw: *const Self::Raw) -> Self {
        // SAFETY: the caller's promise.
        unsafe {
            let raw = &*raw;
            Self {
                text: string(raw.text),
                start: raw.start,
                end: raw.end,
                probability: raw.probability,
                speaker: unless_empty(raw.speaker_name),
                heard: raw.heard,
            }
        }
    }
}

/// A phrase or sentence. It has words only with `word_timestamps`, or in a stream.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Segment {
    pub text: String,
    pub start: f64,
    pub end: f64,
    pub language: Option<String>,
    pub words: Vec<Word>,
    pub speaker: Option<String>,
    pub avg_logprob: f64,
    pub model: String,
}

impl Record for Segment {
    type Raw = ffi::Segment;
    unsafe fn read(raw: *const Self::Raw) -> Self {
        // SAFETY: the caller's promise.
        unsafe {
            let raw = &*raw;
            Self {
                text: string(raw.text),
                start: raw.start,
                end: raw.end,
                language: unless_empty(raw.language),
                words: list(raw.words, raw.word_count),
                speaker: unless_empty(raw.speaker_name),
                avg_logprob: raw.avg_logprob,
                model: string(raw.model),
            }
        }
    }
}

/// Audio that seemed to hold speech, but gave no credible text.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct DroppedRange {
    pub start: f64,
    pub end: f64,
    pub reason: String,
    pub channel: Option<u32>,
}

impl Record for DroppedRange {
    type Raw = ffi::DroppedRange;
    unsafe fn read(raw: *const Self::Raw) -> Self {
        // SAFETY: the caller's promise.
        unsafe {
            let raw = &*raw;
            Self {
                start: raw.start,
                end: raw.end,
                reason: string(raw.reason),
                channel: raw.channel.try_into().ok(),
            }
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct SpeakerTurn {
    pub start: f64,
    pub end: f64,
    pub speaker: String,
}

impl Record for SpeakerTurn {
    type Raw = ffi::SpeakerTurn;
    unsafe fn read(raw: *const Self::Raw) -> Self {
        // SAFETY: the caller's promise.
        unsafe {
            let raw = &*raw;
            Self { start: raw.start, end: raw.end, speaker: string(raw.speaker_name) }
        }
    }
}

/// What a stream found. `confirmed` is new and final, and `hypothesis` is all that is tentative.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Update {
    pub confirmed: String,
    pub hypothesis: String,
    pub words: Vec<Word>,
    pub hypothesis_words: Vec<Word>,
    pub segments: Vec<Segment>,
    pub utterance_ended: bool,
    pub speech_since: Option<f64>,
    pub language: Option<String>,
    pub time: f64,
    pub lag: f64,
    pub dropped: Vec<DroppedRange>,
    pub warnings: Vec<String>,
}

impl Record for Update {
    type Raw = ffi::Update;
    unsafe fn read(raw: *const Self::Raw) -> Self {
        // SAFETY: the caller's promise.
        unsafe {
            let raw = &*raw;
            Self {
                confirmed: string(raw.confirmed),
                hypothesis: string(raw.hypothesis),
                words: list(raw.words, raw.word_count),
                hypothesis_words: list(raw.hypothesis_words, raw.hypothesis_word_count),
                segments: list(raw.segments, raw.segment_count),
                utterance_ended: raw.utterance_ended,
                speech_since: Some(raw.speech_since).filter(|time| *time >= 0.0),
                language: unless_empty(raw.language),
                time: raw.time,
                lag: raw.lag,
                dropped: list(raw.dropped, raw.dropped_count),
                warnings: list(raw.warnings, raw.warning_count),
            }
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ModelInfo {
    pub name: String,
    pub family: String,
    pub precision: String,
    pub languages: Vec<String>,
    pub detects_language: bool,
    pub translates: bool,
}

impl Record for ModelInfo {
    type Raw = ffi::ModelInfo;
    unsafe fn read(raw: *const Self::Raw) -> Self {
        // SAFETY: the caller's promise.
        unsafe {
            let raw = &*raw;
            Self {
                name: string(raw.name),
                family: string(raw.family),
                precision: string(raw.precision),
                languages: list(raw.languages, raw.language_count),
                detects_language: raw.detects_language,
                translates: raw.translates,
            }
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Language {
    pub code: String,
    pub probability: f64,
}

impl Record for Language {
    type Raw = ffi::Language;
    unsafe fn read(raw: *const Self::Raw) -> Self {
        // SAFETY: the caller's promise.
        unsafe {
            let raw = &*raw;
            Self { code: string(raw.code), probability: raw.probability }
        }
    }
}

/// One subtitle.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Cue {
    pub start: f64,
    pub end: f64,
    pub lines: Vec<String>,
    pub speaker: Option<String>,
}

impl Record for Cue {
    type Raw = ffi::Cue;
    unsafe fn read(raw: *const Self::Raw) -> Self {
        // SAFETY: the caller's promise.
        unsafe {
            let raw = &*raw;
            Self {
                start: raw.start,
                end: raw.end,
                lines: list(raw.lines, raw.line_count),
                speaker: unless_empty(raw.speaker_name),
            }
        }
    }
}
