//! Replies, rows and summaries as one type, so that one set of statistics serves all.
//!
//! A [`Sample`] is what a source has for one group on one instrument, and a [`Panel`] holds every
//! group's. They come from a [`ReplyTally`], from [`read_file`] or from [`from_summary`].

#![deny(missing_docs)]

mod repeats;
mod replies;
mod rows;
mod sample;
mod summary;
mod tally;

pub use repeats::Repetition;
pub use replies::{Draws, Example, ReplyTally, Version};
pub use rows::{Account, FileSamples, MIN_PEOPLE, Misfit, read_file};
pub use sample::{ItemAnswers, Panel, Sample};
pub use summary::{from_summary, to_summary};
pub use survey_files::Error;
