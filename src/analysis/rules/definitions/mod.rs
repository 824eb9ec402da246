//! Rules on a CRD by itself.

mod crd_refused;
mod objects_missing;
mod path_invalid;
mod path_near_miss;
mod path_not_dotted;
mod path_pruned;
mod path_pruned_in_storage;
mod path_undeclared;
mod path_wrong_type;
mod replicas_optional;
mod scale_key_unknown;
mod selector_path_missing;
mod status_subresource_missing;
mod versions_disagree;

use super::{Context, Rule};
use crate::analysis::consumers;
use crate::analysis::model::{
    About, Evidence, Finding, Party, PathState, Role, RuleId, ScaleSubresource, Severity,
};
use crate::files::fix::plan::{self, Fix};

pub(super) const RULES: &[Rule] = &[
    path_invalid::RULE,
    path_not_dotted::RULE,
    path_pruned::RULE,
    path_pruned_in_storage::RULE,
    path_wrong_type::RULE,
    path_near_miss::RULE,
    path_undeclared::RULE,
    scale_key_unknown::RULE,
    selector_path_missing::RULE,
    status_subresource_missing::RULE,
    replicas_optional::RULE,
    versions_disagree::RULE,
    crd_refused::RULE,
    objects_missing::RULE,
];

/// The served versions that declare scale.
fn scaling<'a>(cx: &Context<'a>) -> impl Iterator<Item = &'a ScaleSubresource<'a>> {
    cx.definitions
        .iter()
        .flat_map(|definition| definition.served())
        .filter(|subresource| subresource.scales())
}

/// Runs a rule on each path. A version that is not served counts only if it gets the CRD refused.
fn check_paths(
    cx: &Context<'_>,
    findings: &mut Vec<Finding>,
    check: impl Fn(&ScaleSubresource<'_>, Role, &PathState) -> Option<Finding>,
) {
    for subresource in cx
        .definitions
        .iter()
        .flat_map(|definition| &definition.subresources)
        .filter(|subresource| subresource.scales())
    {
        let counts =
            |role: &Role| subresource.version.served || subresource.paths[*role].is_refused(*role);
        findings.extend(
            Role::ALL
                .into_iter()
                .filter(counts)
                .filter_map(|role| check(subresource, role, &subresource.paths[role])),
        );
    }
}

/// A finding on a version, at its `scale:` key.
fn finding(
    rule: RuleId,
    severity: Severity,
    subresource: &ScaleSubresource<'_>,
    message: String,
) -> Finding {
    let version = subresource.version;
    Finding::new(rule, severity, &subresource.crd.meta, message)
        .at(version
            .scale
            .as_ref()
            .map_or(&version.at, |scale| &scale.at))
        .of_crd(&subresource.crd.meta.name)
        .of_version(&version.name)
        .known_by(Evidence::Schema)
        .fix_by(Party::Author)
}

/// An error on a path that does not work. `help` serves when no field suggests itself.
fn path_finding(
    cx: &Context<'_>,
    rule: RuleId,
    subresource: &ScaleSubresource<'_>,
    role: Role,
    message: String,
    help: String,
) -> Finding {
    let candidates = plan::candidates(subresource, role);
    let help = match (subresource.path(role), candidates.certain()) {
        (None, Some(field)) => format!("add `{}: {field}`", role.key()),
        (Some(_), None) if !candidates.paths.is_empty() => format!(
            "{} If not, {help}",
            candidates.question().unwrap_or_default()
        ),
        _ => candidates.question().unwrap_or(help),
    };
    let finding = finding(rule, Severity::Error, subresource, message)
        .at(&subresource
            .version
            .path(role)
            .and_then(|path| path.at.clone()))
        .about(About::Path(role))
        .effect(effect(subresource, role))
        .help(help)
        .breaks(
            subresource.paths[role]
                .fault(role)
                .into_iter()
                .flat_map(consumers::hurt_by),
        );
    Finding {
        command: plan::of_path(subresource, role).and_then(|fix| command(cx, subresource, &fix)),
        ..finding
    }
}

fn command(cx: &Context<'_>, subresource: &ScaleSubresource<'_>, fix: &Fix) -> Option<String> {
    let command = fix.kubectl_patch(subresource, cx.cluster()?.context.as_deref())?;
    Some(if fix.safe {
        command
    } else {
        format!("{command} # changes behaviour; see the help")
    })
}

/// What people see when this path fails.
fn effect(subresource: &ScaleSubresource<'_>, role: Role) -> &'static str {
    let state = &subresource.paths[role];
    let refuses_writes = matches!(
        state,
        PathState::WrongType(_) | PathState::NotDotted { refused: true, .. }
    );
    match role {
        _ if !subresource.scales() => "the type has no /scale",
        _ if state.is_refused(role) => "the API server refuses the CRD",
        Role::Spec if refuses_writes => {
            "the API server refuses every object that sets the count, and every write through /scale"
        }
        Role::Spec if *state != PathState::Absent => {
            "kubectl scale prints \"scaled\", exits 0 and changes nothing; an HPA gets FailedGetScale"
        }
        Role::Spec => "/scale gives no count",
        Role::Status if refuses_writes => {
            "the API server refuses every status write that sets the field, so autoscalers get no status"
        }
        Role::Status => {
            "the current count always reads 0: kubectl scale --timeout never ends, and AverageValue targets misjudge the load"
        }
        Role::Selector if refuses_writes => {
            "the API server refuses every write that sets the field; an HPA gets InvalidSelector"
        }
        Role::Selector => {
            "an HPA is listed as usual, gets InvalidSelector and never scales on a metric; KEDA and the VPA fail too"
        }
    }
}
