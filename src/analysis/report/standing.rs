//! The state of each autoscaler and PDB. Findings say what fails or limits one. Where there is
//! none, it is `ok` only if the evidence shows that it works.

use std::collections::HashSet;

use super::evidence;
use crate::analysis::autoscaler::ScaleTarget;
use crate::analysis::context::Context;
use crate::analysis::model::{
    Answer, CRD_KIND, ConsumerRow, Finding, Impact, Meta, Object, State, Subject, sentence,
};
use crate::analysis::pdb::PdbPods;
use crate::analysis::rules::{Bearings, Borne};

pub(crate) struct Standings<'a> {
    cx: &'a Context<'a>,
    pub(crate) bearings: Bearings<'a>,
}

/// A finding's message, where it follows the name of `subject`.
fn clause(finding: &Finding, subject: &Subject) -> String {
    let Finding {
        subject: of,
        message,
        ..
    } = finding;
    let name = match of.kind.as_str() {
        CRD_KIND => format!("the CRD {}", of.name),
        kind => format!("{kind}/{}", of.name),
    };
    match message.split_once(' ') {
        _ if of == subject || finding.also.is_some() => message.clone(),
        Some(("it", rest)) => format!("{name} {rest}"),
        Some(("its", rest)) => format!("in {name}, the {rest}"),
        _ => format!("in {name}, {message}"),
    }
}

fn caused(borne: &Borne<'_>, meta: &Meta) -> Option<Answer> {
    let (impact, finding) = borne.first()?;
    Some(Answer {
        state: if *impact == Impact::Fails {
            State::Failing
        } else {
            State::Limited
        },
        cause: Some(finding.rule.clone()),
        answer: format!(
            "{} {}",
            sentence(&clause(finding, &meta.subject())),
            sentence(&finding.effect)
        )
        .into(),
    })
}

impl<'a> Standings<'a> {
    /// `findings` are at the rules' own levels: what the user sets aside is still so.
    pub(crate) fn new(cx: &'a Context<'a>, findings: &'a [Finding]) -> Self {
        Self {
            cx,
            bearings: Bearings::new(findings),
        }
    }

    pub(crate) fn of_autoscaler(&self, target: &ScaleTarget<'a>) -> Answer {
        caused(
            &self.bearings.on_autoscaler(target),
            &target.autoscaler.meta,
        )
        .unwrap_or_else(|| evidence::of_autoscaler(self.cx, target))
    }

    pub(crate) fn of_pdb(&self, pdb_pods: PdbPods<'a>) -> Answer {
        caused(&self.bearings.on_pdb(pdb_pods), &pdb_pods.pdb.meta)
            .unwrap_or_else(|| evidence::of_pdb(pdb_pods))
    }

    /// An object scales as well as the worst of its autoscalers does.
    pub(crate) fn of_object(&self, object: &'a Object) -> Answer {
        let of_autoscalers = self.cx.autoscalers_of(&object.meta).map(|target| {
            let standing = self.of_autoscaler(target);
            let answer = format!(
                "For {}: {}",
                target.autoscaler.meta.subject().short(),
                standing.answer
            );
            (
                target.autoscaler.is_horizontal(),
                Answer {
                    answer: answer.into(),
                    ..standing
                },
            )
        });
        let through = of_autoscalers
            .filter(|(moves_count, it)| *moves_count || it.cause.is_some())
            .map(|(_, standing)| standing);
        let own = caused(&self.bearings.on_object(self.cx, object), &object.meta);
        let worst = through
            .chain(own)
            .max_by_key(|it| (it.cause.is_some(), it.state));
        worst.unwrap_or_else(|| evidence::of_object(self.cx, object))
    }

    /// The findings that make a consumer in a cluster or a dump fail.
    pub(super) fn fatal(&self) -> HashSet<*const Finding> {
        let counts =
            |meta: &Meta| meta.origin.is_stored() && meta.origin.purpose().has_own_consumers();
        let autoscalers = self
            .cx
            .targets
            .iter()
            .filter(|it| counts(&it.autoscaler.meta));
        let pdbs = self.cx.pdbs().filter(|it| counts(&it.pdb.meta));
        let borne = autoscalers.flat_map(|it| self.bearings.on_autoscaler(it));
        let borne = borne.chain(pdbs.flat_map(|it| self.bearings.on_pdb(it)));
        let fatal = borne.filter(|(impact, _)| *impact == Impact::Fails);
        fatal
            .map(|(_, finding)| std::ptr::from_ref(finding))
            .collect()
    }

    pub(super) fn rows(&self) -> Vec<ConsumerRow> {
        let counts = |meta: &Meta| meta.origin.purpose().has_own_consumers();
        let autoscalers = self
            .cx
            .targets
            .iter()
            .filter(|it| counts(&it.autoscaler.meta))
            .map(|target| ConsumerRow {
                subject: target.autoscaler.meta.subject(),
                target: Some(target.autoscaler.target_key().subject()),
                standing: self.of_autoscaler(target),
                context: None,
            });
        let pdbs = self
            .cx
            .pdbs()
            .filter(|it| counts(&it.pdb.meta))
            .map(|pdb_pods| {
                let only = match pdb_pods.selection.workloads.as_slice() {
                    [only] => Some(only.meta.subject()),
                    _ => None,
                };
                let top = pdb_pods
                    .selection
                    .top
                    .map(|top| top.seen_from(&pdb_pods.pdb.meta).subject());
                ConsumerRow {
                    subject: pdb_pods.pdb.meta.subject(),
                    target: top.or(only),
                    standing: self.of_pdb(pdb_pods),
                    context: None,
                }
            });
        let mut rows = Vec::with_capacity(self.cx.targets.len() + self.cx.inventory.pdbs.len());
        rows.extend(autoscalers.chain(pdbs));
        rows
    }
}
