//! The whole job: read the files, collect what is missing, analyse, and write the report.

use std::collections::HashMap;

use collect::{
    Account, Batch, Bill, Job, Mark, Proposal, Session, Settings, Shared, Store, Supervision,
};
use report::format::{and_list, counted};
use samples::FileSamples;
use serde::Serialize;
use study::{Failure, NotRun, Origin, Respondent, Study};

use crate::function::Caller;
use crate::results::{cell_name, stop_rule};
use crate::roster::{self, Answerer, Member};
use crate::{Error, Event, Host, Options, Plan, Results, ownership, plan};

/// What a run did. Its results are written even if some model stopped early.
#[derive(Debug)]
pub struct Run {
    /// The findings, as the folder now holds them.
    pub results: Results,
    /// Whether `results` are an earlier study's, which stand because this run failed with no reply.
    pub kept_earlier_results: bool,
    /// Stored replies that were reused.
    pub reused: u64,
    /// What this run collected, and what that cost.
    pub spent: Spent,
    /// Why some models did not finish; empty if all did.
    pub failures: Vec<Error>,
    /// After a pilot, the plan for the rest of the study.
    pub rest: Option<Plan>,
}

/// What a run collected. Money is in US dollars.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Spent {
    /// Replies.
    pub replies: u64,
    /// Input tokens, as the providers counted them.
    pub input_tokens: u64,
    /// Output tokens, likewise.
    pub output_tokens: u64,
    /// What is certain: the cost of the requests whose tokens and price are known.
    pub cost: f64,
    /// The most that may be billed besides, for lost requests, replies without a count of tokens,
    /// and batches that are still open.
    pub possible_cost: f64,
    /// Requests that were sent, and whose replies never came.
    pub lost_requests: u64,
    /// Requests whose cost is unknown, since their price is.
    pub unpriced_requests: u64,
    /// What the unfinished runs that this one resumed have certainly cost.
    pub earlier_cost: f64,
    /// The most that they may have cost besides.
    pub earlier_possible_cost: f64,
}

impl Run {
    /// One error for all the models that did not finish, if any. It is [`Error::Input`] only when
    /// the study must change and no model has given a reply.
    pub fn failure(&self) -> Option<Error> {
        if self.failures.is_empty() {
            return None;
        }
        let mut lines: Vec<String> = self.failures.iter().map(Error::to_string).collect();
        if self.kept_earlier_results {
            lines.push(format!(
                "This run brought no reply, so {} still has its earlier results.",
                self.results.folder.display()
            ));
        }
        let message = lines.join("\n");
        let must_change = self
            .failures
            .iter()
            .all(|failure| matches!(failure, Error::Input(_)));
        if must_change && !self.has_replies() {
            Some(Error::Input(message))
        } else {
            Some(Error::Stopped(message))
        }
    }

