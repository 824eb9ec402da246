//! What Argo CD makes of an Application, and of an ApplicationSet with lists.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::{Value, json};

use super::Release;
use super::chart::tidied;
use super::releases::{Deployments, Install, Sync, from_root, given, picked};
use crate::analysis::decode::{Node, application_sources};
use crate::analysis::model::Location;

/// No more Applications than this are made of one set.
const MOST: usize = 200;

pub(super) fn add(node: &Value, at: &Location, found: &mut Deployments) {
    let name = |it: &Value| given(it, &["metadata", "name"]);
    let Some(template) = node.at(&["spec", "template"]) else {
        let by = format!("Application/{}", name(node).unwrap_or_default());
        return add_application(node, &by, at, found);
    };
    // What another generator fills in stays open.
    let generators = node.items_at(&["spec", "generators"]).into_iter();
    for parameters in generators.flat_map(parameters).take(MOST) {
        let application = filled(template, &parameters);
        let of_set = || format!("ApplicationSet/{}", name(node).unwrap_or_default());
        let by = name(&application).map_or_else(of_set, |it| format!("Application/{it}"));
        add_application(&application, &by, at, found);
    }
}

/// The elements of a list, and those of a matrix of lists.
fn parameters(generator: &Value) -> Vec<Value> {
    if let Some(list) = generator.at(&["list"]) {
        return list.items_at(&["elements"]).into_iter().cloned().collect();
    }
    let factors = generator.items_at(&["matrix", "generators"]).into_iter();
    factors
        .map(parameters)
        .fold(vec![json!({})], |all, factor| {
            let pairs = all
                .iter()
                .flat_map(|one| factor.iter().map(move |other| [one.clone(), other.clone()]));
            pairs.take(MOST).map(super::merged).collect()
        })
}

/// With `{{name}}` and `{{ .name }}` filled in.
fn filled(template: &Value, parameters: &Value) -> Value {
    static PARAMETER: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"(?-u)\{\{-? *\.?([\w.-]+?) *-?\}\}").ok());
    let value = |found: &Captures<'_>| {
        let nested = || parameters.at(&Vec::from_iter(found[1].split('.')));
        match parameters.at(&[&found[1]]).or_else(nested) {
            Some(Value::String(text)) => text.clone(),
            Some(scalar @ (Value::Number(_) | Value::Bool(_))) => scalar.to_string(),
            _ => found[0].to_owned(),
        }
    };
    match (template, PARAMETER.as_ref()) {
        (Value::String(text), Some(parameter)) => parameter.replace_all(text, value).into(),
        (Value::Array(items), _) => items.iter().map(|it| filled(it, parameters)).collect(),
        (Value::Object(entries), _) => {
            let entries = entries.iter();
            entries
                .map(|(key, it)| (key.clone(), filled(it, parameters)))
                .collect()
        }
        (other, _) => other.clone(),
    }
}

fn add_application(application: &Value, by: &str, at: &Location, found: &mut Deployments) {
    for source in application_sources(&application["spec"]) {
        let Some(folder) = source.text_at(&["path"]).map(from_root) else {
            continue;
        };
        let fields = [
            "commonLabels",
            "components",
            "namePrefix",
            "nameSuffix",
            "namespace",
            "patches",
            "replicas",
        ];
        found.syncs.push(Sync {
            by: by.to_owned(),
            holder: at.file.clone(),
            folder: folder.clone(),
            changes: picked(&source["kustomize"], &fields),
            variables: None,
        });
        let helm = &source["helm"];
        let files = helm.strings_at(&["valueFiles"]).into_iter().map(|file| {
            // `$values/` names another source, which is commonly the same repository.
            match file
                .split_once('/')
                .filter(|(start, _)| start.is_empty() || start.starts_with('$'))
            {
                Some((_, path)) => from_root(path),
                None => tidied(&folder.join(file)),
            }
        });
        let parameters = helm.items_at(&["parameters"]);
        let set = Vec::from_iter(parameters.iter().filter_map(|it| {
            let value = given(it, &["value"])?.replace(',', "\\,");
            Some(format!("{}={value}", given(it, &["name"])?))
        }));
        let object = helm.at(&["valuesObject"]).map(Value::to_string);
        found.installs.push(Install {
            by: by.to_owned(),
            at: at.clone(),
            value_files: files.collect(),
            skips_missing_files: helm.is_true("ignoreMissingValueFiles"),
            values: object.or(helm.text_at(&["values"]).map(str::to_owned)),
            is_guessed: parameters.iter().any(|it| {
                it.text_at(&["value"])
                    .is_some_and(crate::analysis::decode::is_placeholder)
            }),
            set,
            release: Release {
                name: given(helm, &["releaseName"]).or(given(application, &["metadata", "name"])),
                namespace: given(application, &["spec", "destination", "namespace"]),
                kube_version: None,
            },
            chart: folder,
            ..Install::default()
        });
    }
}
