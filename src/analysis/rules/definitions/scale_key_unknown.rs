use super::{effect, finding};
use crate::analysis::consumers;
use crate::analysis::model::{
    About, Fault, Finding, Intent, KnownKey, Role, RuleId, ScaleSubresource, Severity, StrayKey,
};
use crate::analysis::rules::{Context, Rule};

pub(super) const RULE: Rule = Rule {
    id: RuleId::ScaleKeyUnknown,
    level: "error",
    summary: "A key in or around `scale:` is misspelt or misplaced",
    explanation: "kubectl refuses a CRD with an unknown key, but a client without strict validation sends \
        it, and the API server drops the key. The verdict is for the CRD as it then stands. In \
        apiextensions.k8s.io/v1, `subresources` belongs in each version and not in `spec`.",
    check,
};

fn check(cx: &Context<'_>, findings: &mut Vec<Finding>) {
    for definition in cx.definitions {
        let mut seen: Vec<&StrayKey> = Vec::new();
        for subresource in definition
            .subresources
            .iter()
            .filter(|subresource| subresource.version.served || subresource.refused)
        {
            for stray in &subresource.version.stray_keys {
                // A key in `spec` concerns every version, and is one mistake.
                if !seen.contains(&stray) {
                    seen.push(stray);
                    findings.push(report(subresource, stray));
                }
            }
        }
    }
}

fn report(subresource: &ScaleSubresource<'_>, stray: &StrayKey) -> Finding {
    let key = &stray.key;
    let (message, help) = match stray.intent {
        Intent::Misspelt(known) => (
            format!("the key {key:?} is unknown"),
            format!("did you mean {}?", known.name()),
        ),
        Intent::Misplaced(known) => {
            let home = match known {
                KnownKey::Subresources => "subresources",
                KnownKey::Scale => "subresources.scale",
                KnownKey::Status => "subresources.status",
                KnownKey::Path(role) => &format!("subresources.scale.{}", role.key()),
            };
            (
                format!("the key {key:?} is unknown in this place"),
                format!("it belongs at spec.versions[].{home}"),
            )
        }
        Intent::Unclear => (
            format!("the key {key:?} is unknown"),
            "remove it".to_owned(),
        ),
    };
    let (fault, effect) = match stray.stands_for() {
        Some(KnownKey::Subresources | KnownKey::Scale) if !subresource.scales() => (
            Some(Fault::Unreachable),
            "strict clients refuse the CRD; with others the type has no /scale",
        ),
        Some(KnownKey::Path(role)) if subresource.path(role).is_none() => {
            let fault = if role == Role::Selector && subresource.scales() {
                Fault::NoSelector
            } else {
                Fault::Unreachable
            };
            (Some(fault), effect(subresource, role))
        }
        _ => (
            None,
            "strict clients, kubectl among them, refuse the CRD; with others the key is dropped",
        ),
    };
    finding(
        RuleId::ScaleKeyUnknown,
        Severity::Error,
        subresource,
        message,
    )
    .at(&stray.at)
    .about(About::Key(key.clone()))
    .label("the API server drops this key")
    .effect(effect)
    .help(help)
    .breaks(fault.into_iter().flat_map(consumers::hurt_by))
    .risks(if fault.is_some() {
        Vec::new()
    } else {
        consumers::ALL.to_vec()
    })
}
