//! What a server has turned out to accept. Only choices that the user left to us ever give way.

use crate::fault::Fault;

pub const FEWER_SHARED: &str = "the server gives fewer replies to one request than asked, \
    so this takes more requests than planned";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dialect {
    /// The most draws in one request.
    pub max_shared: usize,
    /// Whether the default temperature is sent.
    pub temperature: bool,
    /// Whether the sampling filters that a server may apply unasked are switched off.
    pub unfiltered: bool,
    /// Whether the token cap is `max_completion_tokens`, and not the older `max_tokens`.
    pub new_cap_name: bool,
    /// Whether a request may be told from others by a `seed`.
    pub seed: bool,
    /// Whether it may be told from others by a `user`.
    pub user: bool,
}

/// A change that may get a rejected request through.
pub struct Concession {
    pub dialect: Dialect,
    /// What the user should hear of it.
    pub notice: Option<&'static str>,
}

impl Dialect {
    /// All that either has conceded.
    pub fn merged(self, other: Self) -> Self {
        Self {
            max_shared: self.max_shared.min(other.max_shared),
            temperature: self.temperature && other.temperature,
            unfiltered: self.unfiltered && other.unfiltered,
            new_cap_name: self.new_cap_name && other.new_cap_name,
            seed: self.seed && other.seed,
            user: self.user && other.user,
        }
    }

    pub fn sharing(self, max_shared: usize, notice: &'static str) -> Concession {
        Concession {
            dialect: Self { max_shared, ..self },
            notice: Some(notice),
        }
    }

    /// What to try after the server rejected a request for `n` replies in this dialect.
    pub fn concede(self, fault: &Fault, n: usize, is_own_temperature: bool) -> Option<Concession> {
        let mut dialect = self;
        let may_drop_temperature = self.temperature && !is_own_temperature;
        let no_temperature = "it takes no temperature, so it samples at its own default";
        // OpenRouter does not say which field no backend takes.
        let has_no_route = fault.names("endpoints");

        let notice = if fault.names("temperature") {
            if !may_drop_temperature {
                return None;
            }
            dialect.temperature = false;
            Some(no_temperature)
        } else if self.seed && fault.names("seed") {
            dialect.seed = false;
            None
        } else if self.user && (fault.names("user") || fault.names("metadata")) {
            dialect.user = false;
            None
        } else if self.new_cap_name && fault.names("max_completion_tokens") {
            dialect.new_cap_name = false;
            Some("the server takes its token cap as `max_tokens`")
        } else if n > 1 {
            let words = ["unsupported", "supported", "unknown", "unrecognized"];
            let has_no_n = fault.names("n") && words.iter().any(|word| fault.names(word));
            dialect.max_shared = if has_no_n { 1 } else { n.div_ceil(4) };
            Some(FEWER_SHARED)
        } else if has_no_route && self.unfiltered {
            dialect.unfiltered = false;
            Some(
                "no backend takes all of top_k, top_p, min_p and repetition_penalty, \
                 so its defaults apply",
            )
        } else if has_no_route && may_drop_temperature {
            dialect.temperature = false;
            Some(no_temperature)
        } else if self.seed {
            // Not every server names the field that it does not know.
            dialect.seed = false;
            None
        } else if self.user {
            dialect.user = false;
            None
        } else {
            return None;
        };
        Some(Concession { dialect, notice })
    }
}
