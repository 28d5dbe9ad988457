//! What a study asks, and how its answers are read and scored.
//!
//! [`Study::open`] validates a study file once. A study has [`Cell`]s; a cell turns a draw's
//! number into an item order and a prompt. A [`Respondent`] answers draws, [`Reply::read`] maps
//! each reply back to the items, and [`Instrument::score`] scores it.

#![deny(missing_docs)]

pub mod builtin;
mod cell;
mod condition;
mod document;
mod event;
mod groups;
mod instrument;
mod instrument_file;
mod limits;
mod model;
mod reading;
mod reply;
mod respondent;
mod study;
mod study_file;
mod summary;
mod survey_file;
mod template;

pub use cell::{Cell, Message, Role, digest, quick_hash};
pub use condition::{Condition, MAIN, Method};
pub use document::{Error, suggestion};
pub use event::Event;
pub use groups::{Dimension, Group, Level};
pub use instrument::{AnswerOption, Instrument, Item, Scoring, Wording};
pub use limits::{Limits, Verdict};
pub use model::{LiveModel, Price, Provider};
pub use reply::{Answers, Finish, Outcome, Reading, Reply, ReplyForm};
pub use respondent::{Ask, Exchange, Failure, Respondent, Sink, Usage, root_cause};
pub use study::{HUMAN, NotRun, Origin, Overrides, Source, Study};
pub use summary::{Moments, Scale, Summary};
pub use survey_file::{Criterion, ItemColumns, Overlap, Rows, SurveyFile};
pub use template::Template;
