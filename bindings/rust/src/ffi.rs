//! The parts of harken.h that this crate uses, and an owner for what they return.

use std::ffi::{CStr, CString, c_char, c_int};
use std::ptr::{self, NonNull};

use crate::error::{Result, check};

#[repr(C)]
pub struct Error([u8; 0]);

#[repr(C)]
pub struct Cancel([u8; 0]);

#[repr(C)]
pub struct Options([u8; 0]);

#[repr(C)]
pub struct Model([u8; 0]);

#[repr(C)]
pub struct Stream([u8; 0]);

#[repr(C)]
pub struct Word {
    pub text: *const c_char,
    pub start: f64,
    pub end: f64,
    pub probability: f64,
    pub speaker: c_int,
    pub speaker_name: *const c_char,
    pub heard: bool,
}

#[repr(C)]
pub struct Segment {
    pub text: *const c_char,
    pub start: f64,
    pub end: f64,
    pub id: c_int,
    pub speaker: c_int,
    pub language: *const c_char,
    pub words: *const *const Word,
    pub word_count: usize,
    pub tokens: *const c_int,
    pub token_count: usize,
    pub temperature: f64,
    pub avg_logprob: f64,
    pub compression_ratio: f64,
    pub no_speech_prob: f64,
    pub speaker_name: *const c_char,
    pub model: *const c_char,
}

#[repr(C)]
pub struct DroppedRange {
    pub start: f64,
    pub end: f64,
    pub reason: *const c_char,
    pub channel: c_int,
    pub option: *const c_char,
}

#[repr(C)]
pub struct SpeakerTurn {
    pub start: f64,
    pub end: f64,
    pub speaker: c_int,
    pub speaker_name: *const c_char,
}

#[repr(C)]
pub struct Transcript {
    pub text: *const c_char,
    pub language: *const c_char,
    pub duration: f64,
    pub segments: *const *const Segment,
    pub segment_count: usize,
    pub turns: *const *const SpeakerTurn,
    pub turn_count: usize,
    pub dropped: *const *const DroppedRange,
    pub dropped_count: usize,
    pub warnings: *const *const c_char,
    pub warning_count: usize,
    pub language_probability: f64,
}

#[repr(C)]
pub struct Update {
    pub confirmed: *const c_char,
    pub hypothesis: *const c_char,
    pub language: *const c_char,
    pub time: f64,
    pub lag: f64,
    pub utterance_ended: bool,
    pub words: *const *const Word,
    pub word_count: usize,
    pub hypothesis_words: *const *const Word,
    pub hypothesis_word_count: usize,
    pub segments: *const *const Segment,
    pub segment_count: usize,
    pub dropped: *const *const DroppedRange,
    pub dropped_count: usize,
    pub warnings: *const *const c_char,
    pub warning_count: usize,
    pub speech_since: f64,
}

#[repr(C)]
pub struct ModelInfo {
    pub name: *const c_char,
    pub family: *const c_char,
    pub precision: *const c_char,
    pub languages: *const *const c_char,
    pub language_count: usize,
    pub detects_language: bool,
    pub translates: bool,
}

#[repr(C)]
pub struct Language {
    pub code: *const c_char,
    pub probability: f64,
}

#[repr(C)]
pub struct Languages {
    pub languages: *const *const Language,
    pub language_count: usize,
}

#[repr(C)]
pub struct Cue {
    pub start: f64,
    pub end: f64,
    pub lines: *const *const c_char,
    pub line_count: usize,
    pub speaker_name: *const c_char,
}

#[repr(C)]
pub struct Cues {
    pub cues: *const *const Cue,
    pub cue_count: usize,
    pub warnings: *const *const c_char,
    pub warning_count: usize,
}

