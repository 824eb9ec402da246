//! One object of one installed copy, and the requests that a proof makes about it.

use serde_json::{Value, json};

use super::test_crd::TestCrd;
use crate::analysis::decode::Node;
use crate::analysis::model::{FieldPath, ObjectKey, PerPath, Refusal, ScaleState};
use crate::cluster::{self, ApiError, Connection};
use crate::commands::prove::candidate::origin;
use crate::commands::prove::refusal::{OrRefused, or_refused};
use crate::commands::prove::sample;
use crate::commands::prove::target::Target;
use crate::files::WholeDocument;
use crate::sandbox::{Error, Needed};

/// How many of the user's samples are offered to the server before one is made.
const SAMPLES_TRIED: usize = 3;

pub(super) struct TestObject<'a> {
    /// It has a name once it is created, and a namespace for its pods and HPA whatever its scope.
    pub(super) target: Target<'a>,
    copy: TestCrd,
    /// `None` if it was made from the schema.
    pub(super) sample: Option<&'a WholeDocument>,
}

impl<'a> TestObject<'a> {
    pub(super) fn new(
        connection: &'a Connection,
        copy: TestCrd,
        namespace: String,
        paths: PerPath<Option<FieldPath>>,
    ) -> Self {
        let resource = copy.resource();
        let key = ObjectKey {
            kind: resource.kind.clone(),
            namespace: Some(namespace),
            name: String::new(),
        };
        let target = Target {
            connection,
            resource,
            key,
            paths,
        };
        Self {
            target,
            copy,
            sample: None,
        }
    }

    fn schema(&self) -> &Value {
        &self.copy.version()["schema"]["openAPIV3Schema"]
    }

    pub(super) fn schema_at(&self, path: &FieldPath) -> &Value {
        (path.segments().into_iter()).fold(self.schema(), sample::member)
    }

    /// The server's words, with the CRD's own group in place of the copy's.
    pub(super) fn in_own_terms(&self, text: &str) -> String {
        text.replace(&self.copy.prefix, "")
    }

    fn answer<T>(&self, answer: Result<T, ApiError>, action: &str) -> Result<OrRefused<T>, Error> {
        let answer = or_refused(answer, action)?;
        Ok(answer.map_err(|Refusal(reason)| Refusal(self.in_own_terms(&reason))))
    }

    /// Creates the first object that the server takes, and says which it was. Otherwise it gives
    /// the refusal of each, from the user's own sample to the barest object.
    pub(super) async fn create(
        &mut self,
        samples: impl Iterator<Item = &'a WholeDocument>,
        count_path: &FieldPath,
    ) -> Result<Result<String, Vec<Refusal>>, Error> {
        let samples = Vec::from_iter(samples.take(SAMPLES_TRIED));
        let mut offers = Vec::from_iter(samples.iter().map(|&it| (Some(it), it.json.clone())));
        // A count of the wrong type is refused, and then the write to /scale should show it.
        let counts = sample::positive_integers(self.schema_at(count_path));
        for count in counts.into_iter().take(1).map(Some).chain([None]) {
            let mut object = json!({"spec": {}});
            if let Some(count) = count {
                sample::set(&mut object, count_path, count.into());
            }
            self.identify(&mut object);
            sample::complete(self.schema(), &mut object);
            offers.push((None, object));
        }

        let collection = cluster::path(&self.target.resource, Some(self.target.namespace()), None);
        let mut refusals = Vec::new();
        for (sample, mut object) in offers {
            self.identify(&mut object);
            let created = self.target.connection.create(&collection, &object).await;
            match self.answer(created, "create an object")? {
                Ok(created) => {
                    self.target.key.name = created.string_at(&["metadata", "name"]);
                    self.sample = sample;
                    let mut detail = format!("{}: 201 Created", origin(sample));
                    if let (Some(&first), Some(Refusal(why))) = (samples.first(), refusals.first())
                    {
                        detail += &format!("; {} got {why}", origin(Some(first)));
                    }
                    return Ok(Ok(detail));
                }
                Err(refusal) => refusals.push(refusal),
            }
        }
        Ok(Err(refusals))
    }

    /// Makes an object one of this copy, and drops what tied it to another cluster.
    fn identify(&self, object: &mut Value) {
        let mut metadata = sample::fresh_metadata(object);
        if !metadata["name"].is_string() && !metadata["generateName"].is_string() {
            metadata["name"] =
                sample::text(self.schema_at(&FieldPath::new(".metadata.name"))).into();
        }
        if let Value::Object(members) = object {
            members.insert("metadata".into(), metadata);
            members.insert(
                "apiVersion".into(),
                self.target.resource.api_version().into(),
            );
            members.insert("kind".into(), json!(self.target.key.kind.kind));
        }
    }

    pub(super) async fn read(&self) -> Result<Value, Error> {
        self.target.read().await.needed_to("return an object")
    }

    /// Null, if the object holds nothing there.
    pub(super) async fn value_at(&self, path: &FieldPath) -> Result<Value, Error> {
        let object = self.read().await?;
        Ok(object.at(&path.segments()).cloned().unwrap_or_default())
    }

    pub(super) async fn read_scale(&self) -> Result<OrRefused<ScaleState>, Error> {
        let read = self.target.scale_client().read().await;
        self.answer(read.map(|scale| scale.state()), "read /scale")
    }

    pub(super) async fn scale(&self, count: i64) -> Result<OrRefused<ScaleState>, Error> {
        self.try_scale(count, false).await
    }

    pub(super) async fn try_scale(
        &self,
        count: i64,
        dry_run: bool,
    ) -> Result<OrRefused<ScaleState>, Error> {
        let client = self.target.scale_client().dry_run(dry_run);
        self.answer(client.write(count).await, "write to /scale")
    }

    /// The subresource through which a controller writes at `path`.
    pub(super) fn subresource_for(&self, path: &FieldPath) -> Option<&'static str> {
        let has_status = self.copy.version()["subresources"]["status"].is_object();
        (has_status && path.is_under("status")).then_some("/status")
    }

    /// Writes one field as a controller would: with whatever the schema requires beside it.
    pub(super) async fn write(
        &self,
        path: &FieldPath,
        value: Value,
    ) -> Result<OrRefused<Value>, Error> {
        let root = path.segments().first().copied().unwrap_or_default();
        let mut patch = json!({root: self.read().await?[root]});
        sample::set(&mut patch, path, value);
        if let Some(part) = patch.get_mut(root) {
            sample::complete(sample::member(self.schema(), root), part);
        }
        let address = self.target.address() + self.subresource_for(path).unwrap_or_default();
        let patched = self.target.connection.patch(&address, &patch).await;
        self.answer(patched, "write to an object")
    }
}
