//! What `kubectl drain` would meet on a node, and what it would cost. Nothing is evicted to find out.

mod budgets;
mod hooks;
mod movers;
mod outages;
mod passage;
mod rehearsal;
mod shortfalls;
mod workloads;

use std::rc::Rc;

use hashbrown::{HashMap, HashSet};
use jiff::Timestamp;

use crate::analysis::context::Context;
use crate::analysis::model::{ApiKind, Capacity, NotChecked, Pod, Subject, Unread};
use crate::analysis::placement::{Board, Fleet, Host, unread_pods};
use budgets::Budgets;
use hooks::Hooks;
use movers::Mover;
use workloads::Workloads;

pub(crate) use hooks::HookHold;
pub(crate) use outages::Outage;
pub(crate) use passage::{EvictionOutcome, Passage, Stuck};
pub(crate) use rehearsal::Chance;
pub(crate) use shortfalls::{Lack, Shortfall};

/// The drains of one cluster, which share what they have worked out.
pub(crate) struct Drains<'a> {
    cx: &'a Context<'a>,
    fleet: Option<&'a Fleet<'a>>,
    /// Or why no replacement can be placed.
    board: Result<Board<'a>, Unread>,
    on_node: HashMap<&'a str, Vec<&'a Pod>>,
    unread_pods: Option<Unread>,
    budgets: Budgets<'a>,
    hooks: Hooks<'a>,
    workloads: Workloads<'a>,
    movers: HashMap<*const Pod, Rc<Mover<'a>>>,
    bystanders: Vec<Rc<Mover<'a>>>,
    /// When the cluster was read. A dump was saved no sooner than the latest time in it.
    now: Option<Timestamp>,
    /// For how many more workloads it is worked out which constraint rules out which node.
    to_explain: usize,
}

/// The drain of one node, while all others stay as they are.
pub(crate) struct Drain<'a> {
    pub(crate) host: Option<&'a Host<'a>>,
    /// The worst first. Each is judged as if it were the first to go.
    pub(crate) pods: Vec<Passage<'a>>,
    /// That a PDB comes to hold a pod for good.
    pub(crate) hang: Chance,
    pub(crate) short: Vec<Shortfall<'a>>,
    pub(crate) down: Vec<Outage<'a>>,
    /// Why it is not known that each replacement runs.
    pub(crate) doubt: Option<Unread>,
}

impl Drain<'_> {
    pub(crate) fn left_short(&self) -> Vec<Subject> {
        let short = self.short.iter().filter(|it| it.is_left_short());
        short.map(|it| (*it.workload).clone()).collect()
    }

    /// What was not seen of the node autoscaler that a replacement would need.
    pub(crate) fn not_checked(&self) -> impl Iterator<Item = &NotChecked> {
        self.short.iter().flat_map(|it| match &it.lack {
            Lack::Room(_, Some(supply)) => supply.not_checked.as_slice(),
            _ => &[],
        })
    }

    pub(crate) fn goes_down(&self) -> Vec<Subject> {
        Vec::from_iter(self.down.iter().map(|it| (*it.workload).clone()))
    }
}

impl<'a> Context<'a> {
    /// Those on the nodes that `why` is asked about.
    pub(crate) fn pods_to_drain(&self) -> Vec<&'a Pod> {
        let Some(asked) = &self.inventory.asked_nodes else {
            return Vec::new();
        };
        let selected = self
            .inventory
            .objects
            .iter()
            .filter(|it| match it.capacity.as_deref() {
                Some(Capacity::Node(info)) => {
                    asked.names.is_empty() && asked.selector.matches(&info.labels)
                }
                _ => false,
            });
        let names = asked.names.iter().chain(selected.map(|it| &it.meta.name));
        let names = HashSet::<&str>::from_iter(names.map(String::as_str));
        let pods = self.inventory.pods.iter().map(|it| &**it);
        pods.filter(|it| it.node.as_deref().is_some_and(|it| names.contains(it)))
            .collect()
    }
}

fn latest_time(cx: &Context<'_>) -> Option<Timestamp> {
    let inventory = cx.inventory;
    let of_pods = inventory.pods.iter();
    let of_pods = of_pods.map(|it| it.created.max(it.readiness_since));
    let of_objects = inventory
        .objects
        .iter()
        .map(|it| it.created.max(it.changed));
    let of_events = inventory.events.iter().map(|it| it.last);
    of_pods.chain(of_objects).chain(of_events).max().flatten()
}

/// Whether the nodes show where a pod could go instead.
fn is_in_sight(cx: &Context<'_>, fleet: &Fleet<'_>) -> Result<(), Unread> {
    let lacks = |words: &str| Err(Unread::NotSaved(words.to_owned()));
    let mut hosts = fleet.hosts.iter();
    let is_dump = cx.cluster().is_none();
    let nodes_of_agents = cx
        .inventory
        .pods
        .iter()
        .filter(|it| it.is_of_a_daemon_set());
    let has_agents = nodes_of_agents
        .filter_map(|it| fleet.host_of(it))
        .next()
        .is_some();
    let in_use = || fleet.hosts.iter().filter(|it| it.has_pods()).count();
    match fleet.hosts.len() {
        1 if is_dump => lacks("the dump has no other node"),
        _ if !hosts.any(Host::has_reported) => lacks("no node says how much room it has"),
        // A DaemonSet would have a pod on the others too.
        _ if is_dump && has_agents && in_use() == 1 => {
            lacks("the dump has no pod of any other node")
        }
        _ => Ok(()),
    }
}

