//! The calls to a batch service: submitting once, finding out what became of it, and fetching.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use serde_json::Value;
use study::{Failure, Sink};

use crate::client::Client;
use crate::fault::{Fault, Kind};
use crate::providers::batches::{Ended, Ending, Line, Service, State, id_in};
use crate::retry::Patience;
use crate::store::Batch;
use crate::transport::{Call, Response};

/// How long a run looks for an unconfirmed batch before it stops, in seconds after the submission.
const SEARCH_TIME: i64 = 60;
/// A batch ends within a day, so one that is still not listed after that was never taken on.
const LIFETIME: i64 = 25 * 3600;
/// How far our clock may be from the provider's.
const CLOCK_SLACK: i64 = 86_400;
const TIMEOUT: Duration = Duration::from_secs(1800);
const MAX_RESULT_BYTES: usize = 2 << 30;

pub struct Remote<'a> {
    pub client: &'a Client<'a>,
    pub service: &'static dyn Service,
    pub sink: &'a dyn Sink,
}

#[derive(Default)]
pub struct Results {
    /// The response to each line that has one, by the line's index.
    pub by_line: HashMap<usize, Result<Response, Fault>>,
    /// `None` if the user gave the batch up, so that the other lines may have been billed.
    pub ending: Option<Ending>,
}

impl Results {
    fn of_unsent_batch() -> Self {
        Self {
            by_line: HashMap::new(),
            ending: Some(Ending::Finished),
        }
    }
}

/// What a look at one of the provider's batches showed.
enum Look {
    Running,
    Ours(Ending),
    SomeoneElses,
}

/// Why a call that is safe to repeat was not repeated any more.
enum Unfinished {
    Fault(Fault),
    Interrupted(Failure),
}

