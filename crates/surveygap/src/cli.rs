//! The command line. It parses, calls the library, and prints.

mod arguments;
mod commands;
mod output;
mod summary;
mod terminal;

use std::ffi::OsString;

use clap::Parser;
use serde_json::json;

use crate::Error;
use arguments::Cli;
use output::Output;

/// Runs the command with these arguments, the program's name first, and returns its exit status:
/// 0 done; 1 a check failed; 2 bad input; 3 stopped early, and the same command resumes.
pub fn main(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let cli = match Cli::try_parse_from(arguments) {
        Ok(cli) => cli,
        Err(error) => {
            let _ = error.print();
            return error.exit_code() as u8;
        }
    };
    let output = Output::new(cli.json);
    commands::execute(cli.command, &output).unwrap_or_else(|error| {
        let status = if matches!(error, Error::Input(_)) {
            2
        } else {
            3
        };
        output.error(&error);
        output.result(
            || json!({ "error": error.to_string(), "status": status }),
            String::new,
        );
        status
    })
}
