//! A study's live models, each matched to whoever will answer for it.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};

use collect::{Hosted, Store};
use local::Embedded;
use study::{Cell, Method, NotRun, Provider, Respondent, Source, Study};

use crate::{Error, Event, Function, Host, Options, function};

pub(crate) enum Answerer<'a> {
    Hosted(Box<Hosted<'a>>),
    /// `None` until it is downloaded.
    Embedded(Option<Box<Embedded>>),
    Function(Function),
}

/// One live model.
pub(crate) struct Member<'a> {
    pub source: &'a Source,
    pub answerer: Answerer<'a>,
    pub cells: Vec<Cell<'a>>,
}

impl<'a> Member<'a> {
    /// Its cells' identity in the store; `None` for a model whose weights are not here yet.
    pub fn identity(&self, cell: &Cell) -> Option<String> {
        match &self.answerer {
            Answerer::Hosted(hosted) => Some(hosted.identity(cell)),
            Answerer::Embedded(model) => model.as_ref().map(|model| model.identity(cell)),
            Answerer::Function(_) => Some(function::identity(cell)),
        }
    }

    /// The id under which the store has one of its cells, if it does.
    pub fn stored_cell(&self, store: &Store, cell: &Cell) -> Result<Option<i64>, Error> {
        match self.identity(cell) {
            Some(identity) => Ok(store.find_cell(&identity, cell)?),
            None => Ok(None),
        }
    }

    pub fn hosted(&self) -> Option<&Hosted<'a>> {
        if let Answerer::Hosted(hosted) = &self.answerer {
            Some(hosted)
        } else {
            None
        }
    }
}

/// Why a model cannot be asked this way, if it cannot.
fn objection(hosted: Option<&Hosted>, cell: &Cell) -> Option<String> {
    match (hosted, cell.model.provider) {
        (Some(hosted), _) => hosted.check(cell).err(),
        (None, Provider::Local) if cell.condition.method == Method::Distribution => Some(
            "the embedded model gives one option at a time, and cannot state shares; use a hosted model for that"
                .to_owned(),
        ),
        (None, Provider::Function) if cell.asked_temperature().is_some() => {
            Some("a function takes no temperature; set it inside the function".to_owned())
        }
        _ => None,
    }
    .or_else(|| {
        cell.condition
            .template
            .contradicts(cell.condition.method)
            .then(|| "its template asks for one answer, not for shares".to_owned())
    })
}

fn hosted(source: &Source) -> Result<Option<Hosted<'_>>, Error> {
    source
        .live()
        .and_then(Hosted::new)
        .transpose()
        .map_err(|message| Error::Input(message).of(&source.name))
}

/// Lists the conditions that a model cannot take. What it cannot honour under `main` is an error,
/// and so is a condition of the user's own that no model can take.
pub(crate) fn mark_not_run(study: &mut Study) -> Result<(), Error> {
    let mut not_run = Vec::new();
    for source in &study.sources {
        let (hosted, mut asked) = (hosted(source)?, HashMap::new());
        for cell in study
            .cells(source)
            .step_by(study.instruments.len() * study.groups.len())
        {
            let name = &cell.condition.name;
            let twin = asked
                .entry((cell.fingerprint(), cell.temperature().to_bits()))
                .or_insert(name);
            match objection(hosted.as_ref(), &cell).or_else(|| {
                (*twin != name).then(|| {
                    format!(
                        "it would be asked exactly as under {twin}; change what the condition sets"
                    )
                })
            }) {
                Some(reason) if name == study::MAIN => {
                    return Err(Error::Input(reason).of(&source.name));
                }
                Some(reason) => not_run.push(NotRun {
                    source: source.name.clone(),
                    condition: name.clone(),
                    reason,
                }),
                None => {}
            }
        }
    }
    let live = study.sources.iter().filter_map(Source::live).count();
    for condition in study.conditions.iter().filter(|condition| !condition.added) {
        let skips: Vec<&NotRun> = not_run
            .iter()
            .filter(|skip| skip.condition == condition.name)
            .collect();
        if let Some(skip) = skips.first().filter(|_| skips.len() == live) {
            return Err(Error::Input(format!(
                "no model can take the condition `{}`. {}: {}",
                condition.name, skip.source, skip.reason
            )));
        }
    }
    // What follows the semicolon is a remedy, which a list of skips does without.
    not_run.iter_mut().for_each(|skip| {
        skip.reason
            .truncate(skip.reason.find(';').unwrap_or(skip.reason.len()))
    });
    study.not_run.extend(not_run);
    Ok(())
}

