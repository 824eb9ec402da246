//! The way from what was asked about to an object's `/scale`.

use crate::analysis::autoscaler::ScaleTarget;
use crate::analysis::context::Context;
use crate::analysis::crd::{PathState, ScaleSubresource};
use crate::analysis::model::{
    About, Consumer, Discovery, Finding, Link, Meta, ObjectKey, Resource, SelectPolicy, Subject,
};
use crate::analysis::pdb::PdbPods;
use crate::analysis::workload::Scaled;

/// One way from the subject to an object's `/scale`. A PDB has one for each owner of its pods.
pub(super) struct Walk<'a> {
    /// `None` when the subject is the object itself.
    pub(super) consumer: Option<&'static Consumer>,
    pub(super) target: Option<ObjectKey>,
    /// The version that the consumer names.
    pub(super) named: Option<&'a str>,
    pub(super) resource: Option<&'a Resource>,
    pub(super) subresource: Option<&'a ScaleSubresource<'a>>,
    pub(super) scaled: Option<Scaled<'a>>,
    pub(super) autoscalers: Vec<&'a ScaleTarget<'a>>,
    pub(super) guard: Option<PdbPods<'a>>,
    /// False for all but the last of a PDB's walks, which leads on to its arithmetic.
    is_last: bool,
    /// Whose findings count, beside those of the target and its CRD.
    users: Vec<Subject>,
}

impl<'a> Walk<'a> {
    fn to(
        cx: &'a Context<'a>,
        discovery: &'a Discovery,
        target: Option<ObjectKey>,
        consumer: Option<&'static Consumer>,
    ) -> Self {
        let resource = target
            .as_ref()
            .and_then(|target| discovery.preferred(&target.kind));
        let object = resource
            .zip(target.as_ref())
            .and_then(|(resource, target)| {
                let in_place =
                    |meta: &Meta| !resource.namespaced || meta.namespace == target.namespace;
                let versions = cx.inventory.objects.iter().filter(|object| {
                    object.meta.kind == target.kind
                        && object.meta.name == target.name
                        && in_place(&object.meta)
                });
                versions.min_by_key(|object| object.version != resource.version)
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
            scaled: object.zip(resource).map(|(object, resource)| {
                if object.version == resource.version || cx.cluster().is_none() {
                    cx.scaled(object)
                } else {
                    Scaled::bare(object)
                }
            }),
            autoscalers: Vec::new(),
            guard: None,
            is_last: true,
            users: Vec::new(),
        }
    }

    pub(super) fn all(
        cx: &'a Context<'a>,
        discovery: &'a Discovery,
        subject: &ObjectKey,
    ) -> Vec<Self> {
        let is_subject = |meta: &Meta| meta.key() == *subject;
        if let Some(found) = cx.targets.iter().find(|found| {
            is_subject(&found.autoscaler.meta) || found.hpa.is_some_and(|hpa| is_subject(&hpa.meta))
        }) {
            let autoscaler = found.autoscaler;
            let walk = Self::to(
                cx,
                discovery,
                Some(autoscaler.target_key()),
                Some(autoscaler.consumer),
            );
            return vec![Self {
                named: Some(&autoscaler.target.version),
                autoscalers: vec![found],
                users: vec![autoscaler.meta.subject()],
                ..walk
            }];
        }
        if let Some(guard) = cx.pdbs().find(|guard| is_subject(&guard.pdb.meta)) {
            let pdb = guard.pdb;
            let walk = |target| Self {
                guard: Some(guard),
                is_last: false,
                users: vec![pdb.meta.subject()],
                ..Self::to(cx, discovery, target, Some(pdb.consumer))
            };
            let pod_owners = cx
                .pod_owners
                .iter()
                .filter(|pod_owner| is_subject(&pod_owner.pdb.meta));
            let mut walks: Vec<Self> = pod_owners
                .map(|pod_owner| Self {
                    named: Some(&pod_owner.reference.version),
                    ..walk(Some(pod_owner.reference.seen_from(&pdb.meta)))
                })
                .collect();
            let last = walks.pop().unwrap_or_else(|| walk(None));
            walks.push(Self {
                is_last: true,
                ..last
            });
            return walks;
        }
        let mut walk = Self::to(cx, discovery, Some(subject.clone()), None);
        let Some(meta) = walk.scaled.map(|scaled| &scaled.object.meta) else {
            return Vec::new();
        };
        walk.autoscalers = cx.autoscalers_of(meta).collect();
        let pdbs = cx.pod_owners.counting(meta).map(|pdb| pdb.meta.subject());
        walk.users = walk
            .autoscalers
            .iter()
            .map(|found| found.autoscaler.meta.subject())
            .chain(pdbs)
            .collect();
        vec![walk]
    }

    pub(super) fn links(&self) -> Vec<Link> {
        use Link as S;
        let (first, rest): (&[Link], &[Link]) = match (self.guard, &self.target) {
            (Some(_), None) => (&[S::Pods, S::Scale], &[S::Controller, S::Budget]),
            (Some(_), Some(_)) => (
                &[S::Pods, S::Target, S::Version, S::Scale, S::Selector],
                &[S::Controller, S::Budget],
            ),
            (None, _) => (
                &[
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
                &[S::Controller, S::Count, S::Operator, S::Arrival, S::Applied],
            ),
        };
        first
            .iter()
            .chain(rest.iter().filter(|_| self.is_last))
            .copied()
            .collect()
    }

    /// Whether a finding is about something on this way, in the version that is used.
    pub(super) fn covers(&self, finding: &Finding) -> bool {
        if self.users.contains(&finding.subject)
            || finding
                .also
                .as_deref()
                .is_some_and(|it| self.users.contains(it))
        {
            return match &finding.about {
                Some(About::Owner { kind, name }) => self
                    .target
                    .as_ref()
                    .is_some_and(|it| *kind == it.kind && *name == it.name),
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
        is_of_type
            && is_in_version
            && (is_target || finding.crd.is_some() && finding.subject.namespace.is_none())
    }

    pub(super) fn is_one_way(&self) -> bool {
        let behaviors = self
            .autoscalers
            .iter()
            .filter_map(|it| it.hpa?.options().behavior.as_ref());
        behaviors
            .flat_map(|it| [&it.up, &it.down])
            .any(|rules| rules.select == SelectPolicy::Disabled)
    }

    /// The first of its autoscalers that moves the count.
    pub(super) fn driver(&self) -> Option<&'a ScaleTarget<'a>> {
        self.autoscalers
            .iter()
            .copied()
            .find(|it| it.autoscaler.is_horizontal())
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
                "\"Internal error\" means that the object has nothing at specReplicasPath: its \
                 count is unset, or the path is wrong"
            }
            Some(_) => {
                "\"Internal error\" is no fault of the server: specReplicasPath does not reach the \
                 count"
            }
        }
    }
}
