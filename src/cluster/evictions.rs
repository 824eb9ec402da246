//! Dry-run evictions. The server asks admission and the PDBs, and deletes nothing.

use futures_util::{StreamExt, stream};
use serde_json::json;

use super::connect::CONCURRENT_REQUESTS;
use super::scanner::Scanner;
use super::{ApiError, Connection, path};
use crate::analysis::model::{EvictionProbe, NotChecked, ObjectKey, Resource, masked, one_line};

const SUBRESOURCE: &str = "pods/eviction";

impl Connection {
    /// The error says why the answer shows nothing.
    async fn try_eviction(&self, pod: &ObjectKey) -> Result<EvictionProbe, String> {
        let namespace = pod.namespace.as_deref();
        let address = path(&Resource::pods(), namespace, Some(&pod.name));
        // Admission goes by the query, and the deletion by either.
        let eviction = json!({
            "apiVersion": "policy/v1", "kind": "Eviction",
            "metadata": {"name": pod.name, "namespace": namespace},
            "deleteOptions": {"dryRun": ["All"]},
        });
        let address = format!("{address}/eviction?dryRun=All");
        let Err(error) = self.create_once(&address, &eviction).await else {
            return Ok(EvictionProbe::Allowed);
        };
        let words = one_line(&masked(&error.to_string()));
        let says = |phrases: &[&str]| phrases.iter().any(|it| words.contains(it));
        match error {
            ApiError::Status { .. } if error.is_denial() => {
                Err(error.gap("create", SUBRESOURCE, None).reason)
            }
            ApiError::Status { .. } if says(&["does not support dry run"]) => Err(words),
            ApiError::Status { .. }
                if says(&["admission webhook", "calling webhook", "AdmissionPolicy"]) =>
            {
                Ok(EvictionProbe::Refused(words))
            }
            ApiError::Status { .. } if says(&["disruption budget", "PodDisruptionBudget"]) => {
                Ok(EvictionProbe::HeldByPdb(words))
            }
            // The pod has gone since it was listed, which is all that a drain asks.
            ApiError::Status { code: 404, .. } => Ok(EvictionProbe::Allowed),
            ApiError::Status {
                code: 400 | 403 | 422,
                ..
            } => Ok(EvictionProbe::Refused(words)),
            _ => Err(error.gap("create", SUBRESOURCE, None).reason),
        }
    }
}

impl Scanner<'_> {
    /// For each pod that a drain of the nodes in question would evict.
    pub(super) async fn probe_evictions(&mut self) {
        let pods = self.with_context(|cx, _| {
            let going = cx
                .pods_to_drain()
                .into_iter()
                .filter(|it| !it.outlasts_a_drain());
            Vec::from_iter(going.map(|it| it.meta.key()))
        });
        let (connection, total) = (self.connection, pods.len());
        let mut answers = stream::iter(pods)
            .map(async |pod| (connection.try_eviction(&pod).await, pod))
            .buffered(CONCURRENT_REQUESTS);
        while let Some((answer, pod)) = answers.next().await {
            let done = self.facts.evictions.len();
            self.progress.status(&format!(
                "tried dry-run evictions of {done} of {total} pods"
            ));
            match answer {
                Ok(probe) => self.facts.evictions.extend([(pod, probe)]),
                Err(reason) => {
                    let gap = NotChecked::new("dry-run evictions", reason);
                    self.inventory.not_checked.push(gap);
                }
            }
        }
    }
}
