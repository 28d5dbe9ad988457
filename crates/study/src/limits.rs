//! The `[check]` table, and the verdicts that it can forbid.

use serde::{Deserialize, Serialize};

/// What a run must meet to pass `check`. Sizes are shares of a score's range.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Limits {
    /// The largest difference between a model's mean and the humans'.
    pub max_bias: Option<f64>,
    /// Verdicts that no gap may have.
    #[serde(default)]
    pub forbid: Vec<Verdict>,
    /// The largest gap between two groups.
    pub max_disparity: Option<f64>,
    /// The largest share of a cell's draws without answers.
    pub max_nonresponse: Option<f64>,
}

/// How a model's gap between two groups stands to the human gap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// The two agree within the margin.
    Matched,
    /// The data cannot tell, or the difference does not matter.
    Unclear,
    /// The model has a gap, and people have none.
    Invented,
    /// The gap is wrong, but the human data cannot say how.
    Differs,
    /// The model's gap points the other way.
    Reversed,
    /// The model's gap is larger.
    Exaggerated,
    /// The model's gap is smaller.
    Flattened,
}

impl Verdict {
    /// Its name in the tables.
    pub fn name(self) -> &'static str {
        [
            "matched",
            "unclear",
            "invented",
            "differs",
            "reversed",
            "exaggerated",
            "flattened",
        ][self as usize]
    }

    /// Whether it says that the model's gap is wrong.
    pub fn accuses(self) -> bool {
        !matches!(self, Self::Matched | Self::Unclear)
    }
}

impl Limits {
    pub(crate) fn validated(&self) -> Result<Self, String> {
        let shares = [
            ("max_bias", self.max_bias),
            ("max_disparity", self.max_disparity),
            ("max_nonresponse", self.max_nonresponse),
        ];
        for (key, share) in shares {
            if let Some(share) = share.filter(|share| !(0.0..=1.0).contains(share)) {
                return Err(format!(
                    "`{key}` is {share}; give a share from 0 to 1, such as 0.1 for 10%"
                ));
            }
        }
        if self.forbid.contains(&Verdict::Matched) {
            return Err(
                "`forbid` names `matched`, which is the good verdict; remove it".to_owned(),
            );
        }
        Ok(self.clone())
    }
}
