//! `fix`: shows the fixes of faulty CRDs, autoscalers, PDBs and workloads as a diff, or writes them.

mod manifests;
mod markers;

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;

use super::check;
use crate::analysis::model::{About, Problem, Report, ReportedFinding, Severity};
use crate::analysis::report::{self, Settings};
use crate::files::fix::{FileError, FixedText, Fixer, Original, ParseError};
use crate::files::{Input, Source, Sources};
use crate::output::{self, terminal};

#[derive(Clone, Copy)]
pub(crate) struct Options {
    pub(crate) write: bool,
    pub(crate) allow_unsafe: bool,
}

pub(crate) struct Remaining {
    /// As the files now stand.
    pub(crate) findings: Vec<ReportedFinding>,
    pub(crate) problems: Vec<Problem>,
}

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error("{}", .0.message)]
    Unreadable(Problem),
    #[error("--write needs a regular file")]
    NoFile,
    #[error("a link leads to it from inside what was given, and it lies outside, at {}; name it to have it fixed", .0.display())]
    Outside(PathBuf),
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Parse(#[from] ParseError),
}

pub(crate) fn run(input: &Input, options: Options, settings: &Settings) -> Remaining {
    let mut sources = Sources::of_repository(input);
    let inventory = check::load(&sources, &settings.expected);
    let draft = report::judge(&inventory, &settings.expected);
    // By the rules' own levels: a fault that --for makes a note can still be fixed.
    let faults = draft.findings().iter().filter(|finding| {
        finding.is_of_a_crd()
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
        notices,
        summary,
        ..
    } = draft.finish(settings);
    let mut of_manifests =
        manifests::Fixes::make(&mut sources, &findings, options.allow_unsafe, settings);
    let has_faulty_manifests =
        !of_manifests.files.is_empty() || !of_manifests.beyond_reach.is_empty();

    notices.iter().for_each(terminal::warn);
    let fixer = Fixer::new(options.allow_unsafe, &inventory.objects, &ignored)
        .with_markers(&inventory.markers)
        .expecting(&settings.expected);
    let file_of = |finding: &ReportedFinding| Some(finding.location.as_ref()?.file.clone());
    let originals = HashSet::<_>::from_iter(
        findings
            .iter()
            .filter(|it| it.copy_of.is_none() && it.is_of_a_crd() && it.remedy.is_some())
            .filter_map(file_of),
    );
    let copies = HashSet::<_>::from_iter(
        findings
            .iter()
            .filter(|it| it.copy_of.is_some())
            .filter_map(file_of),
    );
    let is_a_copy =
        |source: &Source| copies.contains(&source.name) && !originals.contains(&source.name);
    let mut files = Vec::from_iter(
        sources
            .found
            .iter()
            .filter(|source| !source.is_rendering())
            .filter(|source| {
                faulty.contains(&source.name) || of_manifests.files.contains_key(&source.name)
            }),
    );
    files.sort_by_key(|source| is_a_copy(source));
    let mut of_markers = markers::Fixes::default();
    let given: HashSet<PathBuf> = input
        .paths
        .iter()
        .filter_map(|path| path.canonicalize().ok())
        .collect();
    let (mut made, mut is_damaged) = (0, false);
    for source in files {
        let edited = of_manifests.files.remove(&source.name);
        match fix_file(source, edited, &fixer, options.write.then_some(&given)) {
            Ok((original, mut fixed)) => {
                made += fixed.made.len();
                of_markers.add(&fixed);
                if is_a_copy(source) {
                    fixed.left.clear();
                }
                problems.extend(show(source, &original, &fixed).err().map(Problem::new));
            }
            Err(error @ Error::File(FileError::Interrupted { .. })) => {
                is_damaged = true;
                problems.push(Problem::new(format!(
                    "{} is only partly written: {error}",
                    source.name
                )));
            }
            Err(error) => problems.push(Problem::new(format!(
                "{} is left untouched: {error}",
                source.name
            ))),
        }
    }
    let (edited, failures) = of_markers.make(
        &sources.code,
        options.allow_unsafe,
        options.write.then_some(&given),
    );
    made += edited;
    problems.extend(failures);
    for row in types.iter().filter(|row| row.copy_of.is_none()) {
        if let Some(reason) = &row.reason {
            terminal::say(format_args!("not checked: {}: {reason}", row.crd));
        }
    }

    // Otherwise the run would fail without a word.
    let has_no_remedy = |finding: &&ReportedFinding| {
        let is_in_the_source = finding.severity == Severity::Warning
            && finding
                .source
                .as_ref()
                .is_some_and(|at| !of_markers.rewrites(at));
        let is_covered = matches!(finding.about, Some(About::Path(_)))
            && finding
                .source
                .as_ref()
                .is_some_and(|at| of_markers.covers(at));
        finding.is_of_a_crd()
            && (finding.severity == Severity::Error || is_in_the_source)
            && !is_covered
            && finding.remedy.is_none()
            && finding.copy_of.is_none()
    };
    findings
        .iter()
        .filter(has_no_remedy)
        .chain(&of_manifests.beyond_reach)
        .map(output::fix::beyond_reach)
        .for_each(terminal::say);

    let unrendered = summary.files.unwrap_or_default().unrendered;
    if unrendered.in_charts > 0 && !unrendered.was_tried {
        terminal::say(
            "not checked: the autoscalers and PDBs of charts; with --render it says what to change in those",
        );
    }

    let is_judged = summary.consumers > 0
        || types
            .iter()
            .any(|row| row.reason.is_none() && row.ignored_because.is_none());
    // What --for makes a note, and has no fix, is nothing to fix.
    let has_faults = has_faulty_manifests
        || findings.iter().any(|finding| {
            finding.is_of_a_crd()
                && file_of(finding).is_some_and(|file| faulty.contains(&file))
                && (finding.severity > Severity::Note || finding.remedy.is_some())
        });
    let fixes = if made == 1 { "fix" } else { "fixes" };
    match (made, options.write) {
        (0, _) if is_damaged => {}
        (0, _) if !is_judged && problems.is_empty() => terminal::say(
            "nothing to fix: no CRD with a scale subresource, no autoscaler and no PDB was judged",
        ),
        (0, _) if !has_faults && problems.is_empty() => terminal::say("nothing to fix"),
        (0, _) => terminal::say("no file was changed"),
        (_, false) => terminal::say(format_args!(
            "{made} {fixes} shown; --write applies what is shown"
        )),
        (_, true) => {
            terminal::say(format_args!("{made} {fixes} written"));
            findings = check::run(input, settings).findings;
        }
    }
    Remaining { findings, problems }
}

fn original_of(source: &Source) -> Result<Original, Error> {
    let mut buffer = Vec::new();
    Ok(Original::decode(
        source.read(&mut buffer).map_err(Error::Unreadable)?,
    )?)
}

/// Fixes the CRDs of one file, after what has been `edited` in it. With `write_within`, the real paths that the user gave, it writes it.
fn fix_file<'m>(
    source: &Source,
    edited: Option<Result<manifests::Edited, Error>>,
    fixer: &Fixer<'m>,
    write_within: Option<&HashSet<PathBuf>>,
) -> Result<(Original, FixedText<'m>), Error> {
    let unedited = || original_of(source).map(manifests::Edited::new);
    let manifests::Edited {
        original,
        text,
        made,
        left,
    } = edited.unwrap_or_else(unedited)?;
    let mut fixed = fixer.fix(&text)?;
    fixed.made.splice(..0, made);
    fixed.left.splice(..0, left);
    if let Some(given) = write_within.filter(|_| !fixed.made.is_empty()) {
        write(source, &original, &fixed.text, given)?;
    }
    Ok((original, fixed))
}

fn write(
    source: &Source,
    original: &Original,
    text: &str,
    given: &HashSet<PathBuf>,
) -> Result<(), Error> {
    let real = source
        .path()
        .ok_or(Error::NoFile)?
        .canonicalize()
        .map_err(FileError::Io)?;
    if !real.ancestors().any(|above| given.contains(above)) {
        return Err(Error::Outside(real));
    }
    Ok(original.replace(&real, text)?)
}

fn show(
    source: &Source,
    original: &Original,
    fixed: &FixedText<'_>,
) -> Result<(), terminal::OutputError> {
    let printed = if fixed.made.is_empty() {
        Ok(())
    } else {
        terminal::print_patch(&output::fix::diff(&source.name, original, &fixed.text))
    };
    let made = fixed.made.iter().map(output::fix::made);
    for line in made.chain(fixed.left.iter().map(output::fix::left)) {
        terminal::say(format_args!("{}: {line}", source.name));
    }
    printed
}
