//! Sends a model's requests through its provider's batch service, never the same batch twice.
//!
//! A batch is written to the store before it is submitted, and leaves only when its replies are in.
//! Neither service takes an idempotency key. So a batch whose submission went unconfirmed is looked
//! for in the provider's list, and counts as unsent only when it stays absent.

mod anthropic;
mod openai;

use std::collections::HashSet;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;
use study::{Ask, Failure, Sink};

use crate::budget::{Reservation, Shortfall};
use crate::fault::{Fault, Kind};
use crate::hosted::{Dialect, FEWER_SHARED, Request};
use crate::http::Response;
use crate::queue::Queue;
use crate::session::Link;
use crate::store::Batch;

/// Within both services' limits.
const MAX_LINES: usize = 50_000;
const MAX_BYTES: usize = 100 << 20;
/// How long after its submission a batch may take to appear in the provider's list.
const LISTING_DELAY: i64 = 20;
/// How far our clock may be from the provider's.
const CLOCK_SLACK: i64 = 86_400;
const TIMEOUT: Duration = Duration::from_secs(300);

#[derive(Clone, Copy, Debug)]
pub enum Service {
    OpenAi,
    Anthropic,
}

/// A batch as the provider sees it.
enum State {
    Running,
    /// The paths of its files of results, and why it failed as a whole, if it did.
    Ended(Vec<Vec<String>>, Option<Fault>),
}

/// One entry of the provider's list of batches.
struct Listed {
    id: String,
    created: Option<i64>,
    may_be_ours: bool,
}

/// What came of a batch.
#[derive(Default)]
struct Settlement {
    answered: usize,
    /// `None` when a reply came without its usage.
    cost: Option<f64>,
    ignored_n: bool,
    /// The lines that failed, by index; no index stands for the whole batch.
    faults: Vec<(Option<usize>, Fault)>,
}

/// Collects the batches that earlier runs left open, and returns what the asks still lack.
pub async fn resume<'a>(
    link: &Link<'_>,
    asks: &[Ask<'a>],
    sink: &dyn Sink,
) -> Result<Vec<Ask<'a>>, Failure> {
    let open = link.store.open_batches(&link.hosted.owner())?;
    let Some(service) = link
        .hosted
        .wire
        .batch_service()
        .filter(|_| !open.is_empty())
    else {
        return Ok(asks.to_vec());
    };
    for batch in &open {
        Courier {
            link,
            service,
            sink,
        }
        .settle(batch)
        .await?;
    }
    still_missing(link, asks.to_vec())
}

pub async fn run(
    link: &Link<'_>,
    dialect: &mut Dialect,
    mut asks: Vec<Ask<'_>>,
    sink: &dyn Sink,
) -> Result<(), Failure> {
    let Some(service) = link.hosted.wire.batch_service() else {
        return Ok(());
    };
    let courier = Courier {
        link,
        service,
        sink,
    };
    let (mut max_lines, mut fruitless) = (MAX_LINES, 0);
    while !asks.is_empty() && !sink.stopping() {
        let (lines, reservations) = courier.pack(&asks, *dialect, max_lines).await?;
        let mut batch = link.store.add_batch(&link.hosted.owner(), lines)?;
        let refusal = courier.submit(&mut batch).await?;
        let mut settlement = courier.settle(&batch).await?;
        settlement.faults.extend(refusal.map(|fault| (None, fault)));
        if let Some(mut cost) = settlement.cost {
            reservations
                .into_iter()
                .for_each(|reservation| reservation.settle(Some(std::mem::take(&mut cost))));
        }

        let (sent, before) = (*dialect, max_lines);
        if settlement.ignored_n {
            *dialect = dialect.sharing(1);
            sink.notice(FEWER_SHARED);
        }
        for (line, fault) in &settlement.faults {
            let line = line.map(|line| &batch.lines[line]);
            let cell = line
                .and_then(|line| asks.iter().find(|ask| ask.id == line.cell))
                .map(|ask| &ask.cell);
            let concession = line
                .zip(cell)
                .and_then(|(line, cell)| link.hosted.concede(sent, line.draws.len(), cell, fault));
            if let Some((conceded, notice)) = concession.filter(|_| fault.kind == Kind::Rejected) {
                *dialect = dialect.merged(conceded);
                sink.notice(notice);
            } else if fault.names("enqueued") && batch.lines.len() > 1 {
                max_lines = batch.lines.len() / 2;
                sink.notice("the batch is larger than the account may queue, so it goes in parts");
            } else if !fault.is_passing() {
                return Err(link.failure_of(cell, fault));
            }
        }
        let learned = *dialect != sent || max_lines != before;
        fruitless = if settlement.answered > 0 || learned {
            0
        } else {
            fruitless + 1
        };
        if fruitless == 3 {
            let fault = settlement.faults.pop().map_or(
                Fault::new(Kind::Server, "three batches brought no reply"),
                |(_, fault)| fault,
            );
            return Err(link.failure(&fault));
        }
        asks = still_missing(link, asks)?;
    }
    Ok(())
}

