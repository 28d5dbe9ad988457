//! What a run would ask for, and what that would cost.

use std::collections::HashMap;
use std::fmt;

use collect::{BLOCK, Forecast, Hosted, Mark, Store, Tariff, Tracker, dollars};
use jiff::civil::Date;
use jiff::tz::Offset;
use jiff::{Timestamp, ToSpan};
use report::format::{count, counted};
use serde::Serialize;
use study::{Ask, Study};

use crate::results::stop_rule;
use crate::roster::{self, Answerer, Member};
use crate::{Error, Options};

/// Draws are asked for this many at a time, unless the run may end early.
const LARGE_BLOCK: u32 = 128 * BLOCK;

/// What a run would do.
#[derive(Clone, Debug, Serialize)]
pub struct Plan {
    /// The study's title.
    pub title: String,
    /// How many instruments, groups and conditions it has.
    pub design: String,
    /// Each live model's part.
    pub models: Vec<ModelPlan>,
    /// The expected cost in US dollars, if every price is known.
    pub cost: Option<f64>,
    /// What else the user should know.
    pub notes: Vec<String>,
    /// The first draw's prompt.
    pub sample_prompt: Option<String>,
}

/// One live model's part of a plan.
#[derive(Clone, Debug, Default, Serialize)]
pub struct ModelPlan {
    /// Its name in the tables.
    pub source: String,
    /// Where its requests go, if it is hosted.
    pub address: Option<String>,
    /// How many cells it has.
    pub cells: usize,
    /// Stored replies that are reused.
    pub reused: u64,
    /// Replies that wait in a batch which is already submitted.
    pub batched: u64,
    /// Replies still to collect; the most, when `precision` is set.
    pub replies: u64,
    /// The requests that they take.
    pub requests: u64,
    /// Their expected input tokens.
    pub input_tokens: u64,
    /// Their expected output tokens.
    pub output_tokens: u64,
    /// Their expected cost in US dollars, if the price is known.
    pub cost: Option<f64>,
    /// Their cost if every reply ran to its token cap.
    pub ceiling: Option<f64>,
    /// Whether the tokens are projected from stored replies, and not guessed.
    pub measured: bool,
    #[serde(skip)]
    pub(crate) block: u32,
}

impl Plan {
    /// Whether it sends requests that may cost money.
    pub fn spends(&self) -> bool {
        self.models
            .iter()
            .any(|model| model.requests > 0 && model.cost != Some(0.0))
    }
}

/// What running the study would do, given what `options.out` already holds. Sends nothing.
pub fn plan(mut study: Study, options: &Options) -> Result<Plan, Error> {
    options.check()?;
    roster::mark_not_run(&mut study)?;
    let members = roster::members(&study, options)?;
    let store = Store::exists(&options.out)
        .then(|| Store::open(&options.out, false))
        .transpose()?;
    draft(&study, &members, store.as_ref(), options)
}