/// The study's live models. Nothing is downloaded or sent.
pub(crate) fn members<'a>(study: &'a Study, options: &Options) -> Result<Vec<Member<'a>>, Error> {
    let member = |source: &'a Source, model: &'a study::LiveModel| {
        let refuse = |message: &str| Err(Error::Input(message.to_owned()).of(&source.name));
        let answerer = match hosted(source)? {
            Some(hosted) if options.batch && !hosted.has_batches() && !hosted.is_free() => {
                return refuse(
                    "only OpenAI and Anthropic have a batch service here. Run this model without --batch; --model picks one.",
                );
            }
            Some(hosted) if options.max_cost.is_some() && hosted.price().is_none() => {
                return refuse(
                    "its price is unknown, so --max-cost could not hold. Add price = { input = …, output = … }, in US dollars per million tokens, to its [[models]] table.",
                );
            }
            Some(hosted) => Answerer::Hosted(Box::new(hosted)),
            None if model.provider == Provider::Local => Answerer::Embedded(
                Embedded::find(&model.model)
                    .map_err(|cause| Error::from(cause).of(&source.name))?
                    .map(Box::new),
            ),
            None if options.max_cost.is_some() => {
                return refuse(
                    "what a function spends is unknown, so a cap on the cost could not hold; remove it",
                );
            }
            None => match options.functions.get(&model.model) {
                Some(function) => Answerer::Function(function.clone()),
                None => return refuse("no function of this name was given"),
            },
        };
        Ok(Member {
            source,
            answerer,
            cells: study.cells(source).collect(),
        })
    };
    study
        .sources
        .iter()
        .filter_map(|source| Some(member(source, source.live()?)))
        .collect()
}

/// Fetches the embedded models that are not here yet.
pub(crate) fn download(
    members: &mut [Member],
    options: &Options,
    host: &dyn Host,
) -> Result<(), Error> {
    for Member {
        source, answerer, ..
    } in members
    {
        if let (Answerer::Embedded(slot @ None), Some(model)) = (answerer, source.live()) {
            let has_told = AtomicBool::new(false);
            let watch = |download: &local::Download| {
                if download.wait.is_some() && !has_told.swap(true, Ordering::Relaxed) {
                    let text = "the hub is busy, so the download waits";
                    host.event(Event::Notice {
                        source: &source.name,
                        text,
                    });
                }
                host.event(Event::Download {
                    file: &download.file,
                    done: download.done,
                    total: download.total,
                });
                !options.interrupt.load(Ordering::Relaxed)
            };
            *slot = Some(Box::new(
                Embedded::open(&model.model, &watch)
                    .map_err(|cause| Error::from(cause).of(&source.name))?,
            ));
        }
    }
    Ok(())
}

/// Two models that are asked alike would share their replies, and pass for a replication.
pub(crate) fn check_distinct(members: &[Member]) -> Result<(), Error> {
    let mut asked = HashMap::new();
    for member in members {
        let firsts = member
            .cells
            .chunk_by(|a, b| a.condition.name == b.condition.name)
            .map(|cells| &cells[0]);
        for (identity, cell) in firsts.filter_map(|cell| Some((member.identity(cell)?, cell))) {
            if let Some(twin) = asked.insert((identity, cell.fingerprint()), &member.source.name) {
                let name = &member.source.name;
                return Err(Error::Input(format!(
                    "`{twin}` and `{name}` are the same model, asked the same way; remove one, or give them different `version`s"
                )));
            }
        }
    }
    Ok(())
}
