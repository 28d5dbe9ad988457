//! OpenAI.

use serde_json::Value;

use super::batches::Service;
use super::openai_batches::BatchApi;
use super::{Question, Wire, chat_completions};
use crate::endpoint::Access;

pub struct OpenAi;

impl Wire for OpenAi {
    fn access(&self) -> Access {
        Access {
            address: Some("https://api.openai.com/v1"),
            address_variable: "OPENAI_BASE_URL",
            key_variables: &["OPENAI_API_KEY"],
            self_hosted: false,
        }
    }

    fn shares_requests(&self) -> Option<bool> {
        Some(true)
    }

    fn batch_service(&self) -> Option<&'static dyn Service> {
        Some(&BatchApi)
    }

    fn body(&self, question: &Question) -> Value {
        chat_completions::body(question, Value::Null)
    }
}
