//! A fix in three forms: words, a diff and a `kubectl patch`.

use serde_json::{Value, json};

use super::finding::subject_of;
use super::kubectl;
use super::terminal::plain;
use crate::analysis::model::{Change, Fix, ReportedFinding, Safety};
use crate::cluster::Route;
use crate::files::fix::{Left, Original};

/// "set specReplicasPath to .spec.replicas". A fix is called by its last edit.
fn summary(fix: &Fix) -> String {
    let edit = fix
        .edits
        .last()
        .map(|edit| match (&edit.change, &edit.key) {
            (Change::Set(Value::String(value)), key) => format!("set {key} to {value}"),
            (Change::Set(value), key) => format!("add `{key}: {value}`"),
            (
                Change::Declare {
                    path, scale_path, ..
                },
                _,
            ) => format!("declare {path} for {}", scale_path.key()),
            (Change::Rename(name), key) => format!("rename {key} to {name}"),
        });
    let edit = edit.unwrap_or_default();
    match fix.safety {
        Safety::Safe => edit,
        Safety::Unsafe(caveat) => format!("{edit}, {caveat}"),
    }
}

pub(crate) fn made(fix: &Fix) -> String {
    format!("{} {}: {}", fix.crd, fix.version, summary(fix))
}

pub(crate) fn left(left: &Left) -> String {
    let not_made =
        |fix: &Fix, why: &str| format!("{} {}: {why}: {}", fix.crd, fix.version, summary(fix));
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
    let place = finding
        .source
        .as_ref()
        .map(|at| format!("{}:{}: ", at.file, at.line))
        .unwrap_or_default();
    format!("{place}{}: {message}; {help} [{rule}]", subject_of(finding))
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

/// The command that applies it to the CRD in a cluster. It fails, rather than patch the wrong
/// version, if the list of versions has changed since.
pub(crate) fn kubectl_patch(fix: &Fix, route: &Route) -> Option<String> {
    let version_name = format!("/spec/versions/{}/name", fix.version_index);
    let mut operations = vec![json!({"op": "test", "path": version_name, "value": fix.version})];
    for edit in &fix.edits {
        // A server has dropped the key that a file would have renamed.
        let (Change::Set(value) | Change::Declare { schema: value, .. }) = &edit.change else {
            return None;
        };
        let path = edit.parent.key(&edit.key).pointer();
        operations.push(json!({"op": "add", "path": path, "value": value}));
    }
    let patch = Value::from(operations).to_string();
    let command = kubectl::command(
        route,
        &["patch", "crd", &fix.crd],
        &["--type=json", "-p", &patch],
    );
    let remark = if fix.safety == Safety::Safe {
        ""
    } else {
        " # changes behaviour; see the help"
    };
    Some(command + remark)
}
