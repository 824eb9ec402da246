//! How the object under proof, and its twin, come to be.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::Error;
use super::plan::{Subject, name, namespace};
use super::session::Scene;
use super::test_object::{StepStart, TestObject};
use crate::analysis::decode::{Node, TypeMeta};
use crate::analysis::model::{
    Listing, NotChecked, ObjectKey, Refusal, Resource, Selector, counted,
};
use crate::analysis::workload::following::Observation;
use crate::cluster::wait::{self, Look};
use crate::cluster::{self, ApiError};
use crate::commands::prove::follow::Follower;
use crate::commands::prove::hpa::Range;
use crate::commands::prove::refusal::OrRefused;
use crate::commands::prove::target::Target;
use crate::commands::prove::{candidate, sample};
use crate::files::WholeDocument;
use crate::output::terminal;

pub(super) enum Source<'a> {
    Sample(&'a WholeDocument),
    /// The operator made it, from this sample of another kind.
    Parent(&'a WholeDocument),
    Schema(Value),
}

impl<'a> Source<'a> {
    pub(super) fn document(&self) -> Option<&'a WholeDocument> {
        match self {
            Self::Sample(document) | Self::Parent(document) => Some(document),
            Self::Schema(_) => None,
        }
    }

    fn manifest(&self) -> &Value {
        match self {
            Self::Sample(document) | Self::Parent(document) => &document.json,
            Self::Schema(made) => made,
        }
    }
}

impl<'a> TestObject<'a> {
    /// The first sample that the server takes, or one that the operator makes from a sample, or else
    /// an object made from the schema.
    pub(super) async fn create(
        scene: &'a Scene<'a>,
        subject: &'a Subject<'a>,
    ) -> Result<OrRefused<Self>, Error> {
        let (types, kind) = (scene.types, subject.candidate.crd.kind.clone());
        let version = subject.version.to_owned();
        let Some(resource) = types.resource(&TypeMeta { kind, version }) else {
            return Ok(Err(Refusal("the version is not served".to_owned())));
        };
        let last_resort = (subject.candidate.chosen.is_empty()).then(|| made(subject, resource));
        let sources = (subject.samples.iter().copied().map(Source::Sample))
            .chain(subject.parents.iter().copied().map(Source::Parent))
            .chain(last_resort.map(Source::Schema));
        let (mut not_checked, mut first_refusal) = (Vec::new(), None);
        for source in sources {
            (scene.installed.needs_of(types, subject, source.document())).await?;
            match bring_about(scene, subject, resource, &source).await? {
                Ok(created) => {
                    let object = Self::new(scene, subject, resource, source, &created);
                    return Ok(Ok(Self {
                        not_checked,
                        ..object
                    }));
                }
                Err(Refusal(reason)) => {
                    let origin = candidate::origin(source.document());
                    first_refusal.get_or_insert(format!("{origin}: {reason}"));
                    if !matches!(source, Source::Parent(_)) {
                        not_checked.push(NotChecked::new(origin, reason));
                    }
                }
            }
        }
        let first = first_refusal.unwrap_or_default();
        Ok(Err(Refusal(format!(
            "no object of it could be had, so put a valid sample in the input. The first try was {first}"
        ))))
    }

    fn new(
        scene: &'a Scene<'a>,
        subject: &'a Subject<'a>,
        resource: &Resource,
        source: Source<'a>,
        created: &Value,
    ) -> Self {
        let target = Target {
            connection: scene.types.connection,
            resource: resource.clone(),
            key: ObjectKey {
                kind: resource.kind.clone(),
                namespace: namespace(created).map(str::to_owned),
                name: name(created).to_owned(),
            },
            paths: subject.paths.clone(),
        };
        Self {
            scene,
            subject,
            follower: Follower::new(target, &scene.types.discovery, scene.waits.timeout).watching(),
            source,
            count: 0,
            range: Range::default(),
            rests_at_zero: false,
            settled: Observation::default(),
            resets: None,
            written: None,
            began: StepStart {
                time: Instant::now(),
                log: scene.log_start,
                requests: scene.requests_start,
                complaints: HashSet::new(),
            },
            not_checked: Vec::new(),
        }
    }

