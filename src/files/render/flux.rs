//! What Flux makes of a HelmRelease and of a Kustomization.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use super::Release;
use super::config_maps::{ConfigMaps, ValuesFrom};
use super::releases::{Install, Sync, Variables, from_root, given, picked};
use crate::analysis::decode::Node;
use crate::analysis::model::Location;

pub(super) fn install(node: &Value, at: Location) -> Option<Install> {
    let (spec, name) = (node.at(&["spec"])?, given(node, &["metadata", "name"])?);
    let chart = spec
        .at(&["chart", "spec"])
        .filter(|it| it.text_at(&["sourceRef", "kind"]) != Some("HelmRepository"))?;
    let target = given(spec, &["targetNamespace"]);
    let default_name = target
        .as_ref()
        .map_or(name.clone(), |namespace| format!("{namespace}-{name}"));
    let post_renderers = spec.items_at(&["postRenderers"]).into_iter();
    let post_renderers = post_renderers.map(|it| picked(&it["kustomize"], &["patches", "images"]));
    Some(Install {
        by: format!("HelmRelease/{name}"),
        at,
        chart: from_root(chart.text_at(&["chart"])?),
        value_files: chart
            .strings_at(&["valuesFiles"])
            .iter()
            .map(|it| from_root(it))
            .collect(),
        skips_missing_files: chart.is_true("ignoreMissingValuesFiles"),
        values_from: ValuesFrom::all(node, &["spec", "valuesFrom"]),
        values: spec.at(&["values"]).map(Value::to_string),
        post_renderers: post_renderers.filter(|it| !it.is_empty()).collect(),
        release: Release {
            name: given(spec, &["releaseName"]).or(Some(default_name)),
            namespace: target.or(given(node, &["metadata", "namespace"])),
            kube_version: None,
        },
        ..Install::default()
    })
}

pub(super) fn sync(node: &Value, at: Location) -> Option<Sync> {
    let spec = node.at(&["spec"])?;
    let mut changes = picked(spec, &["components", "patches", "namePrefix", "nameSuffix"]);
    changes.extend(given(spec, &["targetNamespace"]).map(|it| ("namespace".to_owned(), it.into())));
    let variables = spec.at(&["postBuild"]).map(|written| Variables {
        from: ValuesFrom::all(node, &["spec", "postBuild", "substituteFrom"]),
        given: written
            .entries_at(&["substitute"])
            .into_iter()
            .map(|(name, value)| {
                (
                    name.to_owned(),
                    value
                        .text()
                        .map_or_else(|| value.to_string(), str::to_owned),
                )
            })
            .collect(),
    });
    Some(Sync {
        by: format!("Kustomization/{}", node.string_at(&["metadata", "name"])),
        holder: at.file,
        folder: from_root(spec.text_at(&["path"])?),
        changes,
        variables,
    })
}

impl Variables {
    /// Fills in `${NAME}` and `${NAME:=DEFAULT}`. One that may be set in the cluster stays as it is.
    pub(super) fn substituted(&self, text: &str, found: &ConfigMaps, holder: &str) -> String {
        static VARIABLE: LazyLock<Option<Regex>> =
            LazyLock::new(|| Regex::new(r"(?-u)(\$?)\$\{(\w+)(?::?[=-]((?u:[^}])*))?\}").ok());
        // A Secret's are not read, as findings quote what is rendered.
        let sources = self
            .from
            .iter()
            .map(|it| found.data(it, holder).filter(|_| !it.is_secret));
        let sources = Vec::from_iter(sources);
        let known = BTreeMap::from_iter(
            sources
                .iter()
                .flatten()
                .copied()
                .flatten()
                .chain(&self.given),
        );
        let is_complete = sources.iter().all(Option::is_some);
        let filled = |found: &Captures<'_>| {
            let default = found.get(3).map(|it| it.as_str()).filter(|_| is_complete);
            let value = known
                .get(&found[2].to_owned())
                .map(|it| it.as_str())
                .or(default);
            value
                .filter(|_| found[1].is_empty())
                .unwrap_or(&found[0])
                .to_owned()
        };
        VARIABLE
            .as_ref()
            .map_or(text.into(), |it| it.replace_all(text, filled))
            .into_owned()
    }
}
