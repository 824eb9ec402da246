//! `scalecheck fix`

use std::collections::BTreeSet;
use std::error::Error;
use std::io::IsTerminal;
use std::path::PathBuf;

use super::flags::{Excluding, Judging};
use super::{Outcome, check};
use crate::analysis::model::{CRD_KIND, Finding, Problem, Severity};
use crate::analysis::rules;
use crate::files::fix::{Fixer, Original};
use crate::files::{self, Source, Sources};
use crate::output::terminal;

#[derive(clap::Args)]
pub(super) struct Args {
    /// Files and folders; - is standard input
    #[arg(value_name = "PATH", default_value = ".")]
    paths: Vec<PathBuf>,
    /// Apply the fixes to the files
    #[arg(long)]
    write: bool,
    /// Also make the fixes that change behaviour: adding `status: {}` or a schema field
    #[arg(long = "unsafe")]
    allow_unsafe: bool,
    #[command(flatten)]
    excluding: Excluding,
    #[command(flatten)]
    judging: Judging,
}

fn is_of_a_crd(finding: &&Finding) -> bool {
    finding.subject.kind == CRD_KIND || finding.crd.as_ref() == Some(&finding.subject.name)
}

pub(super) fn run(args: Args) -> Outcome {
    let judge = args
        .judging
        .load(args.paths.first().map(PathBuf::as_path))?;
    let sources = Sources::gather(&args.excluding.input(args.paths.clone(), &judge.config)?);
    let inventory = files::load(&sources, &judge.settings.expected.named_crds());
    let mut report = rules::judge(&inventory, &judge.settings);
    let faults = report
        .findings
        .iter()
        .filter(is_of_a_crd)
        .filter(|finding| finding.severity > Severity::Note);
    let faulty: BTreeSet<_> = faults
        .filter_map(|finding| Some(finding.location.as_ref()?.file.clone()))
        .collect();
    judge.settings.apply(&mut report);
    let fixer = Fixer {
        allow_unsafe: args.allow_unsafe,
        objects: inventory.objects.iter().map(|object| &**object).collect(),
        ignored: &report.ignored,
    };
    let (mut problems, mut made) = (report.problems.clone(), 0);
    for source in sources
        .found
        .iter()
        .filter(|source| faulty.contains(&source.name))
    {
        match fix(source, &fixer, args.write) {
            Ok(count) => made += count,
            Err(error) => problems.push(Problem::new(format!(
                "{} is left untouched: {error}",
                source.name
            ))),
        }
    }
    for (row, reason) in report
        .types
        .iter()
        .filter_map(|row| Some((row, row.reason.as_ref()?)))
    {
        terminal::say(format_args!("not checked: {}: {reason}", row.crd));
    }
    let fixes = if made == 1 {
        "1 fix".to_owned()
    } else {
        format!("{made} fixes")
    };
    match (made, args.write) {
        (0, _) if faulty.is_empty() && problems.is_empty() => terminal::say("nothing to fix"),
        (0, _) => terminal::say("no file was changed"),
        (_, false) => terminal::say(format_args!("{fixes} shown; --write applies what is shown")),
        (_, true) => {
            terminal::say(format_args!("{fixes} written"));
            report = check::judge(&sources, &judge.settings);
            judge.settings.apply(&mut report);
        }
    }
    judge.conclude("", report.findings.iter().filter(is_of_a_crd), &problems)
}

/// Fixes one file or shows how, and returns the number of fixes.
fn fix(source: &Source, fixer: &Fixer<'_>, write: bool) -> Result<usize, Box<dyn Error>> {
    let original = Original::decode(
        source
            .read(&mut Vec::new())
            .map_err(|problem| problem.message)?,
    )?;
    let repair = fixer.repair(&original.text)?;
    if !repair.made.is_empty() {
        if write {
            original.replace(
                source.path().ok_or("--write needs a regular file")?,
                &repair.text,
            )?;
        }
        let diff = original.diff(&source.name, &repair.text);
        // A patch must keep every byte; a terminal must not act on any.
        let for_a_terminal = || {
            diff.lines()
                .map(|line| format!("{}\n", terminal::plain(line)))
                .collect()
        };
        terminal::print(if std::io::stdout().is_terminal() {
            for_a_terminal()
        } else {
            diff.clone()
        })?;
    }
    repair
        .made
        .iter()
        .chain(&repair.advice)
        .for_each(|line| terminal::say(format_args!("{}: {line}", source.name)));
    Ok(repair.made.len())
}
