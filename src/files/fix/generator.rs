//! What an edit of the file cannot do: changes to the code that generates it.

use crate::analysis::crd::{Definition, GoField, ScaleSubresource, exported};
use crate::analysis::decode::Node;
use crate::analysis::model::{FieldPath, Generator, ScalePath};
use crate::files::yaml::Cursor;

impl Generator {
    pub(super) fn of(crd: Cursor<'_>) -> Option<Self> {
        let is_derived = |version: Cursor<'_>| {
            let description = version.text_at(&["schema", "openAPIV3Schema", "description"]);
            description.is_some_and(|text| text.starts_with("Auto-generated derived type for"))
        };
        if crd
            .at(&[
                "metadata",
                "annotations",
                "controller-gen.kubebuilder.io/version",
            ])
            .is_some()
        {
            return Some(Self::ControllerGen);
        }
        crd.items_at(&["spec", "versions"])
            .into_iter()
            .any(is_derived)
            .then_some(Self::KubeRs)
    }

    fn name(self) -> &'static str {
        match self {
            Self::ControllerGen => "controller-gen",
            Self::KubeRs => "kube-rs",
        }
    }

    pub(super) fn key(self, scale_path: ScalePath) -> &'static str {
        match (self, scale_path) {
            (Self::ControllerGen, ScalePath::Spec) => "specpath",
            (Self::ControllerGen, ScalePath::Status) => "statuspath",
            (Self::ControllerGen, ScalePath::Selector) => "selectorpath",
            (Self::KubeRs, ScalePath::Spec) => "spec_replicas_path",
            (Self::KubeRs, ScalePath::Status) => "status_replicas_path",
            (Self::KubeRs, ScalePath::Selector) => "label_selector_path",
        }
    }

    pub(super) fn status_line(self) -> &'static str {
        match self {
            Self::ControllerGen => "// +kubebuilder:subresource:status",
            Self::KubeRs => "#[kube(status = \"...\")]",
        }
    }

    pub(super) fn declaration(self, subresource: &ScaleSubresource<'_>) -> String {
        let paths = ScalePath::ALL
            .into_iter()
            .filter_map(|scale_path| Some((self.key(scale_path), subresource.path(scale_path)?)));
        match self {
            Self::ControllerGen => {
                let paths = paths.map(|(name, path)| format!("{name}={path}"));
                format!(
                    "// +kubebuilder:subresource:scale:{}",
                    paths.collect::<Vec<_>>().join(",")
                )
            }
            Self::KubeRs => {
                let paths = paths.map(|(name, path)| format!("{name} = {:?}", path.as_str()));
                format!("#[kube(scale({}))]", paths.collect::<Vec<_>>().join(", "))
            }
        }
    }

    pub(super) fn field(self, path: &FieldPath, scale_path: ScalePath) -> String {
        let (name, is_selector) = (path.last(), scale_path == ScalePath::Selector);
        match self {
            Self::ControllerGen => GoField::new(path, scale_path).to_string(),
            Self::KubeRs => format!(
                // A None would be written as null, which the API server refuses at a scale path.
                "#[serde(rename = {name:?}, skip_serializing_if = \"Option::is_none\")] pub {}: Option<{}>,",
                snake_case(name),
                if is_selector { "String" } else { "i32" }
            ),
        }
    }

    pub(super) fn selector_line(self, path: &FieldPath) -> String {
        match self {
            Self::ControllerGen => go_selector_line(path.segments().into_iter().map(exported)),
            Self::KubeRs => {
                let fields: Vec<String> = path.segments().into_iter().map(snake_case).collect();
                format!(
                    "{} = Some(kube::core::Selector::from_iter(pod_labels).to_string());",
                    fields.join(".")
                )
            }
        }
    }
}

/// `fields` are the Go names along the path of the selector.
pub(super) fn go_selector_line(fields: impl Iterator<Item = String>) -> String {
    format!(
        "obj.{} = labels.SelectorFromSet(podLabels).String()",
        Vec::from_iter(fields).join(".")
    )
}

fn snake_case(name: &str) -> String {
    name.chars()
        .flat_map(|c| {
            c.is_uppercase()
                .then_some('_')
                .into_iter()
                .chain(c.to_lowercase())
        })
        .collect()
}

/// What must change in the operator's code for the CRD to go from `before` to `after`, in the
/// versions whose marker was not found.
pub(super) fn for_the_source(
    before: &Definition<'_>,
    after: &Definition<'_>,
    generator: Option<Generator>,
    has_marker: impl Fn(&ScaleSubresource<'_>, &ScaleSubresource<'_>) -> bool,
) -> Vec<(String, String)> {
    let mut advice = Vec::new();
    for (old, new) in before
        .subresources
        .iter()
        .zip(&after.subresources)
        .filter(|(old, new)| !has_marker(old, new))
    {
        let fixed: Vec<(ScalePath, &FieldPath)> = ScalePath::ALL
            .into_iter()
            .filter(|&scale_path| !old.paths[scale_path].works())
            .filter_map(|scale_path| Some((scale_path, new.working_path(scale_path)?)))
            .collect();
        let selector = fixed
            .iter()
            .find(|(scale_path, path)| {
                *scale_path == ScalePath::Selector && path.is_under("status")
            })
            .map(|(_, path)| *path);
        let mut say = |line| advice.push((new.version.name.clone(), line));
        let Some(generator) = generator else {
            selector.into_iter().for_each(|path| {
                say(format!(
                    "the controller must write its pods' selector to {path}, as a string such as app=web"
                ))
            });
            continue;
        };
        if !fixed.is_empty() {
            say(format!(
                "{} wrote this CRD and would overwrite an edit; in its source, write: {}",
                generator.name(),
                generator.declaration(new)
            ));
        }
        for (scale_path, path) in fixed.iter().filter(|(_, path)| {
            old.version.schema.along(path).len() < new.version.schema.along(path).len()
        }) {
            say(format!(
                "declare {path} in the source with: {}",
                generator.field(path, *scale_path)
            ));
        }
        selector.into_iter().for_each(|path| {
            say(format!(
                "have the controller fill the selector: {}",
                generator.selector_line(path)
            ))
        });
        if new.version.has_status && !old.version.has_status {
            let line = generator.status_line();
            say(format!(
                "for the status subresource, write in the source: {line}"
            ));
        }
    }
    advice
}
