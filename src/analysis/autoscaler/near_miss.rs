//! In manifests, the object that an autoscaler was meant to target.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};

use super::ScaleTarget;
use crate::analysis::context::Context;
use crate::analysis::decode::is_placeholder;
use crate::analysis::hpa;
use crate::analysis::model::{ApiKind, Build, Meta, Object, Reference, misspells};

/// A target is held against no more of the objects in one place than this.
const MOST_PEERS: usize = 300;

/// What is off in a reference, the most telling first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Slip {
    Renamed,
    Namespace,
    Kind,
    Name,
    /// The name is a part of several.
    OneOfSeveral,
}

/// Where objects stand side by side.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Place<'a> {
    Unit(Option<&'a str>),
    Build(&'a str),
}

struct Peers<'a> {
    by_place: HashMap<Place<'a>, Vec<&'a Object>>,
    /// Those that have an autoscaler already, each with whether that is a horizontal one.
    taken: HashSet<(*const Object, bool)>,
}

pub(crate) struct NearMisses<'c, 'a> {
    cx: &'c Context<'a>,
    peers: OnceCell<Peers<'a>>,
}

impl<'c, 'a> NearMisses<'c, 'a> {
    pub(crate) fn new(cx: &'c Context<'a>) -> Self {
        Self {
            cx,
            peers: OnceCell::new(),
        }
    }

    fn places(&self, meta: &'a Meta) -> impl Iterator<Item = Place<'a>> + use<'a> {
        let builds = self
            .cx
            .builds_of(meta)
            .iter()
            .map(|build| Place::Build(&build.top));
        std::iter::once(Place::Unit(meta.origin.unit())).chain(builds)
    }