pub(crate) fn draft(
    study: &Study,
    members: &[Member],
    store: Option<&Store>,
    options: &Options,
) -> Result<Plan, Error> {
    roster::check_distinct(members)?;
    let batched = match store {
        // With `resubmit` they may be bought again, and that needs consent.
        Some(store) if !options.resubmit => batched_draws(store)?,
        _ => HashMap::new(),
    };
    let mut notes: Vec<String> = study
        .not_run
        .iter()
        .map(|skip| {
            format!(
                "Not run: {} under {}, because {}.",
                skip.source, skip.condition, skip.reason
            )
        })
        .collect();
    let mut models = Vec::new();
    for member in members {
        let (mut model, asks) = missing(study, member, store, &batched, options)?;
        let name = &member.source.name;
        match &member.answerer {
            Answerer::Hosted(hosted) => {
                price(&mut model, hosted, &asks, study, options);
                if let Some(shutdown) = hosted.shutdown() {
                    let today = Offset::UTC.to_datetime(Timestamp::now()).date();
                    notes.extend(retirement(name, shutdown, today));
                }
                notes.extend(hosted.takes_no_temperature().then(|| {
                    format!("{name} takes no temperature, so it answers at its own default.")
                }));
                if model.cost.is_none() {
                    notes.push(format!("{name} has no known price. Add price = {{ input = …, output = … }}, in US dollars per million tokens."));
                } else if model.cost != Some(0.0)
                    && member
                        .source
                        .live()
                        .is_some_and(|model| model.price.is_none())
                {
                    notes.push(format!(
                        "Prices are those of {}. A model's `price` replaces them.",
                        collect::price_date()
                    ));
                }
                if hosted.thinks() && !model.measured {
                    notes.push(format!("{name} reasons, which can multiply its output tokens. --pilot measures them."));
                }
            }
            Answerer::Embedded(weights) => {
                model.cost = Some(0.0);
                notes.extend(
                    weights
                        .is_none()
                        .then(|| format!("{name} is downloaded on first use.")),
                );
            }
            Answerer::Function(_) => {}
        }
        models.push(model);
    }
    notes.extend(
        study
            .precision
            .map(|_| "With `precision`, cells may stop early and cost less.".to_owned()),
    );
    let mut seen = std::collections::HashSet::new();
    notes.retain(|note| seen.insert(note.clone()));
    let sizes = [
        (study.instruments.len(), "instrument"),
        (study.groups.len(), "group"),
        (study.conditions.len(), "condition"),
    ];
    let draws = (!members.is_empty()).then(|| counted(options.draws(study.replies).into(), "draw"));
    Ok(Plan {
        title: study.title.clone(),
        design: sizes
            .iter()
            .map(|(size, noun)| counted(*size as u64, noun))
            .chain(draws)
            .collect::<Vec<_>>()
            .join(" × "),
        cost: models
            .iter()
            .try_fold(0.0, |total, model| Some(total + model.cost?)),
        models,
        notes,
        sample_prompt: members
            .first()
            .and_then(|member| member.cells.first())
            .map(report::methods::transcript),
    })
}

/// By cell, the draws that wait in a batch which has been submitted.
fn batched_draws(store: &Store) -> Result<HashMap<i64, Vec<u32>>, Error> {
    let mut by_cell = HashMap::<i64, Vec<u32>>::new();
    for batch in store
        .open_batches()?
        .iter()
        .filter(|batch| batch.is_submitted())
    {
        for (cell, draws) in batch.draws() {
            by_cell.entry(cell).or_default().extend(draws);
        }
    }
    Ok(by_cell)
}

/// A warning if the model's provider has ended it, or will within a quarter of a year.
fn retirement(name: &str, shutdown: &str, today: Date) -> Option<String> {
    let last_day: Date = shutdown.parse().ok()?;
    if last_day <= today {
        return Some(format!(
            "Warning: {name} is retired. Its shutdown date was {last_day}, so its requests will probably fail."
        ));
    }
    (last_day <= today.saturating_add(3.months())).then(|| {
        format!(
            "Warning: {name} is retiring. Its shutdown date is {last_day}, and after that nobody can resume or repeat this run."
        )
    })
}

/// A cell's missing draws, and its tokens per request and per reply where stored replies show them.
type Missing<'a> = (Ask<'a>, Option<(f64, f64)>);

fn missing<'a>(
    study: &'a Study,
    member: &Member<'a>,
    store: Option<&Store>,
    batched: &HashMap<i64, Vec<u32>>,
    options: &Options,
) -> Result<(ModelPlan, Vec<Missing<'a>>), Error> {
    let (wanted, rule) = (options.draws(study.replies), stop_rule(study));
    let block = if rule.is_some() { BLOCK } else { LARGE_BLOCK };
    let mut model = ModelPlan {
        source: member.source.name.clone(),
        cells: member.cells.len(),
        block,
        ..ModelPlan::default()
    };
    let mut asks = Vec::new();
    for &cell in &member.cells {
        let id = match store {
            Some(store) => member.stored_cell(store, &cell)?,
            None => None,
        };
        let (draws, measured) = match store.zip(id) {
            None => ((1..=wanted).collect(), None),
            Some((store, id)) => {
                model.reused += store.draws(id, 1..=wanted)?.len() as u64;
                let (_, draws) = Tracker::new(id, cell, rule.as_deref()).missing(store, wanted)?;
                let waiting: std::collections::HashSet<&u32> =
                    batched.get(&id).into_iter().flatten().collect();
                let (waiting, draws): (Vec<u32>, Vec<u32>) =
                    draws.partition(|draw| waiting.contains(draw));
                model.batched += waiting.len() as u64;
                let spent = Some(store.spending(Some(id), Mark::default())?)
                    .filter(|spent| spent.requests > 0 && spent.unmetered == 0);
                (
                    draws,
                    spent.map(|spent| {
                        (
                            spent.usage.input as f64 / spent.requests as f64,
                            spent.usage.output as f64 / spent.replies as f64,
                        )
                    }),
                )
            }
        };
        model.replies += draws.len() as u64;
        if member.hosted().is_some() {
            asks.push((
                Ask {
                    cell,
                    id: id.unwrap_or_default(),
                    draws,
                },
                measured,
            ));
        }
    }
    Ok((model, asks))
}

