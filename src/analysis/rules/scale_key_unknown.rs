use super::Findings;
use super::example::{CHECK, CRD, Example};
use super::rule::Rule;
use super::shared::effect;
use crate::analysis::consumers;
use crate::analysis::context::Context;
use crate::analysis::crd::ScaleSubresource;
use crate::analysis::model::{
    About, Change, Edit, Fault, Finding, Fix, Intent, KnownKey, Link, Remedy, Safety, ScalePath,
    Severity, StrayKey,
};

pub(super) const RULE: Rule = Rule {
    id: "scale-key-unknown",
    level: Severity::Error,
    levels: None,
    link: Some(Link::Scale),
    loads: &[],
    traits: &[],
    summary: "A key in or around `scale:` is misspelt or misplaced",
    explanation: "kubectl refuses a CRD with an unknown key, but a client without strict validation sends \
        it, and the API server drops the key. The verdict is for the CRD as it then stands. In \
        apiextensions.k8s.io/v1, `subresources` belongs in each version and not in `spec`.",
    example: Example {
        command: CHECK,
        documents: &[CRD],
        setup: &[],
        fault: ("labelSelectorPath:", "selectorPath:"),
        finds: "the key \"selectorPath\" is unknown",
        effect: "an HPA is listed as usual, gets InvalidSelector and never scales on a metric; \
            KEDA and the VPA fail too",
    },
    check,
};

fn check(cx: &Context<'_>, findings: &mut Findings) {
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
                    findings.push(report(cx, subresource, stray));
                }
            }
        }
    }
}

fn report(cx: &Context<'_>, subresource: &ScaleSubresource<'_>, stray: &StrayKey) -> Finding {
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
                KnownKey::Path(scale_path) => &format!("subresources.scale.{}", scale_path.key()),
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
    let is_unneeded = stray.stands_for() == Some(KnownKey::Status)
        && cx.expected.needs_no_status(subresource).is_some();
    let (help, remedy) = if is_unneeded {
        let help = "remove it, unless the controller writes through /status";
        let advice = format!("the key {key:?} is unknown where it stands; {help}");
        (help.to_owned(), Remedy::ByHand(advice))
    } else {
        (help, remedy(subresource, stray))
    };
    let (fault, effect) = match stray.stands_for() {
        Some(KnownKey::Subresources | KnownKey::Scale) if !subresource.scales() => (
            Some(Fault::Unreachable),
            "strict clients refuse the CRD; with others the type has no /scale",
        ),
        Some(KnownKey::Path(scale_path)) if subresource.path(scale_path).is_none() => {
            let fault = if scale_path == ScalePath::Selector && subresource.scales() {
                Fault::NoSelector
            } else {
                Fault::Unreachable
            };
            (Some(fault), effect(subresource, scale_path))
        }
        _ => (
            None,
            "strict clients, kubectl among them, refuse the CRD; with others the key is dropped",
        ),
    };
    RULE.on_version(subresource, message)
        .at(&stray.at)
        .about(About::Key(key.clone()))
        .label("the API server drops this key")
        .effect(effect)
        .help(help)
        .remedy(remedy)
        .breaks(fault.into_iter().flat_map(consumers::hurt_by))
        .risks(if fault.is_some() {
            Vec::new()
        } else {
            consumers::ALL.to_vec()
        })
}

fn remedy(subresource: &ScaleSubresource<'_>, stray: &StrayKey) -> Remedy {
    let Intent::Misspelt(known) = stray.intent else {
        return Remedy::ByHand(format!(
            "the key {:?} is unknown where it stands; move or remove it",
            stray.key
        ));
    };
    let rename = Edit {
        parent: stray.parent.clone(),
        key: stray.key.clone(),
        change: Change::Rename(known.name()),
    };
    let safety = if known == KnownKey::Status {
        Safety::OPENS_STATUS
    } else {
        Safety::Safe
    };
    Remedy::Fix(Fix::of_version(subresource, vec![rename], safety))
}
