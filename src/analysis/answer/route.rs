//! The way from a subject to an object's `/scale`, and the links on it.

use std::cell::OnceCell;

use super::LinkState;
use super::evidence::Observation;
use crate::analysis::autoscaler::ScaleTarget;
use crate::analysis::context::Context;
use crate::analysis::crd::ScaleSubresource;
use crate::analysis::headroom::Reach;
use crate::analysis::model::{
    About, ApiKind, Capability, Consumer, Finding, GroupKind, Link, Meta, Object, ObjectKey,
    Resource, Subject,
};
use crate::analysis::pdb::{PdbPods, PodOwner};
use crate::analysis::rules;
use crate::analysis::workload::{Replicas, Scaled};

#[derive(Default)]
pub(super) struct Route<'a> {
    /// `None` when the subject is the object itself.
    pub(super) consumer: Option<&'static Consumer>,
    /// `None` for a PDB, which has a route of its own to each owner of its pods.
    pub(super) target: Option<ObjectKey>,
    /// The version that the consumer names.
    pub(super) named: Option<&'a str>,
    pub(super) served: Option<Served>,
    pub(super) subresource: Option<&'a ScaleSubresource<'a>>,
    pub(super) scaled: Option<Scaled<'a>>,
    pub(super) autoscalers: Vec<&'a ScaleTarget<'a>>,
    pub(super) pdb: Option<PdbPods<'a>>,
    /// How far the object can be scaled, where no autoscaler drives it.
    pub(super) by_hand: OnceCell<Option<Reach>>,
}

/// The target's type, in the version that scale clients use.
pub(super) struct Served {
    pub(super) name: String,
    pub(super) version: String,
    pub(super) has_scale: bool,
}

impl Served {
    /// With no CRD, the custom type of a saved object is taken to scale.
    fn of(
        cx: &Context<'_>,
        kind: &GroupKind,
        subresource: Option<&ScaleSubresource<'_>>,
        object: Option<&Object>,
    ) -> Option<Self> {
        let of_resource = |it: &Resource| Self {
            name: it.name(),
            version: it.version.clone(),
            has_scale: it.has_scale,
        };
        match (cx.cluster(), subresource, ApiKind::of(kind)) {
            (Some(_), ..) => cx.preferred(kind).map(of_resource),
            (_, Some(it), _) => Some(Self {
                name: it.crd.meta.name.clone(),
                version: it.version.name.clone(),
                has_scale: it.scales(),
            }),
            (.., Some(known)) => Some(of_resource(&known.resource())),
            _ => object.map(|it| Self {
                name: kind.to_string(),
                version: it.version.clone(),
                has_scale: !kind.is_built_in(),
            }),
        }
    }
}

impl<'a> Route<'a> {
    fn to(cx: &'a Context<'a>, target: ObjectKey, scaled: Option<Scaled<'a>>, from: &Meta) -> Self {
        let subresource = cx
            .copies(&target.kind, from)
            .first()
            .and_then(|it| it.preferred());
        Self {
            served: Served::of(cx, &target.kind, subresource, scaled.map(|it| it.object)),
            target: Some(target),
            subresource,
            scaled,
            ..Self::default()
        }
    }

    pub(super) fn of_autoscaler(cx: &'a Context<'a>, found: &'a ScaleTarget<'a>) -> Self {
        let autoscaler = found.autoscaler;
        Self {
            consumer: Some(autoscaler.consumer),
            named: Some(&autoscaler.target.version),
            autoscalers: vec![found],
            ..Self::to(cx, autoscaler.target_key(), found.scaled, &autoscaler.meta)
        }
    }

    pub(super) fn of_object(cx: &'a Context<'a>, object: &'a Object) -> Self {
        let meta = &object.meta;
        Self {
            autoscalers: cx.autoscalers_of(meta).collect(),
            ..Self::to(cx, meta.key(), Some(cx.scaled(object)), meta)
        }
    }

    pub(super) fn of_pdb(pdb: PdbPods<'a>) -> Self {
        Self {
            consumer: Some(pdb.pdb.consumer),
            pdb: Some(pdb),
            ..Self::default()
        }
    }

    pub(super) fn of_pod_owner(
        cx: &'a Context<'a>,
        PodOwner { pdb, reference, .. }: PodOwner<'a>,
    ) -> Self {
        let scaled = cx.resolve(reference, &pdb.meta).map(|it| cx.scaled(it));
        Self {
            consumer: Some(pdb.consumer),
            named: Some(&reference.version),
            ..Self::to(cx, reference.seen_from(&pdb.meta), scaled, &pdb.meta)
        }
    }

    fn is_to_a_pod_owner(&self) -> bool {
        self.pdb.is_none() && self.consumer.is_some_and(|it| !it.is_autoscaler())
    }

