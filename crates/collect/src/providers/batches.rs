//! What the providers' batch services have in common.

use serde_json::Value;

use crate::fault::{Fault, Kind};
use crate::transport::{Body, Call, Response};

/// One request of a batch.
pub struct Line<'a> {
    pub custom_id: String,
    pub body: &'a str,
}

/// One entry of the provider's list of batches.
pub struct Listed {
    /// In seconds since 1970.
    pub created: Option<i64>,
    pub may_be_ours: bool,
}

/// A batch as the provider sees it.
pub enum State {
    Running,
    Ended(Ended),
}

pub struct Ended {
    /// The calls that fetch its results.
    pub files: Vec<Call>,
    /// How many lines those must hold between them.
    pub expected: usize,
    pub ending: Ending,
}

pub enum Ending {
    /// It ran, or ran out of time.
    Finished,
    Cancelled,
    /// It was turned down as a whole.
    Failed(Fault),
}

/// A batch service's wire format.
pub trait Service: Sync {
    /// The path under which the batches are.
    fn path(&self) -> &'static [&'static str];

    /// The query parameter that says where a page of the list begins.
    fn cursor(&self) -> &'static str;

    /// Each line as the service takes it.
    fn lines(&self, lines: &mut dyn Iterator<Item = Line>) -> Vec<String>;

    /// The call that must come first, where the lines go as a file.
    fn upload(&self, _lines: &[String]) -> Option<Call> {
        None
    }

    /// The call that starts a batch, and makes it cost money.
    fn creation(&self, token: &str, lines: &[String], file: Option<&str>) -> Call;

    /// Whether a batch carries our token, so that [`Listed::may_be_ours`] settles the matter.
    fn labels_batches(&self) -> bool;

    fn listed(&self, entry: &Value, token: &str, lines: usize) -> Listed;

    /// `None` if the body is not a batch's state.
    fn state(&self, body: &Value, lines: usize) -> Option<State>;

    /// The response in one line of the results.
    fn response(&self, entry: &Value) -> Result<Response, Fault>;

    fn status(&self, id: &str) -> Call {
        Call::new(&[self.path(), &[id]].concat(), Body::Empty)
    }

    fn list(&self, after: Option<&str>) -> Call {
        let mut call = Call::new(self.path(), Body::Empty);
        call.query.push(("limit", "100".to_owned()));
        call.query
            .extend(after.map(|id| (self.cursor(), id.to_owned())));
        call
    }
}

pub fn id_in(body: &Value) -> Result<String, Fault> {
    match body["id"].as_str() {
        Some(id) => Ok(id.to_owned()),
        None => Err(Fault::new(Kind::Lost, "the response holds no id")),
    }
}

/// The fault of a line that the service did not get to, and did not bill.
pub(super) fn not_run(why: &str) -> Fault {
    Fault::new(
        Kind::Busy,
        format!("a line of the batch was not run: {why}"),
    )
}
