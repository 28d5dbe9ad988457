//! `run` and `plan`.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyDict;
use surveygap::{Function, Message, Options, Overrides, Rows, Study, default_folder};

use crate::errors::raise;
use crate::results::Results;

/// The first exception that a model's function raised.
type Raised = Arc<Mutex<Option<PyErr>>>;

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Job {
    path: PathBuf,
    /// A study as JSON, in place of the file at `path`.
    json: Option<String>,
    out: Option<PathBuf>,
    models: Vec<String>,
    /// Each one's name, version and callable.
    functions: Vec<(String, String, Py<PyAny>)>,
    human_file: Option<PathBuf>,
    human_csv: Option<PyBackedBytes>,
    replies: Option<u32>,
    robustness: bool,
    pilot: bool,
    batch: bool,
    resubmit: bool,
    replace: bool,
    max_cost: Option<f64>,
    concurrency: Option<usize>,
}

impl Job {
    fn open(self, raised: &Raised) -> PyResult<(Study, Options)> {
        let Self {
            models,
            replies,
            robustness,
            pilot,
            batch,
            max_cost,
            concurrency,
            ..
        } = self;
        let human = self
            .human_file
            .map(Rows::Path)
            .or(self.human_csv.map(|text| Rows::Csv(text[..].into())));
        let named = self
            .functions
            .iter()
            .map(|(name, version, _)| (name.clone(), version.clone()))
            .collect();
        let overrides = Overrides {
            models,
            replies,
            human,
            robustness,
            functions: named,
        };
        let study = match &self.json {
            Some(json) => Study::from_json(json, "".as_ref(), &overrides),
            None => Study::open(&self.path, &overrides),
        };
        let functions = self
            .functions
            .into_iter()
            .map(|(name, _, callable)| (name, function(callable, raised.clone())))
            .collect();
        let options = Options {
            pilot,
            batch,
            max_cost,
            concurrency,
            functions,
            resubmit: self.resubmit,
            replace: self.replace,
            ..Options::new(self.out.unwrap_or_else(|| default_folder(&self.path)))
        };
        Ok((study.map_err(|error| raise(error.into()))?, options))
    }
}

fn function(callable: Py<PyAny>, raised: Raised) -> Function {
    Arc::new(move |messages| {
        Python::attach(|py| {
            let turn = |Message { role, content }: &Message| {
                PyDict::from_sequence(
                    [("role", role.name()), ("content", content)]
                        .into_pyobject(py)?
                        .as_any(),
                )
            };
            let reply = messages
                .iter()
                .map(turn)
                .collect::<PyResult<Vec<_>>>()
                .and_then(|turns| callable.call1(py, (turns,))?.extract(py));
            reply.map_err(|error| {
                let message = error.to_string();
                if let Ok(mut raised) = raised.lock() {
                    raised.get_or_insert(error);
                }
                message
            })
        })
    })
}

/// Returns the results, what was reused and spent as JSON, and any plan for the rest of a pilot.
#[pyfunction]
pub fn run(job: Job, display: &Bound<PyAny>) -> PyResult<(Results, String, Option<String>)> {
    let raised = Raised::default();
    let (study, options) = job.open(&raised)?;
    let run = crate::host::serve(display, &options, |host| {
        surveygap::run(study, &options, host)
    })?
    .map_err(raise)?;
    if let Some(error) = run.failure().map(raise) {
        error.set_cause(
            display.py(),
            raised.lock().ok().and_then(|mut raised| raised.take()),
        );
        return Err(error);
    }
    let mut spent = serde_json::json!(run.spent);
    spent["reused"] = run.reused.into();
    Ok((
        Results(run.results),
        spent.to_string(),
        run.rest.map(|plan| plan.to_string()),
    ))
}

/// Returns the plan as JSON, and as text.
#[pyfunction]
pub fn plan(py: Python, job: Job) -> PyResult<(String, String)> {
    let (study, options) = job.open(&Raised::default())?;
    let plan = py
        .detach(|| surveygap::plan(study, &options))
        .map_err(raise)?;
    Ok((serde_json::json!(plan).to_string(), plan.to_string()))
}
