use std::ffi::c_int;
use std::path::Path;

use crate::error::{Error, Result};
use crate::ffi::{self, Owned, c_string, take_text};
use crate::records::{Language, ModelInfo, Record, list};
use crate::{Options, Stream, Transcript};

/// Interleaved samples, with full scale at 1.
#[derive(Clone, Copy, Debug)]
pub struct Audio<'a> {
    pub samples: &'a [f32],
    pub sample_rate: u32,
    pub channels: u16,
}

impl<'a> Audio<'a> {
    pub fn mono(samples: &'a [f32], sample_rate: u32) -> Self {
        Self { samples, sample_rate, channels: 1 }
    }

    /// The samples, frames, rate and channels, as the library takes them.
    fn parts(self) -> Result<(*const f32, usize, c_int, c_int)> {
        let frames = count_frames(self.samples, self.channels)?;
        Ok((self.samples.as_ptr(), frames, as_rate(self.sample_rate), self.channels.into()))
    }
}

pub(crate) fn count_frames(samples: &[f32], channels: u16) -> Result<usize> {
    match samples.len().checked_rem(channels.into()) {
        Some(0) => Ok(samples.len() / usize::from(channels)),
        _ => Err(Error::option("the samples must be whole frames, of one channel or more")),
    }
}

/// The library refuses a rate that is too high.
pub(crate) fn as_rate(rate: u32) -> c_int {
    rate.try_into().unwrap_or(c_int::MAX)
}

/// A loaded model. Threads may share it, and its streams may outlive it. Its calls block.
pub struct Model(pub(crate) Owned<ffi::Model>);

impl Model {
    /// `bundle` is the `model` of `harken package`, or a folder that `harken compile` made.
    pub fn load(bundle: impl AsRef<Path>, options: &Options) -> Result<Self> {
        let path = bundle.as_ref().to_str().ok_or(Error::option("the path must be UTF-8"))?;
        let (path, options) = (c_string(path)?, options.build()?);
        // SAFETY: the arguments outlive the call.
        unsafe {
            Owned::new(ffi::harken_model_free, |out| {
                ffi::harken_model_load(path.as_ptr(), options.as_ptr(), out)
            })
            .map(Self)
        }
    }

    pub fn info(&self) -> ModelInfo {
        // SAFETY: it lives as long as the model.
        unsafe { ModelInfo::read(ffi::harken_model_info(self.0.as_ptr())) }
    }

    pub fn transcribe(&self, audio: Audio, options: &Options) -> Result<Transcript> {
        let ((samples, frames, rate, channels), options) = (audio.parts()?, options.build()?);
        // SAFETY: the arguments outlive the call.
        unsafe {
            Transcript::new(|out| {
                ffi::harken_transcribe(
                    self.0.as_ptr(),
                    samples,
                    frames,
                    rate,
                    channels,
                    options.as_ptr(),
                    out,
                )
            })
        }
    }

    /// Times every word of a known text.
    pub fn align(&self, audio: Audio, text: &str, options: &Options) -> Result<Transcript> {
        let ((samples, frames, rate, channels), options) = (audio.parts()?, options.build()?);
        let (model, text) = (self.0.as_ptr(), c_string(text)?);
        // SAFETY: the arguments outlive the call.
        unsafe {
            Transcript::new(|out| {
                ffi::harken_align(
                    model,
                    samples,
                    frames,
                    rate,
                    channels,
                    text.as_ptr(),
                    options.as_ptr(),
                    out,
                )
            })
        }
    }

    /// Adds speakers to this model's transcript of the audio, which must have word times.
    pub fn label_speakers(
        &self,
        audio: Audio,
        transcript: &Transcript,
        options: &Options,
    ) -> Result<Transcript> {
        let ((samples, frames, rate, channels), options) = (audio.parts()?, options.build()?);
        let (model, given) = (self.0.as_ptr(), transcript.0.as_ptr());
        // SAFETY: the arguments outlive the call.
        unsafe {
            Transcript::new(|out| {
                ffi::harken_label_speakers(
                    model,
                    samples,
                    frames,
                    rate,
                    channels,
                    given,
                    options.as_ptr(),
                    out,
                )
            })
        }
    }

    /// The likeliest first, and none if nobody speaks.
    pub fn detect_language(&self, audio: Audio, options: &Options) -> Result<Vec<Language>> {
        let ((samples, frames, rate, channels), options) = (audio.parts()?, options.build()?);
        let (model, options) = (self.0.as_ptr(), options.as_ptr());
        // SAFETY: the arguments outlive the call, and the list is copied before it is freed.
        unsafe {
            let found = Owned::new(ffi::harken_languages_free, |out| {
                ffi::harken_detect_language(model, samples, frames, rate, channels, options, out)
            })?;
            Ok(list(found.get().languages, found.get().language_count))
        }
    }

    /// Measures a few seconds of one person, as JSON to save and to give to [`Options::voice`].
    pub fn measure_voice(&self, audio: Audio, options: &Options) -> Result<String> {
        let ((samples, frames, rate, channels), options) = (audio.parts()?, options.build()?);
        let (model, options) = (self.0.as_ptr(), options.as_ptr());
        // SAFETY: the arguments outlive the call.
        unsafe {
            take_text(|out| {
                ffi::harken_measure_voice(model, samples, frames, rate, channels, options, out)
            })
        }
    }

    pub fn stream(&self, sample_rate: u32, channels: u16, options: &Options) -> Result<Stream> {
        Stream::open(self, sample_rate, channels, options)
    }
}
