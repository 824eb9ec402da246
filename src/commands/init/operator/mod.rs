//! The operator of a repository, and how `prove` is to run it.

mod inputs;
mod makefile;
mod program;

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::Value;

use crate::analysis::model::Report;
use crate::files::Sources;
use crate::output::terminal::{shell_line, shell_word};
use inputs::Inputs;
pub(super) use program::Language;
use program::Program;

pub(super) struct Operator {
    pub(super) program: Program,
    pub(super) inputs: Inputs,
}

impl Operator {
    /// Of a repository that has both a program and a CRD that scales.
    pub(super) fn of(root: &Path, sources: &Sources, report: &Report) -> Option<Self> {
        let mut inputs = Inputs::of(root, sources, report)?;
        let program = Program::of(root, &inputs.kinds)?;
        (inputs.variables).retain(|name, _| !program.command.contains(&format!("{name}=")));
        Some(Self { program, inputs })
    }

    /// For the configuration.
    pub(super) fn table(&self) -> String {
        let Self { program, inputs } = self;
        let mut text = format!(
            "\n# How `scalecheck prove` runs the operator.\n[prove]\noperator = {}\n",
            string(&program.command)
        );
        text.extend(
            program
                .setup
                .iter()
                .map(|it| format!("setup = {}\n", string(it))),
        );
        for (key, values) in inputs
            .lists()
            .into_iter()
            .filter(|(_, values)| !values.is_empty())
        {
            let values = Vec::from_iter(values.iter().map(|it| string(it)));
            text += &format!("{key} = [{}]\n", values.join(", "));
        }
        text.extend(
            inputs
                .webhook_port
                .map(|port| format!("webhook-port = {port}\n")),
        );
        if !inputs.variables.is_empty() {
            text += "\n# As its Deployment sets them.\n[prove.env]\n";
            let variables = inputs.variables.iter();
            text.extend(variables.map(|(name, value)| format!("{name} = {}\n", string(value))));
        }
        text
    }

    /// The same as a command, where the configuration is not `init`'s to write.
    pub(super) fn with_flags(&self) -> String {
        let Self { program, inputs } = self;
        let mut words = Vec::from(["scalecheck", "prove"].map(str::to_owned));
        for (key, values) in inputs.lists() {
            let flag = (key != "paths").then(|| format!("--{key}"));
            words.extend(
                values
                    .iter()
                    .flat_map(|it| flag.iter().chain([it]))
                    .cloned(),
            );
        }
        words.extend(
            inputs
                .webhook_port
                .map(|port| format!("--webhook-port={port}")),
        );
        words.extend(
            program
                .setup
                .iter()
                .flat_map(|it| ["--setup".to_owned(), it.clone()]),
        );
        words.extend([
            "--operator".to_owned(),
            assignments(&inputs.variables) + &program.command,
        ]);
        shell_line(words.iter().map(String::as_str))
    }
}

fn assignments(variables: &BTreeMap<String, String>) -> String {
    (variables
        .iter()
        .map(|(name, value)| format!("{name}={} ", shell_word(value))))
    .collect()
}

/// A string of JSON is one of TOML, but for one character.
fn string(text: &str) -> String {
    Value::from(text).to_string().replace('\u{7f}', "\\u007f")
}
