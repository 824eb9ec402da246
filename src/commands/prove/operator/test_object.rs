//! The object that the operator is to scale, and its twin.

use serde_json::{Value, json};

use super::Error;
use super::plan::{Subject, name, namespace};
use super::session::Scene;
use crate::analysis::decode::{Node, TypeMeta};
use crate::analysis::model::{NotChecked, ObjectKey, Refusal, Resource, Selector, counted};
use crate::analysis::workload::following::Observation;
use crate::commands::prove::follow::Follower;
use crate::commands::prove::hpa::Range;
use crate::commands::prove::refusal::OrRefused;
use crate::commands::prove::target::Target;
use crate::commands::prove::{candidate, sample};
use crate::files::WholeDocument;
use crate::sandbox::Mark;

/// Its steps are in [`scaling`](super::scaling) and [`selecting`](super::selecting).
pub(super) struct TestObject<'a> {
    pub(super) scene: &'a Scene<'a>,
    pub(super) subject: &'a Subject<'a>,
    pub(super) follower: Follower<'a>,
    /// `None` if it was made from the schema.
    pub(super) sample: Option<&'a WholeDocument>,
    /// As it was sent, and in which version.
    manifest: (Value, &'a Resource),
    /// The desired count now.
    pub(super) count: i64,
    pub(super) range: Range,
    pub(super) rests_at_zero: bool,
    /// As it was when it had settled.
    pub(super) settled: Observation,
    /// Where the log stood when the present step began.
    pub(super) mark: Mark,
    pub(super) not_checked: Vec<NotChecked>,
}

impl<'a> TestObject<'a> {
    /// The first sample that the server takes, or else an object made from the schema. `fallback`
    /// is the namespace of one that names none.
    pub(super) async fn create(
        scene: &'a Scene<'a>,
        subject: &'a Subject<'a>,
        fallback: &str,
    ) -> Result<OrRefused<Self>, Error> {
        let (types, kind) = (scene.types, subject.candidate.crd.kind.clone());
        let version = subject.version.to_owned();
        let Some(resource) = types.resource(&TypeMeta { kind, version }) else {
            return Ok(Err(Refusal("the version is not served".to_owned())));
        };
        let samples = (subject.candidate.samples.iter())
            .filter_map(|&it| Some((Some(it), it.json.clone(), types.resource(&it.of)?)));
        let (mut not_checked, mut first_refusal) = (Vec::new(), None);
        for (sample, manifest, version) in
            samples.chain([(None, made(subject, resource), resource)])
        {
            let created = match types.create(version, &manifest, fallback).await? {
                Ok(created) => created,
                Err(refused) => {
                    let origin = candidate::origin(sample);
                    first_refusal.get_or_insert(format!("{origin} got {refused}"));
                    let reason = format!("the API server refuses it: {refused}");
                    not_checked.push(NotChecked::new(origin, reason));
                    continue;
                }
            };
            let target = Target {
                connection: types.connection,
                resource: resource.clone(),
                key: ObjectKey {
                    kind: resource.kind.clone(),
                    namespace: namespace(&created).map(str::to_owned),
                    name: name(&created).to_owned(),
                },
                paths: subject.paths.clone(),
            };
            return Ok(Ok(Self {
                scene,
                subject,
                follower: Follower::new(target, &types.discovery, scene.waits.timeout).watching(),
                sample,
                manifest: (manifest, version),
                count: 0,
                range: Range::default(),
                rests_at_zero: false,
                settled: Observation::default(),
                mark: Mark::default(),
                not_checked,
            }));
        }
        let first = first_refusal.unwrap_or_default();
        Ok(Err(Refusal(format!(
            "the API server takes no object of it, so put a valid sample in the input: {first}"
        ))))
    }

    /// What it was made from, for the record of its creation.
    pub(super) fn origin(&self) -> String {
        let origin = candidate::origin(self.sample);
        match (self.sample, self.subject.candidate.samples.len()) {
            (Some(_), count @ 2..) => format!("{origin}, of {}", counted(count, "sample")),
            _ => origin,
        }
    }

    /// A second object beside it. Labels of `selector` that the user chose get values of their own,
    /// as a user would give them.
    pub(super) async fn create_twin(
        &self,
        selector: &Selector,
    ) -> Result<OrRefused<Follower<'a>>, Error> {
        let (mut manifest, version) = self.manifest.clone();
        let (mut twin, types) = (self.follower.target.clone(), self.scene.types);
        relabel(&mut manifest, selector);
        // Children of two kinds may be named alike, after their owners.
        twin.key.name = format!("twin-{:.12}", twin.key.kind.kind.to_lowercase());
        manifest["metadata"]["name"] = json!(twin.key.name);
        Ok(
            match types.create(version, &manifest, twin.namespace()).await? {
                Ok(_) => {
                    Ok(Follower::new(twin, &types.discovery, self.follower.timeout).watching())
                }
                Err(refused) => Err(Refusal(refused.to_string())),
            },
        )
    }
}

fn made(subject: &Subject<'_>, resource: &Resource) -> Value {
    let mut versions = (subject.candidate.document.items_at(&["spec", "versions"])).into_iter();
    let version = versions.find(|version| version["name"] == subject.version);
    let schema = &version.unwrap_or(&Value::Null)["schema"]["openAPIV3Schema"];
    let name = match sample::member(sample::member(schema, "metadata"), "name") {
        Value::Null => resource.kind.kind.to_lowercase(),
        constraints => sample::text(constraints),
    };
    let mut object = json!({"apiVersion": resource.api_version(), "kind": resource.kind.kind, "metadata": {"name": name}, "spec": {}});
    let counts = subject.bounds.neighbours_of(0);
    if let (Some(path), Some(&count)) = (&subject.paths.spec, counts.first()) {
        sample::set(&mut object, path, count.into());
    }
    sample::complete(schema, &mut object);
    object
}

fn relabel(value: &mut Value, selector: &Selector) {
    let changed = |label: &str| {
        let label = format!("twin-{label:.58}");
        label.trim_end_matches(['-', '.', '_']).to_owned()
    };
    let labels = || selector.fixed_labels();
    match value {
        Value::Object(members) => {
            for (key, member) in members {
                match labels().find(|label| label.0 == key && *member == label.1) {
                    Some((_, label)) => *member = changed(label).into(),
                    None => relabel(member, selector),
                }
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| relabel(item, selector)),
        Value::String(text) if Selector::parse(text).is_ok_and(|it| it == *selector) => {
            let pairs = labels().map(|(key, label)| format!("{key}={}", changed(label)));
            *text = Vec::from_iter(pairs).join(",");
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_twin_gets_its_own_values_for_the_labels_that_the_user_selects_by() {
        let spec = |app: &str| json!({"selector": format!("app={app}"), "pods": [{"labels": {"app": app, "tier": "web"}}], "image": "web"});
        let mut twin = spec("web");
        relabel(&mut twin, &Selector::parse("app=web").unwrap());
        assert_eq!(twin, spec("twin-web"));
    }
}