impl<'a> Drains<'a> {
    pub(crate) fn new(cx: &'a Context<'a>) -> Self {
        let pods = cx.pods_by_name();
        let mut on_node: HashMap<_, Vec<_>> = HashMap::new();
        for &pod in &pods {
            if let Some(node) = pod.node.as_deref() {
                on_node.entry(node).or_default().push(pod);
            }
        }
        let mut nodes = cx.inventory.objects.iter().map(|it| &it.meta);
        let node = nodes.find(|it| it.kind.is_node());
        let listed = cx
            .cluster()
            .map(|it| it.covers(&ApiKind::NODE.group_kind(), None, None));
        let fleet = node.and_then(|it| cx.nodes_beside(it));
        let board = match (fleet, listed) {
            (_, Some(Err(unread))) => Err(unread),
            (Some(fleet), _) => is_in_sight(cx, fleet).map(|()| Board::new(cx, fleet, &pods)),
            (None, Some(_)) => Err(Unread::NotSaved(
                "the cluster has no Node object".to_owned(),
            )),
            (None, None) => Err(Unread::none_saved("nodes")),
        };
        let mut drains = Self {
            now: cx.now().or_else(|| latest_time(cx)),
            unread_pods: fleet.map_or_else(|| unread_pods(cx, &pods).err(), |it| it.unread.clone()),
            budgets: Budgets::new(cx),
            hooks: Hooks::new(cx),
            workloads: Workloads::new(cx),
            movers: HashMap::new(),
            bystanders: Vec::new(),
            to_explain: 200,
            cx,
            fleet,
            board,
            on_node,
        };
        drains.let_deleted_pods_go(&pods);
        drains.bystanders = drains.find_bystanders(&pods);
        drains
    }

    fn let_deleted_pods_go(&mut self, pods: &[&'a Pod]) {
        for pod in pods.iter().filter(|it| it.meta.deleting) {
            let host = pod.node.as_deref().and_then(|it| self.host(it));
            if self.stuck(pod, host).is_none()
                && let Ok(board) = &mut self.board
                && let Some(id) = board.id(pod)
            {
                board.put(id, None);
            }
        }
    }

    pub(crate) fn host(&self, node: &str) -> Option<&'a Host<'a>> {
        let fleet = self.fleet?;
        fleet.hosts.get(fleet.index_of(node)?)
    }

    pub(crate) fn hosts(&self) -> &'a [Host<'a>] {
        self.fleet.map_or(&[], |it| &it.hosts)
    }

    /// Its pods show that a node exists.
    pub(crate) fn knows(&self, node: &str) -> bool {
        self.host(node).is_some() || self.on_node.contains_key(node)
    }

    /// Whether replacements can be placed at all.
    pub(crate) fn places(&self) -> bool {
        self.board.is_ok()
    }

    /// Why some pods are not known.
    pub(crate) fn unread_pods(&self) -> Option<&Unread> {
        self.unread_pods.as_ref()
    }

    pub(crate) fn of(&mut self, node: &str) -> Drain<'a> {
        let (host, pods) = (
            self.host(node),
            self.on_node.get(node).cloned().unwrap_or_default(),
        );
        let ready = self.budgets.ready_among(&pods);
        let mut passages = Vec::from_iter(pods.iter().map(|pod| self.passage(pod, &ready, host)));
        passages.sort_by(|a, b| {
            let name = |it: &Passage<'a>| (&it.pod.meta.namespace, &it.pod.meta.name);
            (b.outcome, name(a)).cmp(&(a.outcome, name(b)))
        });
        let movers = self.movers_among(passages.iter().map(|it| it.pod));
        let rehearsal = self.rehearse(node, &movers);
        Drain {
            down: self.outages(&movers, &rehearsal.preempted),
            doubt: self.doubt(&movers),
            pods: passages,
            host,
            hang: rehearsal.hang,
            short: rehearsal.short,
        }
    }

    fn doubt(&self, movers: &[Rc<Mover<'a>>]) -> Option<Unread> {
        let mut placed = movers.iter().filter(|it| it.is_scheduled()).peekable();
        placed.peek()?;
        match &self.board {
            Err(unread) => Some(unread.clone()),
            Ok(_) => self
                .unread_pods
                .clone()
                .filter(|_| self.cx.cluster().is_some())
                .or_else(|| {
                    let (pod, doubt) = placed.find_map(|it| Some((it.pod, it.doubt.as_ref()?)))?;
                    Some(Unread::NotSaved(format!(
                        "for {}, {}",
                        pod.meta.subject(),
                        doubt.words
                    )))
                }),
        }
    }
}
