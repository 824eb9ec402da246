//! One object as its `/scale` shows it.

use std::collections::BTreeMap;

use super::Context;
use crate::analysis::model::{
    Consumer, Content, Field, Finding, Meta, Object, Party, Probe, Role, RuleId, Scalar, ScaleRead,
    ScaleSubresource, Selector, SelectorError, Severity,
};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Scaled<'a> {
    pub(crate) object: &'a Object,
    /// `None` for a type with no CRD in sight.
    pub(crate) subresource: Option<&'a ScaleSubresource<'a>>,
    pub(crate) read: Option<&'a ScaleRead>,
    pub(crate) probe: Option<&'a Probe>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum SelectorState {
    /// No path brings one through, or the input does not show it.
    Unknown,
    Empty,
    Invalid(String, SelectorError),
    Valid(Selector),
}

impl SelectorState {
    fn of(text: &str) -> Self {
        match Selector::parse_for_scale(text) {
            Ok(selector) if selector.is_empty() => Self::Empty,
            Ok(selector) => Self::Valid(selector),
            Err(error) => Self::Invalid(text.to_owned(), error),
        }
    }

    pub(crate) fn usable(self) -> Option<Selector> {
        match self {
            Self::Valid(selector) => Some(selector),
            _ => None,
        }
    }
}

impl<'a> Scaled<'a> {
    /// What the object holds at a path that works.
    pub(crate) fn field(&self, role: Role) -> Option<&'a Field> {
        match self.subresource {
            Some(subresource) => self.object.field(subresource.working_path(role)?),
            None if role == Role::Spec && self.object.meta.kind.is_scalable_workload() => {
                self.object.field(&role.usual_path())
            }
            None => None,
        }
    }

    /// The value at a path. A manifest gets the schema's defaults; a stored object has them.
    pub(crate) fn value(&self, role: Role) -> Option<Scalar> {
        let field = self.field(role)?;
        match field.content {
            Content::Value(ref value) => Some(value.clone()),
            Content::Absent { .. } if self.object.meta.origin.is_live() => None,
            Content::Absent { present } => self
                .subresource?
                .version
                .schema
                .default_at(&field.path, present),
        }
    }

    /// Whether the path works, the object could hold a value there, and it holds none.
    pub(crate) fn lacks(&self, role: Role) -> bool {
        let shows =
            |field: &Field| self.object.meta.origin.is_stored() || field.path.is_under("spec");
        self.field(role).is_some_and(shows) && self.value(role).is_none()
    }

    /// The desired or current count; a real read, being the later, has the last word.
    pub(crate) fn count(&self, role: Role) -> Option<i64> {
        match self.read {
            Some(ScaleRead::Answered(scale)) => Some(if role == Role::Spec {
                scale.desired
            } else {
                scale.current
            }),
            _ => self.value(role)?.integer(),
        }
    }

    pub(crate) fn selector(&self) -> SelectorState {
        if let Some(workload) = &self.object.workload {
            return workload
                .selector
                .clone()
                .map_or(SelectorState::Unknown, SelectorState::Valid);
        }
        if self
            .subresource
            .is_some_and(|subresource| subresource.working_path(Role::Selector).is_none())
        {
            return SelectorState::Unknown;
        }
        match (self.read, self.value(Role::Selector)) {
            (Some(ScaleRead::Answered(scale)), _) => SelectorState::of(&scale.selector),
            (_, Some(Scalar::Text(text))) => SelectorState::of(&text),
            _ if self.lacks(Role::Selector) => SelectorState::Empty,
            _ => SelectorState::Unknown,
        }
    }

    /// A finding on the object, at the field of `role`. It falls to whoever writes that field.
    pub(super) fn finding(
        &self,
        rule: RuleId,
        severity: Severity,
        role: Role,
        message: String,
    ) -> Finding {
        let mut finding = Finding::new(rule, severity, &self.object.meta, message);
        if let Some(field) = self.field(role) {
            finding = finding
                .at(&field.at)
                .fix_by(if field.path.is_under("spec") {
                    Party::User
                } else {
                    Party::Author
                });
        }
        let crd = self
            .subresource
            .map(|subresource| subresource.crd.meta.name.clone());
        Finding { crd, ..finding }.of_version(&self.object.version)
    }
}

