//! A snapshot in the OpenMetrics text format. The names and labels are part of the interface.

use std::fmt;

use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, text};
use prometheus_client::metrics::MetricType::Gauge;
use prometheus_client::registry::Registry;

use super::snapshot::Snapshot;
use crate::cluster::Need;
use crate::model::Verdict;

pub(super) const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

pub(super) fn render(snapshot: Snapshot) -> Result<String, fmt::Error> {
    let mut registry = Registry::default();
    registry.register_collector(Box::new(snapshot));
    let mut page = String::new();
    text::encode(&mut page, &registry)?;
    Ok(page)
}

fn whole(count: usize) -> i64 {
    count.try_into().unwrap_or(i64::MAX)
}

impl Collector for Snapshot {
    fn encode(&self, mut page: DescriptorEncoder<'_>) -> fmt::Result {
        let help = "1 for the present verdict of a served version of a CRD, 0 for the others.";
        let mut metric = page.encode_descriptor("scalecheck_type_verdict", help, None, Gauge)?;
        for ((crd, version), present) in &self.verdicts {
            for verdict in Verdict::ALL {
                let labels = [
                    ("crd", crd.as_str()),
                    ("version", version),
                    ("verdict", verdict.as_str()),
                ];
                let value = i64::from(verdict == *present);
                metric.encode_family(&labels)?.encode_gauge(&value)?;
            }
        }

        let help = "The number of findings that stand.";
        let mut metric = page.encode_descriptor("scalecheck_findings", help, None, Gauge)?;
        for (group, count) in &self.findings {
            let labels = [
                ("rule", group.rule.as_str()),
                ("severity", group.severity.as_str()),
                ("crd", &group.crd),
                ("namespace", &group.namespace),
            ];
            metric
                .encode_family(&labels)?
                .encode_gauge(&whole(*count))?;
        }

        let help = "1 while a resource that the rules read is listed and watched.";
        let mut metric =
            page.encode_descriptor("scalecheck_resource_visible", help, None, Gauge)?;
        for (resource, visibility) in &self.resources {
            let need = match visibility.need {
                Need::Essential => "essential",
                Need::Extra => "extra",
            };
            let labels = [("resource", resource.as_str()), ("need", need)];
            let value = i64::from(visibility.visible);
            metric.encode_family(&labels)?.encode_gauge(&value)?;
        }

        for (name, help, value) in [
            (
                "scalecheck_findings_settling",
                "The number of findings that may be a passing state, and do not count yet.",
                whole(self.settling),
            ),
            (
                "scalecheck_ready",
                "1 while every essential resource is in sight.",
                i64::from(self.obstacles.is_empty()),
            ),
            (
                "scalecheck_last_sync_timestamp_seconds",
                "When the API server last answered with every essential resource in sight; 0 if never.",
                self.last_sync.map_or(0, |time| time.as_second()),
            ),
        ] {
            let mut metric = page.encode_descriptor(name, help, None, Gauge)?;
            metric.encode_gauge(&value)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_end_its_label_or_its_line() {
        let row = ("a\"} 1\nb\\".to_owned(), "v1".to_owned());
        let snapshot = Snapshot {
            verdicts: [(row, Verdict::Ok)].into(),
            ..Snapshot::at_start()
        };
        let line = r#"scalecheck_type_verdict{crd="a\"} 1\nb\\",version="v1",verdict="ok"} 1"#;
        assert!(render(snapshot).unwrap().lines().any(|found| found == line));
    }
}
