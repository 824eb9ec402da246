//! How many like pods the scheduler places before none fits, where each one changes what the next
//! may do. Numbers go in and come out, so it needs no cluster.
//!
//! The scheduler may choose any node that passes its filters, so the answer is a range over all
//! the orders that it could take.

mod search;
#[cfg(test)]
mod tests;

/// No real node takes so many pods of one workload.
const MOST_ROUNDS: usize = 10_000;

#[derive(Clone, Debug)]
pub(super) struct Packing {
    /// How many each node takes, were it alone.
    pub(super) room: Vec<i64>,
    pub(super) rules: Vec<Rule>,
}

/// A limit on the pods in each domain of one topology key: a spread constraint, or an anti-affinity
/// of the pod to its like.
#[derive(Clone, Debug)]
pub(super) struct Rule {
    /// For each node, an index into `counts`. It does not limit a node that is in no domain.
    pub(super) domain_of: Vec<Option<usize>>,
    /// The pods that each domain has already.
    pub(super) counts: Vec<i64>,
    /// By how much a domain may exceed the floor.
    pub(super) skew: i64,
    /// Whether the floor is the count of the emptiest domain. Otherwise it is 0.
    pub(super) rises: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Range {
    pub(super) least: i64,
    pub(super) most: i64,
}

impl Range {
    pub(super) fn exactly(count: i64) -> Self {
        Self {
            least: count,
            most: count,
        }
    }

    /// What either may come to.
    pub(super) fn or(self, other: Self) -> Self {
        Self {
            least: self.least.min(other.least),
            most: self.most.max(other.most),
        }
    }
}

impl Rule {
    pub(super) fn domain(&self, node: usize) -> Option<usize> {
        *self.domain_of.get(node)?
    }

    pub(super) fn floor(&self) -> i64 {
        let emptiest = self.counts.iter().copied().min();
        emptiest.filter(|_| self.rises).unwrap_or(0)
    }

    /// How many more a domain may get while the floor is this.
    fn allowed(&self, domain: usize, floor: i64) -> i64 {
        let count = self.counts.get(domain).copied().unwrap_or(0);
        (floor + self.skew - count).max(0)
    }

    /// The same for the domain of a node.
    pub(super) fn allowed_on(&self, node: usize, floor: i64) -> i64 {
        self.domain(node)
            .map_or(i64::MAX, |domain| self.allowed(domain, floor))
    }

    /// The sums of `of_nodes` by domain, and that of the nodes in none.
    fn sums(&self, of_nodes: impl IntoIterator<Item = i64>) -> (Vec<i64>, i64) {
        let (mut sums, mut outside) = (vec![0; self.counts.len()], 0);
        for (amount, domain) in of_nodes.into_iter().zip(&self.domain_of) {
            *domain
                .and_then(|domain| sums.get_mut(domain))
                .unwrap_or(&mut outside) += amount;
        }
        (sums, outside)
    }

    fn add(&mut self, node: usize, pods: i64) {
        if let Some(count) = self.domain(node).and_then(|it| self.counts.get_mut(it)) {
            *count += pods;
        }
    }

    /// Whether no two nodes with room share a domain.
    fn is_per_node(&self, room: &[i64]) -> bool {
        let (nodes, _) = self.sums(room.iter().map(|&room| i64::from(room > 0)));
        nodes.into_iter().all(|nodes| nodes <= 1)
    }

    /// What comes of this rule alone. The emptiest domain is never barred, so every order ends with
    /// the same floor, and with each domain full or at its limit.
    fn alone(&self, room: &[i64]) -> Filled {
        let (offered, outside) = self.sums(room.iter().copied());
        let reachable = self.counts.iter().zip(&offered);
        let floor = reachable.map(|(count, offered)| count + offered).min();
        let floor = floor.filter(|_| self.rises).unwrap_or(0);
        let allowed = Vec::from_iter((0..offered.len()).map(|it| self.allowed(it, floor)));
        let inside = allowed.iter().zip(&offered).map(|(a, b)| a.min(b));
        Filled {
            total: outside + inside.sum::<i64>(),
            allowed,
            offered,
        }
    }
}

/// By domain: what a rule allows at its last floor, and what the nodes have room for.
struct Filled {
    total: i64,
    allowed: Vec<i64>,
    offered: Vec<i64>,
}

impl Packing {
    /// Takes each rule that only sets a fixed limit on single nodes into their room.
    pub(super) fn simplified(&self) -> Self {
        let (mut room, mut rules) = (self.room.clone(), Vec::new());
        for rule in &self.rules {
            if rule.rises || !rule.is_per_node(&self.room) {
                rules.push(rule.clone());
                continue;
            }
            for (node, room) in room.iter_mut().enumerate() {
                *room = rule.allowed_on(node, 0).min(*room);
            }
        }
        Self { room, rules }
    }

