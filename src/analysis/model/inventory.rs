//! Everything that the rules look at, whether it came from files or from a cluster.

use std::cell::LazyCell;
use std::sync::Arc;

use hashbrown::{HashMap, HashSet};

use super::{
    Application, Autoscaler, Builds, ClusterFacts, Crd, Defective, Event, FileCounts, Fragment,
    GroupKind, KINDS, LiveTest, Marker, Meta, NotChecked, Object, ObjectKey, Pdb, Pod, Problem,
    Proof, Routes, RuleSet, ScaledJob, Selector, SourceMap, Unrendered, Usage,
};

/// One decoded object. Shared, so that a long-running watch can fill an inventory cheaply.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Item {
    Crd(Arc<Crd>),
    Object(Arc<Object>),
    Pod(Arc<Pod>),
    Autoscaler(Arc<Autoscaler>),
    Pdb(Arc<Pdb>),
    ScaledJob(Arc<ScaledJob>),
    Role(Arc<RuleSet>),
    Admission(Arc<RuleSet>),
    Event(Arc<Event>),
    Usage(Arc<Usage>),
    Application(Arc<Application>),
    Record(Arc<RawRecord>),
    /// It stands beside the item that the same manifest gives, if that gives one.
    Defective(Arc<Defective>),
}

/// What `why --save` wrote beside the objects. Only `why` reads it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct RawRecord {
    pub(crate) meta: Meta,
    pub(crate) json: serde_json::Value,
}

impl Item {
    pub(crate) fn meta(&self) -> &Meta {
        match self {
            Self::Crd(crd) => &crd.meta,
            Self::Object(object) => &object.meta,
            Self::Pod(pod) => &pod.meta,
            Self::Autoscaler(autoscaler) => &autoscaler.meta,
            Self::Pdb(pdb) => &pdb.meta,
            Self::ScaledJob(job) => &job.meta,
            Self::Event(event) => &event.meta,
            Self::Usage(usage) => &usage.meta,
            Self::Application(application) => &application.meta,
            Self::Role(rules) | Self::Admission(rules) => &rules.meta,
            Self::Record(record) => &record.meta,
            Self::Defective(it) => &it.meta,
        }
    }

    pub(crate) fn meta_mut(&mut self) -> &mut Meta {
        match self {
            Self::Crd(it) => &mut Arc::make_mut(it).meta,
            Self::Object(it) => &mut Arc::make_mut(it).meta,
            Self::Pod(it) => &mut Arc::make_mut(it).meta,
            Self::Autoscaler(it) => &mut Arc::make_mut(it).meta,
            Self::Pdb(it) => &mut Arc::make_mut(it).meta,
            Self::ScaledJob(it) => &mut Arc::make_mut(it).meta,
            Self::Event(it) => &mut Arc::make_mut(it).meta,
            Self::Usage(it) => &mut Arc::make_mut(it).meta,
            Self::Application(it) => &mut Arc::make_mut(it).meta,
            Self::Role(it) | Self::Admission(it) => &mut Arc::make_mut(it).meta,
            Self::Record(it) => &mut Arc::make_mut(it).meta,
            Self::Defective(it) => &mut Arc::make_mut(it).meta,
        }
    }
}

/// The nodes of these names. With no name, all that the selector takes.
#[derive(Clone, Debug, Default)]
pub(crate) struct NodeSet {
    pub(crate) names: Vec<String>,
    pub(crate) selector: Selector,
}

