//! CustomResourceDefinitions in v1 and v1beta1, and Crossplane's composite definitions.

use std::sync::Arc;

use super::{Node, Shape, TypeMeta, meta, schema, stray};
use crate::analysis::model::{
    CRD_GROUP, CRD_KIND, Crd, Dialect, FieldPath, GroupKind, KeyPath, Located, Meta, Origin,
    PerPath, Place, Scale, ScalePath, Schema, Version,
};

#[derive(Debug, thiserror::Error)]
pub(crate) enum CrdError {
    /// A patch or a fragment.
    #[error("it has no {0}")]
    Partial(&'static str),
    #[error("it holds the placeholder {0}")]
    Unrendered(String),
    /// The source from which a generator makes the CRD.
    #[error("its schema has a $ref on the way of {}", .0.key())]
    Reference(ScalePath),
    #[error("{field} of the CRD must be {expected}")]
    Malformed {
        field: &'static str,
        expected: &'static str,
        at: Place,
    },
}

fn dialect(of: &TypeMeta) -> Option<Dialect> {
    if of.kind.is(CRD_GROUP, CRD_KIND) {
        return Some(if of.version == "v1beta1" {
            Dialect::V1beta1
        } else {
            Dialect::V1
        });
    }
    of.kind
        .is("apiextensions.crossplane.io", "CompositeResourceDefinition")
        .then_some(Dialect::Composite)
}

/// Whether a document of this type defines a custom resource.
pub(crate) fn is_definition(of: &TypeMeta) -> bool {
    dialect(of).is_some()
}

fn malformed<'a>(node: impl Node<'a>, field: &'static str, expected: &'static str) -> CrdError {
    match node.placeholder() {
        Some(text) => CrdError::Unrendered(text.to_owned()),
        None => CrdError::Malformed {
            field,
            expected,
            at: node.place(),
        },
    }
}

fn text<'a>(node: Option<impl Node<'a>>, field: &'static str) -> Result<&'a str, CrdError> {
    let node = node.ok_or(CrdError::Partial(field))?;
    node.text()
        .filter(|_| node.placeholder().is_none())
        .ok_or_else(|| malformed(node, field, "a string"))
}

fn map<'a, N: Node<'a>>(node: Option<N>, field: &'static str) -> Result<Option<N>, CrdError> {
    match node {
        Some(node) if node.shape() != Shape::Map => Err(malformed(node, field, "a mapping")),
        node => Ok(node),
    }
}

pub(crate) fn crd<'a, N: Node<'a>>(
    node: N,
    of: &TypeMeta,
    origin: &Origin,
) -> Result<Crd, CrdError> {
    let dialect = dialect(of).unwrap_or(Dialect::V1);
    text(node.at(&["metadata", "name"]), "metadata.name")?;
    let meta =
        meta::meta(node, of.kind.clone(), origin).ok_or(CrdError::Partial("metadata.name"))?;
    let spec = map(node.get("spec"), "spec")?.ok_or(CrdError::Partial("spec"))?;
    let kind = GroupKind::new(
        text(spec.get("group"), "spec.group")?,
        text(spec.at(&["names", "kind"]), "spec.names.kind")?,
    );
    let plural = text(spec.at(&["names", "plural"]), "spec.names.plural")?.to_owned();
    let scope = spec.get("scope");
    let namespaced = match scope {
        Some(scope) => match scope.text() {
            Some("Namespaced") => true,
            Some("Cluster" | "LegacyCluster") => false,
            _ => return Err(malformed(scope, "spec.scope", "Namespaced or Cluster")),
        },
        // Crossplane's first API made only cluster-scoped composites.
        None => !(dialect == Dialect::Composite && of.version == "v1"),
    };
    let keeps_all = spec
        .get("preserveUnknownFields")
        .map(|keeps| keeps.shape() == Shape::Bool(true));

    Ok(Crd {
        meta: Meta {
            namespace: None,
            ..meta
        },
        kind,
        plural,
        namespaced,
        scope_at: scope.and_then(Node::place),
        dialect,
        prunes: !keeps_all.unwrap_or(dialect == Dialect::V1beta1),

        converts: spec.text_at(&["conversion", "strategy"]) == Some("Webhook"),
        is_generated: node
            .at(&[
                "metadata",
                "annotations",
                "controller-gen.kubebuilder.io/version",
            ])
            .is_some(),
        versions: versions(spec, dialect)?,
    })
}

fn versions<'a, N: Node<'a>>(spec: N, dialect: Dialect) -> Result<Vec<Version>, CrdError> {
    let listed = match spec.get("versions") {
        Some(list) if list.shape() != Shape::List => {
            return Err(malformed(list, "spec.versions", "a list"));
        }
        list => list.map(Node::items).unwrap_or_default(),
    };
    let spec_key = KeyPath::default().key("spec");
    if listed.is_empty() {
        let name = spec.get("version").filter(|_| dialect == Dialect::V1beta1);
        let name = name.ok_or(CrdError::Partial("spec.versions"))?;
        return Ok(vec![version(spec, None, name, true, dialect)?]);
    }
    let entries = listed.into_iter().enumerate().map(|(index, entry)| {
        map(Some(entry), "a version")?;
        let name = entry
            .get("name")
            .ok_or(CrdError::Partial("name of a version"))?;
        let served = entry
            .get("served")
            .ok_or(CrdError::Partial("`served` on a version"))?;
        let Shape::Bool(served) = served.shape() else {
            return Err(malformed(served, "`served`", "true or false"));
        };
        version(
            spec,
            Some((entry, spec_key.key("versions").index(index))),
            name,
            served,
            dialect,
        )
    });
    entries.collect()
}

