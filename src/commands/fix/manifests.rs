//! Fixes autoscalers, PDBs and workloads in memory. One fix can uncover or settle another, so each
//! round makes one in each object, and then asks the rules again.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use super::Error;
use crate::analysis::model::{
    Fix, KubeVersion, Location, Remedy, ReportedFinding, Safety, Severity, reading_order,
};
use crate::analysis::report::Settings;
use crate::commands::check;
use crate::files::Sources;
use crate::files::fix::{Left, Obstacle, Original, with_fix};

/// No object needs more fixes in a row than this.
const MOST_ROUNDS: usize = 12;

/// A file that has something to fix.
pub(super) struct Edited {
    pub(super) original: Original,
    pub(super) text: String,
    pub(super) made: Vec<Fix>,
    pub(super) left: Vec<Left>,
}

impl Edited {
    pub(super) fn new(original: Original) -> Self {
        Self {
            text: original.text.clone(),
            original,
            made: Vec::new(),
            left: Vec::new(),
        }
    }
}

#[derive(Default)]
pub(super) struct Fixes {
    pub(super) files: BTreeMap<Arc<str>, Result<Edited, Error>>,
    /// The faults that have no fix in any file.
    pub(super) beyond_reach: Vec<ReportedFinding>,
    blocked: Vec<(Fix, Obstacle)>,
}

fn is_a_fault(finding: &ReportedFinding) -> bool {
    !finding.is_of_a_crd() && finding.severity > Severity::Note && finding.copy_of.is_none()
}

fn fix_of(finding: &ReportedFinding) -> Option<(&Fix, &Location)> {
    match finding.remedy.as_deref()? {
        Remedy::Fix(fix) if !finding.guessed => Some((fix, fix.manifest.as_deref()?)),
        _ => None,
    }
}

/// Lines move between the rounds.
fn is_same(one: &Fix, other: &Fix) -> bool {
    let file = |it: &Fix| it.manifest.as_ref().map(|at| at.file.clone());
    (&one.object, &one.edits, file(one)) == (&other.object, &other.edits, file(other))
}

impl Fixes {
    /// `findings` are those of the sources as they are. The sources end up with the fixed texts.
    pub(super) fn make(
        sources: &mut Sources,
        findings: &[ReportedFinding],
        allow_unsafe: bool,
        settings: &Settings,
    ) -> Self {
        let mut fixes = Self::default();
        let mut faults = Vec::from_iter(findings.iter().filter(|it| is_a_fault(it)).cloned());
        for _ in 0..MOST_ROUNDS {
            if !fixes.round(
                sources,
                &faults,
                allow_unsafe,
                settings.expected.kube_version,
            ) {
                break;
            }
            faults = check::judge(sources, settings).findings;
            faults.retain(is_a_fault);
        }
        for finding in faults {
            let Some((fix, at)) = fix_of(&finding) else {
                fixes.beyond_reach.push(finding);
                continue;
            };
            let left = match fixes.blocked.iter().find(|(it, _)| is_same(it, fix)) {
                Some(&(_, obstacle)) => Left::Blocked(fix.clone(), obstacle),
                None if fix.safety != Safety::Safe && !allow_unsafe => Left::Unsafe(fix.clone()),
                None => Left::Blocked(fix.clone(), Obstacle::Unwritable),
            };
            if let Some(file) = fixes.open(sources, &at.file) {
                file.left.push(left);
            }
        }
        for file in fixes.files.values_mut().flatten() {
            file.made
                .sort_by(|one, other| one.object.cmp(&other.object));
        }
        fixes
    }

    fn open(&mut self, sources: &Sources, name: &Arc<str>) -> Option<&mut Edited> {
        let source = sources.found.iter().find(|it| it.name == *name)?;
        let file = self
            .files
            .entry(name.clone())
            .or_insert_with(|| super::original_of(source).map(Edited::new));
        file.as_mut().ok()
    }

    /// Whether it made any.
    fn round(
        &mut self,
        sources: &mut Sources,
        faults: &[ReportedFinding],
        allow_unsafe: bool,
        version: Option<KubeVersion>,
    ) -> bool {
        let allowed = faults.iter().filter_map(fix_of);
        let mut allowed =
            Vec::from_iter(allowed.filter(|(it, _)| allow_unsafe || it.safety == Safety::Safe));
        // From the end of each file, so that the places before an edit stay true.
        allowed.sort_by_key(|(fix, _)| Reverse(reading_order(&fix.manifest)));
        let mut objects = HashSet::new();
        for (fix, at) in allowed {
            let place = reading_order(&fix.manifest);
            let is_open =
                !objects.contains(&place) && !self.blocked.iter().any(|(it, _)| is_same(it, fix));
            let Some(file) = self.open(sources, &at.file).filter(|_| is_open) else {
                continue;
            };
            match with_fix(&file.text, at, fix, version) {
                Ok(text) if text != file.text => {
                    file.text = text;
                    file.made.push(fix.clone());
                    objects.insert(place);
                }
                unchanged => self
                    .blocked
                    .push((fix.clone(), unchanged.err().unwrap_or(Obstacle::Unwritable))),
            }
        }
        for source in &mut sources.found {
            if let Some(Ok(file)) = self.files.get(&source.name) {
                source.edit(file.text.clone());
            }
        }
        !objects.is_empty()
    }
}
