//! The library's front door, for Python. `surveygap/__init__.py` gives it its Python shape.

mod errors;
mod host;
mod job;
mod results;

use pyo3::prelude::*;

/// Runs the command line, and returns its exit status.
#[pyfunction]
fn main(py: Python, arguments: Vec<std::ffi::OsString>) -> u8 {
    py.detach(|| surveygap::cli::main(arguments))
}

#[pymodule]
mod _native {
    #[pymodule_export]
    #[expect(non_upper_case_globals)]
    const __version__: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_export]
    use super::{
        errors::{Error, InputError, StoppedError},
        job::{plan, run},
        main,
        results::{Results, open},
    };
}
