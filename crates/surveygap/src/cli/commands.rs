//! What each command does and prints.

use std::io::Write;
use std::path::{Path, PathBuf};

use clap::CommandFactory;
use report::format::{count, counted};
use serde_json::json;

use super::arguments::{Cli, Command, Job, SchemaKind};
use super::output::{Output, table};
use super::summary;
use super::terminal::Terminal;
use crate::builtin::{self, Kind};
use crate::{Error, Format, Results};

const MAX_FAILURES: usize = 12;

pub fn execute(command: Command, output: &Output) -> Result<u8, Error> {
    match command {
        Command::Run {
            job,
            concurrency,
            yes,
        } => run(job, concurrency, yes, output)?,
        Command::Plan(job) => {
            let (study, options) = job.open()?;
            let plan = crate::plan(study, &options)?;
            let prompt = plan
                .sample_prompt
                .as_ref()
                .map(|prompt| format!("\nSample prompt:\n\n{}", indented(prompt)));
            output.result(
                || json!(plan),
                || plan.to_string() + &prompt.unwrap_or_default(),
            );
        }
        Command::Init { name } => init(name.as_deref().unwrap_or("study"), output)?,
        Command::Inspect { file, sheet } => inspect(&file, sheet.as_deref(), output)?,
        Command::Report(folder) => {
            let results = Results::rebuild(&folder.dir)?;
            output.result(
                || summary::json(&results),
                || summary::text(&results) + &report_line(&results),
            );
        }
        Command::Export { folder, format } => {
            export(&Results::open(&folder.dir)?, &format, output)?
        }
        Command::Check { folder, baseline } => {
            return check(&folder.dir, baseline.as_deref(), output);
        }
        Command::List => list(output),
        Command::Schema { kind } => {
            let schema = match kind {
                SchemaKind::Study => builtin::STUDY_SCHEMA,
                SchemaKind::Instrument => builtin::INSTRUMENT_SCHEMA,
            };
            output.result(
                || serde_json::from_str(schema).unwrap_or_default(),
                || schema.to_owned(),
            );
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "surveygap", &mut script);
            let script = String::from_utf8_lossy(&script);
            output.result(|| json!({ "script": script }), || script.to_string());
        }
    }
    Ok(0)
}

fn indented(text: &str) -> String {
    text.lines()
        .map(|line| format!("    {line}").trim_end().to_owned() + "\n")
        .collect()
}

fn report_line(results: &Results) -> String {
    format!("Report: {}", results.report().display())
}

fn run(job: Job, concurrency: Option<usize>, yes: bool, output: &Output) -> Result<(), Error> {
    let (study, mut options) = job.open()?;
    options.concurrency = concurrency;
    let terminal = Terminal::new(yes, &options.interrupt);
    let run = terminal.during(|| crate::run(study, &options, &terminal))?;
    let failure = run.failure();
    let json = || {
        // An earlier study's tables must not pass for this run's.
        let mut json = if run.kept_earlier_results {
            json!({})
        } else {
            summary::json(&run.results)
        };
        (json["reused"], json["spent"], json["rest"]) =
            (json!(run.reused), json!(run.spent), json!(run.rest));
        json["error"] = json!(failure.as_ref().map(Error::to_string));
        json
    };
    let text = || match &run.rest {
        _ if failure.is_some() && !run.has_replies() => summary::doubts(&run.spent),
        Some(rest) => format!(
            "{}{}\nThe rest of the study: {rest}\n{}",
            summary::text(&run.results),
            summary::spending(&run),
            report_line(&run.results)
        ),
        None => summary::text(&run.results) + &summary::spending(&run) + &report_line(&run.results),
    };
    output.result(json, text);
    failure.map_or(Ok(()), Err)
}

fn init(name: &str, output: &Output) -> Result<(), Error> {
    let stem = name.strip_suffix(".toml").unwrap_or(name);
    let (path, instrument) = (
        PathBuf::from(format!("{stem}.toml")),
        Kind::Instrument.text(stem),
    );
    let text = Kind::Study
        .text(stem)
        .or(instrument)
        .unwrap_or(builtin::BLANK_STUDY);
    std::fs::File::create_new(&path)
        .and_then(|mut file| file.write_all(text.as_bytes()))
        .map_err(|cause| {
            Error::Input(match cause.kind() {
                std::io::ErrorKind::AlreadyExists => {
                    format!(
                        "{} exists already, and is left as it is; move it, or give another name",
                        path.display()
                    )
                }
                _ => format!("cannot write {}: {cause}", path.display()),
            })
        })?;
    let path = path.to_string_lossy();
    let next = if instrument.is_some() {
        "name it among a study's `instruments`".to_owned()
    } else {
        format!("see what it would do with: surveygap plan {path}")
    };
    let what = if text == builtin::BLANK_STUDY {
        "a blank study"
    } else {
        "a copy of the built-in"
    };
    output.result(
        || json!({ "file": path }),
        || format!("Wrote {path}, {what}. Edit it, then {next}"),
    );
    Ok(())
}

