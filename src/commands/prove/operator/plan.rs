//! Sorts the input by what becomes of it in the sandbox.

use std::collections::HashSet;

use serde_json::Value;

use super::account::Account;
use super::certificate::CertificateVolume;
use crate::analysis::consumers;
use crate::analysis::crd::Definition;
use crate::analysis::decode::Node;
use crate::analysis::model::{
    Bounds, CRD_GROUP, CRD_KIND, FieldPath, PerPath, Proof, ProofOutcome, Verdict, version_priority,
};
use crate::commands::prove::candidate::Candidate;
use crate::files::WholeDocument;

/// Each is waited for in turn.
const MOST_PARENTS: usize = 3;

/// A type that the operator is to scale, in the best version that scales.
pub(super) struct Subject<'a> {
    pub(super) candidate: &'a Candidate<'a>,
    pub(super) version: &'a str,
    /// Whether an HPA goes through that version.
    pub(super) is_preferred: bool,
    /// Those that work.
    pub(super) paths: PerPath<Option<FieldPath>>,
    pub(super) bounds: Bounds,
    /// The best first.
    pub(super) samples: Vec<&'a WholeDocument>,
    /// Where it has no sample: objects of other kinds, from which the operator may make one.
    pub(super) parents: Vec<&'a WholeDocument>,
    /// Whether the user has named it, or an autoscaler in the input does.
    pub(super) is_meant_to_be_scaled: bool,
    /// Where its object goes, and what that needs.
    pub(super) namespace: &'a str,
}

#[derive(Default)]
pub(super) struct Plan<'a> {
    pub(super) subjects: Vec<Subject<'a>>,
    /// Of the versions that scale and are no subject.
    pub(super) passed_over: Vec<Proof>,
    /// One for each name.
    pub(super) definitions: Vec<&'a Value>,
    pub(super) webhook_configurations: Vec<&'a WholeDocument>,
    /// All else.
    pub(super) objects: Vec<&'a WholeDocument>,
    pub(super) account: Option<Account<'a>>,
    pub(super) certificate: Option<CertificateVolume<'a>>,
}

impl<'a> Subject<'a> {
    pub(super) fn proof(&self, outcome: ProofOutcome) -> Proof {
        self.candidate.proof(self.version, outcome)
    }

    /// The object that is tried first.
    pub(super) fn first_choice(&self) -> Option<&'a WholeDocument> {
        self.samples.first().or(self.parents.first()).copied()
    }
}

