//! The way from what was asked about to an object's `/scale`.

use super::Stage;
use crate::analysis::model::{
    About, CRD_KIND, Condition, Consumer, Finding, Meta, ObjectKey, PathState, Pdb, Resource,
    ScaleSubresource, Subject,
};
use crate::analysis::rules::{Context, Link, Scaled};

/// One way from the subject to an object's `/scale`. A PDB has one for each owner of its pods.
pub(super) struct Walk<'a> {
    /// `None` when the subject is the object itself.
    pub(super) consumer: Option<Consumer>,
    pub(super) target: Option<ObjectKey>,
    /// The version that the consumer names.
    pub(super) named: Option<&'a str>,
    pub(super) resource: Option<&'a Resource>,
    pub(super) subresource: Option<&'a ScaleSubresource<'a>>,
    pub(super) scaled: Option<Scaled<'a>>,
    pub(super) links: Vec<&'a Link<'a>>,
    pub(super) pdb: Option<&'a Pdb>,
    /// Whose findings count, beside those of the target and its CRD.
    users: Vec<Subject>,
}

impl<'a> Walk<'a> {
    fn to(cx: &'a Context<'a>, target: Option<ObjectKey>, consumer: Option<Consumer>) -> Self {
        let resource = target
            .as_ref()
            .and_then(|target| cx.cluster()?.discovery.preferred(&target.kind));
        let object = resource
            .zip(target.as_ref())
            .and_then(|(resource, target)| {
                let in_place =
                    |meta: &Meta| !resource.namespaced || meta.namespace == target.namespace;
                let mut objects = cx
                    .inventory
                    .objects
                    .iter()
                    .filter(|object| object.version == resource.version);
                objects.find(|object| {
                    object.meta.kind == target.kind
                        && object.meta.name == target.name
                        && in_place(&object.meta)
                })
            });
        let definition = cx.definitions.iter().find(|definition| {
            target
                .as_ref()
                .is_some_and(|target| definition.crd.kind == target.kind)
        });
        Self {
            consumer,
            target,
            named: None,
            resource,
            subresource: definition.and_then(|definition| definition.preferred()),
            scaled: object.map(|object| cx.scaled(object)),
            links: Vec::new(),
            pdb: None,
            users: Vec::new(),
        }
    }

    pub(super) fn all(cx: &'a Context<'a>, subject: &ObjectKey) -> Vec<Self> {
        let is_subject = |meta: &Meta| meta.key() == *subject;
        if let Some(link) = cx.links.iter().find(|link| {
            is_subject(&link.autoscaler.meta) || link.hpa.is_some_and(|hpa| is_subject(&hpa.meta))
        }) {
            let autoscaler = link.autoscaler;
            let walk = Self::to(cx, Some(autoscaler.target_key()), Some(autoscaler.consumer));
            return vec![Self {
                named: Some(&autoscaler.target.version),
                links: vec![link],
                users: vec![autoscaler.meta.subject()],
                ..walk
            }];
        }
        if let Some(pdb) = cx.inventory.pdbs.iter().find(|pdb| is_subject(&pdb.meta)) {
            let walk = |target| Self {
                pdb: Some(pdb),
                users: vec![pdb.meta.subject()],
                ..Self::to(cx, target, Some(Consumer::Pdb))
            };
            let claims = cx.claims.iter().filter(|claim| is_subject(&claim.pdb.meta));
            let walks: Vec<Self> = claims
                .map(|claim| Self {
                    named: Some(&claim.owner.version),
                    ..walk(Some(claim.owner.seen_from(&pdb.meta)))
                })
                .collect();
            return if walks.is_empty() {
                vec![walk(None)]
            } else {
                walks
            };
        }
        let mut walk = Self::to(cx, Some(subject.clone()), None);
        let Some(meta) = walk.scaled.map(|scaled| &scaled.object.meta) else {
            return Vec::new();
        };
        walk.links = cx.links_to(meta).collect();
        let pdbs = cx.claims_on(meta).map(|claim| claim.pdb.meta.subject());
        walk.users = walk
            .links
            .iter()
            .map(|link| link.autoscaler.meta.subject())
            .chain(pdbs)
            .collect();
        vec![walk]
    }

    pub(super) fn stages(&self) -> &'static [Stage] {
        use Stage as S;
        match (self.pdb, &self.target) {
            (Some(_), None) => &[S::Pods, S::Scale],
            (Some(_), Some(_)) => &[S::Pods, S::Target, S::Version, S::Scale, S::Selector],
            _ => &[
                S::Target,
                S::Version,
                S::Scale,
                S::CurrentCount,
                S::Selector,
                S::Pods,
                S::Writes,
                S::OtherWriters,
                S::Metrics,
            ],
        }
    }

    /// Whether a finding is about something on this way, in the version that is used.
    pub(super) fn covers(&self, finding: &Finding) -> bool {
        let Some(target) = &self.target else {
            return false;
        };
        if self.users.contains(&finding.subject) {
            return match &finding.about {
                Some(About::Owner { kind, name }) => *kind == target.kind && *name == target.name,
                _ => true,
            };
        }
        let is_of_type = finding.crd.as_ref().is_none_or(|crd| {
            self.resource
                .is_some_and(|resource| resource.name() == *crd)
        });
        let is_in_version = finding.version.as_ref().is_none_or(|version| {
            self.resource
                .is_some_and(|resource| resource.version == *version)
        });
        let is_target = self
            .scaled
            .is_some_and(|scaled| scaled.object.meta.subject() == finding.subject);
        is_of_type && is_in_version && (is_target || finding.subject.kind == CRD_KIND)
    }

    /// The conditions of the consumers on this way, each with its holder.
    pub(super) fn conditions(&self) -> Vec<(&'a Meta, &'a Condition)> {
        let autoscalers = self.links.iter().flat_map(|link| {
            let own_hpa = link.hpa.filter(|hpa| !std::ptr::eq(*hpa, link.autoscaler));
            std::iter::once(link.autoscaler)
                .chain(own_hpa)
                .map(|autoscaler| (&autoscaler.meta, &autoscaler.status.conditions))
        });
        let holders = autoscalers.chain(self.pdb.map(|pdb| (&pdb.meta, &pdb.conditions)));
        holders
            .flat_map(|(meta, conditions)| {
                conditions.iter().map(move |condition| (meta, condition))
            })
            .collect()
    }

    pub(super) fn lacks_subresource(&self) -> bool {
        self.resource.is_some_and(|resource| !resource.has_scale)
    }

    /// What "the spec replicas field does not exist" means here.
    pub(super) fn cause_of_missing_count(&self) -> &'static str {
        match self.subresource.map(|subresource| &subresource.paths.spec) {
            Some(PathState::Sound) => {
                "\"Internal error\" is no fault of the server: this object leaves its count unset"
            }
            Some(PathState::Undeclared) | None => {
                "\"Internal error\" means that the object has nothing at specReplicasPath: its count is unset, or the path is wrong"
            }
            Some(_) => {
                "\"Internal error\" is no fault of the server: specReplicasPath does not reach the count"
            }
        }
    }
}
