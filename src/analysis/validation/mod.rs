//! Judges the manifest of an autoscaler or a PDB as the API server, kubectl and the webhooks do.
//! What is particular to a kind is in that kind's folder.

mod entry;
mod metadata;
mod types;
mod unknown;
mod walk;

pub(crate) use entry::{Entry, Judge, is_unfilled};
pub(crate) use metadata::{
    Naming, SELECTOR, UNCHECKED_SELECTOR, dns_label, path_segment, selector,
};
pub(crate) use types::{Field, INT32, STRINGS, Type, at_least, field, required};

use crate::analysis::decode::{self, Node};
use crate::analysis::model::{
    ApiKind, Consumer, Defect, Defective, KubeVersion, Meta, Origin, Releases, misspells,
    split_api_version,
};
use crate::analysis::{hpa, keda, pdb, vpa};
use walk::{Served, Walk};

/// No more of one object's defects than this are reported.
const MOST: usize = 8;

/// A kind that is validated.
pub(crate) struct Api {
    pub(crate) kind: ApiKind,
    pub(crate) consumer: &'static Consumer,
    pub(crate) naming: Naming,
    /// The one to write comes first.
    pub(crate) versions: &'static [ApiVersion],
}

pub(crate) struct ApiVersion {
    pub(crate) name: &'static str,
    /// From [`object`]. `None` where only the version itself is judged.
    pub(crate) fields: Option<&'static [Field]>,
    /// The first release that no longer serves it.
    pub(crate) gone_in: Option<KubeVersion>,
}

/// The fields of a whole object.
pub(crate) const fn object(spec: Field) -> [Field; 5] {
    [
        field("apiVersion", Type::Text),
        field("kind", Type::Text),
        field("metadata", metadata::METADATA),
        spec,
        field("status", Type::Any),
    ]
}

static APIS: [&Api; 5] = [
    &hpa::API,
    &pdb::API,
    &keda::SCALED_OBJECT_API,
    &keda::SCALED_JOB_API,
    &vpa::API,
];

fn api_called(kind: &str) -> Option<&'static Api> {
    let mut all = APIS.into_iter();
    let exact = all.clone().find(|it| it.kind.kind == kind);
    exact.or_else(|| all.find(|it| misspells(kind, it.kind.kind)))
}

/// Whether a manifest of this kind, or of a misspelling of it, is validated.
pub(crate) fn takes_kind(kind: &str) -> bool {
    api_called(kind).is_some()
}

/// `None` for a sound manifest, one of another kind, and an object that a cluster has held.
pub(crate) fn validate<'a, N: Node<'a>>(node: N, origin: &Origin) -> Option<Defective> {
    let kind = node.text_at(&["kind"])?;
    let (api, api_version) = (api_called(kind)?, node.string_at(&["apiVersion"]));
    let (group, _) = split_api_version(&api_version);
    // A CRD of someone else's may have the same kind.
    let is_its = group == api.kind.group
        || kind == api.kind.kind
            && (!group.contains('.')
                || group.ends_with(".k8s.io")
                || misspells(group, api.kind.group));
    let is_stored = ["uid", "resourceVersion"].map(|key| node.at(&["metadata", key]).is_some());
    let is_an_object = node.get("metadata").or(node.get("spec")).is_some();
    if !is_its || !is_an_object || is_stored.contains(&true) || node.entry("$patch").is_some() {
        return None;
    }
    let mut defects = defects(&Entry::root(node), api);
    if defects.is_empty() {
        return None;
    }
    defects.truncate(MOST);
    let unnamed = || Meta {
        kind: api.kind.group_kind(),
        origin: origin.clone(),
        at: node.get("kind").and_then(Node::place),
        ..Meta::of_crd("<no name>")
    };
    let named = decode::meta(node, api.kind.group_kind(), origin).filter(|it| !it.name.is_empty());
    Some(Defective {
        meta: named.unwrap_or_else(unnamed),
        consumer: api.consumer,
        api_version,
        defects,
    })
}

fn defects<'a, N: Node<'a>>(root: &Entry<'a, N>, api: &Api) -> Vec<Defect> {
    let (group, name) = split_api_version(root.text_at(&["apiVersion"]).unwrap_or_default());
    let mut versions = api.versions.iter();
    let version = versions.find(|it| it.name == name && group == api.kind.group);
    let mut found = Vec::from_iter(of_type(root, api, version));
    let Some(fields) = version.and_then(|it| it.fields) else {
        return found;
    };
    let mut walk = Walk {
        root: root.clone(),
        table: Type::Object(fields),
        served: match api.kind.group.contains('.') {
            true => Served::ByCrd,
            false => Served::BuiltIn,
        },
        of_form: Vec::new(),
        of_values: Vec::new(),
    };
    walk.visit(root, walk.table);
    let (mut of_form, mut of_values) = (walk.of_form, walk.of_values);
    match api.kind {
        ApiKind::HPA => hpa::explain_old_fields(root, name, &mut of_form),
        ApiKind::PDB => pdb::explain_bare_labels(root, &mut of_form),
        _ => {}
    }
    // What is missing is then mostly what stands in the wrong place.
    let is_unreadable = of_form.iter().any(|it| it.releases == Releases::All);
    found.extend(of_form);
    if is_unreadable {
        return found;
    }
    metadata::check(root, api.naming, &mut of_values);
    if let Some(spec) = root.field("spec").filter(|it| !it.is_unfilled()) {
        match api.kind {
            ApiKind::HPA => hpa::validate(root, &spec, &mut of_values),
            ApiKind::PDB => pdb::validate(&spec, &mut of_values),
            ApiKind::SCALED_OBJECT => keda::validate_scaled_object(root, &spec, &mut of_values),
            ApiKind::SCALED_JOB => keda::validate_scaled_job(&spec, &mut of_values),
            _ => vpa::validate(&spec, &mut of_values),
        }
    }
    found.extend(of_values);
    found
}

/// A kind or a version that some release does not serve.
fn of_type<'a, N: Node<'a>>(
    root: &Entry<'a, N>,
    api: &Api,
    version: Option<&ApiVersion>,
) -> Option<Defect> {
    let (kind, real) = (root.field("kind")?, api.kind.kind);
    let right = format!("{}/{}", api.kind.group, api.versions.first()?.name);
    let Some(written) = root.field("apiVersion").filter(|it| it.text() != Some("")) else {
        let lack = root.lacks("apiVersion", Judge::Kubectl, "apiVersion not set");
        return Some(lack.help(format!("set apiVersion to {right}")));
    };
    let (own, named) = (kind.text()?, written.literal()?);
    let words = || format!("no matches for kind {own:?} in version {named:?}");
    if own != real {
        let defect = kind.refused(format!("there is no kind {own}"), Judge::Kubectl, &words());
        return Some(
            defect
                .help(format!("write {real}"))
                .fixed_by([kind.becoming(real)]),
        );
    }
    let (releases, message) = match version {
        None => (
            Releases::All,
            format!("no cluster serves {real} as {named}"),
        ),
        Some(version) => {
            let since = version.gone_in?;
            (
                Releases::From(since),
                format!("{named} is gone since Kubernetes {since}"),
            )
        }
    };
    let defect = written
        .refused(message, Judge::Kubectl, &words())
        .in_releases(releases);
    let defect = defect.help(format!("write {right}"));
    let defect = defect.fixed_by([written.becoming(right)]);
    Some(match api.kind {
        ApiKind::HPA => hpa::explain_upgrade(root, defect),
        ApiKind::PDB => pdb::explain_upgrade(root, defect),
        _ => defect,
    })
}