impl<'a> Plan<'a> {
    pub(super) fn new(
        candidates: &'a [Candidate<'a>],
        documents: &'a [WholeDocument],
        as_admin: bool,
    ) -> Self {
        let mut plan = Self::default();
        // A rendering has the conversion webhook that its base lacks.
        let mut sorted = Vec::from_iter(candidates);
        sorted.sort_by_key(|candidate| !candidate.crd.converts);
        let mut names = HashSet::new();
        for candidate in sorted {
            let is_installed = candidate.why_not_installable().is_none()
                && names.insert(candidate.crd.meta.name.as_str());
            if is_installed {
                plan.definitions.push(candidate.document);
            }
            plan.add_versions(candidate, is_installed);
        }
        for document in documents {
            let kind = &document.of.kind;
            if kind.is(CRD_GROUP, CRD_KIND) {
                let is_whole =
                    document.of.version == "v1" && document.json["spec"]["names"].is_object();
                let is_new = is_whole && names.insert(name(&document.json));
                plan.definitions.extend(is_new.then_some(&document.json));
            } else if kind.group == "admissionregistration.k8s.io"
                && kind.kind.ends_with("WebhookConfiguration")
            {
                plan.webhook_configurations.push(document);
            } else {
                plan.objects.push(document);
            }
        }
        plan.certificate = CertificateVolume::find(&plan.objects);
        let mut subjects = std::mem::take(&mut plan.subjects);
        subjects.iter_mut().for_each(|it| plan.find_objects(it));
        if !as_admin {
            plan.account = Account::find(&plan.objects, &subjects);
        }
        for subject in subjects.iter_mut() {
            let places = plan.confined_to(subject);
            if let Some(first) = places
                .first()
                .filter(|_| !places.contains(&subject.namespace))
            {
                subject.namespace = first;
            }
        }
        Self { subjects, ..plan }
    }

    fn add_versions(&mut self, candidate: &'a Candidate<'a>, is_installed: bool) {
        let definition = Definition::new(candidate.crd, &[]);
        let mut scaling =
            Vec::from_iter(definition.served().filter(|it| it.version.scale.is_some()));
        scaling.sort_by_key(|it| (!it.is_preferred(), version_priority(&it.version.name)));
        let best = scaling.first().map(|it| it.version.name.clone());
        for subresource in scaling {
            let subject = Subject {
                candidate,
                version: &subresource.version.name,
                is_preferred: subresource.is_preferred(),
                paths: PerPath::from_fn(|scale_path| subresource.working_path(scale_path).cloned()),
                bounds: subresource.bounds().cloned().unwrap_or_default(),
                samples: candidate.samples.clone(),
                parents: Vec::new(),
                is_meant_to_be_scaled: candidate.is_named,
                namespace: "default",
            };
            let skipped = |reason: &str| ProofOutcome::Skipped(reason.to_owned());
            let better = best.as_ref().filter(|&best| best != subject.version);
            let outcome = match (candidate.why_not_installable(), better) {
                (Some(reason), _) => ProofOutcome::Unproved(reason.to_owned()),
                _ if !is_installed => {
                    skipped("it was not run, since another copy of this CRD was installed")
                }
                (_, Some(best)) => skipped(&format!(
                    "it was not run, since scale clients prefer {best}"
                )),
                _ if subresource.verdict() == Verdict::Broken => ProofOutcome::Broken,
                _ if subresource.only_count().is_some() => {
                    skipped("it was not run, since its schema allows only one count")
                }
                _ => {
                    self.subjects.push(subject);
                    continue;
                }
            };
            self.passed_over.push(subject.proof(outcome));
        }
    }

    fn find_objects(&self, subject: &mut Subject<'a>) {
        let (candidate, path) = (subject.candidate, subject.paths.spec.as_ref());
        let kind = &candidate.crd.kind;
        // What a generator leaves for the author to fill in has no count.
        let has_count =
            |it: &WholeDocument| path.is_some_and(|path| (&it.json).at(&path.segments()).is_some());
        subject.samples.sort_by_key(|it| !has_count(it));

        let autoscalers = Vec::from_iter(self.objects.iter().filter(|it| {
            consumers::horizontal_kinds().any(|known| known == it.of.kind)
                && it.json["spec"]["scaleTargetRef"]["kind"] == kind.kind
        }));
        subject.is_meant_to_be_scaled |= !autoscalers.is_empty();
        if subject.samples.is_empty() {
            let all = match candidate.chosen.is_empty() {
                true => &self.objects,
                false => &candidate.chosen,
            };
            let mut parents =
                Vec::from_iter(all.iter().filter(|it| it.of.kind.group == kind.group));
            parents.sort_by_key(|parent| {
                let is_beside = |it: &&&WholeDocument| it.origin.shares_file(&parent.origin);
                let has_its_name = kind.kind.starts_with(&parent.of.kind.kind);
                (!autoscalers.iter().any(is_beside), !has_its_name)
            });
            let mut kinds = HashSet::new();
            parents.retain(|it| kinds.insert(&it.of.kind));
            subject.parents = parents.into_iter().copied().take(MOST_PARENTS).collect();
        }
        let named = subject.first_choice().and_then(|it| namespace(&it.json));
        subject.namespace = named.unwrap_or(subject.namespace);
    }

    /// The subjects that can share a sandbox, for each sandbox that it takes. Each has a namespace
    /// to itself: samples are written to be applied alone, and often have the same names and labels.
    pub(super) fn turns(&self) -> Vec<Vec<&Subject<'a>>> {
        let mut turns: Vec<Vec<&Subject<'a>>> = Vec::new();
        for subject in &self.subjects {
            let keeps_apart = |other: &&Subject<'_>| {
                [subject, other]
                    .iter()
                    .all(|it| it.candidate.crd.namespaced)
                    && other.namespace != subject.namespace
            };
            match turns.iter_mut().find(|turn| turn.iter().all(keeps_apart)) {
                Some(turn) => turn.push(subject),
                None => turns.push(vec![subject]),
            }
        }
        turns
    }

    /// The only namespaces in which the operator may see a subject's type. Empty if there is no limit.
    pub(super) fn confined_to(&self, subject: &Subject<'_>) -> Vec<&'a str> {
        let group = &subject.candidate.crd.kind.group;
        self.account
            .as_ref()
            .map(|it| it.confined_to(group))
            .unwrap_or_default()
    }

    /// The CRD of a document, if the input has it.
    pub(super) fn definition_of(&self, document: &WholeDocument) -> Option<&'a Value> {
        let kind = &document.of.kind;
        let is_its = |crd: &&Value| {
            crd["spec"]["group"] == kind.group && crd["spec"]["names"]["kind"] == kind.kind
        };
        self.definitions.iter().copied().find(is_its)
    }

    /// Where the operator's own Deployment would run, if the input says so.
    pub(super) fn own_namespace(&self) -> Option<&'a str> {
        let deployment = (self.objects.iter()).find(|it| it.of.kind.is("apps", "Deployment"));
        let of_account = self.account.as_ref().map(|it| it.namespace);
        of_account.or(deployment.and_then(|it| namespace(&it.json)))
    }
}

/// Or the start of it, where the server is to make one up.
pub(super) fn name(object: &Value) -> &str {
    let mut names = ["name", "generateName"].into_iter();
    (names.find_map(|key| object.text_at(&["metadata", key]))).unwrap_or_default()
}

pub(super) fn namespace(object: &Value) -> Option<&str> {
    (object.text_at(&["metadata", "namespace"])).filter(|name| !name.is_empty())
}
