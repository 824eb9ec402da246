//! `scalecheck rules`

use super::exit::{CommandResult, Exit};
use super::flags::Listing;
use crate::analysis::rules::{self, Rule};
use crate::output::{self, Style, terminal};

#[derive(clap::Args)]
pub(super) struct Args {
    /// The rule to explain
    #[arg(value_parser = rules::find)]
    id: Option<&'static Rule>,
    /// The output format
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Listing,
}

pub(super) fn run(args: Args) -> CommandResult {
    let style = Style {
        width: terminal::width(),
        ..Style::default()
    };
    terminal::print(match (args.output, args.id) {
        (Listing::Text | Listing::Wide, None) => output::rules::list(style),
        (Listing::Text | Listing::Wide, Some(rule)) => output::rules::as_text(rule, style),
        (Listing::Json, None) => output::rules::as_json(rules::all()),
        (Listing::Json, Some(rule)) => output::rules::as_json([rule].into_iter()),
        (Listing::Markdown, None) => output::rules::manual(),
        (Listing::Markdown, Some(rule)) => output::rules::as_markdown(rule),
    })?;
    Ok(Exit::Clean)
}