    /// Each link, in the order in which the subject depends on them.
    pub(super) fn observe(&self, cx: &'a Context<'a>) -> Vec<(Link, Observation)> {
        if let Some(pdb) = self.pdb {
            return super::budget::links(cx, pdb);
        }
        let mut links = vec![
            (Link::Target, self.target(cx)),
            (Link::Version, self.version()),
            (Link::Scale, self.scale()),
        ];
        if self.is_to_a_pod_owner() {
            let selector =
                Observation::not_needed("a PDB needs none, as long as what is there parses");
            let brief = |(link, seen): (Link, Observation)| {
                let is_routine = seen.is_routine || seen.state == LinkState::Ok;
                (link, seen.routine_if(is_routine))
            };
            return links
                .into_iter()
                .chain([(Link::Selector, selector)])
                .map(brief)
                .collect();
        }
        let replicas = self.replicas(cx);
        links.extend([
            (Link::CurrentCount, self.current_count()),
            (Link::Selector, self.selector()),
            (Link::Pods, self.pods(cx)),
            (Link::Writes, self.writes(cx)),
            (Link::OtherWriters, self.other_writers(cx)),
            (Link::Metrics, self.metrics(cx, replicas.as_ref())),
            (Link::Controller, self.controller(cx)),
            (Link::Count, self.count(cx, replicas.as_ref())),
            (Link::Operator, super::arrival::operator(replicas.as_ref())),
            (Link::Arrival, self.arrival(cx, replicas.as_ref())),
            (Link::Headroom, self.headroom(cx)),
            (Link::Load, self.load(cx, replicas.as_ref())),
            (Link::Applied, self.applied(cx)),
        ]);
        links
    }

    /// Whether the subject's claim is about the count. A VPA's is not.
    pub(super) fn moves_count(&self) -> bool {
        self.consumer.is_none_or(Consumer::is_horizontal)
    }

    pub(super) fn replicas(&self, cx: &Context<'a>) -> Option<Replicas<'a>> {
        cx.replicas(self.scaled.filter(|_| self.moves_count())?.object)
    }

    /// The autoscaler that moves the count: one that is not paused, if there is one.
    pub(super) fn driver(&self) -> Option<&'a ScaleTarget<'a>> {
        let horizontal = self
            .autoscalers
            .iter()
            .copied()
            .filter(|it| it.autoscaler.is_horizontal());
        horizontal.min_by_key(|it| it.autoscaler.pause().is_some())
    }

    /// The autoscaler whose own word the claim rests on.
    pub(super) fn principal(&self) -> Option<&'a ScaleTarget<'a>> {
        self.driver()
            .or(self.consumer.and(self.autoscalers.first().copied()))
    }

    pub(super) fn needs_selector(&self) -> bool {
        self.autoscalers
            .iter()
            .any(|it| it.autoscaler.needs(Capability::Selector))
    }

    pub(super) fn lacks_subresource(&self) -> bool {
        self.served.as_ref().is_some_and(|served| !served.has_scale)
    }

    /// The consumers whose findings count, beside those of the target and its CRD.
    pub(super) fn users(&self, cx: &'a Context<'a>) -> Vec<Subject> {
        let object = self.scaled.filter(|_| self.consumer.is_none());
        let counting = object
            .into_iter()
            .flat_map(|it| cx.pod_owners.counting(&it.object.meta));
        let pdbs = counting
            .chain(self.pdb.map(|it| it.pdb))
            .map(|pdb| &pdb.meta);
        let autoscalers = self.autoscalers.iter().map(|it| &it.autoscaler.meta);
        autoscalers.chain(pdbs).map(Meta::subject).collect()
    }

    /// Whether a finding matters to the consumer that was asked about. With none, every finding does.
    pub(super) fn cares_for(&self, finding: &Finding) -> bool {
        let is_harmless = finding.broken().is_empty() && finding.at_risk().next().is_none();
        let is_moot = rules::is_about_the_selector(finding) && !self.needs_selector();
        self.consumer.is_none_or(|consumer| {
            (finding.touches(consumer) || is_harmless && consumer.is_autoscaler()) && !is_moot
        })
    }

    /// Whether a finding is about the target or its type, in the version that is used.
    pub(super) fn leads_to(&self, finding: &Finding) -> bool {
        let Some(served) = &self.served else {
            return false;
        };
        let (crd, version) = (finding.part.crd.as_ref(), finding.part.version.as_ref());
        let is_target = self
            .scaled
            .is_some_and(|it| it.object.meta.subject() == finding.subject);
        crd.is_none_or(|crd| served.name == *crd)
            && version.is_none_or(|version| served.version == *version)
            && (is_target || crd.is_some() && finding.subject.namespace.is_none())
    }

    /// Whether a finding on the way belongs on this route. Of a PDB's owners, each shows its own.
    pub(super) fn shows(&self, finding: &Finding) -> bool {
        match (&finding.part.about, &self.target) {
            (Some(About::Owner { kind, name }), target) => target
                .as_ref()
                .is_some_and(|it| *kind == it.kind && *name == it.name),
            _ => {
                !self.is_to_a_pod_owner()
                    || self.leads_to(finding)
                    || finding.subject.kind == ApiKind::PDB.kind
            }
        }
    }
}
