//! What a lab starts with: the example CRDs, with one object and one HPA each.

use futures_util::future::try_join_all;
use serde_json::{Value, json};

use super::Error;
use crate::analysis::decode::Node;
use crate::cluster::Connection;
use crate::sandbox::pods::CPU_REQUEST;
use crate::sandbox::{self, Millicores, Needed};

const REPLICAS: u32 = 2;
const TARGET_PERCENT: u32 = 80;

/// The load that holds the first replicas at the HPAs' target.
pub(crate) const STEADY_LOAD: Millicores = load_for(REPLICAS);

/// The load at which the HPAs settle on this many replicas.
pub(super) const fn load_for(replicas: u32) -> Millicores {
    Millicores(replicas * CPU_REQUEST.0 * TARGET_PERCENT / 100)
}

#[derive(Clone, Copy)]
pub(super) struct Example {
    /// Of its object and its HPA, and the first label of its group.
    pub(super) name: &'static str,
    definition: &'static str,
}

pub(super) const EXAMPLES: [Example; 3] = [
    Example {
        name: "ok",
        definition: include_str!("../../../examples/ok.yaml"),
    },
    Example {
        name: "nosel",
        definition: include_str!("../../../examples/nosel.yaml"),
    },
    Example {
        name: "broken",
        definition: include_str!("../../../examples/broken.yaml"),
    },
];

impl Example {
    pub(super) fn group(self) -> String {
        format!("{}.example.com", self.name)
    }
}

pub(super) async fn install_definitions(connection: &Connection) -> Result<(), Error> {
    for example in EXAMPLES {
        let crd: Value = serde_saphyr::from_str(example.definition)
            .map_err(|error| Error::Example(error.to_string()))?;
        sandbox::install_crd(connection, &format!("shards.{}", example.group()), &crd).await?;
    }
    Ok(())
}

pub(super) async fn create_objects(connection: &Connection) -> Result<(), Error> {
    try_join_all(EXAMPLES.map(|example| create_object(connection, example))).await?;
    Ok(())
}

async fn create_object(connection: &Connection, example: Example) -> Result<(), sandbox::Error> {
    let (name, api_version) = (example.name, format!("{}/v1", example.group()));
    let shards = format!("/apis/{api_version}/namespaces/default/shards");
    let shard = json!({
        "apiVersion": api_version,
        "kind": "Shard",
        "metadata": {"name": name},
        "spec": {"replicas": REPLICAS},
    });
    (connection.create(&shards, &shard).await).needed_to("create a Shard")?;

    // An HPA that saw the first pod alone bear the whole load would scale up.
    let is_filled = |shard: &Value| shard["status"]["replicas"] == REPLICAS;
    let shard = format!("{shards}/{name}");
    let shard = sandbox::wait_for(connection, "a Shard's pods", &shard, is_filled).await?;
    let pods = "/api/v1/namespaces/default/pods?fieldSelector=status.phase=Running";
    let is_its =
        |pod: &&Value| pod["metadata"]["ownerReferences"][0]["uid"] == shard["metadata"]["uid"];
    let all_run = |pods: &Value| {
        pods.items_at(&["items"]).into_iter().filter(is_its).count() == REPLICAS as usize
    };
    sandbox::wait_for(connection, "a Shard's pods to run", pods, all_run).await?;
    let hpa = json!({
        "metadata": {"name": name},
        "spec": {
            "scaleTargetRef": {"apiVersion": api_version, "kind": "Shard", "name": name},
            "minReplicas": 1,
            "maxReplicas": 10,
            "metrics": [{"type": "Resource", "resource": {
                "name": "cpu",
                "target": {"type": "Utilization", "averageUtilization": TARGET_PERCENT},
            }}],
            // The default, five minutes, is long to sit and watch.
            "behavior": {"scaleDown": {"stabilizationWindowSeconds": 3}},
        },
    });
    let hpas = "/apis/autoscaling/v2/namespaces/default/horizontalpodautoscalers";
    (connection.create(hpas, &hpa).await).needed_to("create an HPA")?;
    Ok(())
}
