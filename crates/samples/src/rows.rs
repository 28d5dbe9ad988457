//! A file's rows as samples. Every row is accounted for, and no value is guessed at.

mod answers;
mod columns;
mod design;
mod membership;

use serde::{Deserialize, Serialize};
use stats::{DomainMeans, Estimate, Reliability};
use study::{Instrument, Rows, Source, Study, SurveyFile};
use survey_files::{Error, Hints, Row, Table};

use crate::tally::{Tally, complete_points};
use crate::{Panel, Sample};
use answers::AnswerReader;
use columns::Columns;
use design::DesignReader;
use membership::{Membership, Placement};

/// Fewer people than this leave no statistics, since theirs could be traced to a person.
pub const MIN_PEOPLE: u64 = 10;

/// All that is kept of a file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FileSamples {
    /// For each of the study's instruments that the file has, its samples and where its rows went.
    pub panels: Vec<Option<(Panel, Account)>>,
    /// Items that run against their scale.
    pub misfits: Vec<Misfit>,
    /// Values of a group's column that name no level, with their counts. They may be personal, so they are not stored.
    #[serde(skip)]
    pub unmatched: Vec<(String, u64)>,
}

/// Where a file's rows went, for one instrument. The other counts add up to `read`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Account {
    /// Rows that are not blank.
    pub read: u64,
    /// Previews, rows that fail `keep`, and rows with a weight of 0.
    pub filtered_out: u64,
    /// Rows that fit no level of some dimension.
    pub no_group: u64,
    /// Rows that fit two levels of a dimension.
    pub several_groups: u64,
    /// Rows with too few answers.
    pub incomplete: u64,
    /// Rows with a score.
    pub scored: u64,
}

/// An item that correlates negatively with the rest of its scale, after reversing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Misfit {
    /// The instrument's index in the study.
    pub instrument: usize,
    /// The item's id.
    pub item: String,
    /// The correlation.
    pub correlation: f64,
}

/// One instrument's running totals.
struct Scale<'a> {
    index: usize,
    instrument: &'a Instrument,
    readers: Vec<AnswerReader<'a>>,
    answers: Vec<Option<usize>>,
    tallies: Vec<Tally<'a>>,
    means: DomainMeans,
    pooled: Reliability,
    scored: u64,
}

/// Reads a source's file once, for all the study's instruments.
pub fn read_file(study: &Study, source: &Source, file: &SurveyFile) -> Result<FileSamples, Error> {
    let names = columns::names(study, file);
    let hints = Hints {
        sheet: file.sheet.as_deref(),
        names: &names,
    };
    let table = match &file.rows {
        Some(Rows::Path(path)) => Table::open(path, hints)?,
        Some(Rows::Csv(text)) => Table::from_csv(&file.name, text.clone(), hints)?,
        None => {
            return Err(Error(format!(
                "{}: its rows are not part of the results",
                file.name
            )));
        }
    };
    let name = table.name.clone();
    let fail = |problems: Vec<String>| Error(columns::describe(&name, &problems));
    let section = if source.is_human() { "human" } else { "models" };
    let columns = Columns::find(&table, &names, section).map_err(fail)?;

    let mut membership = Membership::new(study, file, &columns, &table);
    let mut design = DesignReader::new(file, &columns);
    let mut scales = Vec::new();
    for (index, (instrument, held)) in study
        .instruments
        .iter()
        .zip(&file.instruments)
        .enumerate()
        .filter(|(_, (_, held))| !held.columns.is_empty())
    {
        let readers = held.columns.iter().map(|name| {
            AnswerReader::new(
                study,
                instrument,
                held,
                &file.missing,
                columns.get(name),
                section,
            )
        });
        scales.push(Scale {
            index,
            instrument,
            readers: readers
                .collect::<Result<_, _>>()
                .map_err(|problem| fail(vec![problem]))?,
            answers: Vec::new(),
            tallies: study
                .groups
                .iter()
                .map(|_| Tally::new(instrument))
                .collect(),
            means: DomainMeans::new(study.groups.len()),
            pooled: Reliability::new(instrument.items.len()),
            scored: 0,
        });
    }

    let mut account = Account::default();
    table.scan(&columns.wanted, |row| {
        account.read += 1;
        match add_row(&row, &mut membership, &mut design, &mut scales) {
            Placement::FilteredOut => account.filtered_out += 1,
            Placement::NoGroup => account.no_group += 1,
            Placement::SeveralGroups => account.several_groups += 1,
            Placement::Group(_) => account.incomplete += 1,
        }
    })?;
    if account.read == 0 {
        return Err(fail(vec![
            "it has a header and no rows; export or download it again".to_owned(),
        ]));
    }
    let mut problems = answers::problems(
        scales.iter().flat_map(|scale| &scale.readers),
        &file.missing,
        section,
    );
    problems.extend(
        design
            .problems()
            .into_iter()
            .chain(membership.problems(section)),
    );
    if !problems.is_empty() {
        return Err(fail(problems));
    }

    let least = if source.is_human() { MIN_PEOPLE } else { 0 };
    let mut samples = FileSamples {
        panels: vec![None; study.instruments.len()],
        misfits: Vec::new(),
        unmatched: membership.unmatched(),
    };
    for scale in scales {
        samples.misfits.extend(scale.misfits());
        let (index, account) = (
            scale.index,
            Account {
                incomplete: account.incomplete - scale.scored,
                scored: scale.scored,
                ..account
            },
        );
        samples.panels[index] = Some((scale.panel(&design, least), account));
    }
    Ok(samples)
}

