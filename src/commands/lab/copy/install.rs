//! Puts a copy into a sandbox.

use std::collections::HashMap;

use futures_util::{StreamExt, stream};
use serde_json::{Value, json};

use super::{Copied, Copy, Stage, name_of};
use crate::analysis::decode::{Node, TypeMeta};
use crate::analysis::model::{ApiKind, Resource, Subject, one_line};
use crate::cluster::{ApiError, Connection, path};
use crate::sandbox::{self, CONTROLLERS, Kubelet, Metrics, Sandbox};

const AT_ONCE: usize = 8;
/// No more refusals than this are quoted.
const MOST_REFUSALS: usize = 10;

/// The UID that each object got, by its namespace, kind and name.
type Uids = HashMap<[String; 3], Value>;

fn key(namespace: Option<&str>, kind: &Value, name: &str) -> [String; 3] {
    [namespace, kind.as_str(), Some(name)].map(|it| it.unwrap_or_default().to_owned())
}

impl Copy {
    /// Returns the kubelet, and a line for each object that the API server refused.
    pub(in crate::commands::lab) async fn install(
        &self,
        sandbox: &mut Sandbox,
        metrics: &Metrics,
    ) -> Result<(Kubelet, Vec<String>), sandbox::Error> {
        let connection = &sandbox.connection().clone();
        metrics.serve_copied(connection, self.loads.clone()).await?;
        let kubelet = match self.has_nodes() {
            true => Kubelet::beside_scheduler(connection)?,
            false => Kubelet::start(connection).await?,
        };
        let (mut uids, mut refusals) = (Uids::new(), Vec::new());
        for (&stage, objects) in &self.objects {
            if stage == Stage::Autoscalers {
                break;
            }
            refusals.extend(create_all(connection, objects, &mut uids).await?);
        }
        // The controllers start on a cluster that is whole, and so find nothing to do.
        let waiting = "/api/v1/pods?limit=1&fieldSelector=status.phase=Pending,spec.nodeName!=";
        let is_empty = |list: &Value| list.items_at(&["items"]).is_empty();
        sandbox::wait_for(connection, "the copied pods to run", waiting, is_empty).await?;
        let mut controllers = Vec::from(CONTROLLERS);
        controllers.extend(["replicationcontroller", "ephemeral-volume"]);
        if self.each(ApiKind::QUOTA.kind).next().is_some() {
            // It may miss a pod that is made while it starts, and counts again only after 5 minutes.
            sandbox.start_quota_controller().await?;
            let has_counted =
                |it: &Value| it["status"]["used"].is_object() || it["spec"]["hard"].is_null();
            wait_for_each(connection, ApiKind::QUOTA, has_counted).await?;
        } else {
            controllers.push("resourcequota");
        }
        sandbox.start_controllers(&controllers).await?;
        if self.has_nodes() {
            sandbox.start_scheduler().await?;
        }
        wait_for_each(connection, ApiKind::PDB, |it| {
            it.at(&["status", "observedGeneration"]).is_some()
                || it.condition("DisruptionAllowed").is_some()
        })
        .await?;
        let autoscalers = self
            .objects
            .get(&Stage::Autoscalers)
            .map_or(&[][..], Vec::as_slice);
        refusals.extend(create_all(connection, autoscalers, &mut uids).await?);
        if let more @ 1.. = refusals.len().saturating_sub(MOST_REFUSALS) {
            refusals.truncate(MOST_REFUSALS);
            refusals.push(format!("{more} more objects were refused too"));
        }
        Ok((kubelet, refusals))
    }
}

async fn wait_for_each(
    connection: &Connection,
    kind: ApiKind,
    has_counted: impl Fn(&Value) -> bool,
) -> Result<(), sandbox::Error> {
    let all = path(&kind.resource(), None, None);
    let is_done = |list: &Value| list.items_at(&["items"]).into_iter().all(&has_counted);
    sandbox::wait_for(connection, "the controllers to count", &all, is_done)
        .await
        .map(drop)
}

async fn create_all(
    connection: &Connection,
    objects: &[Copied],
    uids: &mut Uids,
) -> Result<Vec<String>, sandbox::Error> {
    let known = &*uids;
    let each = objects
        .iter()
        .map(async |it| (&it.object, create(connection, it, known).await));
    let outcomes: Vec<_> = stream::iter(Vec::from_iter(each))
        .buffered(AT_ONCE)
        .collect()
        .await;
    let mut refusals = Vec::new();
    for (object, outcome) in outcomes {
        let (namespace, name) = (object.text_at(&["metadata", "namespace"]), name_of(object));
        match outcome {
            Ok(uid) => drop(uids.insert(key(namespace, &object["kind"], name), uid)),
            Err(ApiError::Status { message, .. }) => {
                let subject = Subject {
                    kind: object.string_at(&["kind"]),
                    name: name.to_owned(),
                    namespace: namespace.map(str::to_owned),
                };
                let message = String::from_iter(one_line(&message).chars().take(400));
                refusals.push(format!("{subject} is left out: {message}"));
            }
            Err(error) => return Err(sandbox::Error::Connection(error)),
        }
    }
    Ok(refusals)
}

/// Returns its UID. It loses an owner that was not copied, or the garbage collector would delete it.
async fn create(connection: &Connection, copied: &Copied, uids: &Uids) -> Result<Value, ApiError> {
    let mut object = copied.object.clone();
    let namespace = copied.object.text_at(&["metadata", "namespace"]);
    let owners = copied.object.items_at(&["metadata", "ownerReferences"]).into_iter().filter_map(|owner| {
        let uid = uids.get(&key(namespace, &owner["kind"], owner.text_at(&["name"])?))?;
        Some(json!({"apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": owner["name"], "uid": uid, "controller": true}))
    });
    object["metadata"]["ownerReferences"] = owners.collect();
    let of = TypeMeta::new(
        &object.string_at(&["apiVersion"]),
        &object.string_at(&["kind"]),
    );
    let resource = Resource::namespaced(of.kind.clone(), &of.version, &copied.plural);
    let (all, own) = (
        path(&resource, namespace, None),
        path(&resource, namespace, Some(name_of(&object))),
    );
    let created = match connection.create(&all, &object).await {
        // Such as `default`, which every cluster has.
        Err(error) if error.code() == Some(409) && ApiKind::NAMESPACE.is(&of.kind) => {
            connection.patch(&own, &object).await
        }
        // That of `why --save` has too little of its schema.
        Err(error) if error.code() == Some(422) && ApiKind::CRD.is(&of.kind) => {
            let open = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
            let versions = object
                .pointer_mut("/spec/versions")
                .and_then(Value::as_array_mut);
            for version in versions
                .into_iter()
                .flatten()
                .filter_map(Value::as_object_mut)
            {
                version.insert("schema".to_owned(), open.clone());
            }
            connection.create(&all, &object).await
        }
        other => other,
    }?;
    if ApiKind::CRD.is(&of.kind) {
        let served = sandbox::wait_until_served(connection, &object).await;
        served.map_err(|error| ApiError::Garbled(error.to_string()))?;
    } else if of.kind.is_node() {
        // Admission taints a new node as not ready, and no controller here would undo that.
        connection
            .patch(&own, &json!({"spec": {"taints": object["spec"]["taints"]}}))
            .await?;
    } else if object["status"].is_object() {
        match connection
            .patch(
                &format!("{own}/status"),
                &json!({"status": object["status"]}),
            )
            .await
        {
            Err(error) if !error.is_not_found() => return Err(error),
            _ => {}
        }
    }
    Ok(created["metadata"]["uid"].clone())
}
