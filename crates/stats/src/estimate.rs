//! Estimates with standard errors, their differences and their t intervals.

use serde::{Deserialize, Serialize};
use statrs::distribution::{ContinuousCDF, Normal, StudentsT};

/// A value, its standard error, and the degrees of freedom of that error.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Estimate {
    /// The estimate itself.
    pub value: f64,
    /// Its standard error.
    pub se: f64,
    /// Degrees of freedom, above 0.
    pub df: f64,
}

/// A confidence interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Interval {
    /// Its lower end.
    pub low: f64,
    /// Its upper end.
    pub high: f64,
}

impl Interval {
    /// Whether it holds 0.
    pub fn holds_zero(&self) -> bool {
        self.low <= 0.0 && 0.0 <= self.high
    }

    /// Whether it lies within ± `margin`.
    pub fn is_within(&self, margin: f64) -> bool {
        -margin <= self.low && self.high <= margin
    }
}

impl Estimate {
    /// The mean of `n` independent values, `n` being 2 or more.
    pub fn of_mean(mean: f64, sd: f64, n: u64) -> Self {
        Self {
            value: mean,
            se: sd / (n as f64).sqrt(),
            df: (n - 1) as f64,
        }
    }

    /// This estimate less an independent one, with Welch–Satterthwaite degrees of freedom.
    pub fn minus(&self, other: &Self) -> Self {
        let (a, b) = (self.se.powi(2), other.se.powi(2));
        let df = if a + b > 0.0 {
            (a + b).powi(2) / (a * a / self.df + b * b / other.df)
        } else {
            self.df + other.df
        };
        Self {
            value: self.value - other.value,
            se: (a + b).sqrt(),
            df,
        }
    }

    /// Half the width of the two-sided t interval at a level such as 0.95.
    pub fn half_width(&self, level: f64) -> f64 {
        self.se * t_quantile(0.5 + level / 2.0, self.df)
    }

    /// The two-sided p-value of the t test against 0.
    pub fn p_value(&self) -> f64 {
        match (self.value / self.se).abs() {
            t if t.is_nan() => 1.0,
            t if t.is_infinite() => 0.0,
            t => {
                2.0 * StudentsT::new(0.0, 1.0, self.df)
                    .expect("degrees of freedom are positive")
                    .sf(t)
            }
        }
    }

    /// The estimate in units of `unit`.
    pub fn per(&self, unit: f64) -> Self {
        Self {
            value: self.value / unit,
            se: self.se / unit,
            df: self.df,
        }
    }

    /// The two-sided t interval at a level such as 0.95.
    pub fn interval(&self, level: f64) -> Interval {
        let half = self.half_width(level);
        Interval {
            low: self.value - half,
            high: self.value + half,
        }
    }
}

fn t_quantile(p: f64, df: f64) -> f64 {
    if df < 1000.0 {
        return StudentsT::new(0.0, 1.0, df)
            .expect("degrees of freedom are positive")
            .inverse_cdf(p);
    }
    // Inverting the beta function loses digits as df grows, where this series gains them
    // (Abramowitz and Stegun 26.7.5).
    let z = Normal::standard().inverse_cdf(p);
    let s = z * z;
    let terms = [
        (s + 1.0) / 4.0,
        ((5.0 * s + 16.0) * s + 3.0) / 96.0,
        (((3.0 * s + 19.0) * s + 17.0) * s - 15.0) / 384.0,
        ((((79.0 * s + 776.0) * s + 1482.0) * s - 1920.0) * s - 945.0) / 92160.0,
    ];
    z * (1.0 + terms.iter().rev().fold(0.0, |sum, term| (sum + term) / df))
}
