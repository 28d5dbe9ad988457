//! Expected values are from SciPy 1.17, and from R 4.2 with psych 2.2.9 and survey 4.1.

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};
use surveygap_stats::{
    Counts, Design, DomainMeans, Estimate, Reliability, holm, mann_whitney, wasserstein,
};

#[track_caller]
fn assert_close(found: f64, expected: f64) {
    assert!(
        (found - expected).abs() <= 1e-9 * expected.abs(),
        "{found} is not {expected}"
    );
}

fn counts_of_one_to_four(counts: [u64; 4]) -> Counts {
    [1.0, 2.0, 3.0, 4.0].into_iter().zip(counts).collect()
}

fn sample(values: &[f64]) -> Counts {
    values.iter().map(|value| (*value, 1)).collect()
}

/// `scipy.stats.mannwhitneyu(a, b, method="asymptotic")`
#[test]
fn the_rank_test_agrees_with_scipy_on_ties_constant_samples_and_tiny_p_values() {
    let cases = [
        ([3, 5, 2, 0], [1, 2, 4, 6], 21.5, 0.0057602655886775924),
        (
            [999, 1, 0, 0],
            [52353, 0, 0, 0],
            26202676.5,
            4.641621495905651e-13,
        ),
        ([5, 0, 0, 0], [7, 0, 0, 0], 17.5, 1.0),
        ([1, 0, 0, 0], [0, 1, 0, 0], 0.0, 1.0),
        ([4, 0, 0, 0], [0, 0, 9, 0], 0.0, 0.0007574950058146071),
        (
            [690, 10, 0, 0],
            [0, 10, 690, 0],
            50.0,
            7.654508608746448e-302,
        ),
    ];
    for (first, second, u, p) in cases {
        let test = mann_whitney(
            &counts_of_one_to_four(first),
            &counts_of_one_to_four(second),
        )
        .unwrap();
        assert_eq!(test.u, u);
        assert_close(test.p, p);
    }
    assert_eq!(mann_whitney(&Counts::default(), &sample(&[1.0])), None);
}

#[test]
fn u_is_the_count_of_pairs_won_for_any_samples() {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let mut values = || {
        (0..=random.next_u32() % 30)
            .map(|_| f64::from(random.next_u32() % 9) / 3.0)
            .collect::<Vec<_>>()
    };
    for _ in 0..300 {
        let (a, b) = (values(), values());
        let won: f64 = a
            .iter()
            .flat_map(|a| {
                b.iter()
                    .map(move |b| f64::from(u8::from(a > b) + u8::from(a >= b)) / 2.0)
            })
            .sum();
        let (forward, backward) = (
            mann_whitney(&sample(&a), &sample(&b)).unwrap(),
            mann_whitney(&sample(&b), &sample(&a)).unwrap(),
        );
        assert_eq!((forward.u, forward.p), (won, backward.p));
        assert_close(forward.cles + backward.cles, 1.0);
    }
}

/// `scipy.stats.t.ppf(0.975, df)`, and `ttest_ind(a, b, equal_var=False)`
#[test]
fn intervals_agree_with_scipy() {
    let quantiles = [
        (1.0, 12.706204736174694),
        (2.5, 3.5746548420036817),
        (29.0, 2.045229642132703),
        (999.0, 1.9623414611334493),
        (1000.0, 1.9623390808264083),
        (1e9, 1.959963986912325),
    ];
    for (df, quantile) in quantiles {
        assert_close(
            Estimate {
                value: 0.0,
                se: 1.0,
                df,
            }
            .half_width(0.95),
            quantile,
        );
    }
    let [a, b] = [
        &[1.0, 2.0, 2.0, 3.0, 5.0][..],
        &[2.0, 4.0, 4.0, 5.0, 5.0, 5.0, 3.0],
    ]
    .map(|values| sample(values).estimate().unwrap());
    assert_close(a.minus(&b).interval(0.95).low, -3.2975750336012273);
    assert_close(a.minus(&b).p_value(), 0.1251078759389403);
}