    /// How many are placed of `wanted`.
    pub(super) fn range(&self, wanted: i64) -> Range {
        let simple = self.simplified();
        let room = &simple.room;
        let range = match simple.rules.as_slice() {
            [] => Range::exactly(room.iter().sum()),
            [only] => Range::exactly(only.alone(room).total),
            [one, other] if one.rises && one.is_per_node(room) => nested(room, one, other, wanted),
            [one, other] if other.rises && other.is_per_node(room) => {
                nested(room, other, one, wanted)
            }
            _ => search::every_order(&simple, wanted),
        };
        Range {
            least: range.least.min(wanted),
            most: range.most.min(wanted),
        }
    }

    /// Whether the next pod may go to a node.
    pub(super) fn open_nodes(&self) -> impl Iterator<Item = usize> {
        let floors = Vec::from_iter(self.rules.iter().map(Rule::floor));
        (0..self.room.len()).filter(move |&node| self.allowed_on(node, &floors) > 0)
    }

    fn allowed_on(&self, node: usize, floors: &[i64]) -> i64 {
        let rules = self.rules.iter().zip(floors);
        rules
            .map(|(rule, &floor)| rule.allowed_on(node, floor))
            .fold(self.room.get(node).copied().unwrap_or(0), i64::min)
    }

    fn place(&mut self, node: usize, pods: i64) {
        if let Some(room) = self.room.get_mut(node) {
            *room -= pods;
        }
        self.rules.iter_mut().for_each(|rule| rule.add(node, pods));
    }

    /// The state in which one order ends. It shows what stops the next pod.
    pub(super) fn filled(mut self) -> Self {
        for _ in 0..MOST_ROUNDS {
            let floors = Vec::from_iter(self.rules.iter().map(Rule::floor));
            let mut is_full = true;
            for node in 0..self.room.len() {
                let pods = self.allowed_on(node, &floors);
                self.place(node, pods);
                is_full &= pods == 0;
            }
            if is_full {
                break;
            }
        }
        self
    }
}

/// A spread over single nodes within one further rule, such as a spread over zones.
///
/// While the floor of `per_node` is fixed, it only lowers the room of each node, and every order
/// comes to the same total. So the orders differ only in the floor at which they end.
fn nested(room: &[i64], per_node: &Rule, outer: &Rule, wanted: i64) -> Range {
    let mut node_of = vec![None; per_node.counts.len()];
    for (node, _) in room.iter().enumerate().filter(|(_, room)| **room > 0) {
        if let Some(entry) = per_node.domain(node).and_then(|it| node_of.get_mut(it)) {
            *entry = Some(node);
        }
    }
    let (mut least, mut total) = (None, 0);
    for floor in (per_node.floor()..).take(MOST_ROUNDS) {
        let lowered = room.iter().enumerate();
        let lowered = lowered.map(|(node, &room)| per_node.allowed_on(node, floor).min(room));
        let lowered = Vec::from_iter(lowered);
        let filled = outer.alone(&lowered);
        total = filled.total;
        // What each node needs for the floor to rise, and whether every order gives it that.
        let (mut needs, mut may_rise, mut must_rise) = (vec![0; room.len()], true, true);
        for (count, node) in per_node.counts.iter().zip(&node_of) {
            let need = (floor + 1 - count).max(0);
            let own = node.and_then(|it| lowered.get(it)).copied().unwrap_or(0);
            let domain = node.and_then(|it| outer.domain(it));
            let left =
                domain.and_then(|it| Some(filled.allowed.get(it)? - filled.offered.get(it)?));
            may_rise &= own >= need;
            must_rise &= need == 0 || own + left.unwrap_or(0).min(0) >= need;
            if let Some(entry) = node.and_then(|it| needs.get_mut(it)) {
                *entry = need;
            }
        }
        let (needs, _) = outer.sums(needs);
        may_rise &= needs.iter().zip(&filled.allowed).all(|(a, b)| a <= b);
        if !must_rise {
            least.get_or_insert(total);
        }
        if !may_rise || total >= wanted {
            return Range {
                least: least.unwrap_or(total),
                most: total,
            };
        }
    }
    Range {
        least: least.unwrap_or(total),
        most: wanted,
    }
}
