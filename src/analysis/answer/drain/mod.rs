//! The state of a drain: whether it ends, and at what cost.

mod gaps;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use super::Chain;
use super::chain::Conclusion;
use crate::analysis::context::Context;
use crate::analysis::drain::{Chance, Drain, Drains, EvictionOutcome, HookHold, Passage};
use crate::analysis::model::{
    Answer, Finding, Impact, Pdb, Problem, RuleId, State, Unread, counted, listed,
};
use crate::analysis::pdb::PdbPods;
use crate::analysis::rules::{self, Cause, Causes};
use gaps::Gap;

/// A PDB's own answer, and its faults.
type PdbState<'a> = Rc<(Answer, Vec<Cause<'a>>)>;

/// A state, its cause, its words, and which finding those tell.
type Verdict = (State, Option<RuleId>, String, Option<usize>);

/// The answers about the nodes of one cluster.
pub(crate) struct DrainAnswers<'a> {
    cx: &'a Context<'a>,
    causes: &'a Causes<'a>,
    pub(crate) drains: Drains<'a>,
    pdbs: HashMap<*const Pdb, PdbState<'a>>,
}

pub(crate) struct DrainAnswer<'a> {
    pub(crate) drain: Drain<'a>,
    /// What the rules on drains find, the worst first.
    pub(crate) own: Vec<Finding>,
    /// Which of those the answer tells.
    pub(crate) told: Option<usize>,
    /// The faults of the PDBs that refuse an eviction.
    pub(crate) of_pdbs: Vec<Cause<'a>>,
    /// What changes the state and is no finding, in words that hold for any node.
    pub(crate) remarks: Vec<(State, String)>,
    pub(crate) conclusion: Conclusion,
    /// Whether it hangs wherever the replacements go.
    pub(crate) is_blocked: bool,
}

/// "2 of its 3 pods", and "For Pod/a in b, …".
fn share(drain: &Drain<'_>, first: &Passage<'_>) -> (String, String) {
    let alike = drain.pods.iter().filter(|it| it.outcome == first.outcome);
    let share = match drain.pods.len() {
        1 => "its one pod".to_owned(),
        all => format!("{} of its {all} pods", alike.count()),
    };
    (
        share,
        format!("For {}, {}.", first.pod.meta.subject(), first.reason),
    )
}

fn with_outcome<'d, 'a>(drain: &'d Drain<'a>, outcome: EvictionOutcome) -> Option<&'d Passage<'a>> {
    drain.pods.iter().find(|it| it.outcome == outcome)
}

/// What makes a drain that ends wait, or take a flag.
fn delays(drain: &Drain<'_>) -> impl Iterator<Item = (State, String)> {
    let flagged = drain
        .pods
        .iter()
        .filter(|it| it.outcome == EvictionOutcome::NeedsFlag);
    let flags = BTreeSet::from_iter(flagged.map(|it| match it.pod.meta.owner {
        None => "kubectl drain takes --force, for pods that have no owner",
        Some(_) => "kubectl drain takes --delete-emptydir-data, and then that data is lost",
    }));
    let wait = with_outcome(drain, EvictionOutcome::Waits)
        .map(|_| "the drain waits while a PDB lets pods go a few at a time, or a deletion ends");
    flags
        .into_iter()
        .chain(wait)
        .map(|it| (State::Limited, it.to_owned()))
}

impl<'a> DrainAnswers<'a> {
    pub(crate) fn new(cx: &'a Context<'a>, causes: &'a Causes<'a>) -> Self {
        Self {
            cx,
            causes,
            drains: Drains::new(cx),
            pdbs: HashMap::new(),
        }
    }

    fn state_of(&mut self, of: PdbPods<'a>) -> PdbState<'a> {
        let work_out = || {
            let chain = Chain::of_pdb(self.cx, self.causes, of);
            Rc::new((chain.conclude().answer, chain.causes))
        };
        self.pdbs.entry(of.pdb).or_insert_with(work_out).clone()
    }

    pub(crate) fn of(&mut self, node: &str) -> DrainAnswer<'a> {
        let drain = self.drains.of(node);
        let mut own = rules::of_drain(&drain);
        own.sort_by_key(|it| std::cmp::Reverse((it.impact_on_state(), it.level)));
        let refused = Vec::from_iter(drain.pods.iter().filter(|it| it.is_refused_by_pdb));
        let (mut seen, mut blockers) = (HashSet::new(), Vec::new());
        for &passage in &refused {
            for &of in passage
                .pdbs
                .iter()
                .filter(|it| seen.insert(std::ptr::from_ref(it.pdb)))
            {
                blockers.push((passage, self.state_of(of)));
            }
        }
        let blocker = blockers.iter().rev().max_by_key(|(_, it)| it.0.state);
        let has_two = refused.iter().any(|it| it.pdbs.len() > 1);
        let is_stopped = |it: &Passage<'_>| {
            it.stuck.is_some()
                || matches!(it.hook, Some(HookHold::Down(..) | HookHold::Refused(..)))
        };
        let is_stopped = drain.pods.iter().any(is_stopped);

        let mut gaps = self.gaps(node, &drain);
        let may_wait = drain
            .pods
            .iter()
            .any(|it| !it.pdbs.is_empty() && it.outcome > EvictionOutcome::Allowed);
        let has_cost = !own.is_empty()
            || drain
                .pods
                .iter()
                .any(|it| it.outcome > EvictionOutcome::Allowed);
        let doubt = drain.doubt.as_ref().map(|unread| {
            let words = format!("Nothing shows that each replacement finds a node: {unread}.");
            Gap::new(words, Some(unread.clone()))
        });
        // With no PDB to wait for them, it ends wherever they go.
        let (doubt, side_doubt) = match may_wait || !has_cost {
            true => (doubt, None),
            false => (None, doubt),
        };
        gaps.extend(doubt);

