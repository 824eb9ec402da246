//! The object that is scaled, and its twin.

use serde_json::{Value, json};

use super::Error;
use super::install::Types;
use super::plan::{Subject, name, namespace};
use crate::analysis::decode::{Node, TypeMeta};
use crate::analysis::model::{Meta, NotChecked, ObjectKey, Refusal, Resource, Selector, counted};
use crate::commands::follow::Target;
use crate::commands::prove::sample;
use crate::commands::prove::test_object::{Opinion, describe, set};

pub(super) struct Created<'a> {
    pub(super) target: Target<'a>,
    /// What findings point at.
    pub(super) meta: Meta,
    pub(super) origin: String,
    pub(super) refused: Vec<NotChecked>,
    /// As it was sent, and in which version.
    manifest: (Value, &'a Resource),
}

impl<'a> Created<'a> {
    /// The first sample that the server takes, or else an object made from the schema.
    pub(super) async fn new(
        subject: &Subject<'_>,
        types: &'a Types<'a>,
        fallback: &str,
    ) -> Result<Opinion<Self>, Error> {
        let (crd, samples) = (subject.candidate.crd, &subject.candidate.samples);
        let preferred = TypeMeta {
            kind: crd.kind.clone(),
            version: subject.version.to_owned(),
        };
        let Some(resource) = types.resource(&preferred) else {
            return Ok(Err(Refusal("the version is not served".to_owned())));
        };
        let offers = samples
            .iter()
            .filter_map(|it| Some((Some(*it), it.json.clone(), types.resource(&it.of)?)));
        let mut refusals = Vec::new();
        for (sample, manifest, version) in offers.chain([(None, made(subject, resource), resource)])
        {
            let mut origin = sample.map_or("an object made from the schema".to_owned(), describe);
            let created = match types.create(version, &manifest, fallback).await? {
                Ok(created) => created,
                Err(Refusal(reason)) => {
                    refusals.push((origin, reason));
                    continue;
                }
            };
            if sample.is_some() && samples.len() > 1 {
                origin += &format!(", of {}", counted(samples.len(), "sample"));
            }
            let key = ObjectKey {
                kind: crd.kind.clone(),
                namespace: namespace(&created).map(str::to_owned),
                name: name(&created).to_owned(),
            };
            let refused = refusals.into_iter().map(|(what, reason)| {
                NotChecked::new(what, format!("the API server refuses it: {reason}"))
            });
            return Ok(Ok(Self {
                target: Target {
                    connection: types.connection,
                    resource,
                    key,
                    paths: subject.paths.clone(),
                },
                meta: subject.candidate.meta_of(sample),
                origin,
                refused: refused.collect(),
                manifest: (manifest, version),
            }));
        }
        let first = refusals
            .first()
            .map(|(what, reason)| format!("{what} got {reason}"))
            .unwrap_or_default();
        Ok(Err(Refusal(format!(
            "the API server takes no object of it, so put a valid sample in the input: {first}"
        ))))
    }

    /// A second object beside it. Labels of `selector` that the user chose are made its own, as a
    /// user would.
    pub(super) async fn twin(
        &self,
        types: &Types<'_>,
        selector: &Selector,
    ) -> Result<Opinion<Target<'a>>, Error> {
        let ((manifest, version), key) = (&self.manifest, &self.target.key);
        let mut manifest = manifest.clone();
        relabel(&mut manifest, selector);
        // Children of two kinds may be named alike, after their owners.
        let name = format!("twin-{:.12}", key.kind.kind.to_lowercase());
        manifest["metadata"]["name"] = json!(name);
        let created = types
            .create(
                version,
                &manifest,
                key.namespace.as_deref().unwrap_or_default(),
            )
            .await?;
        Ok(created.map(|_| Target {
            key: ObjectKey {
                name,
                ..key.clone()
            },
            ..self.target.clone()
        }))
    }
}

fn made(subject: &Subject<'_>, resource: &Resource) -> Value {
    let versions = subject.candidate.document.items_at(&["spec", "versions"]);
    let version = versions
        .into_iter()
        .find(|it| it["name"] == subject.version)
        .unwrap_or(&Value::Null);
    let schema = &version["schema"]["openAPIV3Schema"];
    let name = match sample::member(sample::member(schema, "metadata"), "name") {
        Value::Null => resource.kind.kind.to_lowercase(),
        constraints => sample::text(constraints),
    };
    let mut object = json!({"apiVersion": resource.api_version(), "kind": resource.kind.kind, "metadata": {"name": name}, "spec": {}});
    if let (Some(path), Some(&count)) =
        (&subject.paths.spec, subject.bounds.neighbours_of(0).first())
    {
        set(&mut object, path, count.into());
    }
    sample::complete(schema, &mut object);
    object
}

fn relabel(value: &mut Value, selector: &Selector) {
    let changed = |label: &str| {
        format!("twin-{label:.58}")
            .trim_end_matches(['-', '.', '_'])
            .to_owned()
    };
    match value {
        Value::Object(members) => {
            for (key, member) in members {
                match selector
                    .fixed_labels()
                    .find(|label| label.0 == key && *member == label.1)
                {
                    Some((_, label)) => *member = changed(label).into(),
                    None => relabel(member, selector),
                }
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| relabel(item, selector)),
        Value::String(text) if Selector::parse(text).is_ok_and(|it| it == *selector) => {
            let labels = selector
                .fixed_labels()
                .map(|(key, label)| format!("{key}={}", changed(label)));
            *text = Vec::from_iter(labels).join(",");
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
