//! The commands and their flags.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum, ValueHint};

use crate::{Error, Format, Options, Overrides, Rows, Study, default_folder};

/// Audit how language models portray groups of people.
#[derive(Parser)]
#[command(name = "surveygap", bin_name = "surveygap", version, max_term_width = 100, after_help = AFTER_HELP)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// Print the result as one JSON object
    #[arg(long, global = true)]
    pub json: bool,
}

const AFTER_HELP: &str = "Start with:  surveygap run stigma-students

Exit status: 0 done; 1 a check failed; 2 bad input; 3 stopped early, and the same command resumes.";

#[derive(Subcommand)]
pub enum Command {
    /// Collect what is missing, analyse it, and write the report
    Run {
        #[command(flatten)]
        job: Job,
        /// The most requests in flight, over all models [default: 128]
        #[arg(long, value_name = "N")]
        concurrency: Option<usize>,
        /// Spend without asking
        #[arg(long, short)]
        yes: bool,
    },
    /// Show cells, requests, tokens, cost and a sample prompt; send nothing
    Plan(Job),
    /// Write a commented study file: blank, or a copy of a built-in
    Init {
        /// A built-in study or instrument to copy, or the new file's name
        name: Option<String>,
    },
    /// List a survey file's columns, labels and codes
    Inspect {
        /// A CSV, Excel, SPSS, Stata or SAS file
        #[arg(value_hint = ValueHint::FilePath)]
        file: PathBuf,
        /// The worksheet, in a workbook that has several
        #[arg(long)]
        sheet: Option<String>,
    },
    /// Rebuild the report and the tables from a results folder alone, offline
    Report(Folder),
    /// Write figures, tables or data into the folder's exports/
    Export {
        #[command(flatten)]
        folder: Folder,
        /// What to write; several, separated by commas
        #[arg(long, required = true, value_delimiter = ',', ignore_case = true)]
        format: Vec<Format>,
    },
    /// Test the study's [check] limits
    Check {
        #[command(flatten)]
        folder: Folder,
        /// An earlier run's folder; fail if this run is worse
        #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
        baseline: Option<PathBuf>,
    },
    /// List the built-in studies, instruments, templates and benchmarks
    List,
    /// Print a JSON Schema, with which editors complete a file
    Schema {
        /// The kind of file
        kind: SchemaKind,
    },
    /// Print a shell's completion script
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

#[derive(Clone, Copy, ValueEnum)]
pub enum SchemaKind {
    Study,
    Instrument,
}

#[derive(Args)]
pub struct Folder {
    /// A results folder
    #[arg(value_hint = ValueHint::DirPath)]
    pub dir: PathBuf,
}

#[derive(Args)]
pub struct Job {
    /// A study file, or a built-in study's name
    #[arg(value_hint = ValueHint::FilePath)]
    study: PathBuf,
    /// The results folder [default: results/STUDY]
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    out: Option<PathBuf>,
    /// A model in place of the study's live models, such as openai/gpt-5.4-mini; repeatable
    #[arg(long, value_name = "ID")]
    model: Vec<String>,
    /// A survey file in place of the study's human data
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    human: Option<PathBuf>,
    /// Draws for each instrument and group
    #[arg(long, value_name = "N")]
    replies: Option<u32>,
    /// Also ask at two other temperatures, in two other wordings, and with the options reversed
    #[arg(long)]
    robustness: bool,
    /// Buy only 10 draws a cell, which count toward the full run, and project its cost
    #[arg(long)]
    pilot: bool,
    /// Use OpenAI's or Anthropic's batch service: half the price, within 24 hours
    #[arg(long)]
    batch: bool,
    /// The most that this run and its resumes may spend, lost requests and open batches included
    #[arg(long, value_name = "USD")]
    max_cost: Option<f64>,
    /// Give up a batch that the provider cannot find or deliver, and buy its draws again
    #[arg(long)]
    resubmit: bool,
    /// Replace the results of another study in the folder
    #[arg(long)]
    replace: bool,
}

impl Job {
    pub fn open(self) -> Result<(Study, Options), Error> {
        let Self {
            study,
            out,
            model: models,
            human,
            replies,
            robustness,
            pilot,
            batch,
            max_cost,
            resubmit,
            replace,
        } = self;
        let overrides = Overrides {
            models,
            replies,
            human: human.map(Rows::Path),
            robustness,
            ..Overrides::default()
        };
        let options = Options {
            pilot,
            batch,
            max_cost,
            resubmit,
            replace,
            ..Options::new(out.unwrap_or_else(|| default_folder(&study)))
        };
        Ok((Study::open(&study, &overrides)?, options))
    }
}
