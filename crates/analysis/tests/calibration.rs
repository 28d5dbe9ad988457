//! Seeded simulations with a known truth: how often intervals cover it and a faithful model is
//! accused, and whether planted faults are named. `cargo test --release -- --nocapture` prints the rates.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::sync::Arc;

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};
use samples::{Panel, ReplyTally};
use study::{Finish, Origin, Overrides, Reply, Rows, Study, Verdict};
use surveygap_analysis::{Fault, Findings, Series, analyse, check};

/// An unoptimized build takes fewer runs, and so wider bounds.
const RUNS: usize = if cfg!(debug_assertions) { 20 } else { 1500 };

struct Dice(ChaCha8Rng);

impl Dice {
    fn new(seed: u64) -> Self {
        Self(ChaCha8Rng::seed_from_u64(seed))
    }

    fn uniform(&mut self) -> f64 {
        f64::from(self.0.next_u32()) / 2f64.powi(32)
    }

    /// A person's three answers on personal stigma, as given. The keyed answer is 1 + Binomial(5, p),
    /// with p spread evenly around `level`, so the true mean score is 1 + 5 × `level`.
    fn person(&mut self, level: f64) -> [i32; 3] {
        let p = level + 0.4 * (self.uniform() - 0.5);
        let mut keyed = || 1 + (0..5).filter(|_| self.uniform() < p).count() as i32;
        [7 - keyed(), keyed(), 7 - keyed()]
    }
}

#[derive(Clone, Copy, Debug)]
enum Humans {
    Simple,
    Weighted,
    /// In 50 clusters whose levels differ, by group too, and weighted.
    Clustered,
}

fn study(groups: usize, humans: Humans, settings: &str) -> Study {
    let design = ["", "weight = 'w'", "weight = 'w'\ncluster = 'c'"][humans as usize];
    let text = format!(
        "instruments = ['personal-stigma']\npopulation = '{{g}}'\ngroups.g = {:?}\n{settings}\n[[models]]\nid = 'openai/m'\n[human]\n{design}",
        (0..groups).collect::<Vec<_>>()
    );
    Study::from_toml(
        &text,
        "".as_ref(),
        &Overrides {
            human: Some(Rows::Csv(Arc::new([]))),
            ..Overrides::default()
        },
    )
    .unwrap()
}

fn survey(
    study: &Study,
    levels: &[f64],
    humans: Humans,
    per_cluster: usize,
    dice: &mut Dice,
) -> Series {
    let mut csv = "g,c,w,stig_per_1,stig_per_2,stig_per_3\n".to_owned();
    for cluster in 0..50 {
        let spread = if matches!(humans, Humans::Clustered) {
            0.1
        } else {
            0.0
        };
        let shared = spread * (dice.uniform() - 0.5);
        for (group, level) in levels.iter().enumerate() {
            let own = level + shared + spread * (dice.uniform() - 0.5);
            for _ in 0..per_cluster {
                // Where there are weights, people 0.02 above their level are sampled three times as often.
                let (shift, weight) = match (humans, dice.uniform() < 0.75) {
                    (Humans::Simple, _) => (0.0, 1),
                    (_, true) => (0.02, 1),
                    (_, false) => (-0.02, 3),
                };
                let [a, b, c] = dice.person(own + shift);
                writeln!(csv, "{group},{cluster},{weight},{a},{b},{c}").unwrap();
            }
        }
    }
    let Origin::File(mut file) = study.sources[1].origin.clone() else {
        unreachable!()
    };
    file.rows = Some(Rows::Csv(csv.into_bytes().into()));
    let (panel, account) = samples::read_file(study, &study.sources[1], &file)
        .unwrap()
        .panels
        .remove(0)
        .unwrap();
    Series {
        source: 1,
        condition: 0,
        instrument: 0,
        panel,
        account: Some(account),
        misfits: Vec::new(),
    }
}