impl Remote<'_> {
    /// Submits the batch once. Returns the fault if it is certain that the provider turned it down.
    pub async fn submit(&self, batch: &mut Batch) -> Result<Option<Fault>, Failure> {
        let mut named = batch.lines.iter().enumerate().map(|(index, request)| Line {
            custom_id: batch.line_name(index),
            body: &request.body,
        });
        let lines = self.service.lines(&mut named);
        let mut file = None;
        if let Some(upload) = self.service.upload(&lines) {
            // Uploading costs nothing.
            match self.json(upload).await.and_then(|body| id_in(&body)) {
                Ok(id) => file = Some(id),
                Err(fault) => return Ok(Some(fault)),
            }
        }
        // A long upload leaves time for a Ctrl-C, and nothing is bought yet.
        self.sleep(0.0).await?;
        let creation = self.service.creation(&batch.token, &lines, file.as_deref());
        batch.submitted = Some(self.client.transport.unix_time());
        self.client.store.update_batch(batch)?;

        let mut refusal = None;
        match self.json(creation).await.and_then(|body| id_in(&body)) {
            Ok(id) => batch.remote = Some(id),
            Err(fault) if fault.may_be_billed() => {
                batch.submitted = Some(self.client.transport.unix_time());
            }
            Err(fault) => {
                batch.submitted = None;
                refusal = Some(fault);
            }
        }
        self.client.store.update_batch(batch)?;
        Ok(refusal)
    }

    /// Waits for the batch, and fetches all its results.
    pub async fn results(&self, batch: &mut Batch) -> Result<Results, Failure> {
        let Some(submitted) = batch.submitted else {
            return Ok(Results::of_unsent_batch());
        };
        let Some(id) = &batch.remote else {
            return self.search(batch, submitted).await;
        };
        let results = self.wait_for(batch, id).await?;
        Ok(results.expect("a confirmed batch is ours"))
    }

    /// Looks in the provider's list for a batch whose submission was not confirmed.
    async fn search(&self, batch: &mut Batch, submitted: i64) -> Result<Results, Failure> {
        self.sink
            .notice("looking for a batch whose submission was not confirmed");
        let mut others = HashSet::new();
        loop {
            let age = self.client.transport.unix_time() - submitted;
            let candidates = match self
                .persist(async || self.candidates(batch, submitted).await)
                .await
            {
                Ok(candidates) => candidates,
                Err(Unfinished::Fault(fault)) if self.may_give_up(batch) && is_lost(&fault) => {
                    return Ok(Results::default());
                }
                Err(Unfinished::Fault(fault)) => {
                    return Err(self.unconfirmed(batch, submitted, Some(&fault)));
                }
                Err(Unfinished::Interrupted(failure)) => return Err(failure),
            };
            for id in candidates {
                if others.contains(&id) {
                    continue;
                }
                if self.service.labels_batches() {
                    batch.remote = Some(id.clone());
                    self.client.store.update_batch(batch)?;
                }
                if let Some(results) = self.wait_for(batch, &id).await? {
                    batch.remote = Some(id);
                    return Ok(results);
                }
                others.insert(id);
            }
            if age > LIFETIME {
                return Ok(Results::of_unsent_batch());
            }
            if age > SEARCH_TIME && self.may_give_up(batch) {
                return Ok(Results::default());
            }
            if age > SEARCH_TIME {
                return Err(self.unconfirmed(batch, submitted, None));
            }
            self.sleep(2.0).await?;
        }
    }

    /// The user can only have meant a batch that an earlier run reported.
    fn may_give_up(&self, batch: &Batch) -> bool {
        self.client.shared.settings.resubmit && batch.is_inherited
    }

    fn unconfirmed(&self, batch: &Batch, submitted: i64, fault: Option<&Fault>) -> Failure {
        let time = jiff::Timestamp::from_second(submitted).unwrap_or_default();
        let list = match fault {
            Some(fault) => format!("its list of batches cannot be read ({})", fault.message),
            None => "it is not in the provider's list yet".to_owned(),
        };
        Failure::Stopped(format!(
            "the provider has not confirmed the batch of {} requests that was submitted at {time}, \
             and {list}. It may still be billed, so it is not sent again. Run the same command later: \
             it collects the batch if it has appeared, and submits it again if it is still absent \
             after 25 hours. If the provider's dashboard shows no such batch, add --resubmit.",
            batch.lines.len()
        ))
    }

    /// The provider's recent batches that may be this one.
    async fn candidates(&self, batch: &Batch, submitted: i64) -> Result<Vec<String>, Fault> {
        let mut found = Vec::new();
        let mut after: Option<String> = None;
        loop {
            let page = self.json(self.service.list(after.as_deref())).await?;
            let Some(entries) = page["data"].as_array() else {
                return Err(Fault::new(Kind::Lost, "the list of batches is unreadable"));
            };
            let previous = after.take();
            for entry in entries {
                let listed = self.service.listed(entry, &batch.token, batch.lines.len());
                if listed.may_be_ours {
                    found.push(id_in(entry)?);
                }
                // The newest come first.
                if listed
                    .created
                    .is_some_and(|created| created < submitted - CLOCK_SLACK)
                {
                    return Ok(found);
                }
                after = Some(id_in(entry)?);
            }
            if page["has_more"] != true || after.is_none() || after == previous {
                return Ok(found);
            }
        }
    }

    /// The results of the provider's batch `id`, once it has ended; `None` if it is not ours.
    async fn wait_for(&self, batch: &Batch, id: &str) -> Result<Option<Results>, Failure> {
        self.sink.notice(&format!(
            "waiting for batch {id} of {} requests, which may take up to 24 hours. \
             You can stop now: the same command collects it later.",
            batch.lines.len()
        ));
        let mut results = Results::default();
        let mut pause: f64 = 0.25;
        loop {
            match self
                .persist(async || self.look(batch, id, &mut results).await)
                .await
            {
                Ok(Look::Running) => self.sleep(pause).await?,
                Ok(Look::SomeoneElses) => return Ok(None),
                Ok(Look::Ours(ending)) => {
                    results.ending = Some(ending);
                    return Ok(Some(results));
                }
                Err(Unfinished::Fault(fault)) if self.may_give_up(batch) && is_lost(&fault) => {
                    return Ok(Some(results));
                }
                Err(Unfinished::Fault(fault)) => return Err(self.unfetched(id, &fault)),
                Err(Unfinished::Interrupted(failure)) => return Err(failure),
            }
            pause = (pause * 1.5).min(60.0);
        }
    }

    fn unfetched(&self, id: &str, fault: &Fault) -> Failure {
        let cause = match fault.kind {
            Kind::Lost => format!("{}.", fault.message),
            _ => self.client.failure(fault).to_string(),
        };
        Failure::Stopped(format!(
            "batch {id} cannot be collected: {cause} It is paid for, so it stays open and is not \
             bought again. Try later, with a key of the account and project that submitted it. \
             If the provider has deleted its results, add --resubmit."
        ))
    }

    /// Asks for the batch's state and, if it has ended, adds its results to those at hand.
    async fn look(&self, batch: &Batch, id: &str, results: &mut Results) -> Result<Look, Fault> {
        let body = self
            .json(self.service.status(id))
            .await
            .map_err(not_there_yet)?;
        let Ended {
            files,
            expected,
            ending,
        } = match self.service.state(&body, batch.lines.len()) {
            Some(State::Ended(ended)) => ended,
            Some(State::Running) => return Ok(Look::Running),
            None => return Err(Fault::new(Kind::Lost, "its state is unreadable")),
        };
        for mut download in files {
            download.max_bytes = MAX_RESULT_BYTES;
            let file = download
                .send_within(&*self.client.transport, TIMEOUT)
                .await?;
            if file.status != 200 {
                file.json().map_err(not_there_yet)?;
            }
            for line in file.text.lines() {
                let entry: Value = serde_json::from_str(line).unwrap_or_default();
                let Some(name) = entry["custom_id"].as_str() else {
                    continue;
                };
                match batch.line_named(name) {
                    Some(index) => {
                        drop(results.by_line.insert(index, self.service.response(&entry)))
                    }
                    None if batch.remote.is_none() => return Ok(Look::SomeoneElses),
                    None => {}
                }
            }
        }
        let fetched = results.by_line.len();
        if fetched < expected {
            let message = format!("only {fetched} of its {expected} results arrived");
            return Err(Fault::new(Kind::Lost, message));
        }
        Ok(Look::Ours(ending))
    }

    async fn json(&self, call: Call) -> Result<Value, Fault> {
        call.send_within(&*self.client.transport, TIMEOUT)
            .await?
            .json()
    }

    /// Repeats a call that is safe to repeat, for as long as any request would be.
    async fn persist<T>(
        &self,
        mut call: impl AsyncFnMut() -> Result<T, Fault>,
    ) -> Result<T, Unfinished> {
        let mut patience = Patience::after_success();
        loop {
            let sent_at = self.client.now();
            let fault = match call().await {
                Ok(value) => return Ok(value),
                Err(fault) => fault,
            };
            match patience.wait(&fault, sent_at, self.client.now()) {
                Some(seconds) => self.sleep(seconds).await.map_err(Unfinished::Interrupted)?,
                None => return Err(Unfinished::Fault(fault)),
            }
        }
    }

    /// Fails as soon as the run is to stop.
    pub async fn sleep(&self, seconds: f64) -> Result<(), Failure> {
        let mut left = Duration::from_secs_f64(seconds);
        while !self.sink.stopping() {
            if left.is_zero() {
                return Ok(());
            }
            let step = left.min(Duration::from_millis(100));
            tokio::time::sleep(step).await;
            left -= step;
        }
        let message = "it was interrupted, and any submitted batch goes on at the provider.";
        Err(Failure::Stopped(message.to_owned()))
    }
}

/// A wrong key or a dead network says nothing about a batch, and is no reason to give it up.
fn is_lost(fault: &Fault) -> bool {
    matches!(fault.kind, Kind::Lost | Kind::NotFound)
}

/// A batch or its files may be announced before every one of the provider's servers has them.
fn not_there_yet(fault: Fault) -> Fault {
    match fault.kind {
        Kind::NotFound => Fault {
            kind: Kind::Lost,
            ..fault
        },
        _ => fault,
    }
}
