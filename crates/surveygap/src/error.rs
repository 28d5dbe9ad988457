//! What can go wrong, by what the caller should do about it.

/// The message gives the cause and the remedy.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// A file, an option or a setting must change.
    #[error("{0}")]
    Input(String),
    /// The work stopped early. Nothing is lost, and the same call resumes it.
    #[error("{0}")]
    Stopped(String),
}

impl Error {
    /// The same error, said of one model.
    pub(crate) fn of(self, source: &str) -> Self {
        match self {
            Self::Input(message) => Self::Input(format!("{source}: {message}")),
            Self::Stopped(message) => Self::Stopped(format!("{source}: {message}")),
        }
    }
}

impl From<study::Error> for Error {
    fn from(error: study::Error) -> Self {
        Self::Input(error.0)
    }
}

impl From<survey_files::Error> for Error {
    fn from(error: survey_files::Error) -> Self {
        Self::Input(error.0)
    }
}

impl From<study::Failure> for Error {
    fn from(failure: study::Failure) -> Self {
        match failure {
            study::Failure::Stopped(message) => Self::Stopped(message),
            other => Self::Input(other.to_string()),
        }
    }
}

impl From<local::Error> for Error {
    fn from(error: local::Error) -> Self {
        study::Failure::from(error).into()
    }
}

impl From<collect::StoreError> for Error {
    fn from(error: collect::StoreError) -> Self {
        match error {
            collect::StoreError::Unusable(message) => Self::Input(message),
            collect::StoreError::Disk(message) => Self::Stopped(message),
        }
    }
}

impl From<report::Error> for Error {
    fn from(error: report::Error) -> Self {
        Self::Stopped(error.to_string())
    }
}