impl<'a> Context<'a> {
    /// The object under the first copy of its CRD.
    pub(crate) fn scaled(&self, object: &'a Object) -> Scaled<'a> {
        let copies = self.copies(&object.meta.kind, &object.meta);
        self.scaled_under(
            object,
            copies
                .first()
                .and_then(|copy| copy.version(&object.version)),
        )
    }

    fn scaled_under(
        &self,
        object: &'a Object,
        subresource: Option<&'a ScaleSubresource<'a>>,
    ) -> Scaled<'a> {
        let answers = self
            .cluster()
            .map(|cluster| (cluster, (object.meta.key(), object.version.clone())));
        Scaled {
            object,
            subresource,
            read: answers
                .as_ref()
                .and_then(|(cluster, key)| cluster.reads.get(key)),
            probe: answers
                .as_ref()
                .and_then(|(cluster, key)| cluster.probes.get(key)),
        }
    }

    /// Runs an object rule. A finding must hold under every copy of the CRD, and an object
    /// that a cluster serves in several versions gets it once.
    pub(super) fn check_objects(
        &self,
        findings: &mut Vec<Finding>,
        check: impl Fn(Scaled<'a>) -> Option<Finding>,
    ) {
        let mut worst = BTreeMap::new();
        for object in self
            .inventory
            .objects
            .iter()
            .filter(|object| !object.meta.deleting)
        {
            let copies = self.copies(&object.meta.kind, &object.meta);
            let found = if copies.is_empty() {
                check(self.scaled_under(object, None))
            } else {
                super::for_all(copies, |copy| {
                    check(self.scaled_under(object, Some(copy.version(&object.version)?)))
                })
            };
            let Some(finding) = found else { continue };
            let key = (
                object.meta.key(),
                crate::analysis::model::reading_order(&object.meta.at),
            );
            let kept: &mut Finding = worst.entry(key).or_insert_with(|| finding.clone());
            if finding.severity > kept.severity {
                *kept = finding;
            }
        }
        findings.extend(worst.into_values());
    }

    /// Whether a field that a manifest leaves out may be set by a variant of it, a patch or a
    /// mutating webhook.
    pub(super) fn may_be_filled(&self, scaled: Scaled<'a>, role: Role) -> bool {
        let meta = &scaled.object.meta;
        let Some((subresource, field)) = scaled
            .subresource
            .zip(scaled.field(role))
            .filter(|_| !meta.origin.is_stored())
        else {
            return false;
        };
        let sets_it = |variant: &Object| {
            variant
                .field(&field.path)
                .is_some_and(|field| field.value().is_some())
        };
        self.inventory.is_patched(meta, field.path.last())
            || self.inventory.is_mutated(subresource.crd)
            || self
                .variants_of(meta)
                .any(|variant| !std::ptr::eq(variant, scaled.object) && sets_it(variant))
    }

    /// The first consumer of one of these kinds that surely goes through the object's `/scale`.
    pub(super) fn dependent(&self, scaled: Scaled<'a>, kinds: &[Consumer]) -> Option<&'a Meta> {
        self.dependents(scaled)
            .find(|(consumer, _)| kinds.contains(consumer))
            .map(|(_, meta)| meta)
    }

    fn dependents(&self, scaled: Scaled<'a>) -> impl Iterator<Item = (Consumer, &'a Meta)> {
        let meta = &scaled.object.meta;
        let in_use = self.cluster().is_none()
            || scaled
                .subresource
                .is_none_or(ScaleSubresource::is_preferred);
        let autoscalers = self
            .links_to(meta)
            .map(|link| (link.autoscaler.consumer, &link.autoscaler.meta));
        let pdbs = self
            .claims_on(meta)
            .map(|claim| (Consumer::Pdb, &claim.pdb.meta));
        autoscalers
            .chain(pdbs)
            .filter(move |(_, user)| in_use && user.meets(meta))
    }

    /// The selector and the pods that it matches, where an autoscaler will look at them.
    /// Replicas are not always pods, so nothing else makes them worth counting.
    pub(super) fn pods_in_use(
        &self,
        scaled: Scaled<'a>,
    ) -> Option<(Selector, Vec<&'a crate::analysis::model::Pod>)> {
        let meta = &scaled.object.meta;
        let is_read = self
            .links_to(meta)
            .any(|link| link.reaches() && link.autoscaler.reads_pods());
        let is_custom = scaled.object.workload.is_none()
            && scaled
                .subresource
                .is_none_or(ScaleSubresource::is_preferred);
        let selector = (is_read && is_custom).then(|| scaled.selector().usable())??;
        self.knows_pods(meta).ok()?;
        let pods = self.selected(meta, &selector);
        Some((selector, pods))
    }
}
