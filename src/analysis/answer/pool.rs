//! The state of a Karpenter NodePool: whether it adds nodes, and what keeps those that it has.

use std::collections::BTreeMap;

use crate::analysis::context::Context;
use crate::analysis::model::{
    Answer, ApiKind, Finding, Impact, NodeAutoscaler, NodeBudget, NotChecked, State, counted,
    listed, sentence,
};
use crate::analysis::node_autoscaler::{Keep, Pool, Removal};
use crate::analysis::rules;

pub(crate) struct PoolAnswer {
    pub(crate) answer: Answer,
    pub(crate) finding: Option<Finding>,
    pub(crate) removal: Removal,
}

/// What Karpenter says of each node, with the nodes of which it says the same.
fn kept_nodes<'a>(cx: &'a Context<'a>, pool: Pool<'a>) -> impl Iterator<Item = Keep> {
    let mut alike = BTreeMap::<_, Vec<_>>::new();
    for host in pool.hosts() {
        if let Some(event) = cx.kept_by_karpenter(host).first() {
            alike.entry(event.quoted()).or_default().push(host.name());
        }
    }
    alike.into_iter().map(|(quote, nodes)| Keep {
        reason: format!("of {} it says {quote}", listed(nodes)),
        help: None,
    })
}

impl PoolAnswer {
    pub(crate) fn of<'a>(cx: &'a Context<'a>, pool: Pool<'a>) -> Self {
        let own = pool.own;
        let finding = pool.fault(None).map(|it| rules::blocked(pool.meta, it));
        let nodes = own.used.as_ref().and_then(|it| it.of("nodes").value());
        let nodes = nodes.map(|it| format!("it has {}", counted(it / 1000, "node")));
        let limits = match listed(pool.usage().map(|(.., words)| words)) {
            _ if finding.is_some() => None,
            _ if own.limits.iter().all(|(_, it)| it.value().is_none()) => {
                Some("it has no limit".to_owned())
            }
            none if none.is_empty() => None,
            usage => Some(format!("of its limits it uses {usage}")),
        };
        // It may still have room for a node of a size that it does not have yet.
        let smallest = pool
            .hosts()
            .min_by_key(|it| it.info.allocatable.of("cpu").value());
        let near_limit = smallest
            .and_then(|it| pool.limit_for(it))
            .filter(|_| finding.is_none());
        let (state, lead) = match (&finding, own.is_ready, &own.used) {
            (Some(it), ..) => (
                if it.impact_on_state() == Some(Impact::Fails) { State::Failing } else { State::Limited },
                it.told(),
            ),
            (_, Some(true), _) if near_limit.is_some() => (
                State::Limited,
                "It is ready, and one more node like its smallest would pass a limit.".to_owned(),
            ),
            (_, Some(true), _) => (State::Ok, "It is ready, and grows and shrinks by demand.".to_owned()),
            (.., Some(_)) => (
                State::Limited,
                "It grows and shrinks by demand, and has no Ready condition, without which Karpenter adds no node to it.".to_owned(),
            ),
            _ => (
                State::Unknown,
                "It is meant to grow and shrink by demand, and has no status that shows how it fares.".to_owned(),
            ),
        };
        let starting = Some(listed(pool.starting())).filter(|it| !it.is_empty());
        let starting = starting.map(|it| format!("it is starting {it}"));
        let budgets = match own.budgets.as_slice() {
            [] => NodeBudget::default().words(),
            all => Vec::from_iter(all.iter().map(NodeBudget::words)).join("; "),
        };
        let budgets = Some(format!(
            "it may disrupt nodes within its budgets ({budgets})"
        ));
        let facts = [nodes, limits, starting, budgets]
            .into_iter()
            .flatten()
            .map(|it| sentence(&it));
        let unready = own.is_ready.is_none().then(|| {
            NotChecked::new(
                format!("whether {} is ready", pool.meta),
                "it has no such condition",
            )
        });
        let finding = finding.or(near_limit.map(|it| rules::blocked(pool.meta, it)));
        Self {
            answer: Answer {
                state,
                cause: finding.as_ref().map(|it| it.rule.clone()),
                text: Vec::from_iter(std::iter::once(lead).chain(facts))
                    .join(" ")
                    .into(),
            },
            removal: Removal {
                by: NodeAutoscaler::Karpenter,
                keeps: pool
                    .keeps(false)
                    .into_iter()
                    .chain(kept_nodes(cx, pool))
                    .collect(),
                otherwise:
                    "nothing that was seen keeps Karpenter from removing those that it can spare"
                        .to_owned(),
                is_under_way: false,
                not_checked: unready
                    .into_iter()
                    .chain(cx.unread_of_karpenter(ApiKind::NODE_CLAIM))
                    .collect(),
            },
            finding,
        }
    }
}
