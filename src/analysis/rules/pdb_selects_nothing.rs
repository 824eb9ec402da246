use std::cell::LazyCell;
use std::collections::{BTreeSet, HashMap};

use super::Findings;
use super::example::{CHECK, DEPLOYMENT, Example, PDB};
use super::rule::{Rule, Trait};
use crate::analysis::context::Context;
use crate::analysis::decode::is_placeholder;
use crate::analysis::model::{
    Confidence, Edit, Impact, Inventory, KeyPath, Labels, Link, ListItem, Load, Meta, Pdb, Remedy,
    Requirement, ScalePath, Selector, Severity, Test, misspells,
};
use crate::analysis::pdb::templates;

pub(super) const RULE: Rule = Rule {
    id: "pdb-selects-nothing",
    level: Severity::Warning,
    levels: None,
    link: Some(Link::Pods),
    loads: &[Load::Pods, Load::Workloads],
    traits: &[Trait::Transient],
    summary: "A PDB's selector matches no pod",
    explanation: "It guards nothing, so a drain takes all the pods at once. The finding names the \
        label that is off, where one pod or template comes close. A selector that matches a \
        workload at zero is no fault. In files the workload may be defined elsewhere, so \
        only a near miss beside the PDB is reported: a misspelt key or value, or one label \
        that the pods do not have. A rendering is the whole release, and needs no near miss.",
    example: Example {
        command: CHECK,
        documents: &[DEPLOYMENT, PDB],
        setup: &[(
            "matchLabels: {app: a}}\n  min",
            "matchLabels: {app: web}}\n  min",
        )],
        fault: ("{app: web}}\n  min", "{app: wbe}}\n  min"),
        finds: "its selector app=wbe matches no pod: Deployment/web has app=web",
        effect: "it guards nothing, so a drain may take all the pods at once",
    },
    check,
};

/// A selector is held against no more of the pods and templates beside it than this.
const MOST_PEERS: usize = 300;

type Peer<'a> = (&'a Meta, &'a Labels);

struct Peers<'a> {
    by_place: HashMap<(Option<&'a str>, Option<&'a str>), Vec<Peer<'a>>>,
    /// In whatever namespace and folder.
    by_label: HashMap<(&'a str, &'a str), Vec<Peer<'a>>>,
}

fn place(meta: &Meta) -> (Option<&str>, Option<&str>) {
    (meta.namespace.as_deref(), meta.origin.unit())
}

impl<'a> Peers<'a> {
    fn new(inventory: &'a Inventory) -> Self {
        let mut peers = Self {
            by_place: HashMap::new(),
            by_label: HashMap::new(),
        };
        let pods = inventory.pods.iter().map(|pod| (&pod.meta, &*pod.labels));
        for (meta, labels) in templates(inventory)
            .map(|it| (it.meta, it.labels))
            .chain(pods)
        {
            peers
                .by_place
                .entry(place(meta))
                .or_default()
                .push((meta, labels));
            for (key, value) in labels.iter().filter(|_| !meta.origin.is_stored()) {
                peers
                    .by_label
                    .entry((key, value))
                    .or_default()
                    .push((meta, labels));
            }
        }
        peers
    }

    fn has_a_manifest_for(&self, pdb: &Meta, selector: &'a Selector) -> bool {
        // A rendering is a cluster of its own.
        let is_its = |(meta, labels): &Peer<'a>| {
            (!pdb.origin.is_rendering() || meta.origin.meets(&pdb.origin))
                && (selector.matches(labels) || labels.values().any(|it| is_placeholder(it)))
        };
        let lists = selector.fixed_labels().map(|label| {
            self.by_label
                .get(&label)
                .map(Vec::as_slice)
                .unwrap_or_default()
        });
        lists
            .min_by_key(|list| list.len())
            .is_none_or(|list| list.iter().any(is_its))
    }
}

fn check(cx: &Context<'_>, findings: &mut Findings) {
    let peers = LazyCell::new(|| Peers::new(cx.inventory));
    let empty = cx
        .pdbs()
        .filter(|it| it.selection.pods.is_empty() && it.selection.workloads.is_empty());
    findings.extend(empty.filter_map(|pdb_pods| {
        let (pdb, meta) = (pdb_pods.pdb, &pdb_pods.pdb.meta);
        let is_stored = meta.origin.is_stored();
        let finding = |message| {
            RULE.on_pdb(pdb, message)
                .at(&pdb.selector_at)
                .effect("it guards nothing, so a drain may take all the pods at once")
                .impact(Impact::Fails)
        };
        let Some(selector) = &pdb.selector else {
            let is_elsewhere = cx.is_refused(meta) || cx.is_left_open(meta, "selector");
            return (!is_elsewhere).then(|| {
                finding("it has no selector".to_owned())
                    .help("select the labels of the pods that it should guard")
                    .confidence(Confidence::certain_if(!cx.may_be_patched(&[(meta, &["selector"])])))
            });
        };
        let is_owner_idle = meta
            .owner
            .as_deref()
            .and_then(|owner| cx.resolve(owner, meta))
            .is_some_and(|it| cx.scaled(it).count(ScalePath::Spec) == Some(0));
        if is_stored && !pdb_pods.knows_pods
            || is_owner_idle
            || !is_stored && may_select_elsewhere(cx, &peers, meta, selector)
        {
            return None;
        }
        let beside = peers
            .by_place
            .get(&place(meta))
            .into_iter()
            .flatten()
            .take(MOST_PEERS);
        let is_whole = !is_stored
            && cx.is_in_whole_release(meta, selector.fixed_labels().map(|(_, value)| value));
        let is_final = |(holder, _): &&Peer<'_>| !cx.may_be_patched(&[(holder, &["labels"]), (meta, &["selector"])]);
        let misses = beside.filter(is_final).filter_map(|peer| near_miss(selector, *peer));
        let farthest = match (is_stored || is_whole, cx.has_operand_beside(meta)) {
            (true, _) => Closeness::OtherValue,
            (false, false) => Closeness::OneLabel,
            (false, true) => Closeness::Misspelt,
        };
        let message = format!("its selector {selector} matches no pod");
        Some(
            match misses
                .min_by_key(|miss| miss.closeness)
                .filter(|miss| miss.closeness <= farthest)
            {
                Some(miss) => finding(format!("{message}: {}", miss.words))
                    .remedy(miss.remedy(pdb))
                    .help(miss.help),
                None if is_stored => finding(message).help(
                    "select the labels of the pods that it should guard, or delete it if they are \
                     gone",
                ),
                None if is_whole => finding(format!("{message} in this rendering")).help(
                    "select the labels of a workload of the release, or render it only with its workload",
                ),
                None => return None,
            },
        )
    }));
}