unsafe extern "C" {
    pub fn harken_error_kind(error: *const Error) -> c_int;
    pub fn harken_error_message(error: *const Error) -> *const c_char;
    pub fn harken_error_free(error: *mut Error);
    pub fn harken_text_free(text: *mut c_char);
    pub fn harken_cancel_create(cancel: *mut *mut Cancel) -> *mut Error;
    pub fn harken_cancel_request(cancel: *mut Cancel);
    pub fn harken_cancel_free(cancel: *mut Cancel);
    pub fn harken_options_create(options: *mut *mut Options) -> *mut Error;
    pub fn harken_options_set_bool(
        options: *mut Options,
        name: *const c_char,
        value: bool,
    ) -> *mut Error;
    pub fn harken_options_set_int(
        options: *mut Options,
        name: *const c_char,
        value: i64,
    ) -> *mut Error;
    pub fn harken_options_set_double(
        options: *mut Options,
        name: *const c_char,
        value: f64,
    ) -> *mut Error;
    pub fn harken_options_set_string(
        options: *mut Options,
        name: *const c_char,
        value: *const c_char,
    ) -> *mut Error;
    pub fn harken_options_set_json(
        options: *mut Options,
        name: *const c_char,
        value: *const c_char,
    ) -> *mut Error;
    pub fn harken_options_add_voice(
        options: *mut Options,
        name: *const c_char,
        voice: *const c_char,
    ) -> *mut Error;
    pub fn harken_options_set_cancel(options: *mut Options, cancel: *const Cancel) -> *mut Error;
    pub fn harken_options_free(options: *mut Options);
    pub fn harken_model_load(
        bundle: *const c_char,
        options: *const Options,
        model: *mut *mut Model,
    ) -> *mut Error;
    pub fn harken_model_info(model: *const Model) -> *const ModelInfo;
    pub fn harken_model_free(model: *mut Model);
    pub fn harken_transcribe(
        model: *mut Model,
        samples: *const f32,
        frames: usize,
        sample_rate: c_int,
        channels: c_int,
        options: *const Options,
        transcript: *mut *mut Transcript,
    ) -> *mut Error;
    pub fn harken_align(
        model: *mut Model,
        samples: *const f32,
        frames: usize,
        sample_rate: c_int,
        channels: c_int,
        text: *const c_char,
        options: *const Options,
        transcript: *mut *mut Transcript,
    ) -> *mut Error;
    pub fn harken_detect_language(
        model: *mut Model,
        samples: *const f32,
        frames: usize,
        sample_rate: c_int,
        channels: c_int,
        options: *const Options,
        languages: *mut *mut Languages,
    ) -> *mut Error;
    pub fn harken_languages_free(languages: *mut Languages);
    pub fn harken_label_speakers(
        model: *mut Model,
        samples: *const f32,
        frames: usize,
        sample_rate: c_int,
        channels: c_int,
        transcript: *const Transcript,
        options: *const Options,
        labelled: *mut *mut Transcript,
    ) -> *mut Error;
    pub fn harken_measure_voice(
        model: *mut Model,
        samples: *const f32,
        frames: usize,
        sample_rate: c_int,
        channels: c_int,
        options: *const Options,
        voice: *mut *mut c_char,
    ) -> *mut Error;
    pub fn harken_transcript_to_json(
        transcript: *const Transcript,
        json: *mut *mut c_char,
    ) -> *mut Error;
    pub fn harken_transcript_from_json(
        json: *const c_char,
        transcript: *mut *mut Transcript,
    ) -> *mut Error;
    pub fn harken_transcript_correct(
        transcript: *const Transcript,
        segment: usize,
        text: *const c_char,
        speaker_name: *const c_char,
        corrected: *mut *mut Transcript,
    ) -> *mut Error;
    pub fn harken_transcript_free(transcript: *mut Transcript);
    pub fn harken_subtitles(
        segments: *const *const Segment,
        count: usize,
        format: *const c_char,
        options: *const Options,
        text: *mut *mut c_char,
    ) -> *mut Error;
    pub fn harken_cues(
        segments: *const *const Segment,
        count: usize,
        options: *const Options,
        cues: *mut *mut Cues,
    ) -> *mut Error;
    pub fn harken_cues_free(cues: *mut Cues);
    pub fn harken_stream_open(
        model: *mut Model,
        sample_rate: c_int,
        channels: c_int,
        options: *const Options,
        stream: *mut *mut Stream,
    ) -> *mut Error;
    pub fn harken_stream_feed(
        stream: *mut Stream,
        samples: *const f32,
        frames: usize,
    ) -> *mut Error;
    pub fn harken_stream_end(stream: *mut Stream) -> *mut Error;
    pub fn harken_stream_next(
        stream: *mut Stream,
        timeout: f64,
        update: *mut *mut Update,
    ) -> *mut Error;
    pub fn harken_stream_finished(stream: *const Stream) -> bool;
    pub fn harken_stream_set_hotwords(
        stream: *mut Stream,
        terms: *const *const c_char,
        count: usize,
    ) -> *mut Error;
    pub fn harken_update_free(update: *mut Update);
    pub fn harken_stream_free(stream: *mut Stream);
}

/// A result of the library, with the function that frees it.
pub struct Owned<T>(NonNull<T>, unsafe extern "C" fn(*mut T));

// SAFETY: any thread may use any of the library's objects, and several may at once. Options are
// the exception while they are set, and this crate sets them before it shares them.
unsafe impl<T> Send for Owned<T> {}
// SAFETY: as above.
unsafe impl<T> Sync for Owned<T> {}

impl<T> Owned<T> {
    /// Calls a function whose last parameter receives its result, which may be null.
    ///
    /// # Safety
    /// `free` must be the function that frees what `call` makes.
    pub unsafe fn optional(
        free: unsafe extern "C" fn(*mut T),
        call: impl FnOnce(*mut *mut T) -> *mut Error,
    ) -> Result<Option<Self>> {
        let mut result = ptr::null_mut();
        // SAFETY: each function of the library returns null or an error of its own.
        unsafe { check(call(&mut result))? };
        Ok(NonNull::new(result).map(|pointer| Self(pointer, free)))
    }

    /// The same for a result that is never null.
    ///
    /// # Safety
    /// As for `optional`.
    pub unsafe fn new(
        free: unsafe extern "C" fn(*mut T),
        call: impl FnOnce(*mut *mut T) -> *mut Error,
    ) -> Result<Self> {
        // SAFETY: the caller's promise.
        Ok(unsafe { Self::optional(free, call)? }.expect("libharken gave no result"))
    }

    pub fn as_ptr(&self) -> *mut T {
        self.0.as_ptr()
    }

    pub fn get(&self) -> &T {
        // SAFETY: it is valid and unchanged until it is freed.
        unsafe { self.0.as_ref() }
    }
}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: nothing else holds it.
        unsafe { (self.1)(self.as_ptr()) }
    }
}

/// Calls a function that gives text.
///
/// # Safety
/// The text must be one for `harken_text_free`.
pub unsafe fn take_text(call: impl FnOnce(*mut *mut c_char) -> *mut Error) -> Result<String> {
    // SAFETY: the caller's promise.
    unsafe { Ok(string(Owned::new(harken_text_free, call)?.as_ptr())) }
}

/// # Safety
/// `text` must be a C string.
pub unsafe fn string(text: *const c_char) -> String {
    // SAFETY: the caller's promise.
    unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned()
}

pub fn c_string(text: &str) -> Result<CString> {
    CString::new(text).map_err(|_| crate::Error::option("text must not hold a zero byte"))
}
