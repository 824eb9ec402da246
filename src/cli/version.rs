//! `scalecheck version`

use super::exit::{CommandResult, Exit};
use crate::output::{self, terminal};

const VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(clap::Args)]
pub(super) struct Args {
    /// The output format
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Form,
    /// kubectl's flag: no server is asked in any case.
    #[arg(long = "client", alias = "short", hide = true)]
    _client: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Form {
    Text,
    Json,
}

#[derive(serde::Serialize)]
struct Version {
    version: &'static str,
}

pub(super) fn run(args: Args) -> CommandResult {
    terminal::print(match args.output {
        Form::Text => format!("scalecheck {VERSION}\n"),
        Form::Json => output::json(&Version { version: VERSION }),
    })?;
    Ok(Exit::Clean)
}
