//! The tree against plain forward passes, on a tiny model with random weights.
//! `tests/test_embedded.py` holds both to transformers, on real weights too.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::Path;

use candle_core::{Device, Tensor};
use serde_json::{Value, json};
use study::{Answers, Ask, Cell, Exchange, Failure, Overrides, Respondent, Sink, Study};
use surveygap_local::Embedded;

const TEN_POINTS: &str = "{ -1 = '', 0 = '', 1 = '', 10 = '', 11 = '' }";

/// A Llama whose tokens are single characters, but for one that spans the start of a negative answer.
fn tiny_model(folder: &Path) {
    let vocabulary: serde_json::Map<_, _> = (' '..='~')
        .chain(['\n'])
        .map(String::from)
        .chain([":-".to_owned()])
        .zip(0..)
        .map(|(token, id)| (token, json!(id)))
        .collect();
    let files = [
        (
            "config.json",
            json!({ "model_type": "llama", "vocab_size": 97, "hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 2, "num_attention_heads": 2, "num_key_value_heads": 1, "tie_word_embeddings": true }),
        ),
        (
            "tokenizer.json",
            json!({ "model": { "type": "BPE", "vocab": vocabulary, "merges": [[":", "-"]] } }),
        ),
        (
            "tokenizer_config.json",
            json!({ "chat_template": "{% for message in messages %}{{ message.content }}>{% endfor %}" }),
        ),
    ];
    files.iter().for_each(|(name, content)| {
        std::fs::write(folder.join(name), content.to_string()).unwrap()
    });
    let mut shapes = vec![
        ("model.embed_tokens".to_owned(), vec![97, 8]),
        ("model.norm".to_owned(), vec![8]),
    ];
    for layer in 0..2 {
        let parts = [
            ("self_attn.q_proj", 8),
            ("self_attn.k_proj", 4),
            ("self_attn.v_proj", 4),
            ("self_attn.o_proj", 8),
            ("mlp.gate_proj", 8),
            ("mlp.up_proj", 8),
            ("mlp.down_proj", 8),
        ];
        shapes.extend(
            parts.map(|(name, rows)| (format!("model.layers.{layer}.{name}"), vec![rows, 8])),
        );
        shapes.extend(
            ["input_layernorm", "post_attention_layernorm"]
                .map(|name| (format!("model.layers.{layer}.{name}"), vec![8])),
        );
    }
    let mut numbers = (1..).map(|index: u32| (f64::from(index).powi(2) * 0.37).sin() as f32);
    let mut tensor = |shape: Vec<usize>| {
        Tensor::from_iter(numbers.by_ref().take(shape.iter().product()), &Device::Cpu)
            .unwrap()
            .reshape(shape)
            .unwrap()
    };
    let weights: HashMap<String, Tensor> = shapes
        .into_iter()
        .map(|(name, shape)| (name + ".weight", tensor(shape)))
        .collect();
    candle_core::safetensors::save(&weights, folder.join("model.safetensors")).unwrap();
}

#[derive(Default)]
struct Kept(RefCell<Vec<Exchange>>);

impl Sink for Kept {
    fn deliver(&self, exchanges: &[Exchange]) -> Result<(), Failure> {
        self.0.borrow_mut().extend_from_slice(exchanges);
        Ok(())
    }

    fn stopping(&self) -> bool {
        false
    }

    fn notice(&self, _: &str) {}
}

struct Trial {
    study: Study,
    model: Embedded,
    folder: tempfile::TempDir,
}

impl Trial {
    fn new(items: usize, options: &str, settings: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        tiny_model(folder.path());
        let items: Vec<String> = (b'a'..)
            .take(items)
            .map(|id| format!("{{ id = '{0}', text = '{0}' }}", char::from(id)))
            .collect();
        std::fs::write(
            folder.path().join("i.toml"),
            format!(
                "id = 'i'\nquestion = 'Q'\noptions = {options}\nitems = [{}]",
                items.join(",")
            ),
        )
        .unwrap();
        std::fs::write(
            folder.path().join("t.txt"),
            "{population}{options}{format}{items}",
        )
        .unwrap();
        let text = format!(
            "instruments = ['i.toml']\ntemplate = 't.txt'\npopulation = 'P'\n[[models]]\nid = 'local/.'\n{settings}"
        );
        let study = Study::from_toml(&text, folder.path(), &Overrides::default()).unwrap();
        Self {
            model: Embedded::find(&study.sources[0].live().unwrap().model)
                .unwrap()
                .unwrap(),
            study,
            folder,
        }
    }

    fn with_template_ending(ending: &str) -> Self {
        let mut trial = Self::new(2, "{ 1 = '', 2 = '' }", "temperature = 1");
        let template = format!("{{{{ messages[-1].content }}}}{{{{ {} }}}}", json!(ending));
        let folder = trial.folder.path();
        std::fs::write(folder.join("chat_template.jinja"), template).unwrap();
        trial.model = Embedded::find(folder.to_str().unwrap()).unwrap().unwrap();
        trial
    }

    /// The identity from the temperature on; the checksum comes before that.
    fn identity_ending(&self) -> String {
        let identity = self.model.identity(&self.cell());
        assert!(identity.starts_with(r#"{"provider":"local","weights":"sha256:"#));
        identity
            .split_once(r#"","version":null,"#)
            .unwrap()
            .1
            .to_owned()
    }

    fn cell(&self) -> Cell<'_> {
        self.study.cells(&self.study.sources[0]).next().unwrap()
    }

    fn answer(&mut self, draws: impl Iterator<Item = u32>) -> Vec<Exchange> {
        let (cell, kept) = (
            self.study.cells(&self.study.sources[0]).next().unwrap(),
            Kept::default(),
        );
        self.model
            .answer(
                &[Ask {
                    cell,
                    id: 1,
                    draws: draws.collect(),
                }],
                &kept,
            )
            .unwrap();
        kept.0.into_inner()
    }
}

fn probabilities(exchange: &Exchange) -> Vec<Vec<f64>> {
    serde_json::from_value(
        serde_json::from_str::<Value>(&exchange.received).unwrap()["probabilities"].take(),
    )
    .unwrap()
}

fn texts(exchanges: &[Exchange]) -> HashMap<u32, String> {
    exchanges
        .iter()
        .flat_map(|exchange| &exchange.replies)
        .map(|(draw, reply)| (*draw, reply.text.clone()))
        .collect()
}

#[test]
fn the_tree_gives_the_probabilities_of_a_plain_pass() {
    let mut trial = Trial::new(4, TEN_POINTS, "temperature = 2");
    let exchanges = trial.answer(1..=60);
    let (cell, mut questions, mut from_tree) = (trial.cell(), Vec::new(), Vec::new());
    for exchange in exchanges.iter().step_by(9) {
        let Some(Answers::Options(by_item)) =
            cell.read(&exchange.replies[0].1, &exchange.order).answers
        else {
            panic!("{exchange:?}")
        };
        let given: Vec<usize> = exchange.order.iter().map(|&item| by_item[item]).collect();
        questions.extend(
            (0..4).map(|position| (cell.messages(&exchange.order), given[..position].to_vec())),
        );
        from_tree.extend(probabilities(exchange));
        let share = probabilities(exchange).concat().iter().sum::<f64>() / 4.0;
        assert!(share < 1.0 && (exchange.replies[0].1.valid_share.unwrap() - share).abs() < 1e-12);
    }
    let plain = trial
        .model
        .plain_probabilities(&cell.instrument.options, &questions)
        .unwrap();
    assert!(
        plain.len() >= 16
            && plain
                .iter()
                .any(|other| (other[1] / plain[0][1] - 1.0).abs() > 0.01)
    );
    for (tree, plain) in from_tree.concat().into_iter().zip(plain.concat()) {
        assert!((tree / plain - 1.0).abs() < 1e-4, "{tree} is not {plain}");
    }
}

#[test]
fn a_token_on_the_way_to_one_answer_can_be_read_for_another() {
    let mut trial = Trial::new(1, "{ 1 = '', 2 = '' }", "");
    let alone = trial.answer(1..=1);
    let folder = trial.folder.path();
    std::fs::write(
        folder.join("u.txt"),
        r#"{population}{options}{format}{items}>{"q1": and on"#,
    )
    .unwrap();
    let text = "instruments = ['i.toml']\ntemplate = 'u.txt'\npopulation = 'P'\n[[models]]\nid = 'local/.'";
    let longer = Study::from_toml(text, folder, &Overrides::default()).unwrap();
    let cells = [&longer, &trial.study].map(|study| study.cells(&study.sources[0]).next().unwrap());
    let (tokens, kept) = (trial.model.work().tokens, Kept::default());
    trial
        .model
        .answer(
            &cells.map(|cell| Ask {
                cell,
                id: 1,
                draws: vec![1],
            }),
            &kept,
        )
        .unwrap();

    // The longer prompt's own tokens, and one token again.
    assert_eq!(
        (trial.model.work().tokens - 2 * tokens) as usize,
        r#" and on>{"q1":"#.len() + 1
    );
    let (again, alone) = (
        probabilities(&kept.0.borrow()[1]).concat(),
        probabilities(&alone[0]).concat(),
    );
    assert!(
        again
            .iter()
            .zip(alone)
            .all(|(again, alone)| (again / alone - 1.0).abs() < 1e-4)
    );
}

#[test]
fn answers_are_drawn_in_proportion_to_the_tempered_probabilities() {
    for temperature in [0.0, 0.5, 1.0_f64] {
        let exchanges =
            Trial::new(1, TEN_POINTS, &format!("temperature = {temperature}")).answer(1..=4000);
        let (own, replies) = (probabilities(&exchanges[0]).remove(0), texts(&exchanges));
        let weights: Vec<f64> = own
            .iter()
            .map(|p| {
                (p / own.iter().copied().fold(0.0, f64::max)).powf(1.0 / temperature.max(1e-4))
            })
            .collect();
        for (code, weight) in [-1, 0, 1, 10, 11].iter().zip(&weights) {
            let (share, count) = (
                weight / weights.iter().sum::<f64>(),
                replies
                    .values()
                    .filter(|text| **text == format!("{{\"q1\":{code}}}"))
                    .count(),
            );
            assert!(
                (count as f64 - 4000.0 * share).abs()
                    <= 4.0 * (4000.0 * share * (1.0 - share)).sqrt() + 0.01,
                "{code} at {temperature}: {count}"
            );
        }
    }
}

#[test]
fn each_node_is_evaluated_once_and_a_resumed_run_gives_the_same_replies() {
    let mut trial = Trial::new(3, "{ 1 = '', 2 = '' }", "");
    let exchanges = trial.answer(1..=1000);
    let mut prefixes = std::collections::HashSet::new();
    for exchange in &exchanges {
        let reply = &exchange.replies[0].1.text;
        let text = format!(
            "{}>{}",
            trial.cell().messages(&exchange.order)[0].content,
            &reply[..reply.len() - 2]
        );
        prefixes.extend((1..=text.len()).map(|end| text[..end].to_owned()));
    }
    assert_eq!(trial.model.work().tokens as usize, prefixes.len());
    let resumed = [trial.answer(1..=300), trial.answer(301..=1000)].concat();
    assert!(texts(&exchanges).len() == 1000 && texts(&exchanges) == texts(&resumed));
}

#[test]
fn memory_stays_bounded_on_ten_items() {
    let mut trial = Trial::new(10, "{ 1 = '', 2 = '' }", "");
    assert_eq!(texts(&trial.answer(1..=120)).len(), 120);
    let work = trial.model.work();
    assert!(
        work.tokens > 14_000 && work.peak_tokens < 11 * 512 + 1000,
        "{work:?}"
    );
}

#[test]
fn conditions_that_differ_in_temperature_alone_share_their_passes() {
    let mut trial = Trial::new(
        2,
        "{ 1 = '', 2 = '' }",
        "[[conditions]]\nname = 'greedy'\ntemperature = 0",
    );
    let alone = trial.answer(1..=300);
    let (tokens, kept) = (trial.model.work().tokens, Kept::default());
    let asks = trial
        .study
        .cells(&trial.study.sources[0])
        .zip(1..)
        .map(|(cell, id)| Ask {
            cell,
            id,
            draws: (1..=300).collect(),
        });
    trial
        .model
        .answer(&asks.collect::<Vec<_>>(), &kept)
        .unwrap();
    let (main, greedy): (Vec<_>, Vec<_>) = kept
        .0
        .into_inner()
        .into_iter()
        .partition(|exchange| exchange.cell == 1);
    assert_eq!(trial.model.work().tokens, 2 * tokens);
    assert!(texts(&main) == texts(&alone) && texts(&greedy).len() == 300 && greedy.len() == 2);
}

#[test]
fn a_model_that_always_reasons_answers_as_after_an_empty_block() {
    let open = Trial::with_template_ending("<think>\n").answer(1..=1);
    let closed = Trial::with_template_ending("<think>\n\n</think>\n\n").answer(1..=1);
    assert!(open[0].sent.ends_with(r#"<think>\n\n</think>\n\n"}"#));
    assert_eq!(open[0].sent, closed[0].sent);
    assert_eq!(probabilities(&open[0]), probabilities(&closed[0]));
}

#[test]
fn only_a_model_that_would_reason_has_that_in_its_identity() {
    for (ending, identity) in [
        (">", r#""temperature":1.0}"#),
        ("<think>\n\n</think>\n\n", r#""temperature":1.0}"#),
        (
            "<think>\n",
            r#""temperature":1.0,"reasoning_closed_by":"\n</think>\n\n"}"#,
        ),
        (
            "<reasoning>",
            r#""temperature":1.0,"reasoning_opened_by":"<reasoning>"}"#,
        ),
    ] {
        assert_eq!(
            Trial::with_template_ending(ending).identity_ending(),
            identity
        );
    }
}