fn still_missing<'a>(link: &Link, mut asks: Vec<Ask<'a>>) -> Result<Vec<Ask<'a>>, Failure> {
    for ask in &mut asks {
        let stored = link
            .store
            .draws(ask.id, ask.draws[0]..=ask.draws[ask.draws.len() - 1])?;
        ask.draws.retain(|draw| stored.binary_search(draw).is_err());
    }
    asks.retain(|ask| !ask.draws.is_empty());
    Ok(asks)
}

struct Courier<'a> {
    link: &'a Link<'a>,
    service: Service,
    sink: &'a dyn Sink,
}

impl<'a> Courier<'a> {
    /// As many requests as one batch and the budget hold, lowest draws first.
    async fn pack(
        &self,
        asks: &[Ask<'_>],
        dialect: Dialect,
        max_lines: usize,
    ) -> Result<(Vec<Request>, Vec<Reservation<'a>>), Failure> {
        let Link { hosted, terms, .. } = self.link;
        let mut queue = Queue::new(asks, dialect.max_shared);
        let (mut lines, mut reservations, mut bytes, mut most) =
            (Vec::new(), Vec::new(), 0, dialect.max_shared);
        while lines.len() < max_lines
            && bytes < MAX_BYTES
            && let Some(parcel) = queue.pop(most)
        {
            let ask = &asks[parcel.ask];
            let request = hosted.request(ask, parcel.draws.clone(), dialect);
            match terms
                .budget
                .reserve(hosted.ceiling(&ask.cell, &request, true))
            {
                Ok(reservation) => {
                    bytes += request.body.len() + 128;
                    lines.push(request);
                    reservations.push(reservation);
                    continue;
                }
                Err(_) if !lines.is_empty() => break,
                Err(Shortfall::ForNow) => self.sleep(1.0).await?,
                Err(Shortfall::Final) if parcel.draws.len() > 1 => most = parcel.draws.len() / 2,
                Err(Shortfall::Final) => return Err(terms.budget.exhausted()),
            }
            queue.push(parcel);
        }
        Ok((lines, reservations))
    }

    /// Submits the batch once. Returns the fault if the provider did not confirm it.
    async fn submit(&self, batch: &mut Batch) -> Result<Option<Fault>, Failure> {
        let client = &self.link.client;
        let creation = match self.service {
            Service::OpenAi => self.persist(|| openai::creation(client, batch)).await?,
            Service::Anthropic => anthropic::creation(client, batch),
        };
        batch.submitted = Some(Timestamp::now().as_second());
        self.link.store.update_batch(batch)?;
        let created = client
            .send(creation, TIMEOUT)
            .await
            .checked()
            .and_then(|response| id_in(&response.body));
        batch.submitted = match &created {
            Ok(_)
            | Err(Fault {
                kind: Kind::Lost | Kind::Server,
                ..
            }) => Some(Timestamp::now().as_second()),
            Err(_) => None,
        };
        batch.remote = created.clone().ok();
        self.link.store.update_batch(batch)?;
        if let Err(fault) = &created
            && fault.is_passing()
        {
            self.sleep(fault.wait.map_or(1.0, |wait| wait.as_secs_f64()))
                .await?;
        }
        Ok(created.err())
    }

    /// Waits for the batch, stores its replies and closes it.
    async fn settle(&self, batch: &Batch) -> Result<Settlement, Failure> {
        let mut settlement = Settlement {
            cost: Some(0.0),
            ..Settlement::default()
        };
        if let Some(id) = &batch.remote {
            self.gather(batch, id, &mut settlement).await?;
        } else if let Some(submitted) = batch.submitted {
            self.sink
                .notice("looking for a batch whose submission was not confirmed");
            let mut tried = HashSet::new();
            'search: loop {
                let last_look = Timestamp::now().as_second() > submitted + LISTING_DELAY;
                for id in self.persist(|| self.candidates(batch, submitted)).await? {
                    if tried.insert(id.clone()) && self.gather(batch, &id, &mut settlement).await? {
                        break 'search;
                    }
                }
                if last_look {
                    break;
                }
                self.sleep(2.0).await?;
            }
        }
        self.link.store.close_batch(batch)?;
        Ok(settlement)
    }

