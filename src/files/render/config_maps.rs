//! The ConfigMaps and Secrets from which Flux takes values and variables.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rayon::prelude::*;
use serde_json::Value;

use super::values::{parsed, under};
use crate::analysis::decode::Node;
use crate::files::Source;
use crate::files::whole::with_objects;

/// An entry of `valuesFrom` or of `substituteFrom`.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct ValuesFrom {
    pub(super) is_secret: bool,
    name: String,
    namespace: Option<String>,
    key: String,
    target_path: Option<String>,
}

impl ValuesFrom {
    /// Those of the list at `keys` in an object.
    pub(super) fn all(object: &Value, keys: &[&str]) -> Vec<Self> {
        let entries = object.items_at(keys).into_iter().map(|it| Self {
            is_secret: it.text_at(&["kind"]) == Some("Secret"),
            name: it.string_at(&["name"]),
            namespace: object
                .text_at(&["metadata", "namespace"])
                .map(str::to_owned),
            key: it
                .text_at(&["valuesKey"])
                .unwrap_or("values.yaml")
                .to_owned(),
            target_path: it.text_at(&["targetPath"]).map(str::to_owned),
        });
        entries.collect()
    }
}

struct ConfigMap {
    is_secret: bool,
    name: String,
    namespace: Option<String>,
    /// Its file or rendering.
    holder: Arc<str>,
    data: BTreeMap<String, String>,
}

pub(super) struct ConfigMaps(Vec<ConfigMap>);

impl ConfigMaps {
    /// Those among the sources that have a name which is asked for. What sops has encrypted is left out.
    pub(super) fn read<'v>(
        sources: &[Source],
        asked: impl Iterator<Item = &'v ValuesFrom>,
    ) -> Self {
        let names = HashSet::<&str>::from_iter(asked.map(|it| &*it.name));
        let may_matter = |text: &str| {
            (text.contains("ConfigMap") || text.contains("Secret"))
                && names.iter().any(|it| text.contains(it))
        };
        let read = |source: &Source| {
            let mut found = Vec::new();
            with_objects(source, may_matter, |node, of| {
                let (is_secret, name) = (
                    of.kind.is("", "Secret"),
                    node.string_at(&["metadata", "name"]),
                );
                let is_asked = (is_secret || of.kind.is("", "ConfigMap")) && names.contains(&*name);
                let texts = |key| {
                    let entries = node.entries_at(&[key]).into_iter();
                    entries
                        .filter_map(|(key, it)| Some((key.to_owned(), it.spelling()?.to_owned())))
                };
                let decoded = texts("data").filter_map(|(key, text)| match is_secret {
                    true => Some((key, String::from_utf8(STANDARD.decode(text).ok()?).ok()?)),
                    false => Some((key, text)),
                });
                found.extend((is_asked && node.get("sops").is_none()).then(|| ConfigMap {
                    is_secret,
                    name,
                    namespace: node.text_at(&["metadata", "namespace"]).map(str::to_owned),
                    holder: source.name.clone(),
                    data: decoded.chain(texts("stringData")).collect(),
                }));
            });
            found
        };
        let sources = sources
            .par_iter()
            .filter(|it| !names.is_empty() && it.purpose().has_own_consumers());
        Self(sources.flat_map_iter(read).collect())
    }

    /// The one that stands nearest to `holder`. `None` if there is none, or several that differ are as near.
    pub(super) fn data(
        &self,
        from: &ValuesFrom,
        holder: &str,
    ) -> Option<&BTreeMap<String, String>> {
        let namesakes = self.0.iter().filter(|it| {
            let namespaces = it.namespace.as_ref().zip(from.namespace.as_ref());
            (it.is_secret, &it.name) == (from.is_secret, &from.name)
                && namespaces.is_none_or(|(its, own)| its == own)
        });
        let nearness = |it: &&ConfigMap| {
            let steps = it.holder.split(['/', ' ']).zip(holder.split(['/', ' ']));
            steps.take_while(|(its, own)| its == own).count()
        };
        let best = namesakes.clone().max_by_key(nearness)?;
        let mut rivals = namesakes.filter(|it| nearness(it) == nearness(&best));
        rivals.all(|it| it.data == best.data).then_some(&best.data)
    }

    pub(super) fn values(&self, from: &ValuesFrom, holder: &str) -> Option<Value> {
        let text = self.data(from, holder)?.get(&from.key)?;
        Some(match &from.target_path {
            Some(path) => {
                let scalar = Some(parsed(text)).filter(|it| it.is_number() || it.is_boolean());
                under(
                    &Vec::from_iter(path.split('.')),
                    scalar.unwrap_or(text.as_str().into()),
                )
            }
            None => parsed(text),
        })
    }
}
