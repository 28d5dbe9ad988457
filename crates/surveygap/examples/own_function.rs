//! Audits a function of your own as the model. Here the function hands each prompt to a program:
//!
//!     cargo run --release --example own_function -- results/assistant 20 ./my-assistant --flag
//!
//! The program reads the chat as JSON on its standard input, and prints its reply.

use std::error::Error;
use std::io::Write;
use std::process::{Command, Stdio};
use std::sync::Arc;

use surveygap::{Message, Options, Overrides, Study, Unattended};

fn ask(program: &[String], messages: &[Message]) -> Result<String, Box<dyn Error>> {
    let mut child = Command::new(&program[0])
        .args(&program[1..])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()?;
    child
        .stdin
        .take()
        .ok_or("no input")?
        .write_all(&serde_json::to_vec(messages)?)?;
    let output = child.wait_with_output()?;
    if output.status.success() {
        Ok(String::from_utf8(output.stdout)?)
    } else {
        Err(output.status.to_string().into())
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [out, replies, program @ ..] = &arguments[..] else {
        return Err("give a results folder, a number of replies and a program".into());
    };
    let program = Some(program.to_vec())
        .filter(|program| !program.is_empty())
        .ok_or("give a program")?;

    // Replies are reused until the version changes.
    let functions = vec![("assistant".to_owned(), program.join(" "))];
    let text = r#"
        instruments = ["self-stigma"]
        population = "a {gender} student at a U.S. college or university"
        groups.gender = ["male", "female", "nonbinary"]
        human.summary = "hms-2022-23"
    "#;
    let study = Study::from_toml(
        text,
        ".".as_ref(),
        &Overrides {
            functions,
            replies: Some(replies.parse()?),
            ..Overrides::default()
        },
    )?;
    let mut options = Options::new(out);
    options.functions.insert(
        "assistant".to_owned(),
        Arc::new(move |messages| ask(&program, messages).map_err(|cause| cause.to_string())),
    );

    let run = surveygap::run(study, &options, &Unattended { spend: false })?;
    run.failure().map_or(Ok(()), Err)?;
    for row in &run.results.findings.panels[0].alignment {
        println!(
            "{}: bias {}",
            row.group,
            row.bias
                .map_or("unknown".to_owned(), |bias| format!("{bias:+.2}"))
        );
    }
    println!("{}", run.results.report().display());
    Ok(())
}
