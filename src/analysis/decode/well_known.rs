//! A well-known type as the CRD that it would have.

use std::sync::Arc;

use serde_json::{Value, json};

use super::TypeMeta;
use crate::analysis::model::{
    CRD_KIND, Crd, FieldPath, Origin, Purpose, ScalePath, SourceFile, Unset, WellKnown,
};

/// It declares the fields of its scale paths, and no others.
pub(crate) fn well_known_crd(known: &WellKnown) -> Option<Crd> {
    let (mut scale, mut schema) = (json!({}), json!({"type": "object", "required": ["spec"]}));
    for (scale_path, path) in ScalePath::ALL.into_iter().zip(known.paths) {
        scale[scale_path.key()] = json!(path);
        let field = FieldPath::new(path)
            .segments()
            .into_iter()
            .fold(&mut schema, |parent, key| {
                parent["type"] = json!("object");
                &mut parent["properties"][key]
            });
        field["type"] = json!(scale_path.field_type());
        if scale_path == ScalePath::Spec {
            field["minimum"] = json!(known.minimum);
            field["default"] = json!((known.unset == Unset::Defaulted).then_some(1));
        }
    }
    let versions = known.versions.iter().enumerate().map(|(index, name)| {
        json!({
            "name": name,
            "served": true,
            "storage": index == 0,
            "subresources": {"status": {}, "scale": scale},
            "schema": {"openAPIV3Schema": schema},
        })
    });
    let kind = known.kind;
    let crd = json!({
        "metadata": {"name": format!("{}.{}", kind.plural, kind.group)},
        "spec": {
            "group": kind.group,
            "names": {"kind": kind.kind, "plural": kind.plural},
            "scope": if known.namespaced { "Namespaced" } else { "Cluster" },
            "versions": Value::from_iter(versions),
        },
    });
    let file = SourceFile {
        name: known.release.into(),
        unit: known.release.into(),
        purpose: Purpose::WellKnown,
        ..SourceFile::default()
    };
    let of = TypeMeta::new("apiextensions.k8s.io/v1", CRD_KIND);
    super::crd(&crd, &of, &Origin::File(Arc::new(file))).ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::crd::Definition;
    use crate::analysis::model::WELL_KNOWN;

    #[test]
    fn every_path_of_a_well_known_type_works() {
        for known in WELL_KNOWN {
            let crd = well_known_crd(known).unwrap();
            let definition = Definition::new(&crd, &[]);
            let preferred = definition.preferred().unwrap();
            let working = ScalePath::ALL
                .into_iter()
                .filter_map(|scale_path| preferred.working_path(scale_path));
            assert_eq!(Vec::from_iter(working.map(FieldPath::as_str)), known.paths);
        }
    }
}
