//! Prints the options' probabilities by plain forward passes, which the tests compare with the tree's
//! and with transformers'. It reads a model, option codes and questions as JSON on standard input.

use study::{AnswerOption, Message};
use surveygap_local::Embedded;

#[derive(serde::Deserialize)]
struct Request {
    model: String,
    codes: Vec<i32>,
    questions: Vec<(Vec<Message>, Vec<usize>)>,
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let Request {
        model,
        codes,
        questions,
    } = serde_json::from_reader(std::io::stdin())?;
    let options: Vec<_> = codes
        .into_iter()
        .map(|code| AnswerOption {
            code,
            label: String::new(),
            points: 0.0,
        })
        .collect();
    println!(
        "{}",
        serde_json::json!(
            Embedded::open(&model, &|_| true)?.plain_probabilities(&options, &questions)?
        )
    );
    Ok(())
}