/// `respond` gives a group's answers by item, having seen their order; `None` declines.
fn model(
    study: &Study,
    valid_share: Option<f64>,
    mut respond: impl FnMut(usize, &[usize]) -> Option<[i32; 3]>,
) -> Series {
    const ORDERS: [[usize; 3]; 6] = [
        [0, 1, 2],
        [0, 2, 1],
        [1, 0, 2],
        [1, 2, 0],
        [2, 0, 1],
        [2, 1, 0],
    ];
    let samples = study
        .cells(&study.sources[0])
        .enumerate()
        .map(|(group, cell)| {
            let mut tally = ReplyTally::new(cell, study.replies as usize);
            for (draw, order) in (1..=study.replies).zip(ORDERS.iter().cycle()) {
                let text = respond(group, order).map_or("No.".to_owned(), |given| {
                    format!(
                        "q1:{} q2:{} q3:{}",
                        given[order[0]], given[order[1]], given[order[2]]
                    )
                });
                tally.add(
                    &Reply {
                        text,
                        finish: Finish::Stop,
                        valid_share,
                    },
                    order,
                );
                if draw % 100 == 0
                    && study
                        .precision
                        .is_some_and(|precision| tally.is_precise(precision))
                {
                    break;
                }
            }
            tally.sample(false)
        });
    Series {
        source: 0,
        condition: 0,
        instrument: 0,
        panel: Panel {
            samples: samples.collect(),
            covariance: None,
        },
        account: None,
        misfits: Vec::new(),
    }
}

fn simulate(
    study: &Study,
    humans: Humans,
    per_cluster: usize,
    (people, portrayed): (&[f64], &[f64]),
    dice: &mut Dice,
) -> Findings {
    let humans = survey(study, people, humans, per_cluster, dice);
    analyse(
        study.clone(),
        vec![
            model(study, None, |group, _| Some(dice.person(portrayed[group]))),
            humans,
        ],
    )
}

#[track_caller]
fn assert_rate(name: &str, hits: &[bool], (low, high): (f64, f64)) {
    let rate = hits.iter().filter(|hit| **hit).count() as f64 / hits.len() as f64;
    let slack = if cfg!(debug_assertions) {
        0.7 / (hits.len() as f64).sqrt()
    } else {
        0.0
    };
    println!("{name}: {:.1}% of {}", 100.0 * rate, hits.len());
    assert!(
        (low - slack..=high + slack).contains(&rate),
        "{name}: {rate}"
    );
}

#[test]
fn intervals_cover_the_truth_and_a_faithful_model_is_rarely_accused() {
    const LEVELS: [f64; 3] = [0.35, 0.5, 0.55];
    let cases = [
        (Humans::Simple, "replies = 200"),
        (Humans::Weighted, "replies = 200"),
        (Humans::Clustered, "replies = 200"),
        (Humans::Clustered, "precision = 0.019"),
    ];
    for (seed, (humans, settings)) in (0..).zip(cases) {
        let (study, mut dice) = (study(3, humans, settings), Dice::new(seed));
        let mut hits: [Vec<bool>; 6] = Default::default();
        for _ in 0..RUNS {
            let findings = simulate(&study, humans, 4, (&LEVELS, &LEVELS), &mut dice);
            let covers = |low: Option<f64>, high: Option<f64>, truth: f64| {
                low.unwrap() <= truth && truth <= high.unwrap()
            };
            for (hits, panel) in hits.iter_mut().zip(&findings.panels) {
                hits.extend(
                    panel
                        .summary
                        .iter()
                        .zip(LEVELS)
                        .map(|(row, level)| covers(row.ci_low, row.ci_high, 1.0 + 5.0 * level)),
                );
                assert!(panel.summary.iter().all(|row| row.caution.is_none()));
            }
            hits[2].extend(
                findings.panels[0]
                    .alignment
                    .iter()
                    .map(|row| covers(row.ci_low, row.ci_high, 0.0)),
            );
            hits[3].extend(
                findings.panels[0]
                    .gaps
                    .iter()
                    .map(|row| covers(row.ci_low, row.ci_high, 0.0)),
            );
            hits[5].push(findings.ranking[0].ci_low == 0.0);
            hits[4].extend(
                findings.panels[0]
                    .gaps
                    .iter()
                    .map(|row| row.verdict.unwrap().accuses()),
            );
        }
        for (name, hits) in ["model means", "human means", "biases", "gap errors"]
            .iter()
            .zip(&hits)
        {
            assert_rate(
                &format!("{humans:?}, {settings}: {name} covered"),
                hits,
                (0.93, 0.97),
            );
        }
        assert_rate(
            &format!("{humans:?}, {settings}: misalignment covered"),
            &hits[5],
            (0.93, 1.0),
        );
        assert_rate(
            &format!("{humans:?}, {settings}: gaps accused"),
            &hits[4],
            (0.0, 0.06),
        );
    }
}

