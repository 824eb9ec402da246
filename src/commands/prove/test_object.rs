//! One object of one installed copy, and the requests that a proof makes about it.

use serde_json::{Value, json};

use super::sample;
use super::test_crd::TestCrd;
use crate::analysis::model::{FieldPath, GroupKind, ObjectKey, Refusal, Resource, ScaleState};
use crate::cluster::{self, ApiError, Connection, ScaleClient};
use crate::files::WholeDocument;
use crate::sandbox::{Error, Needed};

/// How many of the user's samples are offered to the server before one is made.
const SAMPLES_TRIED: usize = 3;

pub(super) type Opinion<T> = Result<T, Refusal>;

pub(super) struct TestObject {
    connection: Connection,
    copy: TestCrd,
    pub(super) namespace: String,
    pub(super) name: String,
    /// Which of the samples that it was offered it is made of.
    pub(super) sample: Option<usize>,
    resource: Resource,
}

/// Tells the server's opinion of a request from its being unable to answer.
pub(super) fn opinion<T>(answer: Result<T, ApiError>, action: &str) -> Result<Opinion<T>, Error> {
    let is_etcd_slow = |message: &str| {
        ["etcdserver", "deadline exceeded"]
            .iter()
            .any(|sign| message.contains(sign))
    };
    match answer {
        // A path that goes nowhere is an "internal error", and so is a slow etcd.
        Err(ApiError::Status { code, message, .. })
            if matches!(code, 400 | 413 | 422) || code == 500 && !is_etcd_slow(&message) =>
        {
            Ok(Err(Refusal(format!("{code} {message}"))))
        }
        other => other.needed_to(action).map(Ok),
    }
}

impl TestObject {
    pub(super) fn new(connection: &Connection, copy: TestCrd, namespace: &str) -> Self {
        let spec = &copy.definition["spec"];

        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let resource = Resource {
            kind: GroupKind::new(&copy.group, &text(&spec["names"]["kind"])),
            version: text(&copy.version()["name"]),
            plural: text(&spec["names"]["plural"]),
            namespaced: spec["scope"] != "Cluster",
            ..Resource::default()
        };
        Self {
            connection: connection.clone(),
            resource,
            namespace: namespace.to_owned(),
            name: String::new(),
            sample: None,
            copy,
        }
    }

    /// What an HPA's `scaleTargetRef` holds.
    pub(super) fn reference(&self) -> Value {
        let kind = &self.resource.kind.kind;
        json!({"apiVersion": self.resource.api_version(), "kind": kind, "name": self.name})
    }

    fn schema(&self) -> &Value {
        &self.copy.version()["schema"]["openAPIV3Schema"]
    }

    pub(super) fn schema_at(&self, path: &FieldPath) -> &Value {
        path.segments()
            .into_iter()
            .fold(self.schema(), sample::member)
    }

    /// The server's words, with the CRD's own group in place of the copy's.
    pub(super) fn in_own_terms(&self, text: &str) -> String {
        text.replace(&self.copy.prefix, "")
    }

    fn opinion<T>(&self, answer: Result<T, ApiError>, action: &str) -> Result<Opinion<T>, Error> {
        let opinion = opinion(answer, action)?;
        Ok(opinion.map_err(|Refusal(reason)| Refusal(self.in_own_terms(&reason))))
    }

    /// Creates the first object that the server takes, and says which it was. Otherwise it gives
    /// the refusal of each, from the user's own sample to the barest object.
    pub(super) async fn create(
        &mut self,
        samples: &[&WholeDocument],
        count: &FieldPath,
    ) -> Result<Result<String, Vec<Refusal>>, Error> {
        let mut offers = Vec::new();
        for sample in samples.iter().take(SAMPLES_TRIED) {
            offers.push((describe(sample), sample.json.clone()));
        }
        // A count of the wrong type is refused, and then the write to /scale should show it.
        let first = sample::positive_integers(self.schema_at(count))
            .first()
            .copied();
        for first in first.map(Some).into_iter().chain([None]) {
            let mut object = json!({"metadata": {}, "spec": {}});
            if let Some(first) = first {
                set(&mut object, count, first.into());
            }
            self.identify(&mut object);
            sample::complete(self.schema(), &mut object);
            offers.push(("an object made from the schema".to_owned(), object));
        }

        let collection = cluster::path(&self.resource, Some(&self.namespace), None);
        let mut refusals = Vec::new();
        for (origin, mut object) in offers {
            self.identify(&mut object);
            let answer = self.connection.create(&collection, &object).await;
            match self.opinion(answer, "create an object")? {
                Ok(created) => {
                    self.name = created["metadata"]["name"]
                        .as_str()
                        .unwrap_or_default()
                        .into();
                    self.sample = Some(refusals.len())
                        .filter(|&index| index < samples.len().min(SAMPLES_TRIED));
                    let passed_over = match (samples.first(), refusals.first()) {
                        (Some(sample), Some(Refusal(why))) => {
                            format!("; {} got {why}", describe(sample))
                        }
                        _ => String::new(),
                    };
                    return Ok(Ok(format!("{origin}: 201 Created{passed_over}")));
                }
                Err(refusal) => refusals.push(refusal),
            }
        }
        Ok(Err(refusals))
    }

