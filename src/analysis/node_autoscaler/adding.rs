//! Whether a node comes for a pod that fits on none.

use crate::analysis::context::Context;
use crate::analysis::model::{NodeAutoscaler, NotChecked, Pod};
use crate::analysis::placement::Host;

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Outlook {
    /// A node is on its way.
    Coming,
    /// Nothing is in the way of one.
    Open,
    Unsure,
    Refused,
}

#[derive(Clone, Debug)]
pub(crate) struct Supply {
    pub(crate) outlook: Outlook,
    /// A clause that names the node autoscaler.
    pub(crate) words: String,
    /// `None` where it is for the pod or the nodes to change.
    pub(crate) help: Option<String>,
    /// Whether node groups are full, which hides any other reason for which they would not do.
    pub(crate) is_at_maximum: bool,
    pub(crate) not_checked: Vec<NotChecked>,
}

impl Supply {
    pub(super) fn new(outlook: Outlook, words: String) -> Self {
        Self {
            outlook,
            words,
            help: None,
            is_at_maximum: false,
            not_checked: Vec::new(),
        }
    }

    pub(super) fn help(self, help: impl Into<String>) -> Self {
        let help = Some(help.into());
        Self { help, ..self }
    }

    pub(super) fn lacking(mut self, gap: impl IntoIterator<Item = NotChecked>) -> Self {
        self.not_checked.extend(gap);
        self
    }

    /// Either may bring the node.
    fn or(self, other: Self) -> Self {
        let (best, rest) = match other.outlook < self.outlook {
            true => (other, self),
            false => (self, other),
        };
        Self {
            words: match best.outlook {
                Outlook::Coming | Outlook::Open => best.words,
                _ => format!("{}; {}", best.words, rest.words),
            },
            help: best.help.or(rest.help),
            not_checked: [best.not_checked, rest.not_checked].concat(),
            outlook: best.outlook,
            is_at_maximum: false,
        }
    }
}

impl<'a> Context<'a> {
    /// For a pod that is Pending, or for the replacement of one that is `leaving` a node. `None` if
    /// no node autoscaler shows.
    pub(crate) fn supply(&self, pod: &'a Pod, leaving: Option<&Host<'a>>) -> Option<Supply> {
        let each = self.node_scaling.running.iter().map(|&adder| {
            // What was said when a running pod was new is no longer about it.
            let events = self.events(&pod.meta).iter().copied();
            let said = events.filter(|it| it.author == Some(adder) && it.scale_up.is_some());
            let said = Vec::from_iter(said.filter(|_| leaving.is_none()));
            let supply = match adder {
                NodeAutoscaler::ClusterAutoscaler => self.supply_by_groups(pod, &said),
                NodeAutoscaler::Karpenter => self.supply_by_pools(pod, &said, leaving),
            };
            let is_silent =
                said.is_empty() && leaving.is_none() && supply.outlook != Outlook::Refused;
            supply.lacking(is_silent.then(|| {
                let what = format!("what {} says of {}", adder.name(), pod.meta);
                NotChecked::new(what, "no event of it on that pod was seen")
            }))
        });
        each.reduce(Supply::or)
    }
}
