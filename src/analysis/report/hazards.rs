//! Changes between two releases of a CRD that can hurt although both are sound.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::analysis::consumers;
use crate::analysis::model::{Consumer, Report, Role, Service, TypeRow, Verdict, version_priority};
use crate::analysis::rules::{self, Trait};

#[derive(Debug, Serialize)]
pub(crate) struct Hazard<'r> {
    hazard: HazardKind,
    pub(crate) crd: &'r str,
    pub(crate) version: &'r str,
    pub(crate) message: String,
}

#[derive(Clone, Copy, Debug, Serialize)]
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

/// Whether a path of the row named no field at all, so that nothing can depend on where it led.
fn led_nowhere(report: &Report, row: &TypeRow, role: Role) -> bool {
    report
        .findings
        .iter()
        .chain(&report.ignored)
        .any(|finding| {
            rules::has_trait(&finding.rule, Trait::DeadPath)
                && finding.subject.name == row.crd
                && finding.version.as_ref() == Some(&row.version)
                && finding.is_about(role)
        })
}

pub(super) fn hazards<'r>(
    earlier: &Report,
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
        })
    };
    for old in before.values().copied().filter(|old| scales(old)) {
        match after.get(old.version.as_str()) {
            Some(new) if scales(new) => {
                for role in Role::ALL {
                    if let (Some(from), Some(to)) = (&old.paths[role], &new.paths[role])
                        && from != to
                        && !led_nowhere(earlier, old, role)
                    {
                        add(
                            HazardKind::PathMoved,
                            old,
                            format!(
                                "{} moves from {from} to {to}; stored objects, the controller and GitOps ignore rules must follow",
                                role.key()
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