    /// What it was made from, for the record of its creation.
    pub(super) fn origin(&self) -> String {
        let (origin, key) = (
            candidate::origin(self.source.document()),
            &self.follower.target.key,
        );
        match (&self.source, self.subject.samples.len()) {
            (Source::Parent(_), _) => {
                format!(
                    "the operator made {}/{} from {origin}",
                    key.kind.kind, key.name
                )
            }
            (Source::Sample(_), count @ 2..) => {
                format!("{origin}, of {}", counted(count, "sample"))
            }
            _ => origin,
        }
    }

    /// What the operator made it for, unless somebody means to scale it all the same. That owner may
    /// set its count by right, as a Deployment does a ReplicaSet's.
    pub(super) fn owner_of_its_count(&self) -> Option<String> {
        match self.source {
            Source::Parent(parent) if !self.subject.is_meant_to_be_scaled => {
                Some(format!("{}/{}", parent.of.kind.kind, name(&parent.json)))
            }
            _ => None,
        }
    }

    /// A second object beside it, with `count` if one is given. Labels of `selector` that the user
    /// chose get values of their own, as a user would give them.
    pub(super) async fn create_twin(
        &self,
        selector: Option<&Selector>,
        count: Option<i64>,
    ) -> Result<OrRefused<Follower<'a>>, Error> {
        let mut manifest = self.source.manifest().clone();
        let (mut twin, types) = (self.follower.target.clone(), self.scene.types);
        selector
            .into_iter()
            .for_each(|it| relabel(&mut manifest, it));
        // Children of two kinds may be named alike, after their owners.
        twin.key.name = format!("twin-{:.12}", twin.key.kind.kind.to_lowercase());
        manifest["metadata"]["name"] = json!(twin.key.name);
        if let (Some(count), Some(path)) = (count, &twin.paths.spec) {
            sample::set(&mut manifest, path, count.into());
        }
        let created = create(self.scene, self.subject, &manifest).await?;
        Ok(
            created
                .map(|_| Follower::new(twin, &types.discovery, self.follower.timeout).watching()),
        )
    }
}

async fn create(
    scene: &Scene<'_>,
    subject: &Subject<'_>,
    manifest: &Value,
) -> Result<OrRefused<Value>, Error> {
    let Some(resource) = TypeMeta::of(manifest).and_then(|of| scene.types.resource(&of)) else {
        return Ok(Err(Refusal("its version is not served".to_owned())));
    };
    let created = scene
        .types
        .create(resource, manifest, subject.namespace)
        .await?;
    Ok(created.map_err(|refused| Refusal(format!("the API server refuses it: {refused}"))))
}

/// Gives the object of the subject's type that comes of `source`.
async fn bring_about(
    scene: &Scene<'_>,
    subject: &Subject<'_>,
    resource: &Resource,
    source: &Source<'_>,
) -> Result<OrRefused<Value>, Error> {
    let Source::Parent(parent) = source else {
        return create(scene, subject, source.manifest()).await;
    };
    // One that the operator needs in any case is there already.
    let created = match scene.installed.has(parent) {
        true => None,
        false => match create(scene, subject, &parent.json).await? {
            Ok(created) => Some(created),
            refused => return Ok(refused),
        },
    };
    let (kind, from) = (&resource.kind.kind, &parent.of.kind.kind);
    terminal::say(format_args!(
        "there is no sample of {kind}; waiting for the operator to make one from a {from}"
    ));
    let (connection, namespace) = (scene.types.connection, subject.namespace);
    let listing = Listing::within(resource.clone(), resource.namespaced.then_some(namespace));
    let look = async || {
        let listed = connection
            .list(&listing, &[], |it| Some(it.clone()))
            .await?;
        Ok::<_, ApiError>(
            listed
                .items
                .into_iter()
                .next()
                .map_or(Look::NotYet(()), Look::Met),
        )
    };
    let share = u32::try_from(subject.parents.len()).ok();
    let patience = share.and_then(|it| scene.waits.timeout.checked_div(it));
    if let Look::Met(made) = wait::until(patience.unwrap_or(Duration::ZERO), look).await? {
        return Ok(Ok(made));
    }
    if let Some((created, of)) = created.zip(scene.types.resource(&parent.of)) {
        // A webhook may protect it, and then it stays.
        let _ =
            (connection.delete(&cluster::path(of, Some(namespace), Some(name(&created))))).await;
    }
    Ok(Err(Refusal(format!("the operator made no {kind} from it"))))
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
