//! For rules on scalable objects.

use std::collections::BTreeMap;

use super::for_all;
use crate::analysis::consumers;
use crate::analysis::context::Context;
use crate::analysis::model::{
    Capability, Complaint, Evidence, Finding, Impact, Message, Meta, Party, ScalePath, Severity,
    Signal, Topic,
};
use crate::analysis::rules::{Findings, Rule};
use crate::analysis::workload::{Replicas, Scaled};

/// Runs an object rule. A finding must hold under every copy of the CRD, and an object
/// that a cluster serves in several versions gets it once.
pub(crate) fn check_objects<'a>(
    cx: &Context<'a>,
    findings: &mut Findings,
    check: impl Fn(Scaled<'a>) -> Option<Finding>,
) {
    let mut worst = BTreeMap::new();
    for object in cx
        .inventory
        .objects
        .iter()
        .filter(|object| !object.meta.deleting)
    {
        let copies = cx.copies(&object.meta.kind, &object.meta);
        let found = if copies.is_empty() {
            check(cx.scaled_under(object, None))
        } else {
            for_all(copies.iter(), |copy| {
                check(cx.scaled_under(object, Some(copy.version(&object.version)?)))
            })
        };
        let Some(finding) = found else { continue };
        if cx.cluster().is_none() {
            findings.push(finding);
            continue;
        }
        let key = object.meta.key();
        let kept: &mut Finding = worst.entry(key).or_insert_with(|| finding.clone());
        if finding.severity() > kept.severity() {
            *kept = finding;
        }
    }
    findings.extend(worst.into_values());
}

/// Makes a finding an error if something depends on what fails, and names that.
pub(crate) fn needed_by(finding: Finding, dependent: Option<&Meta>) -> Finding {
    match dependent {
        Some(dependent) => {
            let effect = format!("{dependent} depends on it: {}", finding.harm.effect);
            finding.level(Severity::Error).effect(effect)
        }
        None => finding,
    }
}

impl Rule {
    /// A finding on an object, at the field of `scale_path`. It falls to whoever writes that field.
    pub(in crate::analysis::rules) fn on_object(
        &self,
        scaled: Scaled<'_>,
        scale_path: ScalePath,
        message: impl Into<Message>,
    ) -> Finding {
        let mut finding = self.finding(&scaled.object.meta, message);
        if let Some(field) = scaled.field(scale_path) {
            let writer = if field.path.is_under("spec") {
                Party::User
            } else {
                Party::Author
            };
            finding = finding.at(&field.at).fix_by(writer);
        }
        finding.part.crd = scaled
            .subresource
            .map(|subresource| subresource.crd.meta.name.clone());
        finding.of_version(&scaled.object.version)
    }

    /// A finding on a write that failed, unless a broken path explains it. It is an error if an
    /// autoscaler depends on such writes.
    pub(in crate::analysis::rules) fn on_write<'a>(
        &self,
        cx: &Context<'a>,
        scaled: Scaled<'a>,
        message: impl Into<Message>,
    ) -> Option<Finding> {
        if scaled
            .subresource
            .is_some_and(|subresource| subresource.working_path(ScalePath::Spec).is_none())
        {
            return None;
        }
        let dependent = cx.dependent(scaled, Capability::Write);
        let finding = self
            .on_object(scaled, ScalePath::Spec, message)
            .level(dependent.map_or(self.level, |_| Severity::Error));
        Some(
            finding
                .known_by(Evidence::DryRun)
                .breaks(consumers::needing(Capability::Write))
                .impact(Impact::Fails),
        )
    }

    /// A finding on what has come of an object's count. It concerns whoever writes that count.
    pub(in crate::analysis::rules) fn on_replicas(
        &self,
        replicas: &Replicas<'_>,
        message: impl Into<Message>,
    ) -> Finding {
        self.on_object(replicas.scaled, ScalePath::Spec, message)
            .risks(consumers::needing(Capability::Write))
    }
}

/// Whether an autoscaler saw the count at zero, and the object now has none or the default.
pub(crate) fn has_lost_zero<'a>(cx: &Context<'a>, scaled: Scaled<'a>) -> bool {
    let meta = &scaled.object.meta;
    let Some((subresource, field)) = scaled
        .subresource
        .zip(scaled.field(ScalePath::Spec))
        .filter(|_| meta.origin.is_stored())
    else {
        return false;
    };
    let default = || {
        subresource
            .version
            .schema
            .default_at(&field.path, field.path.segments().len() - 1)
    };
    let is_defaulted = || {
        scaled.count(ScalePath::Spec) > Some(0)
            && field.value() == default().as_ref()
            && field
                .writers
                .iter()
                .all(|writer| !writer.through_scale && !writer.applies)
    };
    cx.autoscalers_of(meta).any(|target| {
        let autoscaler = target.autoscaler;
        let saw_zero = target
            .hpa
            .is_some_and(|hpa| hpa.status().complaining(Complaint::AtZero).is_some())
            || cx
                .events(&autoscaler.meta)
                .iter()
                .any(|event| event.is_of(Topic::Idling));
        let should_be_idle = autoscaler.wakes_and_idles()
            && autoscaler.pause().is_none()
            && autoscaler.status().signals(Signal::Inactive);
        saw_zero && (scaled.lacks(ScalePath::Spec) || should_be_idle && is_defaulted())
    })
}