fn inspect(file: &Path, sheet: Option<&str>, output: &Output) -> Result<(), Error> {
    let listing = crate::inspect(file, sheet)?;
    let one_line = |text: &str, most: usize| {
        console::truncate_str(
            &text.split_whitespace().collect::<Vec<_>>().join(" "),
            most,
            "…",
        )
        .into_owned()
    };
    let text = || {
        let previews = if listing.previews > 0 {
            format!(", of which {} are previews,", count(listing.previews))
        } else {
            String::new()
        };
        let mut text = format!(
            "{}{previews} and {}\n",
            counted(listing.rows, "row"),
            counted(listing.columns.len() as u64, "column")
        );
        for column in &listing.columns {
            text += &format!(
                "\n{}{}\n",
                one_line(&column.name, 500),
                column
                    .label
                    .as_ref()
                    .map_or(String::new(), |label| format!(": {}", one_line(label, 200)))
            );
            let values = column.values.iter().flatten().map(|(value, label, rows)| {
                (
                    *rows,
                    one_line(value, 80)
                        + &label
                            .as_ref()
                            .map_or(String::new(), |label| format!(" = {}", one_line(label, 80))),
                )
            });
            let many = column.values.is_none().then(|| {
                (
                    listing.rows - column.empty,
                    "(more than 20 different values)".to_owned(),
                )
            });
            let declared = if column.missing.is_empty() {
                "(empty)".to_owned()
            } else {
                format!(
                    "(empty, or declared missing: {})",
                    column.missing.join(", ")
                )
            };
            let empty = (column.empty > 0 || !column.missing.is_empty())
                .then_some((column.empty, declared));
            text.extend(
                values
                    .chain(many)
                    .chain(empty)
                    .map(|(rows, value)| format!("{:>10}  {value}\n", count(rows))),
            );
        }
        text
    };
    output.result(|| json!(listing), text);
    Ok(())
}

fn export(results: &Results, formats: &[Format], output: &Output) -> Result<(), Error> {
    let paths = formats
        .iter()
        .map(|format| results.export(*format))
        .collect::<Result<Vec<_>, _>>()?
        .concat();
    let paths: Vec<_> = paths.iter().map(|path| path.to_string_lossy()).collect();
    let text = || {
        if paths.len() > 8 {
            format!(
                "Wrote {} files into {}",
                paths.len(),
                results.folder.join("exports").display()
            )
        } else {
            paths.join("\n")
        }
    };
    output.result(|| json!({ "files": paths }), text);
    Ok(())
}

fn check(folder: &Path, baseline: Option<&Path>, output: &Output) -> Result<u8, Error> {
    let tests = Results::open(folder)?.check(baseline.map(Results::open).transpose()?.as_ref())?;
    let passed = tests.iter().all(|test| test.failures.is_empty());
    let text = || {
        let line = |test: &crate::Test| match test.failures.len() {
            0 => format!("pass  {} ({} tested)\n", test.limit, test.tested),
            failed => {
                let more = (failed > MAX_FAILURES)
                    .then(|| format!("… and {} more", failed - MAX_FAILURES));
                let lines: Vec<String> = test
                    .failures
                    .iter()
                    .take(MAX_FAILURES)
                    .cloned()
                    .chain(more)
                    .collect();
                format!(
                    "FAIL  {} ({failed} of {})\n{}",
                    test.limit,
                    test.tested,
                    indented(&lines.join("\n"))
                )
            }
        };
        tests.iter().map(line).collect()
    };
    let json = || {
        let tests: Vec<_> = tests
            .iter()
            .map(|test| json!({ "limit": test.limit, "tested": test.tested, "failures": test.failures }))
            .collect();
        json!({ "passed": passed, "tests": tests })
    };
    output.result(json, text);
    Ok(u8::from(!passed))
}

fn list(output: &Output) {
    let kinds = Kind::ALL
        .into_iter()
        .zip(["Studies", "Instruments", "Templates", "Benchmarks"]);
    let entries = |kind: Kind| {
        kind.names()
            .map(move |name| (name, kind.describe(name).unwrap_or_default()))
    };
    let json = || {
        let listed = |kind| {
            entries(kind)
                .map(|(name, about)| json!({ "name": name, "about": about }))
                .collect::<serde_json::Value>()
        };
        kinds
            .clone()
            .map(|(kind, heading)| (heading.to_lowercase(), listed(kind)))
            .collect()
    };
    let text = || {
        let rows = |kind| {
            entries(kind)
                .map(|(name, about)| {
                    vec![
                        format!("  {name:18}"),
                        console::truncate_str(&about, 76, "…").into_owned(),
                    ]
                })
                .collect::<Vec<_>>()
        };
        kinds
            .clone()
            .map(|(kind, heading)| format!("{heading}\n{}\n", table(&rows(kind), 2)))
            .collect()
    };
    output.result(json, text);
}