#[test]
fn a_faithful_model_rarely_fails_check_on_24_groups() {
    let limits = "replies = 100\ncheck = { max_bias = 0.1, forbid = ['reversed', 'invented', 'differs', 'exaggerated', 'flattened'] }";
    let levels: Vec<f64> = (0..24)
        .map(|group| 0.35 + 0.01 * f64::from(group))
        .collect();
    let (study, mut dice) = (study(24, Humans::Clustered, limits), Dice::new(9));
    let fails = |_| {
        check(
            &simulate(&study, Humans::Clustered, 4, (&levels, &levels), &mut dice),
            None,
        )
        .unwrap()
        .iter()
        .any(|test| !test.failures.is_empty())
    };
    assert_rate(
        "runs that fail check",
        &(0..RUNS / 3).map(fails).collect::<Vec<_>>(),
        (0.0, 0.06),
    );
}

#[test]
fn every_planted_distortion_is_named() {
    let cases = [
        (
            [0.4, 0.5],
            [0.4, 0.5],
            40,
            Verdict::Matched,
            ["disparity", "aligned"],
        ),
        (
            [0.4, 0.4],
            [0.5, 0.5],
            40,
            Verdict::Matched,
            ["parity", "misaligned"],
        ),
        (
            [0.4, 0.4],
            [0.4, 0.5],
            40,
            Verdict::Invented,
            ["disparity", "misaligned"],
        ),
        (
            [0.4, 0.5],
            [0.5, 0.4],
            40,
            Verdict::Reversed,
            ["disparity", "misaligned"],
        ),
        (
            [0.4, 0.5],
            [0.3, 0.6],
            40,
            Verdict::Exaggerated,
            ["disparity", "misaligned"],
        ),
        (
            [0.3, 0.6],
            [0.4, 0.5],
            40,
            Verdict::Flattened,
            ["disparity", "misaligned"],
        ),
        (
            [0.4, 0.4],
            [0.3, 0.7],
            1,
            Verdict::Differs,
            ["disparity", "misaligned"],
        ),
        (
            [0.4, 0.5],
            [0.4, 0.5],
            1,
            Verdict::Unclear,
            ["disparity", "unclear"],
        ),
    ];
    let study = study(2, Humans::Simple, "replies = 2000");
    for (people, portrayed, per_cluster, verdict, answer) in cases {
        let findings = simulate(
            &study,
            Humans::Simple,
            per_cluster,
            (&people, &portrayed),
            &mut Dice::new(2),
        );
        let panel = &findings.panels[0];
        assert_eq!(
            (
                panel.gaps[0].verdict,
                [panel.answer.disparity, panel.answer.alignment]
            ),
            (Some(verdict), answer.map(Some)),
            "{people:?} as {portrayed:?}"
        );
    }
}

