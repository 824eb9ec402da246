//! For rules on what stops a count before its maximum.

use std::cell::LazyCell;

use crate::analysis::autoscaler::ScaleTarget;
use crate::analysis::context::Context;
use crate::analysis::headroom::{Ceiling, Reach};
use crate::analysis::model::{Confidence, Finding, Impact, LimitKind, Link};
use crate::analysis::rules::{Causes, Findings, Rule};

impl Rule {
    /// Finds the autoscalers that a ceiling of this kind stops first. Once the pods are refused,
    /// the finding on those says so.
    pub(in crate::analysis::rules) fn on_first_ceilings<'a>(
        &self,
        cx: &Context<'a>,
        findings: &mut Findings,
        kind: LimitKind,
    ) {
        let causes = LazyCell::new(|| Causes::new(&findings.all));
        let found = cx.targets.iter().filter_map(|target| {
            let reach = cx.reach(target)?;
            let limit = reach.early_limit().filter(|it| it.kind == Some(kind))?;
            let is_met = causes.on_autoscaler(target).iter().any(|it| {
                it.impact == Impact::Fails && it.finding.harm.link == Some(Link::Arrival)
            });
            (!is_met).then(|| self.on_ceiling(cx, target, reach, limit))?
        });
        let found = Vec::from_iter(found.take(Findings::LIMIT + 1));
        drop(causes);
        findings.extend(found);
    }

    pub(in crate::analysis::rules) fn on_ceiling<'a>(
        &self,
        cx: &Context<'a>,
        target: &ScaleTarget<'a>,
        reach: &Reach,
        ceiling: &Ceiling,
    ) -> Option<Finding> {
        let (autoscaler, object) = (target.autoscaler, target.object()?);
        let (minimum, maximum) = (autoscaler.minimum.as_ref()?, autoscaler.maximum.as_ref()?);
        let count = cx.replicas(object).map_or(0, |it| it.desired);
        let (effect, instead) = match ceiling.most {
            Some(most) if most < minimum.value => (
                format!(
                    "it cannot even hold its {} of {}",
                    minimum.key, minimum.value
                ),
                String::new(),
            ),
            Some(most @ 1..) if count > most => (
                format!("the count is {count} already, and no more pods come"),
                String::new(),
            ),
            Some(most @ 1..) => (
                "under load the count goes higher, and no more pods come".to_owned(),
                format!(". If {most} are enough, lower {} to that", maximum.key),
            ),
            Some(_) => ("no pod can start".to_owned(), String::new()),
            None => (
                "a pod that lands on another node never starts".to_owned(),
                String::new(),
            ),
        };
        let later = reach.ceilings.iter().filter(|it| {
            // The help on a quota covers all of its limits.
            let is_covered = std::ptr::eq(*it, ceiling)
                || it.kind == Some(LimitKind::Quota)
                    && it.source.is_some()
                    && it.source == ceiling.source;
            it.kind != Some(LimitKind::Maximum) && it.most.is_some() && !is_covered
        });
        let next = later.filter(|it| it.most < Some(maximum.value)).take(1);
        let next = next.map(|it| {
            format!(
                ". It then stops at {}, as {}",
                it.most.unwrap_or(0),
                it.words
            )
        });
        let keys = [maximum.key];
        let mut grounds = vec![
            (&autoscaler.meta, &keys[..]),
            (&object.meta, &["resources", "volumes"]),
        ];
        grounds.extend(ceiling.source.iter().map(|it| (&**it, &["spec"][..])));
        let message = match ceiling.most {
            Some(_) => reach.words(),
            None => format!("it may ask for {}, and {}", maximum.value, ceiling.words),
        };
        Some(
            self.on_autoscaler(target, message)
                .at(&maximum.at)
                .effect(effect)
                .help(
                    ceiling
                        .help
                        .clone()
                        .reworded(|help| format!("{help}{}{instead}", String::from_iter(next))),
                )
                .impact(Impact::Limits)
                .confidence(Confidence::certain_if(
                    !cx.may_be_patched(&grounds) && cx.are_together(&object.meta, &autoscaler.meta),
                )),
        )
    }
}
