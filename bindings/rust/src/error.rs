use std::fmt;

use crate::ffi;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The audio is unusable, or a stream has too much waiting.
    Audio,
    /// A bundle or drafter is missing, damaged or too new.
    Model,
    /// An option or argument is wrong.
    Option,
    Cancelled,
    /// Anything else, such as no ONNX Runtime or no memory.
    Runtime,
}

#[derive(Clone, Debug)]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

impl Error {
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    pub(crate) fn option(message: &str) -> Self {
        Self { kind: ErrorKind::Option, message: message.into() }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// # Safety
/// `error` must be null, or one that the library returned and that nothing else frees.
pub(crate) unsafe fn check(error: *mut ffi::Error) -> Result<()> {
    if error.is_null() {
        return Ok(());
    }
    // SAFETY: the caller's promise.
    unsafe {
        let kind = match ffi::harken_error_kind(error) {
            1 => ErrorKind::Audio,
            2 => ErrorKind::Model,
            3 => ErrorKind::Option,
            4 => ErrorKind::Cancelled,
            _ => ErrorKind::Runtime,
        };
        let message = ffi::string(ffi::harken_error_message(error));
        ffi::harken_error_free(error);
        Err(Error { kind, message })
    }
}
