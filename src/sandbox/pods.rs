//! Pods that exist only as records. No node runs them, and an HPA cannot tell.

use std::fmt;
use std::str::FromStr;

use jiff::Timestamp;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::analysis::decode::Node;

const CONTAINER: &str = "main";

/// The annotation of a pod that runs and never becomes ready.
pub(crate) const STAYS_UNREADY: &str = "scalecheck/stays-unready";

/// The CPU that each pod asks for, of which an HPA's target is a share.
pub(crate) const CPU_REQUEST: Millicores = Millicores(100);

/// An amount of CPU.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Millicores(pub(crate) u32);

impl FromStr for Millicores {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let millicores = match text.strip_suffix('m') {
            Some(millicores) => millicores.parse().ok(),
            None => (text.parse::<f64>().ok())
                .map(|cores| (cores * 1000.0).round())
                .filter(|millicores| (0.0..=f64::from(u32::MAX)).contains(millicores))
                .map(|millicores| millicores as u32),
        };
        millicores
            .map(Self)
            .ok_or("write an amount of CPU, such as 480m or 1.5")
    }
}

impl fmt::Display for Millicores {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}m", self.0)
    }
}

pub(crate) fn record(metadata: Value) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": metadata,
        "spec": {"containers": [{
            "name": CONTAINER,
            "image": "never-pulled",
            "resources": {"requests": {"cpu": CPU_REQUEST.to_string()}},
        }]},
    })
}

/// How far a pod that has started has come.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stage {
    Unready,
    Ready,
    Ended,
}

impl Stage {
    pub(crate) fn of(pod: &Value) -> Option<Self> {
        let is_ready = pod
            .condition("Ready")
            .is_some_and(|it| it["status"] == "True");
        match pod.text_at(&["status", "phase"])? {
            "Running" if is_ready => Some(Self::Ready),
            "Running" => Some(Self::Unready),
            "Succeeded" | "Failed" => Some(Self::Ended),
            _ => None,
        }
    }
}

/// The patch of `/status` that a kubelet would send. It fails if the pod has changed meanwhile.
pub(crate) fn status(pod: &Value, stage: Stage) -> Value {
    let (now, is_ready) = (json!(Timestamp::now()), stage == Stage::Ready);
    let started = pod.at(&["status", "startTime"]).unwrap_or(&now);
    let own = [
        ("Initialized", true),
        ("ContainersReady", is_ready),
        ("Ready", is_ready),
    ];
    let mut conditions =
        Vec::from_iter(pod.items_at(&["status", "conditions"]).into_iter().cloned());
    conditions.retain(|condition| own.iter().all(|(kind, _)| condition["type"] != *kind));
    conditions.extend(own.map(|(kind, holds)| {
        json!({"type": kind, "status": if holds { "True" } else { "False" }, "lastTransitionTime": now})
    }));
    let statuses = |key: &str| {
        let status = |container: &Value| {
            let runs = stage != Stage::Ended
                && (key == "containers" || container["restartPolicy"] == "Always");
            let state = match runs {
                true => json!({"running": {"startedAt": started}}),
                false => {
                    json!({"terminated": {"exitCode": 0, "reason": "Completed", "startedAt": started, "finishedAt": now}})
                }
            };
            json!({"name": container["name"], "image": container["image"], "ready": is_ready, "started": runs, "state": state})
        };
        Vec::from_iter(pod.items_at(&["spec", key]).into_iter().map(status))
    };
    json!({
        "metadata": {"resourceVersion": pod["metadata"]["resourceVersion"]},
        "status": {
            "phase": if stage == Stage::Ended { "Succeeded" } else { "Running" },
            "startTime": started,
            "conditions": conditions,
            "initContainerStatuses": statuses("initContainers"),
            "containerStatuses": statuses("containers"),
        },
    })
}

pub(crate) fn is_of_a_job(pod: &Value) -> bool {
    let owners = pod.items_at(&["metadata", "ownerReferences"]);
    owners
        .iter()
        .any(|owner| owner["apiVersion"] == "batch/v1" && owner["kind"] == "Job")
}

pub(super) fn is_running(pod: &Value) -> bool {
    pod["status"]["phase"] == "Running"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cpu_is_written_in_cores_or_millicores() {
        assert_eq!("480m".parse(), Ok(Millicores(480)));
        assert_eq!("1.5".parse(), Ok(Millicores(1500)));
        for wrong in ["", "m", "-1", "80%", "NaN", "1e99"] {
            assert!(wrong.parse::<Millicores>().is_err(), "{wrong}");
        }
    }
}
