use std::sync::Arc;
use std::time::Duration;

use crate::error::{Result, check};
use crate::ffi::{self, Owned, c_string};
use crate::model::{as_rate, count_frames};
use crate::records::Record;
use crate::{AsyncUpdates, Model, Options, Update};

/// Live transcription. Its clones are the same stream, so one thread can feed it while another
/// takes its updates.
#[derive(Clone)]
pub struct Stream {
    handle: Arc<Owned<ffi::Stream>>,
    channels: u16,
}

impl Stream {
    pub(crate) fn open(model: &Model, rate: u32, channels: u16, options: &Options) -> Result<Self> {
        let (model, options) = (model.0.as_ptr(), options.build()?);
        // SAFETY: the arguments outlive the call, and the stream keeps the model's memory.
        let handle = unsafe {
            Owned::new(ffi::harken_stream_free, |out| {
                ffi::harken_stream_open(
                    model,
                    as_rate(rate),
                    channels.into(),
                    options.as_ptr(),
                    out,
                )
            })?
        };
        Ok(Self { handle: Arc::new(handle), channels })
    }

    /// Buffers interleaved samples. It never waits for inference, but does allocate and lock.
    pub fn feed(&self, samples: &[f32]) -> Result<()> {
        let frames = count_frames(samples, self.channels)?;
        // SAFETY: the slice holds that many frames.
        unsafe { check(ffi::harken_stream_feed(self.handle.as_ptr(), samples.as_ptr(), frames)) }
    }

    /// Says that no more audio will come. The updates then confirm the rest, and end.
    pub fn end(&self) -> Result<()> {
        // SAFETY: the stream is alive.
        unsafe { check(ffi::harken_stream_end(self.handle.as_ptr())) }
    }

    pub fn is_finished(&self) -> bool {
        // SAFETY: the stream is alive.
        unsafe { ffi::harken_stream_finished(self.handle.as_ptr()) }
    }

    /// Replaces them, from the next update on.
    pub fn set_hotwords(&self, terms: &[impl AsRef<str>]) -> Result<()> {
        let terms = terms.iter().map(|term| c_string(term.as_ref())).collect::<Result<Vec<_>>>()?;
        let pointers: Vec<_> = terms.iter().map(|term| term.as_ptr()).collect();
        // SAFETY: the terms outlive the call.
        unsafe {
            check(ffi::harken_stream_set_hotwords(
                self.handle.as_ptr(),
                pointers.as_ptr(),
                terms.len(),
            ))
        }
    }

    /// Waits for news. None if the timeout passes first, or if the stream is finished.
    pub fn next_update(&self, timeout: Option<Duration>) -> Result<Option<Update>> {
        let seconds = timeout.map_or(-1.0, |time| time.as_secs_f64());
        // SAFETY: the stream is alive, and the update is copied before it is freed.
        unsafe {
            let update = Owned::optional(ffi::harken_update_free, |out| {
                ffi::harken_stream_next(self.handle.as_ptr(), seconds, out)
            })?;
            Ok(update.map(|owned| Update::read(owned.as_ptr())))
        }
    }

    /// Blocks for each update, until the stream is finished or has failed.
    pub fn updates(&self) -> impl Iterator<Item = Result<Update>> + Send + use<> {
        let mut stream = Some(self.clone());
        std::iter::from_fn(move || {
            let next = stream.as_ref()?.next_update(None);
            stream.take_if(|_| next.is_err());
            next.transpose()
        })
    }

    /// The same for any async runtime. A thread of its own makes the passes.
    pub fn async_updates(&self) -> AsyncUpdates {
        AsyncUpdates::start(self.clone())
    }
}