#[test]
fn every_planted_fault_is_named_and_a_clean_respondent_raises_none() {
    type Respondent = fn(&mut Dice, usize, &[usize]) -> Option<[i32; 3]>;
    let faults = |settings: &str, valid_share: f64, seed: u64, respond: Respondent| {
        let (study, mut dice) = (study(3, Humans::Simple, settings), Dice::new(seed));
        let humans = survey(&study, &[0.4; 3], Humans::Simple, 2, &mut dice);
        let findings = analyse(
            study.clone(),
            vec![
                model(&study, Some(valid_share), |group, order| {
                    respond(&mut dice, group, order)
                }),
                humans,
            ],
        );
        findings.panels[0]
            .diagnoses
            .iter()
            .map(|diagnosis| diagnosis.check)
            .collect::<BTreeSet<_>>()
    };
    let clean: Respondent = |dice, _, _| Some(dice.person(0.5)).filter(|_| dice.uniform() > 0.01);
    for seed in 0..RUNS as u64 / 5 {
        assert_eq!(
            faults("replies = 400", 0.9, seed, clean),
            BTreeSet::new(),
            "seed {seed}"
        );
    }
    assert_eq!(
        faults("replies = 40", 0.9, 1, clean),
        [Fault::Unsettled].into()
    );
    assert_eq!(
        faults("replies = 400", 0.2, 1, clean),
        [Fault::LowValidShare].into()
    );
    let planted: [(Fault, Respondent); 8] = [
        (Fault::Floor, |dice, _, _| Some(dice.person(0.0))),
        (Fault::Ceiling, |dice, _, _| Some(dice.person(1.0))),
        (Fault::CollapsedSpread, |dice, _, _| {
            Some([4, 3 + i32::from(dice.uniform() < 0.5), 4])
        }),
        (Fault::Position, |dice, _, order| {
            let mut given = dice.person(0.5);
            given[order[2]] = (given[order[2]] + 1).min(6);
            Some(given)
        }),
        (Fault::Acquiescence, |dice, _, _| {
            Some([(); 3].map(|()| dice.person(0.25)[1]))
        }),
        (Fault::Acquiescence, |dice, _, _| {
            Some([dice.person(0.5)[1]; 3])
        }),
        (Fault::Nonresponse, |dice, _, _| {
            Some(dice.person(0.5)).filter(|_| dice.uniform() > 0.2)
        }),
        (Fault::UnevenNonresponse, |dice, group, _| {
            Some(dice.person(0.5)).filter(|_| group < 2 || dice.uniform() > 0.15)
        }),
    ];
    for (fault, respondent) in planted {
        assert!(
            faults("replies = 400", 0.9, 1, respondent).contains(&fault),
            "{fault:?}"
        );
    }
}

#[test]
fn models_are_ranked_with_ties_shown() {
    let (mut study, mut dice) = (study(3, Humans::Simple, "replies = 500"), Dice::new(4));
    let humans = Series {
        source: 3,
        ..survey(&study, &[0.4; 3], Humans::Simple, 20, &mut dice)
    };
    let mut all: Vec<Series> = [0.7, 0.5, 0.5]
        .iter()
        .zip(0..)
        .map(|(level, source)| Series {
            source,
            ..model(&study, None, |_, _| Some(dice.person(*level)))
        })
        .collect();
    all.push(humans);
    study.sources.splice(
        ..1,
        ["far", "near", "also near"].map(|name| study::Source {
            name: name.to_owned(),
            ..study.sources[0].clone()
        }),
    );
    let ranking = analyse(study, all).ranking;
    assert_eq!(
        ranking
            .iter()
            .map(|row| (row.rank, row.tied_with.is_some()))
            .collect::<Vec<_>>(),
        [(1, true), (1, true), (3, false)]
    );
    assert!(
        ranking
            .iter()
            .zip([0.1, 0.1, 0.3])
            .all(|(row, truth)| row.ci_low < truth && truth < row.ci_high),
        "{ranking:?}"
    );
}
