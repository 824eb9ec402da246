//! Changes between two releases of a CRD that can hurt although both are sound.

use std::collections::{BTreeMap, HashSet};

use serde::Serialize;

use crate::analysis::consumers;
use crate::analysis::model::{
    About, Consumer, Report, ScalePath, Service, TypeRow, Verdict, version_priority,
};
use crate::analysis::rules::{self, Trait};

#[derive(Debug, Serialize)]
pub(crate) struct Hazard<'r> {
    hazard: HazardKind,
    pub(crate) crd: &'r str,
    pub(crate) version: &'r str,
    pub(crate) message: String,
    /// The copy of the CRD that has it, where others do not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) file: Option<&'r str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
enum HazardKind {
    PathMoved,
    ScaleRemoved,
    ScaleAdded,
    PreferredVersionWorse,
}

fn scales(row: &TypeRow) -> bool {
    row.verdict.declares_scale()
}

/// The paths that named no field at all, so that nothing can depend on where they led. Each is a
/// CRD, a version and a role.
pub(super) type DeadPaths<'r> = HashSet<(&'r str, &'r str, ScalePath)>;

pub(super) fn dead_paths(report: &Report) -> DeadPaths<'_> {
    let findings = report.findings.iter().chain(&report.ignored);
    let dead = findings.filter(|finding| rules::has_trait(&finding.rule, Trait::DeadPath));
    dead.filter_map(|finding| match finding.about {
        Some(About::Path(scale_path)) => Some((
            &*finding.subject.name,
            finding.version.as_deref()?,
            scale_path,
        )),
        _ => None,
    })
    .collect()
}

impl<'r> Hazard<'r> {
    pub(super) fn in_file(self, file: &'r str) -> Self {
        Self {
            file: Some(file),
            ..self
        }
    }

    pub(super) fn is_like(&self, other: &Self) -> bool {
        (self.hazard, self.version) == (other.hazard, other.version)
    }

    pub(super) fn removes_scale(&self) -> bool {
        self.hazard == HazardKind::ScaleRemoved
    }
}

pub(super) fn hazards<'r>(
    dead: &DeadPaths<'_>,
    before: &Versions<'r>,
    after: &Versions<'r>,
) -> Vec<Hazard<'r>> {
    let mut found = Vec::new();
    let mut add = |hazard, row: &'r TypeRow, message| {
        found.push(Hazard {
            hazard,
            crd: &row.crd,
            version: &row.version,
            message,
            file: None,
        })
    };
    for old in before.values().copied().filter(|old| scales(old)) {
        match after.get(old.version.as_str()) {
            Some(new) if scales(new) => {
                for scale_path in ScalePath::ALL {
                    if let (Some(from), Some(to)) = (&old.paths[scale_path], &new.paths[scale_path])
                        && from != to
                        && !dead.contains(&(&old.crd, &old.version, scale_path))
                    {
                        add(
                            HazardKind::PathMoved,
                            old,
                            format!(
                                "{} moves from {from} to {to}; stored objects, the controller and GitOps ignore rules must follow",
                                scale_path.key()
                            ),
                        );
                    }
                }
            }
            Some(new) if new.verdict == Verdict::Unknown => {}
            None if after
                .values()
                .any(|other| scales(other) || other.verdict == Verdict::Unknown) => {}
            _ => add(
                HazardKind::ScaleRemoved,
                old,
                "scale is removed; kubectl scale, autoscalers and PDBs that use it stop".to_owned(),
            ),
        }
    }
    let preferred = |rows: &Versions<'r>| {
        rows.values()
            .copied()
            .min_by_key(|row| version_priority(&row.version))
    };
    if let Some(new) = after
        .values()
        .find(|new| scales(new))
        .filter(|_| before.values().all(|old| old.verdict == Verdict::Noscale))
    {
        add(
            HazardKind::ScaleAdded,
            new,
            "scale is new; VPAs on the workloads that this type owns become invalid, and must target it instead".to_owned(),
        );
    }
    if let (Some(old), Some(new)) = (preferred(before), preferred(after)) {
        let worse = |consumer: &Consumer| {
            new.consumers.of(consumer) > old.consumers.of(consumer).max(Service::Unknown)
        };
        if old.version != new.version
            && scales(old)
            && (consumers::all().any(worse)
                || new.verdict == Verdict::Noscale
                || scales(new) && new.verdict > old.verdict)
        {
            let message = format!(
                "autoscalers and PDBs will use this version, which is {}, in place of {}, which is {}",
                new.verdict, old.version, old.verdict
            );
            add(HazardKind::PreferredVersionWorse, new, message);
        }
    }
    found
}

/// The rows of one CRD by version. Of several copies of a version, the worst that declares scale
/// counts.
pub(super) type Versions<'r> = BTreeMap<&'r str, &'r TypeRow>;
