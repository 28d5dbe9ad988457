//! Weighted means of domains under a survey design, by Taylor linearisation, with clusters drawn
//! with replacement within strata. Agrees with `svyby`, `svyvar` and `svycontrast` in R's survey
//! package, under `survey.lonely.psu = "adjust"`.
//!
//! Memory grows with the clusters, or with the strata where every row is its own cluster.

use std::collections::BTreeMap;

/// Where a row stands in the design.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    stratum: usize,
    /// `None` where the row is its own cluster.
    cluster: Option<usize>,
}

/// The strata and clusters of a whole file, whether or not their rows are analysed.
#[derive(Clone, Debug, Default)]
pub struct Design {
    /// How many clusters each stratum has.
    strata: Vec<u64>,
    clusters: std::collections::HashSet<(usize, usize)>,
}

impl Design {
    /// Takes in a row. Strata count from 0 without gaps; clusters are nested within them.
    pub fn add(&mut self, stratum: usize, cluster: Option<usize>) -> Place {
        self.strata.resize(self.strata.len().max(stratum + 1), 0);
        self.strata[stratum] +=
            u64::from(cluster.is_none_or(|cluster| self.clusters.insert((stratum, cluster))));
        Place { stratum, cluster }
    }

    /// Clusters less strata.
    pub fn df(&self) -> u64 {
        self.strata
            .iter()
            .map(|clusters| clusters.saturating_sub(1))
            .sum()
    }
}

/// Sums of the weight w and of the value y, less its domain's first value.
#[derive(Clone, Copy, Debug, Default)]
struct Sums {
    n: u64,
    w: f64,
    wy: f64,
    wyy: f64,
    ww: f64,
    wwy: f64,
    wwyy: f64,
}

impl Sums {
    fn add(&mut self, w: f64, y: f64) {
        self.n += 1;
        self.w += w;
        self.wy += w * y;
        self.wyy += w * y * y;
        self.ww += w * w;
        self.wwy += w * w * y;
        self.wwyy += w * w * y * y;
    }
}

/// One variable's weighted values, by domain.
#[derive(Clone, Debug)]
pub struct DomainMeans {
    /// Each domain's first value, and its sums.
    domains: Vec<(f64, Sums)>,
    parts: BTreeMap<(Place, usize), Sums>,
}

/// What [`DomainMeans`] finds for one domain.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct DomainMean {
    /// The weighted mean.
    pub mean: f64,
    /// The estimate of the population's standard deviation; `None` with one row.
    pub sd: Option<f64>,
    /// How many clusters hold its rows.
    pub clusters: u64,
}

impl DomainMeans {
    /// For this many domains.
    pub fn new(domains: usize) -> Self {
        Self {
            domains: vec![Default::default(); domains],
            parts: BTreeMap::new(),
        }
    }

    /// Takes in a row of a domain. Its weight is above 0.
    pub fn add(&mut self, domain: usize, place: Place, weight: f64, value: f64) {
        let (origin, sums) = &mut self.domains[domain];
        if sums.n == 0 {
            *origin = value;
        }
        sums.add(weight, value - *origin);
        self.parts
            .entry((place, domain))
            .or_default()
            .add(weight, value - *origin);
    }

    /// Each domain's figures; `None` for one without rows.
    pub fn means(&self) -> Vec<Option<DomainMean>> {
        let mut clusters = vec![0; self.domains.len()];
        for ((place, domain), sums) in &self.parts {
            clusters[*domain] += if place.cluster.is_some() { 1 } else { sums.n };
        }
        let mean = |((origin, sums), clusters): (&(f64, Sums), u64)| {
            let (n, shift) = (sums.n as f64, sums.wy / sums.w);
            let sd = (sums.n > 1)
                .then(|| ((sums.wyy / sums.w - shift * shift).max(0.0) * n / (n - 1.0)).sqrt());
            (sums.n > 0).then_some(DomainMean {
                mean: origin + shift,
                sd,
                clusters,
            })
        };
        self.domains.iter().zip(clusters).map(mean).collect()
    }

    /// The covariance of the domains' means.
    pub fn covariance(&self, design: &Design) -> Vec<Vec<f64>> {
        let mut covariance = vec![vec![0.0; self.domains.len()]; self.domains.len()];
        let parts: Vec<_> = self
            .parts
            .iter()
            .map(|(&(place, domain), sums)| (place, domain, sums))
            .collect();
        for stratum in parts.chunk_by(|a, b| a.0.stratum == b.0.stratum) {
            let clusters = design.strata[stratum[0].0.stratum] as f64;
            // A lone cluster is centred on the grand mean, which is 0 for these influences.
            let (scale, centring) = if clusters > 1.0 {
                (clusters / (clusters - 1.0), -1.0 / (clusters - 1.0))
            } else {
                (1.0, 0.0)
            };
            let mut totals = BTreeMap::<usize, f64>::new();
            for cluster in stratum.chunk_by(|a, b| a.0 == b.0) {
                let mut influences = Vec::new();
                for &(place, domain, sums) in cluster {
                    let whole = self.domains[domain].1;
                    let mean = whole.wy / whole.w;
                    let influence = (sums.wy - mean * sums.w) / whole.w;
                    *totals.entry(domain).or_default() += influence;
                    if place.cluster.is_some() {
                        influences.push((domain, influence));
                    } else {
                        covariance[domain][domain] += scale
                            * (sums.wwyy - 2.0 * mean * sums.wwy + mean * mean * sums.ww)
                            / whole.w.powi(2);
                    }
                }
                add_products(&mut covariance, &influences, scale);
            }
            add_products(
                &mut covariance,
                &totals.into_iter().collect::<Vec<_>>(),
                centring,
            );
        }
        covariance
    }
}

fn add_products(matrix: &mut [Vec<f64>], entries: &[(usize, f64)], factor: f64) {
    for (row, a) in entries {
        for (column, b) in entries {
            matrix[*row][*column] += factor * a * b;
        }
    }
}