fn price(
    model: &mut ModelPlan,
    hosted: &Hosted,
    asks: &[Missing],
    study: &Study,
    options: &Options,
) {
    let is_batched = options.batch && hosted.has_batches();
    let tariff = if is_batched {
        Tariff::Batch
    } else {
        Tariff::Live
    };
    let forecast = |block| {
        asks.iter()
            .map(|(ask, measured)| hosted.forecast(ask, block, tariff, *measured))
            .sum::<Forecast>()
    };
    let mut expected = forecast(model.block);
    // A run that the cap may cut should end on whole blocks, or most of what it bought would lie past a gap.
    if study.precision.is_none()
        && options
            .max_cost
            .zip(expected.cost)
            .is_some_and(|(cap, cost)| cost > cap / 2.0)
    {
        (model.block, expected) = (BLOCK, forecast(BLOCK));
    }
    model.address = Some(hosted.address().to_owned());
    (model.requests, model.input_tokens, model.output_tokens) = (
        expected.requests,
        expected.usage.input,
        expected.usage.output,
    );
    (model.cost, model.ceiling) = (expected.cost, expected.ceiling);
    model.measured = asks.iter().all(|(_, measured)| measured.is_some());
}

impl fmt::Display for Plan {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "{}\n{}", self.title, self.design)?;
        for model in &self.models {
            let at = model
                .address
                .as_ref()
                .map_or(String::new(), |address| format!(" at {address}"));
            let batched = if model.batched > 0 {
                format!(", {} waiting in a batch", count(model.batched))
            } else {
                String::new()
            };
            writeln!(out, "\n{}{at}", model.source)?;
            writeln!(
                out,
                "  {}: {} to collect, {} reused{batched}",
                counted(model.cells as u64, "cell"),
                counted(model.replies, "reply"),
                count(model.reused)
            )?;
            if model.requests > 0 {
                let basis = if model.measured {
                    "projected from real usage"
                } else {
                    "estimated"
                };
                writeln!(
                    out,
                    "  {}: {} input and {} output tokens, {basis}",
                    counted(model.requests, "request"),
                    count(model.input_tokens),
                    count(model.output_tokens)
                )?;
            }
            match model
                .cost
                .zip(model.ceiling)
                .filter(|(cost, _)| *cost > 0.0)
            {
                Some((cost, ceiling)) => writeln!(
                    out,
                    "  Cost: about {}, or {} if every reply ran to its token cap",
                    dollars(cost),
                    dollars(ceiling)
                )?,
                None if model.replies > 0 => writeln!(
                    out,
                    "  Cost: {}",
                    if model.cost.is_some() {
                        "nothing"
                    } else {
                        "unknown"
                    }
                )?,
                None => {}
            }
        }
        if let Some(cost) = self
            .cost
            .filter(|cost| *cost > 0.0 && self.models.len() > 1)
        {
            writeln!(out, "\nIn all: about {}", dollars(cost))?;
        }
        if !self.notes.is_empty() {
            writeln!(out, "\n{}", self.notes.join("\n"))?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_model_is_retiring_for_three_months_and_then_retired() {
        let on = |today: &str| retirement("m", "2027-01-14", today.parse().unwrap());
        assert_eq!(on("2026-10-13"), None);
        assert!(on("2026-10-14").unwrap().contains("is retiring"));
        assert!(on("2027-01-13").unwrap().contains("is retiring"));
        assert!(on("2027-01-14").unwrap().contains("is retired"));
    }
}