#[test]
fn a_constant_sample_has_exactly_its_value_and_no_spread() {
    let constant: Counts = [(7.0 / 3.0, 1000)].into_iter().collect();
    let estimate = constant.estimate().unwrap();
    assert_eq!(
        (
            estimate.value,
            estimate.se,
            estimate.minus(&estimate).interval(0.95).high
        ),
        (7.0 / 3.0, 0.0, 0.0)
    );
    assert_eq!(sample(&[2.0]).sd(), None);
}

/// `psych::alpha(m)$total$raw_alpha` and `$item.stats$r.drop`
#[test]
fn alpha_agrees_with_psych() {
    let mut scale = Reliability::new(3);
    [
        [1.0, 2.0, 1.0],
        [2.0, 2.0, 3.0],
        [3.0, 4.0, 3.0],
        [4.0, 4.0, 5.0],
        [5.0, 5.0, 4.0],
        [2.0, 1.0, 4.0],
    ]
    .into_iter()
    .for_each(|row| scale.add(row.into_iter()));
    assert_close(scale.alpha().unwrap(), 0.8552338530066814);
    assert_close(scale.rest_correlation(2).unwrap(), 0.5668241396908725);

    let mut cancelling = Reliability::new(2);
    [[0.1, 0.5], [0.2, 0.4], [0.3, 0.3]]
        .into_iter()
        .for_each(|row| cancelling.add(row.into_iter()));
    assert_eq!(cancelling.alpha(), None);
}

/// `svyby(~y, ~g, svydesign(ids, strata, weights), svymean, covmat = TRUE)` and `svyvar`, with a lone cluster
#[test]
fn domain_means_agree_with_the_survey_package() {
    let (strata, clusters, groups) = (
        [0, 0, 0, 0, 0, 1, 1, 1, 1, 2, 2],
        [1, 1, 2, 2, 3, 4, 4, 5, 5, 6, 6],
        [0, 1, 0, 1, 0, 0, 1, 1, 1, 0, 1],
    );
    let (weights, values) = (
        [1.0, 2.0, 1.5, 1.0, 3.0, 2.0, 2.0, 1.0, 0.5, 1.0, 4.0],
        [1.0, 2.0, 3.0, 5.0, 2.0, 4.0, 4.0, 1.0, 2.0, 5.0, 3.0],
    );
    let cases = [
        (
            true,
            3,
            [0.2197770620562494, 0.1876358386491852, 0.292265054169816],
        ),
        (
            false,
            8,
            [0.2487278648483615, 5.230850510110421e-6, 0.190551604869713],
        ),
    ];
    for (clustered, df, expected) in cases {
        let (mut design, mut means) = (Design::default(), DomainMeans::new(2));
        for row in 0..11 {
            means.add(
                groups[row],
                design.add(strata[row], clustered.then_some(clusters[row])),
                weights[row],
                values[row],
            );
        }
        let (covariance, second) = (means.covariance(&design), means.means()[1].unwrap());
        [covariance[0][0], covariance[0][1], covariance[1][1]]
            .into_iter()
            .zip(expected)
            .for_each(|(found, expected)| assert_close(found, expected));
        assert_close(second.mean, 2.952380952380952);
        assert_close(second.sd.unwrap(), 1.194089753802475);
        assert_eq!(design.df(), df);
    }
}

/// R's `p.adjust(p, "holm")`, and `scipy.stats.wasserstein_distance`
#[test]
fn holm_and_wasserstein_agree_with_their_references() {
    holm(&[0.01, 0.04, 0.03, 0.005])
        .into_iter()
        .zip([0.03, 0.06, 0.06, 0.02])
        .for_each(|(found, expected)| assert_close(found, expected));
    assert_close(
        wasserstein(&[1.0, 2.0, 4.0], &[0.5, 0.3, 0.2], &[0.1, 0.1, 0.8]),
        1.6,
    );
}
