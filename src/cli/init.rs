//! `scalecheck init`

use std::path::PathBuf;

use super::exit::{CommandResult, Exit};
use crate::commands::init;
use crate::output::terminal;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The repository, or the folder of one project in it
    #[arg(value_name = "DIR", default_value = ".")]
    root: PathBuf,
}

pub(super) fn run(args: Args) -> CommandResult {
    let lines = init::run(&args.root)?;
    terminal::print(String::from_iter(
        lines
            .iter()
            .map(|line| format!("{}\n", terminal::plain(line))),
    ))?;
    Ok(Exit::Clean)
}
