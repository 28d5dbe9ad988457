//! A results folder.

use std::path::PathBuf;

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use surveygap::Datum;

use crate::errors::raise;

#[pyclass(frozen, module = "surveygap._native")]
pub struct Results(pub surveygap::Results);

#[pyfunction]
pub fn open(py: Python, folder: PathBuf, rebuild: bool) -> PyResult<Results> {
    py.detach(|| {
        if rebuild {
            surveygap::Results::rebuild(&folder)
        } else {
            surveygap::Results::open(&folder)
        }
    })
    .map(Results)
    .map_err(raise)
}

type Values<'py> = Vec<Bound<'py, PyAny>>;

/// A column's values, and its latest text, which the next row mostly repeats and can share.
#[derive(Default)]
struct Column<'py> {
    values: Values<'py>,
    text: Option<String>,
}

#[pymethods]
impl Results {
    #[getter]
    fn folder(&self) -> PathBuf {
        self.0.folder.clone()
    }

    #[getter]
    fn report(&self) -> PathBuf {
        self.0.report()
    }

    #[getter]
    fn tables(&self) -> Vec<&'static str> {
        self.0.table_names()
    }

    /// Each column's name and values.
    fn table<'py>(
        &self,
        py: Python<'py>,
        name: &str,
    ) -> PyResult<Vec<(&'static str, Values<'py>)>> {
        let mut columns: Vec<Column> = Vec::new();
        let names = self.0.table(name, |row| {
            columns.resize_with(row.len(), Column::default);
            for (
                Column {
                    values,
                    text: latest,
                },
                datum,
            ) in columns.iter_mut().zip(row)
            {
                let repeated = values
                    .last()
                    .filter(|_| {
                        latest
                            .as_deref()
                            .is_some_and(|latest| *datum == Datum::Text(latest))
                    })
                    .cloned();
                values.push(repeated.unwrap_or_else(|| {
                    *latest = if let Datum::Text(text) = datum {
                        Some((*text).to_owned())
                    } else {
                        None
                    };
                    let value = match *datum {
                        Datum::Empty => f64::NAN.into_bound_py_any(py),
                        Datum::Text(text) => text.into_bound_py_any(py),
                        Datum::Integer(number) => number.into_bound_py_any(py),
                        Datum::Number(number) => number.into_bound_py_any(py),
                    };
                    value.expect("numbers and texts always convert")
                }));
            }
        });
        let mut columns = columns.into_iter().map(|column| column.values);
        Ok(names
            .map_err(raise)?
            .into_iter()
            .map(|name| (name, columns.next().unwrap_or_default()))
            .collect())
    }

    fn export(&self, py: Python, format: &str) -> PyResult<Vec<PathBuf>> {
        py.detach(|| self.0.export(format.parse()?)).map_err(raise)
    }

    /// Each limit, how many cells or gaps it was tested on, and what fails it.
    fn check(
        &self,
        py: Python,
        baseline: Option<&Self>,
    ) -> PyResult<Vec<(String, usize, Vec<String>)>> {
        let tests = py
            .detach(|| self.0.check(baseline.map(|baseline| &baseline.0)))
            .map_err(raise)?;
        Ok(tests
            .into_iter()
            .map(|test| (test.limit, test.tested, test.failures))
            .collect())
    }
}