    fn peers(&self) -> &Peers<'a> {
        self.peers.get_or_init(|| {
            let mut by_place: HashMap<_, Vec<_>> = HashMap::new();
            for object in &self.cx.inventory.objects {
                for place in self.places(&object.meta) {
                    by_place.entry(place).or_default().push(&**object);
                }
            }
            let targets = self.cx.targets.iter();
            let taken = targets.filter_map(|it| {
                Some((
                    std::ptr::from_ref(it.object()?),
                    it.autoscaler.is_horizontal(),
                ))
            });
            Peers {
                by_place,
                taken: taken.collect(),
            }
        })
    }

    pub(crate) fn of(&self, target: &ScaleTarget<'a>) -> Option<(&'a Object, Slip)> {
        let (cx, autoscaler) = (self.cx, target.autoscaler);
        let (reference, own) = (&autoscaler.target, &autoscaler.meta);
        let is_beside = target
            .object()
            .is_some_and(|it| it.meta.origin.meets(&own.origin));
        if own.origin.is_stored()
            || is_beside
            || is_placeholder(&reference.to_string())
            || self.may_be_retargeted(own)
        {
            return None;
        }
        let peers = self.peers();
        let beside = self.places(own).flat_map(|place| {
            peers
                .by_place
                .get(&place)
                .into_iter()
                .flatten()
                .take(MOST_PEERS)
        });
        let beside = Vec::from_iter(beside.copied());
        let may_be_it = |object: &&'a Object| {
            let meta = &object.meta;
            meta.kind == reference.kind
                && (is_placeholder(&meta.name)
                    || meta.name == reference.name && self.may_share_namespace(own, meta))
        };
        if beside.iter().any(may_be_it) {
            return None;
        }
        let free = beside.into_iter().filter(|it| {
            !peers
                .taken
                .contains(&(std::ptr::from_ref(*it), autoscaler.is_horizontal()))
        });
        let misses = free.filter_map(|object| Some((object, self.slip(reference, own, object)?)));
        let misses = Vec::from_iter(misses);
        let &(object, slip) = misses.iter().min_by_key(|(it, slip)| {
            (*slip, strsim::osa_distance(&it.meta.name, &reference.name))
        })?;
        let name = &object.meta.name;
        let has_rivals = misses
            .iter()
            .any(|(it, its)| *its == Slip::Name && it.meta.name != *name);
        let slip = match slip {
            Slip::Name if has_rivals && *name != own.name && !misspells(&reference.name, name) => {
                Slip::OneOfSeveral
            }
            slip => slip,
        };
        // A namesake in a far folder may well be the target, unless it names no namespace and
        // the one beside the autoscaler names another.
        let is_elsewhere = target.object().is_some()
            && (slip != Slip::Namespace
                || cx
                    .variants_of(reference, own)
                    .any(|it| it.meta.namespace == own.namespace));
        (!is_elsewhere).then_some((object, slip))
    }

    fn may_be_retargeted(&self, own: &'a Meta) -> bool {
        self.cx
            .may_be_patched(&[(own, &["scaleTargetRef", "targetRef"])])
    }

    /// The build that renames a manifest's target, and not its reference. Of the references of
    /// autoscalers, kustomize knows only that of an HPA to a built-in workload.
    pub(crate) fn stranded_by(&self, target: &ScaleTarget<'a>) -> Option<&'a Build> {
        let (autoscaler, object) = (target.autoscaler, target.object()?);
        let (own, kind) = (&autoscaler.meta, &autoscaler.target.kind.kind);
        let is_known = *autoscaler.consumer == hpa::CONSUMER
            && ApiKind::built_in(kind).is_some_and(|known| known.has_scale);
        if is_known || !own.origin.purpose().has_own_consumers() || self.may_be_retargeted(own) {
            return None;
        }
        self.cx.builds_of(&object.meta).iter().find(|build| {
            let renames = !build.prefix.is_empty() || !build.suffix.is_empty();
            renames
                && !build.is_extended
                && self
                    .cx
                    .builds_of(own)
                    .iter()
                    .any(|its| its.top == build.top)
        })
    }

    fn may_share_namespace(&self, own: &'a Meta, other: &'a Meta) -> bool {
        let is_open = |meta: &Meta| {
            meta.namespace.as_deref().is_some_and(is_placeholder)
                || self
                    .cx
                    .builds_of(meta)
                    .iter()
                    .any(|build| build.namespace.is_some())
        };
        own.may_share_namespace(other) || is_open(own) || is_open(other)
    }

    fn slip(&self, reference: &Reference, own: &'a Meta, object: &'a Object) -> Option<Slip> {
        let (meta, name) = (&object.meta, &reference.name);
        if !self.may_share_namespace(own, meta) {
            return reference.names(meta).then_some(Slip::Namespace);
        }
        if meta.kind != reference.kind {
            // An operator commonly gives a workload the name of its custom resource.
            let runs_pods =
                object.pods().is_some() && !meta.kind.is_a_job() || object.takes_over.is_some();
            return (runs_pods && meta.name == *name).then_some(Slip::Kind);
        }
        // The reference may be written for the name that a kustomization makes.
        let renames =
            |build: &Build| *name == format!("{}{}{}", build.prefix, meta.name, build.suffix);
        // Flagger makes the primary.
        if self.cx.builds_of(meta).iter().any(renames)
            || name.strip_suffix("-primary") == Some(&meta.name)
        {
            return None;
        }
        let affixes = affixes(&meta.name, name);
        let is_renamed = affixes.is_some_and(|(prefix, suffix)| {
            own.name.starts_with(prefix)
                && own.name.ends_with(suffix)
                && self
                    .cx
                    .rendering_of(own)
                    .is_some_and(|map| !map.inputs.is_empty())
        });
        if is_renamed {
            return Some(Slip::Renamed);
        }
        let is_close = misspells(name, &meta.name) || is_transposed(name, &meta.name);
        let is_part = affixes.or(self::affixes(name, &meta.name)).is_some();
        // The operator that makes the target often stands beside the autoscaler.
        let is_its_maker = ["operator", "controller", "manager"]
            .iter()
            .any(|word| meta.name.contains(word) && !name.contains(word));
        let may_be_made = meta.kind.is_workload() && self.cx.has_operand_beside(own);
        let is_akin = own.name == meta.name || is_part && !is_its_maker;
        (is_close || is_akin && !may_be_made).then_some(Slip::Name)
    }
}

/// What stands before and after `part` in `whole`, if those are whole words.
fn affixes<'n>(whole: &'n str, part: &str) -> Option<(&'n str, &'n str)> {
    let splits = whole
        .match_indices(part)
        .filter_map(|(at, _)| Some((whole.get(..at)?, whole.get(at + part.len()..)?)));
    splits.into_iter().find(|(prefix, suffix)| {
        (prefix.is_empty() || prefix.ends_with('-'))
            && (suffix.is_empty() || suffix.starts_with('-'))
    })
}

/// Two letters that have changed places are a slip even in a short name.
fn is_transposed(one: &str, other: &str) -> bool {
    strsim::osa_distance(one, other) == 1 && strsim::levenshtein(one, other) == 2
}