    /// Whether its results hold replies to the study that was run.
    pub(crate) fn has_replies(&self) -> bool {
        !self.kept_earlier_results && self.reused + self.spent.replies > 0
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
    if let Some(store) = &existing
        && !options.replace
    {
        ownership::check(store, &options.out, &study, &members, &files)?;
    }
    roster::download(&mut members, options, host)?;
    let approved = plan::draft(&study, &members, existing.as_ref(), options)?;
    for (member, model) in members.iter().zip(&approved.models) {
        if let Some(hosted) = member.hosted()
            && model.replies + model.batched > 0
        {
            Session::check(hosted).map_err(|message| Error::Input(message).of(&model.source))?;
        }
    }
    host.approve(&approved)?;

    let store = existing.map_or_else(|| Store::create(&options.out), Ok)?;
    let mark = store.mark()?;
    let collection = Collection {
        store: &store,
        files: &files,
        approved: &approved,
        options,
        host,
    };
    let cells = collection.propose(&study, &members)?;
    let account = store.open_account(&cells, options.draws(study.replies))?;
    let earlier = store.bill_of(&account)?;
    let mut collected = collection.run(&study, members, &cells, &account)?;
    // A server may turn down a condition only once it is asked. The model then goes on without it.
    while let skips @ [_, ..] = &collected.skips()[..] {
        for NotRun {
            source,
            condition,
            reason,
        } in skips
        {
            let text = &format!("the condition {condition} is not run, because {reason}");
            host.event(Event::Notice { source, text });
        }
        study.not_run.extend_from_slice(skips);
        let members = roster::members(&study, options)?;
        let cells = collection.propose(&study, &members)?;
        collected = collection.run(&study, members, &cells, &account)?;
    }

    let spent = collected.spent(&store, mark, earlier)?;
    if collected.failures.is_empty() {
        store.adopt()?;
        store.close_account(&account)?;
    }
    let mut rest = None;
    if options.pilot {
        let full = Options {
            pilot: false,
            ..options.clone()
        };
        rest = Some(plan::draft(
            &study,
            &roster::members(&study, &full)?,
            Some(&store),
            &full,
        )?);
    }
    let kept_earlier_results = store.is_outdated()?;
    let results = if kept_earlier_results {
        Results::read(&store, &options.out)?
    } else {
        Results::write(&store, &options.out)?
    };
    let failures = collected.failures.into_iter();
    Ok(Run {
        results,
        kept_earlier_results,
        reused: approved.models.iter().map(|model| model.reused).sum(),
        spent,
        failures: failures
            .map(|(source, failure)| Error::from(failure).of(&source))
            .collect(),
        rest,
    })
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
    files: &'a HashMap<String, FileSamples>,
    approved: &'a Plan,
    options: &'a Options,
    host: &'a dyn Host,
}

/// How collecting ended.
struct Collected {
    /// The owners of its hosted models' batches.
    owners: Vec<String>,
    /// The models that stopped early, by name.
    failures: Vec<(String, Failure)>,
}

impl Collection<'_> {
    /// Collects the missing draws of the cells that [`Self::propose`] gave.
    fn run(
        &self,
        study: &Study,
        mut members: Vec<Member>,
        cells: &[i64],
        account: &Account,
    ) -> Result<Collected, Error> {
        let Self {
            store,
            options,
            host,
            ..
        } = *self;

        let hosted = members.iter().filter_map(Member::hosted);
        let owners: Vec<String> = hosted.map(|hosted| hosted.owner()).collect();
        let settings = Settings {
            max_cost: options.max_cost,
            concurrency: options.concurrency,
            batch: options.batch,
            resubmit: options.resubmit,
        };
        let shared = Shared::new(settings, store, account, cells, &owners)?;

        let mut jobs = Vec::new();
        let mut later_ids = cells;
        for (member, model) in members.iter_mut().zip(&self.approved.models) {
            let ids;
            (ids, later_ids) = later_ids.split_at(member.cells.len());
            let source = &member.source.name;
            let unusable = |message| Error::Input(message).of(source);
            let respondent: Box<dyn Respondent> = match &mut member.answerer {
                Answerer::Hosted(hosted) => {
                    let session = Session::open(hosted, store, &shared, ids, model.replies > 0);
                    let Some(session) = session.map_err(unusable)? else {
                        continue;
                    };
                    Box::new(session)
                }
                Answerer::Embedded(model) => model
                    .take()
                    .ok_or_else(|| unusable("its files have gone".to_owned()))?,
                Answerer::Function(function) => Box::new(Caller {
                    function: function.clone(),
                    threads: options.concurrency.unwrap_or(1),
                }),
            };
            let cells = ids
                .iter()
                .copied()
                .zip(member.cells.iter().copied())
                .collect();
            jobs.push(Job {
                source,
                respondent,
                cells,
                block: model.block,
            });
        }
        for source in &shared.unclaimed_batches() {
            let text = "a paid batch of this model is not collected yet. \
                Run the study with it again before the provider deletes the results.";
            host.event(Event::Notice { source, text });
        }

        let names: Vec<String> = jobs.iter().map(|job| job.source.to_owned()).collect();
        let rule = stop_rule(study);
        let supervision = Supervision {
            replies: options.draws(study.replies),
            stop_rule: rule.as_deref(),
            interrupt: &options.interrupt,
            give_up: &options.give_up,
            watch: &|event| host.event(event),
        };
        let endings = names
            .into_iter()
            .zip(collect::collect(store, jobs, &supervision));
        let failures = endings.filter_map(|(name, ending)| Some((name, ending.err()?)));
        Ok(Collected {
            failures: failures.collect(),
            owners,
        })
    }

    /// Proposes the study to the store, and returns the ids of the members' cells, in their order.
    fn propose(&self, study: &Study, members: &[Member]) -> Result<Vec<i64>, Error> {
        let cells = || {
            members
                .iter()
                .flat_map(|member| member.cells.iter().map(move |cell| (member, *cell)))
        };
        let identified =
            cells().map(|(member, cell)| (member.identity(&cell).unwrap_or_default(), cell));
        let ids = self.store.add_cells(identified)?;
        let names = cells().map(|(member, cell)| cell_name(member.source, &cell));
        let by_name = names.zip(ids.iter().copied()).collect();
        let origin = ownership::origin(study, &self.options.out);
        self.store
            .propose(Proposal::new(study, by_name, self.files, origin))?;
        Ok(ids)
    }
}

impl Collected {
    /// The conditions that a server turned down.
    fn skips(&self) -> Vec<NotRun> {
        let skip = |(source, failure): &(String, Failure)| match failure {
            Failure::Condition { condition, reason } => Some(NotRun {
                source: source.clone(),
                condition: condition.clone(),
                reason: reason.clone(),
            }),
            _ => None,
        };
        self.failures.iter().filter_map(skip).collect()
    }

    /// `mark` is where the store stood when this attempt began, and `earlier` what the run had cost by then.
    fn spent(&self, store: &Store, mark: Mark, earlier: Bill) -> Result<Spent, Error> {
        let spending = store.spending(None, mark)?;
        let own = store.bill_since(mark)?;

        let mut batches = store.open_batches()?;
        batches.retain(|batch| batch.is_submitted() && self.owners.contains(&batch.owner));
        let in_batches: f64 = batches.iter().map(Batch::ceiling).sum();
        Ok(Spent {
            replies: spending.replies,
            input_tokens: spending.usage.input,
            output_tokens: spending.usage.output,
            cost: own.certain,
            possible_cost: own.possible + in_batches,
            lost_requests: own.lost_requests,
            unpriced_requests: spending.unpriced,
            earlier_cost: earlier.certain,
            earlier_possible_cost: earlier.possible,
        })
    }
}
