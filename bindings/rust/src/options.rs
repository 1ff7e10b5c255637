use std::ptr;
use std::sync::Arc;

use crate::error::{Result, check};
use crate::ffi::{self, Owned, c_string};

/// An option's value.
#[derive(Clone, Debug)]
pub enum Value {
    /// Turns a threshold or the drafter off.
    None,
    Bool(bool),
    Integer(i64),
    Number(f64),
    Text(String),
    /// For lists and mappings, such as `[0, 0.2]`.
    Json(String),
}

macro_rules! values {
    ($($source:ty => $variant:ident),*) => {$(
        impl From<$source> for Value {
            fn from(value: $source) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}
values!(bool => Bool, i32 => Integer, u32 => Integer, i64 => Integer, f64 => Number, &str => Text, String => Text);

/// Once it is requested, the calls and streams whose options had it fail, now and later.
#[derive(Clone)]
pub struct Cancel(Arc<Owned<ffi::Cancel>>);

impl Cancel {
    pub fn new() -> Result<Self> {
        // SAFETY: the two functions belong together.
        unsafe { Owned::new(ffi::harken_cancel_free, |out| ffi::harken_cancel_create(out)) }
            .map(|owned| Self(Arc::new(owned)))
    }

    pub fn request(&self) {
        // SAFETY: it is alive, and threads may share it.
        unsafe { ffi::harken_cancel_request(self.0.as_ptr()) }
    }
}

/// Options by the names in Harken's manual. The call that takes them checks them.
#[derive(Clone, Default)]
pub struct Options {
    values: Vec<(String, Value)>,
    voices: Vec<(String, String)>,
    cancel: Option<Cancel>,
}

impl Options {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn set(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.values.push((name.into(), value.into()));
        self
    }

    /// Names a speaker by a voice from [`Model::measure_voice`](crate::Model::measure_voice).
    pub fn voice(mut self, name: &str, voice: &str) -> Self {
        self.voices.push((name.into(), voice.into()));
        self
    }

    pub fn cancel(mut self, cancel: &Cancel) -> Self {
        self.cancel = Some(cancel.clone());
        self
    }

    pub(crate) fn build(&self) -> Result<Owned<ffi::Options>> {
        // SAFETY: the options are not shared yet, and each string outlives its call.
        unsafe {
            let built =
                Owned::new(ffi::harken_options_free, |out| ffi::harken_options_create(out))?;
            let options = built.as_ptr();
            for (name, value) in &self.values {
                let name = c_string(name)?;
                let name = name.as_ptr();
                check(match value {
                    Value::None => ffi::harken_options_set_string(options, name, ptr::null()),
                    Value::Bool(flag) => ffi::harken_options_set_bool(options, name, *flag),
                    Value::Integer(number) => ffi::harken_options_set_int(options, name, *number),
                    Value::Number(number) => ffi::harken_options_set_double(options, name, *number),
                    Value::Text(text) => {
                        ffi::harken_options_set_string(options, name, c_string(text)?.as_ptr())
                    }
                    Value::Json(json) => {
                        ffi::harken_options_set_json(options, name, c_string(json)?.as_ptr())
                    }
                })?;
            }
            for (name, voice) in &self.voices {
                let (name, voice) = (c_string(name)?, c_string(voice)?);
                check(ffi::harken_options_add_voice(options, name.as_ptr(), voice.as_ptr()))?;
            }
            if let Some(cancel) = &self.cancel {
                check(ffi::harken_options_set_cancel(options, cancel.0.as_ptr()))?;
            }
            Ok(built)
        }
    }
}
