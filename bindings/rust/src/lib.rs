//! Speech recognition with Harken, over its C interface.
//!
//! ```no_run
//! use harken::{Audio, Model, Options};
//!
//! # fn main() -> harken::Result<()> {
//! # let samples = [0.0; 48000];
//! let model = Model::load("kit/model", &Options::new())?;
//! let options = Options::new().set("language", "de");
//! println!("{}", model.transcribe(Audio::mono(&samples, 48000), &options)?.text());
//! # Ok(())
//! # }
//! ```

mod error;
mod ffi;
mod model;
mod options;
mod records;
mod stream;
mod transcript;
mod updates;

pub use error::{Error, ErrorKind, Result};
pub use model::{Audio, Model};
pub use options::{Cancel, Options, Value};
pub use records::{Cue, DroppedRange, Language, ModelInfo, Segment, SpeakerTurn, Update, Word};
pub use stream::Stream;
pub use transcript::Transcript;
pub use updates::AsyncUpdates;
