//! The answer of `why` as a document: the state, the fixes, then the evidence.

use super::Style;
use super::document::{Block, Check, Checklist, Document, Form, Item, Lead, Summary};
use crate::analysis::answer::{LinkState, Quote, Step};
use crate::analysis::drain::EvictionOutcome;
use crate::analysis::model::{Problem, listed, sentence};
use crate::analysis::report::{Eviction, Explanation};

pub(crate) fn document(explanation: &Explanation, style: Style) -> Document<'static> {
    let answer = &explanation.answer;
    let fixes = explanation.fixes.iter().map(|fix| Item {
        command: fix.command.clone(),
        ..format!("For {}: {}", fix.fix_by, fix.help).into()
    });
    let saving = explanation.save_with.iter().map(|command| Item {
        command: Some(command.clone()),
        ..Item::default()
    });
    let conditions = explanation.conditions.chunk_by(|a, b| a.of == b.of);
    let keeps = explanation
        .removal
        .iter()
        .flat_map(|it| it.keeps.iter().skip(1));
    // The answer has room for three reasons, and for three nodes of each.
    let ruled_out = &explanation.ruled_out;
    let ruled_out = ruled_out
        .iter()
        .filter(|_| style.verbose || ruled_out.len() > 3)
        .map(|it| {
            let nodes = if style.verbose {
                it.nodes.join(", ")
            } else {
                listed(&it.nodes)
            };
            format!("{nodes} {}", it.reason)
        });
    let blocks = vec![
        Block::list("Fixes, in order", Form::Numbered, fixes),
        Block::list("Besides", Form::Titled, explanation.besides.iter().cloned()),
        Block::list(
            "What else keeps nodes",
            Form::Titled,
            keeps.map(|it| sentence(&it.reason)),
        ),
        Block::list("Nodes that are ruled out", Form::Titled, ruled_out),
        checklist(&explanation.chain, style),
        Block::Table {
            title: Some("Pods"),
            lines: evictions(explanation, style),
        },
        Block::list(
            "Conditions",
            Form::Bare,
            conditions.filter_map(|it| quoted(it, style)),
        ),
        Block::not_checked(
            explanation
                .not_checked
                .iter()
                .map(|it| (&it.what, &it.reason)),
        ),
        Block::list(
            "To save all that it needs, run this on the cluster",
            Form::Titled,
            saving,
        ),
    ];
    let cause = answer
        .cause
        .iter()
        .map(|rule| Lead::Labelled("Cause", rule.to_string()));
    let (blocks, summary) = match explanation.is_found {
        true => (blocks, Summary::First(explanation.conclusion.clone())),
        false => (Vec::new(), Summary::None),
    };
    Document {
        title: format!("{}: {}", explanation.subject, answer.state),
        lead: std::iter::once(Lead::Words(answer.text.to_string()))
            .chain(cause)
            .collect(),
        blocks,
        summary,
        problems: explanation
            .problems
            .iter()
            .map(Problem::to_string)
            .collect(),
    }
}

/// The steps that say something, each once.
fn checklist(chain: &[Step], style: Style) -> Block<'static> {
    let mut shown: Vec<&Step> = Vec::new();
    for step in chain
        .iter()
        .filter(|step| style.verbose || !step.is_routine)
    {
        if !shown
            .iter()
            .any(|it| (it.link, &it.detail, &it.faults) == (step.link, &step.detail, &step.faults))
        {
            shown.push(step);
        }
    }
    let first_broken = shown
        .iter()
        .position(|step| step.state == LinkState::Broken);
    let checks = shown.into_iter().enumerate().map(|(index, step)| {
        // With no detail, the faults stand in its place.
        let seen = match step.detail.is_empty() {
            true => [&step.faults[..], &step.more].concat(),
            false => [std::slice::from_ref(&step.detail), &step.more, &step.faults].concat(),
        };
        Check {
            name: step.link.title().to_owned(),
            state: match step.state {
                LinkState::Ok => "ok",
                LinkState::Note => "note",
                LinkState::Warning => "warning",
                LinkState::Broken => "BROKEN",
                LinkState::NotChecked => "not checked",
                LinkState::NotReached => "not reached",
                LinkState::NotNeeded => "not needed",
            },
            is_marked: first_broken == Some(index),
            seconds: None,
            seen,
        }
    });
    Block::Checklist(Checklist {
        title: "Chain".to_owned(),
        is_captioned: false,
        headings: ["Link", "State", "Seen"],
        checks: checks.collect(),
    })
}

/// The pods of a node that hold its drain up, under a heading.
fn evictions(explanation: &Explanation, style: Style) -> Vec<Vec<String>> {
    let shown = explanation
        .evictions
        .iter()
        .filter(|it| style.verbose || it.outcome > EvictionOutcome::Allowed);
    // Pods that are held alike share a row, unless -v asks for each.
    let mut groups: Vec<(&Eviction, usize)> = Vec::new();
    for it in shown {
        match groups.last_mut() {
            Some((first, more)) if !style.verbose && it.is_held_like(first) => *more += 1,
            _ => groups.push((it, 0)),
        }
    }
    let mut rows = groups
        .into_iter()
        .map(|(it, more)| {
            let outcome = match it.outcome {
                EvictionOutcome::Stays => "stays",
                EvictionOutcome::Allowed => "allowed",
                EvictionOutcome::Waits => "waits",
                EvictionOutcome::NeedsFlag => "needs a flag",
                EvictionOutcome::Unknown => "unknown",
                EvictionOutcome::Stuck => "stuck",
                EvictionOutcome::Refused => "refused",
            };
            vec![
                it.pod.namespace.clone().unwrap_or_default(),
                match more {
                    0 => it.pod.name.clone(),
                    _ => format!("{} and {more} more", it.pod.name),
                },
                outcome.to_owned(),
                it.reason.clone(),
            ]
        })
        .peekable();
    let heading = rows.peek().map(|_| {
        ["NAMESPACE", "POD", "EVICTION", "WHY"]
            .map(str::to_owned)
            .into()
    });
    heading.into_iter().chain(rows).collect()
}

/// The conditions of one holder.
fn quoted(quotes: &[Quote], style: Style) -> Option<Item> {
    const STALE: &str = "it is left from an earlier sync, and no longer holds";
    let conditions = quotes.iter().map(|quote| {
        let remarks = [
            ("answers", quote.answers.filter(|_| style.verbose)),
            ("means", quote.meaning),
            ("stale", quote.stale.then_some(STALE)),
        ];
        let remarks = remarks
            .into_iter()
            .filter_map(|(label, remark)| Some(format!("{label}: {}", remark?).into()));
        Item {
            below: remarks.collect(),
            ..quote.condition.quoted().into()
        }
    });
    let holder = &quotes.first()?.of;
    Some(Item {
        below: conditions.collect(),
        ..format!("{}/{} says:", holder.kind, holder.name).into()
    })
}
