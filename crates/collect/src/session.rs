//! A hosted model as a respondent, for the length of one run.

use study::{Ask, Cell, Failure, Respondent, Sink};
use tokio::runtime::{Builder, Runtime};
use tokio::time::Instant;

use crate::batch::Batches;
use crate::client::{Client, Shared};
use crate::hosted::Hosted;
use crate::http::Http;
use crate::live::{self, Traffic};
use crate::retry::Policy;
use crate::store::{Batch, Store};
use crate::transport::Transport;

/// A hosted model that is ready to be asked.
pub struct Session<'a> {
    client: Client<'a>,
    policy: Policy,
    traffic: Traffic,
    /// What earlier runs left open.
    open_batches: Vec<Batch>,
    runtime: Runtime,
}

impl<'a> Session<'a> {
    /// Fails if the model needs a key and has none. Sends nothing.
    pub fn check(hosted: &Hosted) -> Result<(), String> {
        Http::new(&hosted.endpoint, &hosted.headers()).map(drop)
    }

    /// A session for these cells, or `None` if no replies are missing and no batch is open.
    /// It sends nothing until it is asked.
    pub fn open(
        hosted: &'a Hosted<'a>,
        store: &'a Store,
        shared: &'a Shared,
        cells: &[i64],
        lacks_replies: bool,
    ) -> Result<Option<Self>, String> {
        let open_batches = shared.claim_batches(&hosted.owner(), cells);
        if !lacks_replies && open_batches.is_empty() {
            return Ok(None);
        }
        let http = Http::new(&hosted.endpoint, &hosted.headers())?;
        let runtime = Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|cause| cause.to_string())?;
        let session = Self::over(Box::new(http), runtime, hosted, store, shared, open_batches);
        Ok(Some(session))
    }

    pub(crate) fn over(
        transport: Box<dyn Transport + 'a>,
        runtime: Runtime,
        hosted: &'a Hosted<'a>,
        store: &'a Store,
        shared: &'a Shared,
        open_batches: Vec<Batch>,
    ) -> Self {
        let client = Client {
            hosted,
            transport,
            store,
            shared,
            start: runtime.block_on(async { Instant::now() }),
        };
        Self {
            client,
            policy: Policy::new(hosted.dialect()),
            traffic: Traffic::default(),
            open_batches,
            runtime,
        }
    }
}

impl Respondent for Session<'_> {
    fn identity(&self, cell: &Cell) -> String {
        self.client.hosted.identity(cell)
    }

    fn answer(&mut self, asks: &[Ask], sink: &dyn Sink) -> Result<(), Failure> {
        let client = &self.client;
        let open_batches = std::mem::take(&mut self.open_batches);
        self.runtime.block_on(async {
            let mut asks = asks.to_vec();
            if let Some(batches) = Batches::new(client, sink) {
                // An earlier run's batch is paid for, so even a live run waits for it first.
                asks = batches.resume(open_batches, asks).await?;
                if client.shared.settings.batch {
                    return batches.run(&mut self.policy, asks).await;
                }
            }
            live::run(client, &mut self.policy, &mut self.traffic, &asks, sink).await
        })
    }
}
