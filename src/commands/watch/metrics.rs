//! A snapshot as metrics. The names and labels are part of the interface.

use super::snapshot::Snapshot;
use crate::analysis::model::{RuleId, Verdict};
use crate::cluster::Need;
use crate::output::openmetrics::Page;

fn whole(count: usize) -> i64 {
    count.try_into().unwrap_or(i64::MAX)
}

pub(super) fn render(snapshot: &Snapshot) -> String {
    let mut page = Page::default();

    let help = "1 for the present verdict of a served version of a CRD, 0 for the others.";
    let mut gauge = page.gauge("scalecheck_type_verdict", help);
    for ((crd, version), present) in &snapshot.verdicts {
        for verdict in Verdict::ALL {
            let labels = [
                ("crd", crd.as_str()),
                ("version", version),
                ("verdict", verdict.as_str()),
            ];
            gauge.set(&labels, i64::from(verdict == *present));
        }
    }

    let mut gauge = page.gauge("scalecheck_findings", "The number of findings that stand.");
    for (group, count) in &snapshot.findings {
        let labels = [
            ("rule", group.rule.as_str()),
            ("severity", group.severity.as_str()),
            ("crd", &group.crd),
            ("namespace", &group.namespace),
        ];
        gauge.set(&labels, whole(*count));
    }

    let mut gauge = page.gauge(
        "scalecheck_consumers",
        "The number of autoscalers and PDBs in a state.",
    );
    for (group, count) in &snapshot.consumers {
        let labels = [
            ("kind", group.kind.as_str()),
            ("namespace", &group.namespace),
            ("state", group.state.as_str()),
            ("cause", group.cause.as_ref().map_or("", RuleId::as_str)),
        ];
        gauge.set(&labels, whole(*count));
    }

    let help = "1 while a resource that the rules read is listed and watched.";
    let mut gauge = page.gauge("scalecheck_resource_visible", help);
    for (resource, visibility) in &snapshot.resources {
        let need = match visibility.need {
            Need::Essential => "essential",
            Need::Extra => "extra",
        };
        gauge.set(
            &[("resource", resource), ("need", need)],
            i64::from(visibility.visible),
        );
    }

    for (name, help, value) in [
        (
            "scalecheck_findings_settling",
            "The number of findings that may be a passing state, and do not count yet.",
            whole(snapshot.settling),
        ),
        (
            "scalecheck_ready",
            "1 while every essential resource is in sight.",
            i64::from(snapshot.obstacles.is_empty()),
        ),
        (
            "scalecheck_last_sync_timestamp_seconds",
            "When the API server last answered with every essential resource in sight; 0 if never.",
            snapshot.last_sync.map_or(0, |time| time.as_second()),
        ),
    ] {
        page.gauge(name, help).set(&[], value);
    }
    page.finish()
}