/// A legacy CRD may keep its subresources and schema in `spec`, for all versions at once.
fn version<'a, N: Node<'a>>(
    spec: N,
    entry: Option<(N, KeyPath)>,
    name: N,
    served: bool,
    dialect: Dialect,
) -> Result<Version, CrdError> {
    let legacy = dialect == Dialect::V1beta1;
    let shared = (spec, KeyPath::default().key("spec"));
    let own = |key| {
        entry
            .clone()
            .filter(|(entry, _)| !legacy || entry.get(key).is_some())
    };
    let (holder, holder_key) = own("subresources").unwrap_or(shared.clone());
    let subresources = map(holder.get("subresources"), "subresources")?;
    let scale = map(
        subresources.and_then(|all| all.get("scale")),
        "subresources.scale",
    )?
    .map(scale)
    .transpose()?;
    let (root, schema_key) = match own("schema") {
        Some((entry, key)) => (entry.at(&["schema", "openAPIV3Schema"]), key.key("schema")),
        None => (
            spec.at(&["validation", "openAPIV3Schema"]),
            shared.1.key("validation"),
        ),
    };
    let storage = entry
        .as_ref()
        .is_none_or(|(entry, _)| entry.is_true("storage") || entry.is_true("referenceable"));
    // What any version scales must pass through the schema of the storage version.
    let stored_scales = Vec::from_iter(
        spec.items_at(&["versions"])
            .into_iter()
            .filter(|_| storage)
            .filter_map(|other| other.at(&["subresources", "scale"])),
    );
    let schema = match root.filter(|_| scale.is_some() || !stored_scales.is_empty()) {
        Some(root) => {
            let own_scale = subresources.and_then(|all| all.get("scale"));
            let mut scales = own_scale.into_iter().chain(stored_scales);
            if let Some(scale_path) = scales.find_map(|scale| reference_on_the_way(root, scale)) {
                return Err(CrdError::Reference(scale_path));
            }
            if let Some(placeholder) = scale
                .iter()
                .find_map(|scale| placeholder_on_the_way(root, scale))
            {
                return Err(CrdError::Unrendered(placeholder.to_owned()));
            }
            match dialect {
                Dialect::Composite => schema::of_composite(root),
                _ => schema::schema(root),
            }
        }
        // One that was made through v1beta1 lives on in a cluster with no schema.
        None if scale.is_some() && !legacy && !spec.is_true("preserveUnknownFields") => {
            return Err(CrdError::Partial("schema"));
        }
        None => Schema::default(),
    };
    let mut holders: Vec<_> = entry.into_iter().collect();
    holders.push(shared);
    Ok(Version {
        name: text(Some(name), "the name of a version")?.to_owned(),
        served,
        storage,
        at: name.place(),
        has_status: dialect == Dialect::Composite
            || subresources.is_some_and(|all| all.get("status").is_some()),
        against_status: root
            .filter(|_| dialect == Dialect::V1)
            .and_then(schema::against_status),
        stray_keys: stray::stray_keys(&holders, &holder_key, legacy),
        scale,
        schema: Arc::new(schema),
        subresources_key: holder_key.key("subresources"),
        schema_key: schema_key.key("openAPIV3Schema"),
    })
}

/// The first path of a `scale:` block that leads through a `$ref`.
fn reference_on_the_way<'a, N: Node<'a>>(root: N, scale: N) -> Option<ScalePath> {
    ScalePath::ALL.into_iter().find(|scale_path| {
        let path = scale.text_at(&[scale_path.key()]).map(FieldPath::new);
        path.is_some_and(|path| schema::has_reference(root, &path.segments()))
    })
}

/// A placeholder that stands for a part of the schema which a path needs.
fn placeholder_on_the_way<'a, N: Node<'a>>(root: N, scale: &Scale) -> Option<&'a str> {
    let unrendered = |node: N| {
        let parts = [Some(node), node.get("properties"), node.get("type")];
        parts.into_iter().flatten().find_map(Node::placeholder)
    };
    ScalePath::ALL
        .into_iter()
        .filter_map(|scale_path| scale.paths[scale_path].as_ref())
        .find_map(|path| {
            let below = path.value.segments().into_iter().scan(root, |here, key| {
                *here = here.at(&["properties", key])?;
                Some(*here)
            });
            std::iter::once(root).chain(below).find_map(unrendered)
        })
}

fn scale<'a, N: Node<'a>>(node: N) -> Result<Scale, CrdError> {
    let path = |scale_path: ScalePath| -> Result<Option<Located<FieldPath>>, CrdError> {
        let Some(value) = node.get(scale_path.key()) else {
            return Ok(None);
        };
        let written = text(Some(value), scale_path.key())?;
        Ok((!written.is_empty()).then(|| value.located(FieldPath::new(written))))
    };
    let paths = PerPath {
        spec: path(ScalePath::Spec)?,
        status: path(ScalePath::Status)?,
        selector: path(ScalePath::Selector)?,
    };
    Ok(Scale {
        at: node.key_place(),
        paths,
    })
}
