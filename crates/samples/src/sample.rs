//! What a source has for one group on one instrument.

use serde::{Deserialize, Serialize};
use stats::{Counts, Estimate};

use crate::Draws;

/// Aggregates alone, so that those of people may be stored. What a source cannot give is absent.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Sample {
    /// How many were scored.
    pub n: u64,
    /// Their mean score, weighted where the source has weights.
    pub mean: Option<f64>,
    /// The standard deviation of their scores.
    pub sd: Option<f64>,
    /// The mean with its standard error.
    pub estimate: Option<Estimate>,
    /// The scores, unweighted.
    pub scores: Option<Counts>,
    /// Cronbach's alpha over complete rows, unweighted.
    pub alpha: Option<f64>,
    /// The answers to each item; empty for a summary.
    pub items: Vec<ItemAnswers>,
    /// How many clusters hold its rows, in a clustered survey.
    pub clusters: Option<u64>,
    /// What is known only of a live model's draws.
    #[serde(skip)]
    pub draws: Option<Box<Draws>>,
}

/// The answers to one item, as given.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ItemAnswers {
    /// How many answered it.
    pub n: u64,
    /// Each option's weighted share of them; empty where there is nothing to show.
    pub shares: Vec<f64>,
}

/// One source's samples under one condition on one instrument.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Panel {
    /// A sample for each of the study's groups.
    pub samples: Vec<Sample>,
    /// The covariance of their means, where a survey design ties them together.
    pub covariance: Option<Vec<Vec<f64>>>,
}

impl Panel {
    /// The mean of group `a` less that of group `b`.
    pub fn gap(&self, a: usize, b: usize) -> Option<Estimate> {
        let (first, second) = (self.samples[a].estimate?, self.samples[b].estimate?);
        let independent = first.minus(&second);
        Some(self.covariance.as_ref().map_or(independent, |covariance| {
            Estimate {
                se: (independent.se.powi(2) - 2.0 * covariance[a][b])
                    .max(0.0)
                    .sqrt(),
                df: first.df.min(second.df),
                ..independent
            }
        }))
    }
}
