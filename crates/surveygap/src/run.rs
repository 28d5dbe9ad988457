//! The whole job: read the files, collect what is missing, analyse, and write the report.

use std::collections::HashMap;

use collect::{Budget, Job, Orders, Session, Store, Terms};
use report::format::{and_list, counted};
use samples::FileSamples;
use serde::Serialize;
use study::{Failure, NotRun, Origin, Respondent, Study};

use crate::function::Caller;
use crate::results::stop_rule;
use crate::roster::{self, Answerer, Member};
use crate::{Error, Event, Host, Options, Plan, Results, plan};

/// What a run did. Its results are written even if some model stopped early.
#[derive(Debug)]
pub struct Run {
    /// The findings, as the folder now holds them.
    pub results: Results,
    /// Stored replies that were reused.
    pub reused: u64,
    /// What this run collected, and what that cost.
    pub spent: Spent,
    /// Why some models did not finish; empty if all did.
    pub failures: Vec<Error>,
    /// After a pilot, the plan for the rest of the study.
    pub rest: Option<Plan>,
}

/// What a run collected.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Spent {
    /// Replies.
    pub replies: u64,
    /// Input tokens, as the providers counted them.
    pub input_tokens: u64,
    /// Output tokens, likewise.
    pub output_tokens: u64,
    /// US dollars, over the requests whose cost is known.
    pub cost: f64,
    /// Requests whose cost is unknown.
    pub unpriced_requests: u64,
}

impl Run {
    /// One error for all the models that did not finish, if any. It is [`Error::Input`] only when
    /// the study must change and no model has given a reply.
    pub fn failure(&self) -> Option<Error> {
        let message = self
            .failures
            .iter()
            .map(Error::to_string)
            .collect::<Vec<_>>()
            .join("\n");
        let is_input = self
            .failures
            .iter()
            .all(|failure| matches!(failure, Error::Input(_)))
            && self.reused + self.spent.replies == 0;
        self.failures.first().map(|_| {
            if is_input {
                Error::Input(message)
            } else {
                Error::Stopped(message)
            }
        })
    }
}

/// Runs a study into `options.out`. Every file and setting is checked before anything is sent, and
/// replies that the folder already holds are not bought again.
pub fn run(mut study: Study, options: &Options, host: &dyn Host) -> Result<Run, Error> {
    options.check()?;
    roster::mark_not_run(&mut study)?;
    // A new folder is made only once the plan is approved.
    let existing = Store::exists(&options.out)
        .then(|| Store::create(&options.out))
        .transpose()?;
    let files = read_files(&study, host)?;

    let mut members = roster::members(&study, options)?;
    roster::download(&mut members, options, host)?;
    let approved = plan::draft(&study, &members, existing.as_ref(), options)?;
    for (member, model) in members
        .iter()
        .zip(&approved.models)
        .filter(|(_, model)| model.replies + model.batched > 0)
    {
        member
            .hosted()
            .map_or(Ok(()), Session::check)
            .map_err(|message| Error::Input(message).of(&model.source))?;
    }
    host.approve(&approved)?;

    let store = existing.map_or_else(|| Store::create(&options.out), Ok)?;
    let mark = store.latest_request()?;
    let hosted = members.iter().filter_map(Member::hosted).count();
    let terms = Terms::new(
        Budget::new(options.max_cost),
        options.concurrency,
        hosted,
        options.batch,
    );
    let collection = Collection {
        store: &store,
        terms: &terms,
        files: &files,
        approved: &approved,
        options,
        host,
    };
    let mut failures = collection.run(&study, members)?;
    // A server may turn down a condition only once it is asked. The model then goes on without it.
    while let skips @ [_, ..] = &skips(&failures)[..] {
        for NotRun {
            source,
            condition,
            reason,
        } in skips
        {
            host.event(Event::Notice {
                source,
                text: &format!("the condition {condition} is not run, because {reason}"),
            });
        }
        study.not_run.extend_from_slice(skips);
        failures = collection.run(&study, roster::members(&study, options)?)?;
    }

    let spending = store.spending(None, mark)?;
    let full = Options {
        pilot: false,
        ..options.clone()
    };
    Ok(Run {
        reused: approved.models.iter().map(|model| model.reused).sum(),
        spent: Spent {
            replies: spending.replies,
            input_tokens: spending.usage.input,
            output_tokens: spending.usage.output,
            cost: spending.cost,
            unpriced_requests: spending.unpriced,
        },
        failures: failures
            .into_iter()
            .map(|(source, failure)| Error::from(failure).of(&source))
            .collect(),
        rest: options
            .pilot
            .then(|| {
                plan::draft(
                    &study,
                    &roster::members(&study, &full)?,
                    Some(&store),
                    &full,
                )
            })
            .transpose()?,
        results: Results::write(&store, &options.out)?,
    })
}

