//! Summaries as samples, and back.

use stats::Estimate;
use study::{Group, Instrument, Moments, Scale, Summary};

use crate::{Panel, Sample};

/// A summary's figures for one instrument, if it has any. No rows are made up for them.
pub fn from_summary(summary: &Summary, instrument: &Instrument, groups: &[Group]) -> Option<Panel> {
    let scale = summary.figures(instrument)?;
    let found: Vec<_> = groups.iter().map(|group| scale.moments(group)).collect();
    let sample = |&Moments {
                      n,
                      mean,
                      sd,
                      se,
                      df,
                      clusters,
                  }: &Moments| {
        let plain = Estimate::of_mean(mean, sd, n);
        let estimate = Estimate {
            se: se.unwrap_or(plain.se),
            df: df.unwrap_or(plain.df),
            ..plain
        };
        Sample {
            n,
            mean: Some(mean),
            sd: Some(sd),
            estimate: Some(estimate),
            clusters,
            ..Sample::default()
        }
    };
    let covariance = scale.covariance.as_ref().map(|stored| {
        found
            .iter()
            .map(|a| {
                found
                    .iter()
                    .map(|b| a.zip(*b).map_or(0.0, |((a, _), (b, _))| stored[a][b]))
                    .collect()
            })
            .collect()
    });
    Some(Panel {
        samples: found
            .iter()
            .map(|found| {
                found
                    .map(|(_, moments)| sample(moments))
                    .unwrap_or_default()
            })
            .collect(),
        covariance,
    })
}

/// The figures of those groups that have a mean, a spread and an error.
pub fn to_summary(panel: &Panel, instrument: &Instrument, groups: &[Group]) -> Scale {
    let moments = |Sample {
                       n,
                       sd,
                       estimate,
                       clusters,
                       ..
                   }: &Sample| {
        let Estimate { value, se, df } = (*estimate)?;
        Some(Moments {
            n: *n,
            mean: value,
            sd: (*sd)?,
            se: Some(se),
            df: Some(df),
            clusters: *clusters,
        })
    };
    let kept: Vec<(usize, Moments)> = panel
        .samples
        .iter()
        .enumerate()
        .filter_map(|(index, sample)| Some((index, moments(sample)?)))
        .collect();
    let covariance = panel.covariance.as_ref().map(|all| {
        kept.iter()
            .map(|(a, _)| kept.iter().map(|(b, _)| all[*a][*b]).collect())
            .collect()
    });
    let groups = kept
        .into_iter()
        .map(|(index, moments)| (groups[index].name.clone(), moments))
        .collect();
    Scale {
        range: instrument.range(),
        key: Some(instrument.key()),
        covariance,
        groups,
    }
}
