//! Results to what is printed, one file a format.

pub(crate) mod comparison;
pub(crate) mod explanation;
mod finding;
pub(crate) mod fix;
mod github;
mod junit;
mod markdown;
pub(crate) mod openmetrics;
pub(crate) mod rules;
mod sarif;
mod style;
mod table;
pub(crate) mod terminal;
mod text;

use serde::Serialize;

use crate::analysis::model::Report;
use finding::{details, paragraph, subject_of};

pub(crate) use style::Style;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Format {
    #[default]
    Text,
    Json,
    Sarif,
    Junit,
    Github,
    Markdown,
}

pub(crate) fn render(report: &Report, format: Format, style: Style) -> String {
    match format {
        Format::Text => text::render(report, style),
        Format::Json => json(report),
        Format::Sarif => json(&sarif::log(report)),
        Format::Junit => junit::render(report, style),
        Format::Github => github::render(report, style),
        Format::Markdown => markdown::render(report, style),
    }
}

pub(crate) fn json(value: &impl Serialize) -> String {
    // Only maps with keys that are not strings fail to serialise, and reports have none.
    serde_json::to_string_pretty(value).unwrap_or_default() + "\n"
}
