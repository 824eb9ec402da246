//! Sorts the input by what becomes of it in the sandbox.

use std::collections::{BTreeSet, HashSet};

use serde_json::Value;

use crate::analysis::consumers;
use crate::analysis::crd::Definition;
use crate::analysis::decode::Node;
use crate::analysis::model::{
    Bounds, CRD_GROUP, CRD_KIND, FieldPath, GroupKind, PerPath, Proof, ProofOutcome, Verdict,
};
use crate::commands::prove::candidate::Candidate;
use crate::files::WholeDocument;

/// A type that the operator is to scale, in the version that scale clients use.
pub(super) struct Subject<'a> {
    pub(super) candidate: &'a Candidate<'a>,
    pub(super) version: &'a str,
    /// Those that work.
    pub(super) paths: PerPath<Option<FieldPath>>,
    pub(super) bounds: Bounds,
}

#[derive(Default)]
pub(super) struct Plan<'a> {
    pub(super) subjects: Vec<Subject<'a>>,
    /// Of the versions that scale and are no subject.
    pub(super) passed_over: Vec<Proof>,
    /// One for each name.
    pub(super) definitions: Vec<&'a Value>,
    pub(super) webhook_configurations: Vec<&'a WholeDocument>,
    pub(super) prerequisites: Vec<&'a WholeDocument>,
    /// What would run the operator a second time, fight the steps or call a server that is not there.
    pub(super) left_out: Vec<&'a WholeDocument>,
}

impl Subject<'_> {
    pub(super) fn proof(&self, outcome: ProofOutcome) -> Proof {
        self.candidate.proof(self.version, outcome)
    }
}

impl<'a> Plan<'a> {
    pub(super) fn new(candidates: &'a [Candidate<'a>], documents: &'a [WholeDocument]) -> Self {
        let mut plan = Self::default();
        // A rendering has the conversion webhook that its base lacks.
        let mut candidates = Vec::from_iter(candidates);
        candidates.sort_by_key(|candidate| !candidate.crd.converts);
        let mut names = HashSet::new();
        for candidate in candidates {
            let is_installed = candidate.why_not_installable().is_none()
                && names.insert(candidate.crd.meta.name.as_str());
            if is_installed {
                plan.definitions.push(candidate.document);
            }
            plan.add_versions(candidate, is_installed);
        }
        for document in documents {
            let kind = &document.of.kind;
            let is_its_type = |subject: &Subject<'_>| subject.candidate.crd.kind == *kind;
            if kind.is(CRD_GROUP, CRD_KIND) {
                let is_whole =
                    document.of.version == "v1" && document.json["spec"]["names"].is_object();
                let is_new = is_whole && names.insert(name(&document.json));
                plan.definitions.extend(is_new.then_some(&document.json));
            } else if kind.group == "admissionregistration.k8s.io"
                && kind.kind.ends_with("WebhookConfiguration")
            {
                plan.webhook_configurations.push(document);
            } else if plan.is_unwanted(document) {
                plan.left_out.push(document);
            } else if !plan.subjects.iter().any(is_its_type) {
                plan.prerequisites.push(document);
            }
        }
        plan
    }

    fn add_versions(&mut self, candidate: &'a Candidate<'a>, is_installed: bool) {
        let definition = Definition::new(candidate.crd, &[]);
        for subresource in definition.served().filter(|it| it.version.scale.is_some()) {
            let subject = Subject {
                candidate,
                version: &subresource.version.name,
                paths: PerPath::from_fn(|scale_path| subresource.working_path(scale_path).cloned()),
                bounds: subresource.bounds().cloned().unwrap_or_default(),
            };
            let skipped = |reason: &str| ProofOutcome::Skipped(reason.to_owned());
            let outcome = match candidate.why_not_installable() {
                Some(reason) => ProofOutcome::Unproved(reason.to_owned()),
                None if !is_installed => skipped("another copy of this CRD was installed"),
                None if !subresource.is_preferred() => {
                    skipped("the operator is proved through the version that scale clients prefer")
                }
                None if subresource.verdict() == Verdict::Broken => skipped("the type is broken"),
                None => {
                    self.subjects.push(subject);
                    continue;
                }
            };
            self.passed_over.push(subject.proof(outcome));
        }
    }

    fn samples(&self) -> impl Iterator<Item = &'a WholeDocument> {
        (self.subjects.iter()).flat_map(|subject| subject.candidate.samples.iter().copied())
    }

    /// Whether a document is in the API group of one of the input's CRDs.
    pub(super) fn defines(&self, document: &WholeDocument) -> bool {
        (self.definitions.iter()).any(|crd| crd["spec"]["group"] == document.of.kind.group)
    }

    fn is_unwanted(&self, document: &WholeDocument) -> bool {
        let (kind, name) = (&document.of.kind, name(&document.json));
        // A sample may take its pod template from a workload.
        let is_named = || (self.samples()).any(|it| refers_to(&it.json["spec"], kind, name));
        consumers::horizontal_kinds().any(|it| it == *kind)
            || kind.is("apiregistration.k8s.io", "APIService")
            || (kind.is_workload() || kind.is("", "Pod")) && !is_named()
    }

    /// Where objects go that name no namespace.
    pub(super) fn namespace(&self) -> &'a str {
        let first = self.samples().next();
        (first.and_then(|sample| namespace(&sample.json))).unwrap_or("default")
    }

    /// Where the operator's own Deployment would run.
    fn own_namespace(&self) -> &'a str {
        let deployment = (self.left_out.iter()).find(|it| it.of.kind.is("apps", "Deployment"));
        (deployment.and_then(|it| namespace(&it.json))).unwrap_or(self.namespace())
    }

    pub(super) fn namespaces(&self) -> BTreeSet<&'a str> {
        let documents = self.samples().chain(self.prerequisites.iter().copied());
        let named = documents.filter_map(|document| namespace(&document.json));
        named.chain([self.own_namespace()]).collect()
    }

    /// What the operator's Deployment would tell it through the downward API.
    pub(super) fn variables(&self) -> [(&'static str, &'a str); 7] {
        let (shared, own) = (self.namespace(), self.own_namespace());
        let mut named = self.samples().filter_map(|sample| namespace(&sample.json));
        let is_shared = named.all(|namespace| namespace == shared);
        [
            ("WATCH_NAMESPACE", if is_shared { shared } else { "" }),
            ("POD_NAMESPACE", own),
            ("OPERATOR_NAMESPACE", own),
            ("SYSTEM_NAMESPACE", own),
            ("MY_POD_NAMESPACE", own),
            ("NAMESPACE", own),
            ("POD_NAME", "operator"),
        ]
    }
}

pub(super) fn name(object: &Value) -> &str {
    object.text_at(&["metadata", "name"]).unwrap_or_default()
}

pub(super) fn namespace(object: &Value) -> Option<&str> {
    (object.text_at(&["metadata", "namespace"])).filter(|name| !name.is_empty())
}

fn refers_to(value: &Value, kind: &GroupKind, name: &str) -> bool {
    let members = value.entries().into_iter().map(|(_, member)| member);
    value["kind"] == kind.kind && value["name"] == name
        || (members.chain(value.items())).any(|below| refers_to(below, kind, name))
}