fn skips(failures: &[(String, Failure)]) -> Vec<NotRun> {
    let skip = |(source, failure): &(String, Failure)| match failure {
        Failure::Condition { condition, reason } => Some(NotRun {
            source: source.clone(),
            condition: condition.clone(),
            reason: reason.clone(),
        }),
        _ => None,
    };
    failures.iter().filter_map(skip).collect()
}

fn read_files(study: &Study, host: &dyn Host) -> Result<HashMap<String, FileSamples>, Error> {
    let mut files = HashMap::new();
    for source in &study.sources {
        let Origin::File(file) = &source.origin else {
            continue;
        };
        let samples = samples::read_file(study, source, file)?;
        let notice = |text: String| {
            host.event(Event::Notice {
                source: &source.name,
                text: &text,
            })
        };
        if !samples.unmatched.is_empty() {
            notice(format!(
                "in no group: {}",
                and_list(
                    samples
                        .unmatched
                        .iter()
                        .map(|(value, rows)| format!("{value} ({})", counted(*rows, "row")))
                )
            ));
        }
        for samples::Misfit {
            instrument,
            item,
            correlation,
        } in &samples.misfits
        {
            let id = &study.instruments[*instrument].id;
            notice(format!(
                "{item} correlates negatively ({correlation:.2}) with the rest of {id}. Check its column, and whether it should be reversed."
            ));
        }
        files.insert(source.name.clone(), samples);
    }
    Ok(files)
}

struct Collection<'a> {
    store: &'a Store,
    terms: &'a Terms,
    files: &'a HashMap<String, FileSamples>,
    approved: &'a Plan,
    options: &'a Options,
    host: &'a dyn Host,
}

impl Collection<'_> {
    /// Stores the study, and collects its missing draws. Returns the models that stopped early.
    fn run(
        &self,
        study: &Study,
        mut members: Vec<Member>,
    ) -> Result<Vec<(String, Failure)>, Error> {
        let Self {
            store,
            terms,
            options,
            host,
            ..
        } = *self;
        let keyed = members.iter().flat_map(|member| {
            member.cells.iter().map(|cell| {
                (
                    member.source.name.as_str(),
                    member.identity(cell).unwrap_or_default(),
                    *cell,
                )
            })
        });
        let mut ids = store
            .set_study(study, &keyed.collect::<Vec<_>>(), self.files)?
            .into_iter();

        let (mut owners, mut jobs) = (store.batch_owners()?, Vec::new());
        for (
            Member {
                source,
                answerer,
                cells,
            },
            model,
        ) in members.iter_mut().zip(&self.approved.models)
        {
            let cells = cells
                .iter()
                .filter_map(|cell| Some((ids.next()?, *cell)))
                .collect();
            let respondent: Box<dyn Respondent> = match answerer {
                Answerer::Hosted(hosted) => {
                    let has_batch = owners
                        .extract_if(.., |owner| *owner == hosted.owner())
                        .count()
                        > 0;
                    if model.replies == 0 && !has_batch {
                        continue;
                    }
                    Box::new(
                        Session::new(hosted, store, terms)
                            .map_err(|message| Error::Input(message).of(&source.name))?,
                    )
                }
                Answerer::Embedded(model) => model.take().ok_or_else(|| {
                    Error::Input("its files have gone".to_owned()).of(&source.name)
                })?,
                Answerer::Function(function) => Box::new(Caller {
                    function: function.clone(),
                    threads: options.concurrency.unwrap_or(1),
                }),
            };
            jobs.push(Job {
                source: &source.name,
                respondent,
                cells,
                block: model.block,
            });
        }
        for source in &owners {
            host.event(Event::Notice { source, text: "a paid batch of this model is not collected yet. Run the study with it again before the provider deletes the results." });
        }

        let (names, rule): (Vec<String>, _) = (
            jobs.iter().map(|job| job.source.to_owned()).collect(),
            stop_rule(study),
        );
        let orders = Orders {
            replies: options.draws(study.replies),
            stop_rule: rule.as_deref(),
            interrupt: &options.interrupt,
            watch: &|event| host.event(event),
        };
        Ok(names
            .into_iter()
            .zip(collect::collect(store, jobs, &orders))
            .filter_map(|(name, ended)| Some((name, ended.err()?)))
            .collect())
    }
}
