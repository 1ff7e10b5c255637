use std::ffi::CString;
use std::{fmt, ptr};

use crate::Options;
use crate::error::Result;
use crate::ffi::{self, Owned, c_string, string, take_text};
use crate::records::{Cue, DroppedRange, Segment, SpeakerTurn, list, unless_empty};

/// A recording's text. Its getters copy.
pub struct Transcript(pub(crate) Owned<ffi::Transcript>);

macro_rules! lists {
    ($($name:ident, $count:ident: $item:ty;)*) => {$(
        pub fn $name(&self) -> Vec<$item> {
            // SAFETY: the transcript owns the list.
            unsafe { list(self.0.get().$name, self.0.get().$count) }
        }
    )*};
}

impl Transcript {
    /// # Safety
    /// `call` must make a transcript.
    pub(crate) unsafe fn new(
        call: impl FnOnce(*mut *mut ffi::Transcript) -> *mut ffi::Error,
    ) -> Result<Self> {
        // SAFETY: the caller's promise.
        unsafe { Owned::new(ffi::harken_transcript_free, call).map(Self) }
    }

    pub fn text(&self) -> String {
        // SAFETY: the transcript owns it.
        unsafe { string(self.0.get().text) }
    }

    /// None if nobody spoke, and none was given.
    pub fn language(&self) -> Option<String> {
        // SAFETY: the transcript owns it.
        unsafe { unless_empty(self.0.get().language) }
    }

    pub fn duration(&self) -> f64 {
        self.0.get().duration
    }

    lists! {
        segments, segment_count: Segment;
        turns, turn_count: SpeakerTurn;
        dropped, dropped_count: DroppedRange;
        warnings, warning_count: String;
    }

    /// The JSON of `harken transcribe`.
    pub fn to_json(&self) -> Result<String> {
        // SAFETY: the transcript outlives the call.
        unsafe { take_text(|out| ffi::harken_transcript_to_json(self.0.as_ptr(), out)) }
    }

    pub fn from_json(json: &str) -> Result<Self> {
        let json = c_string(json)?;
        // SAFETY: the text outlives the call.
        unsafe { Self::new(|out| ffi::harken_transcript_from_json(json.as_ptr(), out)) }
    }

    /// A copy in which a segment has a new text or speaker. Unchanged words keep their times.
    pub fn correct(
        &self,
        segment: usize,
        text: Option<&str>,
        speaker: Option<&str>,
    ) -> Result<Self> {
        let (text, speaker) = (text.map(c_string).transpose()?, speaker.map(c_string).transpose()?);
        let pointer =
            |text: &Option<CString>| text.as_ref().map_or(ptr::null(), |own| own.as_ptr());
        let (given, text, speaker) = (self.0.as_ptr(), pointer(&text), pointer(&speaker));
        // SAFETY: the arguments outlive the call.
        unsafe {
            Self::new(|out| ffi::harken_transcript_correct(given, segment, text, speaker, out))
        }
    }

    /// `format` is "srt" or "vtt".
    pub fn subtitles(&self, format: &str, limits: &Options) -> Result<String> {
        let (raw, format, limits) = (self.0.get(), c_string(format)?, limits.build()?);
        // SAFETY: the arguments outlive the call.
        unsafe {
            take_text(|out| {
                ffi::harken_subtitles(
                    raw.segments,
                    raw.segment_count,
                    format.as_ptr(),
                    limits.as_ptr(),
                    out,
                )
            })
        }
    }

    pub fn cues(&self, limits: &Options) -> Result<Vec<Cue>> {
        let (raw, limits) = (self.0.get(), limits.build()?);
        // SAFETY: the arguments outlive the call, and the list is copied before it is freed.
        unsafe {
            let found = Owned::new(ffi::harken_cues_free, |out| {
                ffi::harken_cues(raw.segments, raw.segment_count, limits.as_ptr(), out)
            })?;
            Ok(list(found.get().cues, found.get().cue_count))
        }
    }
}

impl fmt::Debug for Transcript {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_tuple("Transcript").field(&self.text()).finish()
    }
}
