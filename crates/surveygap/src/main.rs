//! The `surveygap` command.

use std::process::ExitCode;

fn main() -> ExitCode {
    surveygap::cli::main(std::env::args_os()).into()
}