    /// Makes an object one of this copy, and drops what tied it to another cluster.
    fn identify(&self, object: &mut Value) {
        let Value::Object(members) = object else {
            return;
        };
        let old = members.remove("metadata").unwrap_or_default();
        let name = old["name"].as_str().map_or_else(
            || sample::text(self.schema_at(&FieldPath::new(".metadata.name"))),
            str::to_owned,
        );
        let metadata =
            json!({"name": name, "labels": old["labels"], "annotations": old["annotations"]});
        members.insert("metadata".into(), metadata);
        members.insert("apiVersion".into(), self.resource.api_version().into());
        members.insert("kind".into(), self.reference()["kind"].take());
    }

    fn address(&self, rest: &str) -> String {
        cluster::path(&self.resource, Some(&self.namespace), Some(&self.name)) + rest
    }

    fn scale_client(&self) -> ScaleClient<'_> {
        let key = ObjectKey {
            kind: self.resource.kind.clone(),
            namespace: Some(self.namespace.clone()),
            name: self.name.clone(),
        };
        ScaleClient::new(&self.connection, &self.resource, &key)
    }

    pub(super) async fn read(&self) -> Result<Value, Error> {
        (self.connection.get(&self.address("")).await).needed_to("return an object")
    }

    pub(super) async fn read_scale(&self) -> Result<Opinion<ScaleState>, Error> {
        let read = self.scale_client().read().await;
        self.opinion(read.map(|scale| scale.state()), "read /scale")
    }

    pub(super) async fn scale(&self, count: i64) -> Result<Opinion<ScaleState>, Error> {
        self.opinion(self.scale_client().write(count).await, "write to /scale")
    }

    pub(super) async fn would_scale(&self, count: i64) -> Result<Opinion<ScaleState>, Error> {
        let client = self.scale_client().dry_run(true);
        self.opinion(client.write(count).await, "write to /scale")
    }

    /// The subresource through which a controller writes at `path`.
    pub(super) fn subresource_for(&self, path: &FieldPath) -> &'static str {
        let has_status = self.copy.version()["subresources"]["status"].is_object();
        if has_status && path.is_under("status") {
            "/status"
        } else {
            ""
        }
    }

    /// Writes one field as a controller would: with whatever the schema requires beside it.
    pub(super) async fn write(
        &self,
        path: &FieldPath,
        value: Value,
    ) -> Result<Opinion<Value>, Error> {
        let root = path.segments().first().copied().unwrap_or_default();
        let mut patch = json!({root: self.read().await?[root]});
        set(&mut patch, path, value);
        if let Some(part) = patch.get_mut(root) {
            sample::complete(sample::member(self.schema(), root), part);
        }
        let address = self.address(self.subresource_for(path));
        let answer = self.connection.patch(&address, &patch).await;
        self.opinion(answer, "write to an object")
    }
}

pub(super) fn describe(sample: &WholeDocument) -> String {
    match &sample.at {
        Some(at) => format!("the sample at {}:{}", at.file, at.line),
        None => "the sample".to_owned(),
    }
}

/// What an object holds at a path. Null, if nothing.
pub(super) fn at<'o>(object: &'o Value, path: &FieldPath) -> &'o Value {
    path.segments()
        .into_iter()
        .fold(object, |here, key| &here[key])
}

pub(super) fn set(object: &mut Value, path: &FieldPath, value: Value) {
    let mut here = object;
    for key in path.segments() {
        if !here.is_object() {
            *here = json!({});
        }
        here = &mut here[key];
    }
    *here = value;
}
