//! Statistics on counts of values.
//!
//! Questionnaire scores take few distinct values, so a sample of any size is a short list of
//! [`Counts`]. What cannot be computed is `None`, never NaN.

#![deny(missing_docs)]

mod counts;
mod design;
mod distance;
mod estimate;
mod multiple;
mod rank_test;
mod reliability;
mod running;

pub use counts::Counts;
pub use design::{Design, DomainMean, DomainMeans, Place};
pub use distance::{sampling_distance, wasserstein};
pub use estimate::{Estimate, Interval};
pub use multiple::{bonferroni, holm};
pub use rank_test::{RankTest, mann_whitney};
pub use reliability::Reliability;
pub use running::Running;