    /// The provider's recent batches that may be this one.
    async fn candidates(&self, batch: &Batch, submitted: i64) -> Result<Vec<String>, Fault> {
        let (client, mut found, mut after) = (&self.link.client, Vec::new(), None::<String>);
        let (path, cursor, listed): (_, _, fn(&Value, &Batch) -> Listed) = match self.service {
            Service::OpenAi => (openai::BATCHES, "after", openai::listed),
            Service::Anthropic => (anthropic::BATCHES, "after_id", anthropic::listed),
        };
        loop {
            let request = client
                .get(path)
                .query(&[("limit", Some("100")), (cursor, after.as_deref())]);
            let page = client.send(request, TIMEOUT).await.checked()?.body;
            let entries = page["data"]
                .as_array()
                .ok_or(Fault::new(Kind::Lost, "the list of batches is unreadable"))?;
            let entries: Vec<Listed> = entries.iter().map(|entry| listed(entry, batch)).collect();
            let is_recent = |entry: &&Listed| {
                entry
                    .created
                    .is_none_or(|created| created > submitted - CLOCK_SLACK)
            };
            found.extend(
                entries
                    .iter()
                    .filter(is_recent)
                    .filter(|entry| entry.may_be_ours)
                    .map(|entry| entry.id.clone()),
            );
            match entries.last().filter(is_recent) {
                Some(last) if page["has_more"] == true && after.as_ref() != Some(&last.id) => {
                    after = Some(last.id.clone())
                }
                _ => return Ok(found),
            }
        }
    }

    /// Waits for the provider's batch `id`, and stores its replies. Returns whether it was ours.
    async fn gather(
        &self,
        batch: &Batch,
        id: &str,
        settlement: &mut Settlement,
    ) -> Result<bool, Failure> {
        let (files, failure) = self.wait(batch, id).await?;
        let mut ours = failure.is_some();
        settlement.faults.extend(failure.map(|fault| (None, fault)));
        for path in files {
            let path: Vec<&str> = path.iter().map(String::as_str).collect();
            let text = self.persist(|| self.results(&path)).await?;
            let mut exchanges = Vec::new();
            for entry in text
                .lines()
                .filter_map(|line| serde_json::from_str::<Value>(line).ok())
            {
                let Some(line) = entry["custom_id"]
                    .as_str()
                    .and_then(|name| batch.line_named(name))
                else {
                    continue;
                };
                ours = true;
                let response = match self.service {
                    Service::OpenAi => openai::response(&entry),
                    Service::Anthropic => anthropic::response(&entry),
                };
                match self
                    .link
                    .hosted
                    .exchange(&batch.lines[line], response, true)
                {
                    Ok(exchange) => {
                        settlement.answered += 1;
                        settlement.cost = settlement
                            .cost
                            .zip(exchange.cost)
                            .map(|(total, cost)| total + cost);
                        settlement.ignored_n |=
                            exchange.replies.len() == 1 && batch.lines[line].draws.len() > 1;
                        exchanges.push(exchange);
                    }
                    Err(fault) => settlement.faults.push((Some(line), fault)),
                }
            }
            self.sink.deliver(&exchanges)?;
        }
        Ok(ours)
    }

