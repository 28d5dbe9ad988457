//! Keeps the answer out of a reasoning block.
//!
//! The answer is read at once, so a model that always thinks first gets an empty block, as a model
//! with a switch for thinking does from its own template.

use study::Message;

/// How a family of models marks its reasoning.
pub struct Block {
    pub open: &'static str,
    pub close: &'static str,
    /// Whether the tags stand on lines of their own, and a blank line precedes the answer.
    on_own_lines: bool,
}

const BLOCKS: [Block; 3] = [
    // DeepSeek-R1, QwQ, Qwen3 and the models distilled from them.
    Block {
        open: "<think>",
        close: "</think>",
        on_own_lines: true,
    },
    // EXAONE Deep.
    Block {
        open: "<thought>",
        close: "</thought>",
        on_own_lines: true,
    },
    // Mistral.
    Block {
        open: "[THINK]",
        close: "[/THINK]",
        on_own_lines: false,
    },
];

/// Openers that are not a tag with a telling name: Apriel's, and the Harmony format's.
const OTHER_OPENERS: [&str; 2] = [
    "Here are my reasoning steps:",
    "<|channel|>analysis<|message|>",
];

/// What must happen to a rendered prompt before an answer can follow it.
#[derive(Debug, PartialEq, Eq)]
pub enum Reasoning {
    /// Nothing: the model answers next.
    Off,
    /// This text must follow, to end the block.
    ClosedBy(String),
    /// The template begins the reasoning with this text, and how to end it is unknown.
    Unclosable(String),
}

impl Reasoning {
    /// Judges the `prompt` that the template `source` made of `messages`.
    ///
    /// `is_dropped` tells whether the template cuts a block out of an earlier reply.
    pub fn after(
        prompt: &str,
        messages: &[Message],
        source: &str,
        is_dropped: impl Fn(&Block) -> bool,
    ) -> Self {
        let ending = ending(prompt, messages);
        if let Some(reasoning) = BLOCKS.iter().find_map(|block| block.state_in(ending)) {
            return reasoning;
        }
        if let Some(opener) = unknown_opener(ending) {
            return Self::Unclosable(opener.to_owned());
        }
        if source.contains("enable_thinking") {
            return Self::Off;
        }
        let expected = BLOCKS.iter().find(|block| {
            block.is_asked_for(prompt, messages)
                || (block.is_only_named_by_its_end(source) && is_dropped(block))
        });
        expected.map_or(Self::Off, |block| Self::ClosedBy(block.empty()))
    }
}

impl Block {
    fn empty(&self) -> String {
        let Self { open, close, .. } = self;
        if self.on_own_lines {
            format!("{open}\n\n{close}\n\n")
        } else {
            format!("{open}{close}")
        }
    }

    /// `None` if the prompt's ending has neither tag.
    fn state_in(&self, ending: &str) -> Option<Reasoning> {
        let Some(start) = ending.rfind(self.open) else {
            return ending.contains(self.close).then_some(Reasoning::Off);
        };
        let begun = &ending[start..];
        if begun.contains(self.close) {
            return Some(Reasoning::Off);
        }
        if begun.trim_end() != self.open {
            return Some(Reasoning::Unclosable(begun.trim_end().to_owned()));
        }
        // A family that puts no line break after the opener, such as GLM, has none around the end.
        let closing = match self.empty().strip_prefix(begun) {
            Some(rest) if begun != self.open => rest.to_owned(),
            _ => self.close.to_owned(),
        };
        Some(Reasoning::ClosedBy(closing))
    }

    /// Whether the template adds an instruction of its own to think between these tags.
    fn is_asked_for(&self, prompt: &str, messages: &[Message]) -> bool {
        let in_messages: usize = messages
            .iter()
            .map(|message| message.content.matches(self.close).count())
            .sum();
        prompt.contains(self.open) && prompt.matches(self.close).count() > in_messages
    }

    /// Dropping earlier reasoning proves little alone: Qwen3-Instruct never thinks, and inherits
    /// that step. But such templates also write the opener somewhere, or have a switch, which
    /// the first templates of DeepSeek-R1 and QwQ do not.
    fn is_only_named_by_its_end(&self, source: &str) -> bool {
        let rest = source.replace(self.close, "");
        source.contains(self.close) && !mentions_reasoning(&rest)
    }
}

/// What the template puts after the last message. Tags in the study's own words open nothing.
fn ending<'a>(prompt: &'a str, messages: &[Message]) -> &'a str {
    let last = messages.last().map_or("", |message| message.content.trim());
    if let Some((_, ending)) = prompt.rsplit_once(last) {
        return ending;
    }
    // The template has rewritten the message, so only the last line is surely its own.
    let last_line = prompt.trim_end().rfind('\n').map_or(0, |at| at + 1);
    &prompt[last_line..]
}

fn mentions_reasoning(text: &str) -> bool {
    let text = text.to_lowercase();
    ["think", "thought", "reason"]
        .iter()
        .any(|word| text.contains(word))
}

/// A last tag such as `<|begin_of_thought|>`, unless its name ends or forbids the reasoning.
fn unknown_opener(ending: &str) -> Option<&str> {
    let ending = ending.trim_end();
    if let Some(opener) = OTHER_OPENERS
        .iter()
        .find(|opener| ending.ends_with(*opener))
    {
        return Some(opener);
    }
    let tag = &ending[ending.rfind(['<', '[', '◁'])?..];
    let is_tag = tag.ends_with(['>', ']', '▷']) && !tag.contains(char::is_whitespace);
    let name = tag.to_lowercase();
    let ends = ["/", "end", "stop", "no", "off"]
        .iter()
        .any(|mark| name.contains(mark));
    (is_tag && mentions_reasoning(tag) && !ends).then_some(tag)
}