/// Whether the pods of a manifest's selector may be in another folder, or get their labels later.
fn may_select_elsewhere<'a>(
    cx: &Context<'a>,
    peers: &Peers<'a>,
    meta: &'a Meta,
    selector: &'a Selector,
) -> bool {
    let mut added = cx.builds_of(meta).iter().flat_map(|it| &*it.labels);
    peers.has_a_manifest_for(meta, selector)
        || cx.may_be_patched(&[(meta, &["selector"])])
        || cx.is_refused(meta)
        || added.any(|key| selector.0.iter().any(|it| it.key == *key))
        || selector
            .fixed_labels()
            .any(|(_, value)| is_placeholder(value))
}

/// The closest comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Closeness {
    Misspelt,
    /// The pods have the value under another key, or lack just that label.
    OneLabel,
    /// The pods may just be those of another part of the same application.
    OtherValue,
}

struct Miss {
    words: String,
    help: String,
    closeness: Closeness,
    /// The label in the selector, and the one to take its place, if any.
    written: (String, String),
    meant: Option<(String, String)>,
}

impl Miss {
    fn remedy(&self, pdb: &Pdb) -> Option<Remedy> {
        let labels = KeyPath::default()
            .key("spec")
            .key("selector")
            .key("matchLabels");
        let (key, value) = self.written.clone();
        let item = ListItem {
            named_at: labels.key(&key),
            name: value,
        };
        let removal = Edit::within(labels.clone(), &key, serde_json::Value::Null);
        let meant = self.meant.iter();
        let meant = meant.map(|(key, value)| Edit::within(labels.clone(), key, &**value));
        let remedy = pdb
            .meta
            .edit_item(Some(item), std::iter::once(removal).chain(meant));
        remedy.filter(|_| self.closeness < Closeness::OtherValue && pdb.operator().is_none())
    }
}

/// How a pod or template fails the selector, if only by one label.
fn near_miss(selector: &Selector, (holder, labels): Peer<'_>) -> Option<Miss> {
    let mut unmet = selector.0.iter().filter(|it| !it.is_met_by(labels));
    let (
        Some(Requirement {
            key,
            test: Test::In(values),
        }),
        None,
    ) = (unmet.next(), unmet.next())
    else {
        return None;
    };
    let (wanted, meets_others) = (values.first()?, selector.0.len() > 1);
    let is_close = |written: &str, real: &str| {
        misspells(written, real)
            || strsim::osa_distance(written, real) == 1 && is_anagram(written, real)
    };
    let (has, help, closeness, meant) = match (
        labels.get(key),
        labels
            .iter()
            .find(|(other, value)| *value == wanted && (is_close(key, other) || !meets_others)),
    ) {
        (Some(value), _) if meets_others || is_close(wanted, value) => (
            format!("has {key}={value}"),
            match is_close(wanted, value) || holder.origin.is_stored() {
                true => format!("did you mean {key}={value}?"),
                false => format!("if it is meant for {holder}, write {key}: {value}"),
            },
            if is_close(wanted, value) {
                Closeness::Misspelt
            } else {
                Closeness::OtherValue
            },
            Some((key, value)),
        ),
        (None, Some((other, _))) => (
            format!("has {other}={wanted}"),
            format!("did you mean {other}={wanted}?"),
            if is_close(key, other) {
                Closeness::Misspelt
            } else {
                Closeness::OneLabel
            },
            Some((other, wanted)),
        ),
        (None, None) if meets_others => (
            format!("has all of it but the label {key}"),
            format!("take {key} out of the selector, or give the pods {key}={wanted}"),
            Closeness::OneLabel,
            None,
        ),
        _ => return None,
    };
    Some(Miss {
        words: format!("{holder} {has}"),
        help,
        closeness,
        written: (key.clone(), wanted.clone()),
        meant: meant.map(|(key, value)| (key.clone(), value.clone())),
    })
}

/// Two letters that have changed places are a slip even in a short word.
fn is_anagram(one: &str, other: &str) -> bool {
    let letters = |word: &str| word.chars().collect::<BTreeSet<_>>();
    one.len() == other.len() && letters(one) == letters(other)
}
