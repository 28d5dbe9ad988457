//! The library's errors as Python's exceptions.

use pyo3::exceptions::PyException;
use pyo3::{PyErr, create_exception};

create_exception!(
    surveygap,
    Error,
    PyException,
    "Any error of surveygap's. The message gives the cause and the remedy."
);
create_exception!(
    surveygap,
    InputError,
    Error,
    "A file, an option or a setting must change."
);
create_exception!(
    surveygap,
    StoppedError,
    Error,
    "The work stopped early. Nothing is lost, and the same call resumes it."
);

pub fn raise(error: surveygap::Error) -> PyErr {
    match error {
        surveygap::Error::Input(message) => InputError::new_err(message),
        surveygap::Error::Stopped(message) => StoppedError::new_err(message),
    }
}