    /// A file that is not what it should be must not close a paid batch.
    async fn results(&self, path: &[&str]) -> Result<String, Fault> {
        let text = match self.link.client.download(path).await {
            Err(Fault {
                kind: Kind::NotFound,
                ..
            }) => {
                self.sink.notice(
                    "the provider no longer has a batch's results, so its draws are bought again",
                );
                String::new()
            }
            other => other?,
        };
        let is_result = |line: &str| {
            line.trim().is_empty()
                || serde_json::from_str::<Value>(line)
                    .is_ok_and(|entry| entry["custom_id"].is_string())
        };
        if text.lines().all(is_result) {
            Ok(text)
        } else {
            Err(Fault::new(
                Kind::Lost,
                "the batch's results arrived damaged",
            ))
        }
    }

    async fn wait(
        &self,
        batch: &Batch,
        id: &str,
    ) -> Result<(Vec<Vec<String>>, Option<Fault>), Failure> {
        self.sink.notice(&format!(
            "waiting for batch {id} of {} requests, which may take up to 24 hours. You can stop now: the same command collects it later.",
            batch.lines.len()
        ));
        let client = &self.link.client;
        let (path, state): (_, fn(&Value) -> Option<State>) = match self.service {
            Service::OpenAi => (openai::BATCHES, openai::state),
            Service::Anthropic => (anthropic::BATCHES, anthropic::state),
        };
        let look = async || {
            let response = client
                .send(client.get(&[path, &[id]].concat()), TIMEOUT)
                .await
                .checked()?;
            state(&response.body).ok_or(Fault::new(Kind::Lost, "the batch's state is unreadable"))
        };
        let mut pause: f64 = 0.25;
        loop {
            match self.persist(look).await {
                Ok(State::Ended(files, failure)) => return Ok((files, failure)),
                Ok(State::Running) => self.sleep(pause).await?,
                Err(Failure::Input(_)) => {
                    return Err(Failure::Stopped(format!(
                        "the provider does not show batch {id}. Use a key of the account and project that submitted it."
                    )));
                }
                Err(failure) => return Err(failure),
            }
            pause = (pause * 1.5).min(60.0);
        }
    }

    /// Repeats a call that is safe to repeat, while its faults may pass.
    async fn persist<T, F: Future<Output = Result<T, Fault>>>(
        &self,
        call: impl Fn() -> F,
    ) -> Result<T, Failure> {
        let mut pause = 0.25;
        loop {
            match call().await {
                Ok(value) => return Ok(value),
                Err(fault) if fault.is_passing() && pause < 10.0 => {
                    self.sleep(fault.wait.map_or(pause, |wait| wait.as_secs_f64()))
                        .await?
                }
                Err(fault) => return Err(self.link.failure(&fault)),
            }
            pause *= 1.6;
        }
    }

    async fn sleep(&self, mut seconds: f64) -> Result<(), Failure> {
        while seconds > 0.0 && !self.sink.stopping() {
            tokio::time::sleep(Duration::from_secs_f64(seconds.min(0.1))).await;
            seconds -= 0.1;
        }
        if self.sink.stopping() {
            Err(Failure::Stopped(
                "any submitted batch goes on at the provider.".to_owned(),
            ))
        } else {
            Ok(())
        }
    }
}

fn id_in(body: &Value) -> Result<String, Fault> {
    body["id"]
        .as_str()
        .map(str::to_owned)
        .ok_or(Fault::new(Kind::Lost, "the response holds no id"))
}

/// A line that the service did not get to, and did not bill.
fn unfinished(why: &str) -> Response {
    Response::failed(Fault::new(Kind::Server, why))
}
