//! Pods that exist only as records. No node runs them, and an HPA cannot tell.

use std::fmt;
use std::str::FromStr;

use jiff::Timestamp;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

const CONTAINER: &str = "main";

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

/// The patch of `/status` that a kubelet would send once the pod ran.
pub(crate) fn running() -> Value {
    let now = Timestamp::now();
    json!({"status": {
        "phase": "Running",
        "startTime": now,
        "conditions": [{"type": "Ready", "status": "True", "lastTransitionTime": now}],
        "containerStatuses": [{
            "name": CONTAINER,
            "image": "never-pulled",
            "ready": true,
            "state": {"running": {"startedAt": now}},
        }],
    }})
}

pub(crate) fn is_running(pod: &Value) -> bool {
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