        let by_pdb = |state, fate: &str, (first, of_pdb): &(&Passage<'_>, PdbState<'_>)| {
            let (share, first) = share(&drain, first);
            let text = format!("A drain {fate}, as {share} cannot be evicted. {first}");
            (state, of_pdb.0.cause.clone(), text, None)
        };
        let by_own = |state, lead: &str, finding: &Finding| {
            (
                state,
                Some(finding.rule.clone()),
                format!("{lead}{}", finding.told_on()),
                Some(0),
            )
        };
        let fatal = own
            .first()
            .filter(|it| it.impact_on_state() == Some(Impact::Fails));
        let holds_for_good = blocker.filter(|(_, it)| it.0.state != State::Limited);
        let is_held = has_two || drain.hang == Chance::Sure;
        let (state, cause, mut text, told) = match (fatal, holds_for_good, blocker, gaps.first()) {
            (Some(finding), ..) if is_stopped => by_own(State::Failing, "A drain hangs: ", finding),
            (_, Some(blocker), ..) if is_held => by_pdb(State::Failing, "hangs", blocker),
            (Some(finding), ..) => by_own(State::Failing, "A drain hangs: ", finding),
            (.., Some(blocker), _) if is_held => by_pdb(State::Failing, "hangs", blocker),
            (_, Some(blocker), ..) if drain.hang == Chance::Maybe => {
                by_pdb(State::Unknown, "may hang", blocker)
            }
            _ if drain.hang > Chance::Never => {
                let state = if is_held {
                    State::Failing
                } else {
                    State::Unknown
                };
                match own.first() {
                    Some(finding) => by_own(state, "A drain may hang: ", finding),
                    None => (
                        state,
                        None,
                        "A drain may hang, as a PDB comes to allow no eviction.".to_owned(),
                        None,
                    ),
                }
            }
            (.., Some(gap)) => (State::Unknown, None, gap.words.clone(), None),
            (.., Some(blocker), _) => by_pdb(State::Limited, "has to wait", blocker),
            _ => ends(&drain, own.first(), self.drains.unread_pods().is_none()),
        };
        if let Some(doubt) = side_doubt.as_ref().filter(|_| state == State::Limited) {
            text = format!("{text} {}", doubt.words);
        }
        let failed_reads = gaps.iter().filter_map(|gap| match &gap.unread {
            Some(Unread::Failed(gap)) if state == State::Unknown => Some(Problem::new(&gap.reason)),
            _ => None,
        });
        let unknown = gaps.iter().map(|it| (State::Unknown, it.remark.clone()));
        let unknown = unknown.chain(side_doubt.map(|it| (State::Limited, it.remark)));
        // Such as one that has no status yet.
        let unexplained = blockers.iter().filter(|(_, it)| it.1.is_empty());
        let unexplained = unexplained.map(|(passage, it)| {
            let pdbs = listed(passage.pdbs.iter().map(|it| it.pdb.meta.subject()));
            (state, format!("{pdbs} allows no eviction. {}", it.0.text))
        });
        DrainAnswer {
            conclusion: Conclusion {
                failed_reads: failed_reads.collect(),
                answer: Answer {
                    state,
                    cause,
                    text: text.into(),
                },
            },
            remarks: unexplained.chain(unknown).chain(delays(&drain)).collect(),
            of_pdbs: blockers
                .iter()
                .flat_map(|(_, it)| it.1.iter().copied())
                .collect(),
            is_blocked: is_stopped || has_two,
            drain,
            own,
            told,
        }
    }
}

/// The answer for a drain that ends, with the first thing that it costs.
fn ends(drain: &Drain<'_>, cost: Option<&Finding>, sees_all_pods: bool) -> Verdict {
    let worst = drain.pods.first().map(|it| (it.outcome, share(drain, it)));
    let (state, text, told) = match (worst, cost) {
        (Some((EvictionOutcome::NeedsFlag, (share, first))), _) => {
            let text = format!("kubectl drain stops at {share} unless it is given a flag. {first}");
            (State::Limited, text, None)
        }
        (_, Some(cost)) => (
            State::Limited,
            format!("A drain ends, but {}", cost.told_on()),
            Some(0),
        ),
        (Some((EvictionOutcome::Waits, (share, first))), _) => (
            State::Limited,
            format!("A drain has to wait for {share}. {first}"),
            None,
        ),
        (None, _) => (
            State::Ok,
            "It has no pod, so nothing blocks its drain.".to_owned(),
            None,
        ),
        _ => {
            let placed = match drain
                .pods
                .iter()
                .any(|it| !it.stays() && it.pod.is_active())
            {
                true if sees_all_pods => {
                    " Each replacement fits on another node, and no workload loses all its ready pods."
                }
                true => {
                    " Beside the pods that the dump has, each replacement fits on another node."
                }
                false => "",
            };
            let staying = drain.pods.iter().filter(|it| it.stays()).count();
            let going = counted(drain.pods.len() - staying, "pod");
            let text = format!(
                "Nothing blocks its drain: {going} can be evicted, and {staying} would stay.{placed}"
            );
            (State::Ok, text, None)
        }
    };
    (state, cost.map(|it| it.rule.clone()), text, told)
}
