//! The `[[conditions]]` tables, and the same keys at the top of the file, which set `main`.

use serde::Deserialize;
use toml::Spanned;

use super::StudyFile;
use crate::builtin::Kind;
use crate::document::{Document, Error, filled, repeated, within};
use crate::{Condition, MAIN, Message, Method, Role, Template};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ConditionEntry {
    name: Spanned<String>,
    template: Option<Spanned<String>>,
    temperature: Option<Spanned<f64>>,
    system: Option<Spanned<String>>,
    conversation: Option<Spanned<toml::Value>>,
    method: Option<Method>,
    reverse_options: Option<bool>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Transcript {
    Turns(Vec<Message>),
    Wrapped {
        #[serde(alias = "turns")]
        messages: Vec<Message>,
    },
}

pub(super) fn parse(
    document: &Document,
    file: &StudyFile,
    robustness: bool,
) -> Result<Vec<Condition>, Error> {
    let plain = Condition {
        name: MAIN.to_owned(),
        template: Template::builtin("estimate"),
        temperature: None,
        opening: Vec::new(),
        method: Method::Draws,
        reverse_options: false,
        added: false,
    };
    let top = ConditionEntry {
        name: Spanned::new(0..0, MAIN.to_owned()),
        template: file.template.clone(),
        temperature: None,
        system: file.system.clone(),
        conversation: file.conversation.clone(),
        method: file.method,
        reverse_options: file.reverse_options,
    };
    let mut conditions = vec![top.over(&plain, document)?];
    for entry in &file.conditions {
        conditions.push(entry.over(&conditions[0], document)?);
    }
    if let Some((at, name)) = repeated(conditions.iter().map(|condition| condition.name.as_str())) {
        let message = format!("there is already a condition named `{name}`; rename this one");
        return Err(document.error_at(file.conditions[at - 1].name.span(), message));
    }
    if robustness {
        let mut added = conditions[0].variations();
        added.retain(|added| {
            !conditions
                .iter()
                .any(|own| own.name.eq_ignore_ascii_case(&added.name))
        });
        conditions.extend(added);
    }
    Ok(conditions)
}

impl ConditionEntry {
    /// `base`, with what this entry changes.
    fn over(&self, base: &Condition, document: &Document) -> Result<Condition, Error> {
        let split = |turns: &[Message]| {
            turns
                .iter()
                .cloned()
                .partition::<Vec<_>, _>(|turn| turn.role == Role::System)
        };
        let (mut system, mut turns) = split(&base.opening);
        if let Some(entry) = &self.conversation {
            let (own_system, own_turns) = split(&conversation(document, entry)?);
            if !own_system.is_empty() && self.system.is_some() {
                return Err(document.error_at(
                    entry.span(),
                    "the conversation has a system prompt, and so has `system`; keep one",
                ));
            }
            (system, turns) = (
                if own_system.is_empty() {
                    system
                } else {
                    own_system
                },
                own_turns,
            );
        }
        if let Some(name) = &self.system {
            let file = document.prompt_file(name)?;
            system = vec![Message {
                role: Role::System,
                content: filled(&file.text).map_err(|message| file.error(message))?,
            }];
        }
        let method = self.method.unwrap_or(base.method);
        let template = match &self.template {
            Some(name) => {
                let own = Template::parse(name.get_ref(), &document.follow(Kind::Template, name)?)?;
                if own.contradicts(method) {
                    return Err(document.error_at(
                        name.span(),
                        "this template asks for another kind of reply than `method` does; remove the line",
                    ));
                }
                own
            }
            None if method == base.method => base.template.clone(),
            None => Template::builtin(if method == Method::Distribution {
                "distribution"
            } else {
                "estimate"
            }),
        };
        Ok(Condition {
            name: document.checked(&self.name, filled)?,
            template,
            temperature: document.optional(&self.temperature, within(0.0, 2.0))?,
            opening: [system, turns].concat(),
            method,
            reverse_options: self.reverse_options.unwrap_or(base.reverse_options),
            added: false,
        })
    }
}

/// Turns written in place, or the path of a JSON or TOML file of them.
fn conversation(document: &Document, entry: &Spanned<toml::Value>) -> Result<Vec<Message>, Error> {
    const FORM: &str =
        "give the turns as a list, each with a `role` (user or assistant) and a `content`";
    let transcript: Transcript = match entry.get_ref() {
        toml::Value::String(name) => {
            let file = document.prompt_file(&Spanned::new(entry.span(), name.clone()))?;
            let parsed = if name.to_lowercase().ends_with(".toml") {
                Some(file.parse::<toml::Value>()?).and_then(|value| value.try_into().ok())
            } else {
                let value = serde_json::from_str(&file.text)
                    .map_err(|cause| file.error(format!("this is not JSON ({cause}); {FORM}")))?;
                serde_json::from_value(value).ok()
            };
            parsed.ok_or_else(|| file.error(FORM))?
        }
        inline => inline
            .clone()
            .try_into()
            .map_err(|_| document.error_at(entry.span(), FORM))?,
    };
    let (Transcript::Turns(turns) | Transcript::Wrapped { messages: turns }) = transcript;
    let spoken = &turns[usize::from(turns.first().is_some_and(|turn| turn.role == Role::System))..];
    let is_exchange = |pair: &[Message]| {
        matches!(
            pair,
            [
                Message {
                    role: Role::User,
                    ..
                },
                Message {
                    role: Role::Assistant,
                    ..
                }
            ]
        )
    };
    if !spoken.chunks(2).all(is_exchange) || turns.iter().any(|turn| turn.content.trim().is_empty())
    {
        return Err(document.error_at(
            entry.span(),
            "the turns must have text and alternate, from the user's to the assistant's: the questionnaire is the user's next turn",
        ));
    }
    Ok(turns)
}
