//! What a run tells whoever started it.

/// News from a run.
#[derive(Clone, Copy, Debug)]
pub enum Event<'a> {
    /// Part of a model's file has arrived.
    Download {
        /// The file.
        file: &'a str,
        /// Bytes so far.
        done: u64,
        /// Bytes in all.
        total: u64,
    },
    /// Replies were stored, or cells ended early.
    Progress {
        /// The model.
        source: &'a str,
        /// Replies stored in this run.
        done: u64,
        /// Replies that this run will store, at most.
        total: u64,
    },
    /// Something that the user should know.
    Notice {
        /// The source that it is about.
        source: &'a str,
        /// What happened.
        text: &'a str,
    },
}
