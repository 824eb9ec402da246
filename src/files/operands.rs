//! Tells by its kind alone whether an operator may make a workload of an object. Such a workload is
//! in no manifest, and an autoscaler or a PDB may still be for it.

use crate::analysis::model::ApiKind;

/// How the kinds end that make no pods, built in or not.
#[rustfmt::skip]
const OF_NO_PODS: [&str; 47] = [
    "Account", "Authentication", "Binding", "Certificate", "Channel", "Class", "Component", "Config",
    "Configuration", "Constraints", "Dashboard", "Definition", "Endpoint", "Entry", "Filter",
    "Grant", "Group", "Ingress", "Issuer", "Kustomization", "Lease", "List", "Mapping",
    "Middleware", "Monitor", "Monitoring", "Option", "Policy", "Probe", "Profile", "Proxy",
    "Repository", "Role", "Rollout", "Route", "RouteTCP", "Rule", "Schema", "Secret", "Sidecar",
    "Slice", "Store", "Subscription", "Template", "Topic", "User", "VirtualService",
];

/// Whether the kind has nothing to do with pods or their number.
pub(super) fn has_no_bearing(kind: &str) -> bool {
    match ApiKind::called(kind) {
        Some(known) => {
            known.load.is_none() && !known.makes_pods && ["", "apps"].contains(&known.group)
                || known == &ApiKind::CONFIG_MAP
        }
        None => kind != "Rollout" && !may_make_workloads(kind),
    }
}

pub(super) fn may_make_workloads(kind: &str) -> bool {
    match ApiKind::called(kind) {
        Some(_) => matches!(kind, "Application" | "ApplicationSet" | "HelmRelease"),
        None => {
            kind.starts_with(char::is_uppercase)
                && !OF_NO_PODS.iter().any(|end| kind.ends_with(end))
        }
    }
}
