//! Azure OpenAI, through its undated `v1` path. The model is a deployment's name.

use serde_json::Value;

use super::{Question, Wire, chat_completions, with_default_path};
use crate::endpoint::{Access, Headers};

const ENTRA_TOKEN: &str = "AZURE_OPENAI_AD_TOKEN";

pub struct Azure;

impl Wire for Azure {
    fn access(&self) -> Access {
        Access {
            address: None,
            address_variable: "AZURE_OPENAI_ENDPOINT",
            key_variables: &["AZURE_OPENAI_API_KEY", ENTRA_TOKEN],
            self_hosted: false,
        }
    }

    fn complete_address(&self, address: &str) -> String {
        with_default_path(address.trim_end_matches("/openai"), "/openai/v1")
    }

    fn headers(&self, key_variable: Option<&str>) -> Headers {
        match key_variable {
            Some(ENTRA_TOKEN) => Headers::BEARER,
            _ => Headers::key_in("api-key"),
        }
    }

    fn shares_requests(&self) -> Option<bool> {
        Some(true)
    }

    fn body(&self, question: &Question) -> Value {
        chat_completions::body(question, Value::Null)
    }
}
