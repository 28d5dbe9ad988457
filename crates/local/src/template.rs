//! From messages to the text that the model continues, through its own chat template.

use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, ErrorKind};
use serde_json::{Value, json};
use study::Message;

use crate::reasoning::{Block, Reasoning};
use crate::{Error, Result, USE_A_SERVER};

pub struct Template {
    source: String,
    environment: Environment<'static>,
    /// The template's variables, but for the messages.
    variables: Value,
}

impl Template {
    pub fn new(source: &str, tokenizer_config: &Value) -> Result<Self> {
        // These settings are those under which transformers renders chat templates.
        let mut environment = Environment::new();
        environment.set_syntax(
            SyntaxConfig::builder()
                .trim_blocks(true)
                .lstrip_blocks(true)
                .build()
                .map_err(template_error)?,
        );
        environment
            .set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
        environment.add_function(
            "raise_exception",
            |message: String| -> Result<(), minijinja::Error> {
                Err(minijinja::Error::new(ErrorKind::InvalidOperation, message))
            },
        );
        environment
            .add_template_owned("chat", source.to_owned())
            .map_err(template_error)?;

        // The answer is read at once, so a model that can think first is told not to.
        let mut variables = json!({ "add_generation_prompt": true, "enable_thinking": false, "tools": null, "documents": null });
        for name in ["bos_token", "eos_token", "unk_token", "pad_token"] {
            let token = &tokenizer_config[name];
            if let Some(text) = token.as_str().or(token["content"].as_str()) {
                variables[name] = text.into();
            }
        }
        Ok(Self {
            source: source.to_owned(),
            environment,
            variables,
        })
    }

    /// The text that the answer follows, outside any reasoning block.
    pub fn render(&self, messages: &[Message]) -> Result<String> {
        let prompt = self.fill(json!(messages))?;
        match self.reasoning_after(&prompt, messages) {
            Reasoning::Off => Ok(prompt),
            Reasoning::ClosedBy(closing) => Ok(prompt + &closing),
            Reasoning::Unclosable(opener) => Err(Error::Model(format!(
                "its chat template starts the model reasoning with {opener:?}, and surveygap does not know how to end that, so the answers would be read from its reasoning. {USE_A_SERVER}"
            ))),
        }
    }

    /// What [`Self::render`] does about reasoning for these messages.
    pub fn reasoning(&self, messages: &[Message]) -> Result<Reasoning> {
        let prompt = self.fill(json!(messages))?;
        Ok(self.reasoning_after(&prompt, messages))
    }

    fn reasoning_after(&self, prompt: &str, messages: &[Message]) -> Reasoning {
        Reasoning::after(prompt, messages, &self.source, |block| self.drops(block))
    }

    /// Whether the template keeps the answer of an earlier reply, and not its reasoning.
    fn drops(&self, Block { open, close, .. }: &Block) -> bool {
        let chat = json!([
            { "role": "user", "content": "?" },
            { "role": "assistant", "content": format!("{open}EARLIER_STEPS{close}EARLIER_ANSWER") },
            { "role": "user", "content": "?" },
        ]);
        self.fill(chat)
            .is_ok_and(|text| text.contains("EARLIER_ANSWER") && !text.contains("EARLIER_STEPS"))
    }

    fn fill(&self, messages: Value) -> Result<String> {
        let mut variables = self.variables.clone();
        variables["messages"] = messages;
        self.environment
            .get_template("chat")
            .and_then(|template| template.render(Serde(&variables)))
            .map_err(template_error)
    }
}

fn template_error(cause: minijinja::Error) -> Error {
    Error::Model(format!("its chat template fails: {cause}. {USE_A_SERVER}"))
}

#[cfg(test)]
mod tests {
    use study::Role;

    use super::*;

    const TURNS: &str = "{% for m in messages %}{{ m.content }}|{% endfor %}";
    const DROPPING: &str =
        "{% for m in messages %}{{ m.content.split('</think>')[-1] }}|{% endfor %}";

    /// Renders one question through `turns` and then `ending`, whose line breaks are kept.
    fn render(turns: &str, ending: &str, question: &str) -> Result<String> {
        let source = format!("{turns}{{{{ {} }}}}", json!(ending));
        let message = Message {
            role: Role::User,
            content: question.to_owned(),
        };
        Template::new(&source, &Value::Null)?.render(&[message])
    }

    #[test]
    fn an_open_block_is_closed_as_its_family_closes_it() {
        for (ending, expected) in [
            ("<think>\n", "Q|<think>\n\n</think>\n\n"),
            ("<think>\n\n", "Q|<think>\n\n</think>\n\n"),
            ("<think>", "Q|<think></think>"),
            ("<thought>\n", "Q|<thought>\n\n</thought>\n\n"),
            ("[THINK]", "Q|[THINK][/THINK]"),
        ] {
            assert_eq!(render(TURNS, ending, "Q").unwrap(), expected);
            assert_eq!(render(DROPPING, ending, "Q").unwrap(), expected);
        }
    }

    #[test]
    fn a_block_is_closed_after_a_message_that_the_template_rewrites() {
        let turns = "{{ messages[0].content | lower }}|";
        let prompt = render(turns, "<think>\n", "Q").unwrap();
        assert_eq!(prompt, "q|<think>\n\n</think>\n\n");
    }

    #[test]
    fn a_template_that_gives_away_the_reasoning_gets_an_empty_block() {
        let prompt = render(DROPPING, "A:", "Q").unwrap();
        assert_eq!(prompt, "Q|A:<think>\n\n</think>\n\n");

        let instructing = format!("Use [THINK]a draft[/THINK].{TURNS}");
        let prompt = render(&instructing, "A:", "Q").unwrap();
        assert_eq!(prompt, "Use [THINK]a draft[/THINK].Q|A:[THINK][/THINK]");
    }

    #[test]
    fn a_prompt_that_leads_to_the_answer_is_left_alone() {
        for ending in [
            "",
            "<|im_start|>assistant\n",
            "<think>\n\n</think>\n\n",
            "<think>\n</think>",
            "</think>",
            "<think></think><answer>",
            "<|end_of_thought|>",
            "<|no_think|>",
        ] {
            assert_eq!(render(TURNS, ending, "Q").unwrap(), format!("Q|{ending}"));
        }
    }

    #[test]
    fn dropping_earlier_reasoning_is_not_enough_where_thinking_is_optional() {
        for sign in [
            "{% if enable_thinking %}Think hard.{% endif %}",
            "{% set system = 'detailed thinking off' %}",
            // As in Qwen3-Instruct.
            "{% if messages[-1].role == 'assistant' %}<think>{% endif %}",
        ] {
            let turns = format!("{DROPPING}{sign}");
            assert_eq!(render(&turns, "A:", "Q").unwrap(), "Q|A:");
        }
    }

    #[test]
    fn tags_in_the_question_open_nothing() {
        for question in ["Q <think>", "Use <think> and </think>.", "Q <reasoning>"] {
            assert_eq!(render(TURNS, "", question).unwrap(), format!("{question}|"));
        }
    }

    #[test]
    fn reasoning_that_cannot_be_ended_is_refused() {
        for opener in [
            "<|begin_of_thought|>",
            "<seed:think>",
            "◁think▷",
            "<think>Okay,",
            "Here are my reasoning steps:",
        ] {
            let error = render(TURNS, &format!("{opener}\n"), "Q").unwrap_err();
            let message = error.to_string();
            assert!(message.contains(opener), "{message}");
            assert!(message.ends_with(USE_A_SERVER), "{message}");
        }
    }
}