/// Objects come in through [`Extend`], which ties autoscalers to the kinds they mean.
#[derive(Clone, Debug, Default)]
pub(crate) struct Inventory {
    pub(crate) crds: Vec<Arc<Crd>>,
    pub(crate) fragments: Vec<Fragment>,
    pub(crate) objects: Vec<Arc<Object>>,
    pub(crate) pods: Vec<Arc<Pod>>,
    pub(crate) autoscalers: Vec<Arc<Autoscaler>>,
    pub(crate) pdbs: Vec<Arc<Pdb>>,
    pub(crate) scaled_jobs: Vec<Arc<ScaledJob>>,
    pub(crate) defective: Vec<Arc<Defective>>,
    pub(crate) roles: Vec<Arc<RuleSet>>,
    /// Admission webhooks and policies.
    pub(crate) admission_rules: Vec<Arc<RuleSet>>,
    pub(crate) events: Vec<Arc<Event>>,
    pub(crate) usage: Vec<Arc<Usage>>,
    /// Empty if nothing in the input patches.
    pub(crate) routes: Routes,
    pub(crate) builds: Builds,
    /// The folders and renderings that have an object of which an operator may make workloads.
    pub(crate) units_with_operands: std::collections::HashSet<Box<str>>,
    /// Whether it has charts or kustomizations.
    pub(crate) has_packages: bool,
    pub(crate) applications: Vec<Arc<Application>>,
    pub(crate) records: Vec<Arc<RawRecord>>,
    pub(crate) markers: Vec<Marker>,
    /// What `why` is asked about.
    pub(crate) asked: Option<ObjectKey>,
    /// The scalable types whose objects it is asked to list.
    pub(crate) asked_kinds: Vec<GroupKind>,
    /// The nodes whose drains it is asked about, be that one or many.
    pub(crate) asked_nodes: Option<NodeSet>,
    /// What a cluster answered, if it is from one.
    pub(crate) cluster: Option<ClusterFacts>,
    /// How many files were read, if it is from files.
    pub(crate) files: Option<FileCounts>,
    pub(crate) renderings: Vec<SourceMap>,
    pub(crate) proofs: Vec<Proof>,
    pub(crate) live_tests: Vec<LiveTest>,
    pub(crate) not_checked: Vec<NotChecked>,
    pub(crate) problems: Vec<Problem>,
}

impl Inventory {
    /// Takes its objects for those of one cluster, where each exists once. The newest copy counts,
    /// and of equals the last.
    pub(crate) fn drop_copies(&mut self) {
        fn keep_newest<T>(all: &mut Vec<Arc<T>>, meta: impl Fn(&T) -> &Meta) {
            let mut newest = HashMap::with_capacity(all.len());
            for (index, copy) in all.iter().map(|it| meta(it)).enumerate() {
                let key = (&copy.kind, &copy.namespace, &copy.name);
                let known = newest.entry(key).or_insert((copy.revision, index));
                *known = (copy.revision, index).max(*known);
            }
            if newest.len() == all.len() {
                return;
            }
            let kept = HashSet::<_>::from_iter(newest.into_values().map(|(_, index)| index));
            let mut indexes = 0..;
            all.retain(|_| indexes.next().is_some_and(|index| kept.contains(&index)));
        }
        keep_newest(&mut self.crds, |it| &it.meta);
        // `why --save` keeps an object in each version that it was read in.
        if self.records.is_empty() {
            keep_newest(&mut self.objects, |it| &it.meta);
        }
        keep_newest(&mut self.pods, |it| &it.meta);
        keep_newest(&mut self.autoscalers, |it| &it.meta);
        keep_newest(&mut self.pdbs, |it| &it.meta);
        keep_newest(&mut self.scaled_jobs, |it| &it.meta);
        keep_newest(&mut self.events, |it| &it.meta);
        keep_newest(&mut self.roles, |it| &it.meta);
        keep_newest(&mut self.admission_rules, |it| &it.meta);
        keep_newest(&mut self.applications, |it| &it.meta);
        // A sample has a time, and no revision.
        self.usage.sort_by_key(|it| it.since);
        keep_newest(&mut self.usage, |it| &it.meta);
    }

    /// Counts and lists autoscalers and PDBs that cannot be judged.
    pub(crate) fn add_unseen(
        &mut self,
        unseen: impl IntoIterator<Item = (Unrendered, NotChecked)>,
    ) {
        for (counts, gap) in unseen {
            self.files
                .iter_mut()
                .for_each(|files| files.unrendered += counts);
            self.not_checked.push(gap);
        }
    }

