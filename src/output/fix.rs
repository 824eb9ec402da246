//! A fix as words and as a diff.

use serde_json::Value;

use super::finding::subject_of;
use super::terminal::plain;
use crate::analysis::model::{Change, Edit, Fix, ObjectKey, ReportedFinding, Safety, listed};
use crate::files::fix::{Left, Original};

/// "set specReplicasPath to .spec.replicas". The fix of a CRD is called by its last edit.
fn summary(fix: &Fix) -> String {
    let words = |edit: &Edit| match (&edit.change, &edit.key) {
        (Change::Set(value), key) if fix.manifest.is_some() => match value {
            Value::Array(_) | Value::Object(_) => format!("write {}", edit.parent.key(key)),
            scalar => format!("set {} to {scalar}", edit.parent.key(key)),
        },
        (Change::Set(Value::String(value)), key) => format!("set {key} to {value}"),
        (Change::Set(value), key) => format!("add `{key}: {value}`"),
        (
            Change::Declare {
                path, scale_path, ..
            },
            _,
        ) => format!("declare {path} for {}", scale_path.key()),
        (Change::Rename(name), key) => format!("rename {key} to {name}"),
        (Change::Remove, key) if fix.manifest.is_some() => {
            format!("remove {}", edit.parent.key(key))
        }
        (Change::Remove, key) => format!("remove {key}"),
    };
    let edits = match fix.manifest {
        Some(_) => listed(fix.edits.iter().map(words)),
        None => listed(fix.edits.last().map(words)),
    };
    match fix.safety {
        Safety::Safe => edits,
        Safety::Unsafe(caveat) => format!("{edits}, {caveat}"),
    }
}

/// "shards.example.com v1", or "Deployment/web".
fn place(fix: &Fix) -> String {
    let ObjectKey { kind, name, .. } = &fix.object;
    match fix.within.as_ref().filter(|_| fix.manifest.is_none()) {
        Some(item) => format!("{name} {}", item.name),
        None => format!("{}/{name}", kind.kind),
    }
}

pub(crate) fn made(fix: &Fix) -> String {
    format!("{}: {}", place(fix), summary(fix))
}

pub(crate) fn left(left: &Left) -> String {
    let not_made = |fix: &Fix, why: &str| format!("{}: {why}: {}", place(fix), summary(fix));
    match left {
        Left::Unsafe(fix) => not_made(fix, "with --unsafe"),
        Left::Blocked(fix, obstacle) => not_made(fix, &format!("not done, as {obstacle}")),
        Left::ByHand {
            crd,
            version,
            advice,
        } => format!("{crd} {version}: {advice}"),
    }
}

/// For a fault that no edit of scalecheck's can put right.
pub(crate) fn beyond_reach(finding: &ReportedFinding) -> String {
    let ReportedFinding {
        message,
        help,
        rule,
        ..
    } = finding;
    let value = finding
        .value
        .as_ref()
        .map(|it| format!(". The value is {it}"));
    let value = value.unwrap_or_default();
    let place = finding
        .source
        .as_ref()
        .or(finding.location.as_ref().filter(|_| !finding.is_of_a_crd()))
        .map(|at| format!("{}:{}: ", at.file, at.line))
        .unwrap_or_default();
    format!(
        "{place}{}: {message}; {help}{value} [{rule}]",
        subject_of(finding)
    )
}

/// The change to a file as a unified diff.
pub(crate) fn diff(name: &str, original: &Original, fixed: &str) -> String {
    let mark = original.mark_in_a_patch();
    let (old, new) = ([mark, &original.text].concat(), [mark, fixed].concat());
    let name = plain(name.trim_start_matches('/'));
    similar::TextDiff::from_lines(&old, &new)
        .unified_diff()
        .header(&format!("a/{name}"), &format!("b/{name}"))
        .to_string()
}