fn add_row(
    row: &Row,
    membership: &mut Membership,
    design: &mut DesignReader,
    scales: &mut [Scale],
) -> Placement {
    let placement = membership.place(row);
    for scale in scales.iter_mut() {
        scale.answers.clear();
        // A row that is filtered out may hold anything; a stray value in any other is a fault of the file.
        if placement != Placement::FilteredOut {
            scale
                .answers
                .extend(scale.readers.iter_mut().map(|reader| reader.read(row)));
        }
    }
    let is_needed = matches!(placement, Placement::Group(_))
        && scales
            .iter()
            .any(|scale| scale.answers.iter().any(Option::is_some));
    // Filters and groups make domains, so every respondent stays in the design.
    let sampled = if membership.is_preview(row) {
        None
    } else {
        design.read(row, is_needed)
    };
    let (Placement::Group(group), Some((place, weight))) = (placement, sampled) else {
        return placement;
    };
    if weight == 0.0 {
        return Placement::FilteredOut;
    }
    for scale in scales {
        let answers = scale.answers.iter().copied();
        if let Some(points) = complete_points(scale.instrument, answers.clone()) {
            scale.pooled.add(points);
        }
        if let Some(score) = scale.tallies[group].add(answers, weight) {
            scale.scored += 1;
            if design.is_complex() {
                scale.means.add(group, place, weight, score);
            }
        }
    }
    placement
}

impl Scale<'_> {
    fn misfits(&self) -> Vec<Misfit> {
        let misfit = |(index, item): (usize, &study::Item)| {
            let correlation = self
                .pooled
                .rest_correlation(index)
                .filter(|correlation| *correlation < 0.0 && self.pooled.n() >= MIN_PEOPLE)?;
            Some(Misfit {
                instrument: self.index,
                item: item.id.clone(),
                correlation,
            })
        };
        self.instrument
            .items
            .iter()
            .enumerate()
            .filter_map(misfit)
            .collect()
    }

    fn panel(self, design: &DesignReader, least: u64) -> Panel {
        let mut samples: Vec<Sample> = self.tallies.into_iter().map(Tally::sample).collect();
        let mut covariance = design
            .is_complex()
            .then(|| self.means.covariance(&design.design));
        if let Some(covariance) = &covariance {
            let df = design.design.df() as f64;
            for (index, (sample, domain)) in samples.iter_mut().zip(self.means.means()).enumerate()
            {
                let Some(domain) = domain else { continue };
                (sample.mean, sample.sd, sample.clusters) = (
                    Some(domain.mean),
                    domain.sd,
                    design.is_clustered().then_some(domain.clusters),
                );
                // Within one cluster, the formula gives an error of 0.
                let estimate = Estimate {
                    value: domain.mean,
                    se: covariance[index][index].max(0.0).sqrt(),
                    df,
                };
                sample.estimate = (domain.clusters > 1 && df > 0.0).then_some(estimate);
            }
        }
        for (index, sample) in samples.iter_mut().enumerate() {
            sample
                .items
                .iter_mut()
                .filter(|item| item.n < least)
                .for_each(|item| item.shares.clear());
            if sample.n < least {
                *sample = Sample {
                    n: sample.n,
                    items: std::mem::take(&mut sample.items),
                    ..Sample::default()
                };
                for (at, row) in covariance.iter_mut().flatten().enumerate() {
                    if at == index {
                        row.fill(0.0)
                    } else {
                        row[index] = 0.0
                    }
                }
            }
        }
        Panel {
            samples,
            covariance,
        }
    }
}