    /// All that a cluster can have given.
    pub(crate) fn into_items(self) -> impl Iterator<Item = Item> {
        self.crds
            .into_iter()
            .map(Item::Crd)
            .chain(self.objects.into_iter().map(Item::Object))
            .chain(self.pods.into_iter().map(Item::Pod))
            .chain(self.autoscalers.into_iter().map(Item::Autoscaler))
            .chain(self.pdbs.into_iter().map(Item::Pdb))
            .chain(self.scaled_jobs.into_iter().map(Item::ScaledJob))
            .chain(self.events.into_iter().map(Item::Event))
            .chain(self.usage.into_iter().map(Item::Usage))
            .chain(self.roles.into_iter().map(Item::Role))
            .chain(self.admission_rules.into_iter().map(Item::Admission))
    }

    /// The metadata of its objects, pods and consumers.
    pub(crate) fn metas(&self) -> impl Iterator<Item = &Meta> {
        let objects = self
            .objects
            .iter()
            .map(|it| &it.meta)
            .chain(self.pods.iter().map(|it| &it.meta));
        objects
            .chain(self.autoscalers.iter().map(|it| &it.meta))
            .chain(self.pdbs.iter().map(|it| &it.meta))
            .chain(self.scaled_jobs.iter().map(|it| &it.meta))
    }

    /// Gives a target that names a kind in lower case the kind's real name. Scale clients take
    /// that one other spelling.
    fn respell_targets(&mut self) {
        let served = self
            .cluster
            .iter()
            .flat_map(|cluster| &cluster.discovery.resources);
        let custom = self
            .crds
            .iter()
            .map(|crd| &crd.kind)
            .chain(served.map(|resource| &resource.kind));
        let custom = custom.map(|kind| (&*kind.group, &*kind.kind));
        let real_names = LazyCell::new(|| {
            let kinds = KINDS.iter().filter(|known| known.has_scale);
            let kinds = kinds.map(|known| (known.group, known.kind)).chain(custom);
            HashMap::<_, _>::from_iter(
                kinds.map(|(group, kind)| (GroupKind::new(group, &kind.to_lowercase()), kind)),
            )
        });
        for autoscaler in &mut self.autoscalers {
            let written = &autoscaler.target.kind;
            if written.kind.starts_with(char::is_lowercase)
                && let Some(&real) = real_names.get(written)
            {
                let autoscaler = Arc::make_mut(autoscaler);
                real.clone_into(&mut autoscaler.target.kind.kind);
                autoscaler.has_lower_case_kind = true;
            }
        }
    }
}

impl Extend<Item> for Inventory {
    fn extend<I: IntoIterator<Item = Item>>(&mut self, items: I) {
        let before = (self.crds.len(), self.autoscalers.len());
        for item in items {
            match item {
                Item::Crd(crd) => self.crds.push(crd),
                Item::Object(object) => self.objects.push(object),
                Item::Pod(pod) => self.pods.push(pod),
                Item::Autoscaler(autoscaler) => self.autoscalers.push(autoscaler),
                Item::Pdb(pdb) => self.pdbs.push(pdb),
                Item::ScaledJob(job) => self.scaled_jobs.push(job),
                Item::Event(event) => self.events.push(event),
                Item::Usage(usage) => self.usage.push(usage),
                Item::Application(application) => self.applications.push(application),
                Item::Record(record) => self.records.push(record),
                Item::Defective(it) => self.defective.push(it),
                Item::Role(role) => self.roles.push(role),
                Item::Admission(admission) => self.admission_rules.push(admission),
            }
        }
        if before != (self.crds.len(), self.autoscalers.len()) {
            self.respell_targets();
        }
    }
}

impl FromIterator<Item> for Inventory {
    fn from_iter<I: IntoIterator<Item = Item>>(items: I) -> Self {
        let mut inventory = Self::default();
        inventory.extend(items);
        inventory
    }
}
