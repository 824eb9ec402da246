use super::{check_paths, path_finding};
use crate::analysis::model::{Finding, KnownKey, PathState, Role, RuleId, Severity};
use crate::analysis::rules::{Context, Rule};

pub(super) const RULE: Rule = Rule {
    id: RuleId::SelectorPathMissing,
    level: "warning",
    summary: "There is no labelSelectorPath",
    explanation: "kubectl scale and PDBs work without a selector. An HPA needs one for every \
        kind of metric, and so do KEDA and the VPA. The HPA is listed as usual, reports \
        InvalidSelector, and never scales on a metric. Name a string field, and have the \
        controller write its pods' selector there. Use `--for scale,pdb` for a type that is not \
        meant to be autoscaled.",
    check,
};

fn check(cx: &Context<'_>, findings: &mut Vec<Finding>) {
    check_paths(cx, findings, |subresource, role, state| {
        if role != Role::Selector
            || *state != PathState::Absent
            || subresource.version.mislaid(KnownKey::Path(role))
        {
            return None;
        }
        let message = "scale has no labelSelectorPath".to_owned();
        let help = "add a string field such as .status.selector, name it here, and have the controller fill it".to_owned();
        let finding = path_finding(
            cx,
            RuleId::SelectorPathMissing,
            subresource,
            role,
            message,
            help,
        );
        Some(
            Finding {
                severity: Severity::Warning,
                ..finding
            }
            .label("/scale has no selector"),
        )
    });
}
