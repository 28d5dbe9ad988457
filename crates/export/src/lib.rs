//! Figures, tables and data in the formats that papers and archives need.

#![deny(missing_docs)]

mod archive;
mod docx;
mod images;
mod layout;
mod sav;
mod summary;
mod tex;
mod wide;
mod xlsx;

use std::io;

pub use archive::archive;
pub use docx::docx;
pub use images::{pdf, png};
use report::ReplyRow;
pub use sav::sav;
pub use summary::summaries;
pub use tex::tex;
pub use xlsx::xlsx;

/// Streams every analysed reply to a visitor.
pub type Replies<'a> = &'a dyn Fn(&mut dyn FnMut(&ReplyRow)) -> io::Result<()>;
