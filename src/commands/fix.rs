//! `fix`: shows the fixes of faulty CRDs as a diff, or writes them.

use std::collections::BTreeSet;

use super::check;
use crate::analysis::model::{CRD_KIND, Finding, Problem, Report, Severity};
use crate::analysis::report::{self, Settings};
use crate::files::fix::{FileError, Fixer, Original, ParseError};
use crate::files::{Input, Source, Sources};
use crate::output::{self, terminal};

#[derive(Clone, Copy)]
pub(crate) struct Options {
    pub(crate) write: bool,
    pub(crate) allow_unsafe: bool,
}

pub(crate) struct Outcome {
    /// Those on CRDs, as the files now stand.
    pub(crate) findings: Vec<Finding>,
    pub(crate) problems: Vec<Problem>,
}

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error("{}", .0.message)]
    Unreadable(Problem),
    #[error("--write needs a regular file")]
    NoFile,
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Parse(#[from] ParseError),
    #[error(transparent)]
    Output(#[from] terminal::OutputError),
}

fn is_of_a_crd(finding: &Finding) -> bool {
    finding.subject.kind == CRD_KIND || finding.crd.as_ref() == Some(&finding.subject.name)
}

pub(crate) fn run(input: &Input, options: Options, settings: &Settings) -> Outcome {
    let sources = Sources::gather(input);
    let inventory = check::load(&sources, &settings.expected);
    let draft = report::judge(&inventory, &settings.expected);
    // By the rules' own levels: a fault that --for makes a note can still be fixed.
    let faults = draft.findings().iter().filter(|finding| {
        is_of_a_crd(finding)
            && finding.severity > Severity::Note
            && finding.ignored_because.is_none()
    });
    let faulty: BTreeSet<_> = faults
        .filter_map(|finding| Some(finding.location.as_ref()?.file.clone()))
        .collect();
    let Report {
        types,
        mut findings,
        ignored,
        mut problems,
        ..
    } = draft.finish(settings);

    let fixer = Fixer {
        allow_unsafe: options.allow_unsafe,
        objects: &inventory.objects,
        ignored: &ignored,
    };
    let mut made = 0;
    for source in sources
        .found
        .iter()
        .filter(|source| faulty.contains(&source.name))
    {
        match fix_file(source, &fixer, options.write) {
            Ok(count) => made += count,
            Err(error) => problems.push(Problem::new(format!(
                "{} is left untouched: {error}",
                source.name
            ))),
        }
    }
    for row in &types {
        if let Some(reason) = &row.reason {
            terminal::say(format_args!("not checked: {}: {reason}", row.crd));
        }
    }

    // Otherwise the run would fail without a word.
    let has_no_remedy = |finding: &&Finding| {
        is_of_a_crd(finding) && finding.severity == Severity::Error && finding.remedy.is_none()
    };
    findings
        .iter()
        .filter(has_no_remedy)
        .map(output::fix::beyond_reach)
        .for_each(terminal::say);

    let fixes = if made == 1 { "fix" } else { "fixes" };
    match (made, options.write) {
        (0, _) if faulty.is_empty() && problems.is_empty() => terminal::say("nothing to fix"),
        (0, _) => terminal::say("no file was changed"),
        (_, false) => terminal::say(format_args!(
            "{made} {fixes} shown; --write applies what is shown"
        )),
        (_, true) => {
            terminal::say(format_args!("{made} {fixes} written"));
            findings = check::judge(&sources, settings).findings;
        }
    }
    findings.retain(is_of_a_crd);
    Outcome { findings, problems }
}

/// Fixes one file or shows how, and returns the number of fixes.
fn fix_file(source: &Source, fixer: &Fixer<'_>, write: bool) -> Result<usize, Error> {
    let original = Original::decode(source.read(&mut Vec::new()).map_err(Error::Unreadable)?)?;
    let fixed = fixer.fix(&original.text)?;
    if !fixed.made.is_empty() {
        if write {
            original.replace(source.path().ok_or(Error::NoFile)?, &fixed.text)?;
        }
        terminal::print_patch(&output::fix::diff(&source.name, &original, &fixed.text))?;
    }
    let made = fixed.made.iter().map(output::fix::made);
    for line in made.chain(fixed.left.iter().map(output::fix::left)) {
        terminal::say(format_args!("{}: {line}", source.name));
    }
    Ok(fixed.made.len())
}
