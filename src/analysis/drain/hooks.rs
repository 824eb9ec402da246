//! The webhooks and policies that are asked about each eviction.

use crate::analysis::context::Context;
use crate::analysis::model::{EvictionHook, EvictionProbe, Labels, Meta, ObjectKey, Pod, Selector};

const NAME_LABEL: &str = "kubernetes.io/metadata.name";

#[derive(Clone, Copy)]
pub(crate) struct Hook<'a> {
    /// Of its configuration.
    pub(crate) meta: &'a Meta,
    pub(crate) own: &'a EvictionHook,
}

impl Hook<'_> {
    /// "the webhook a.example.com of ValidatingWebhookConfiguration/a".
    pub(crate) fn name(&self) -> String {
        match &self.own.name {
            Some(name) => format!("the webhook {name} of {}", self.meta),
            None => self.meta.to_string(),
        }
    }
}

#[derive(Clone)]
pub(crate) enum HookHold<'a> {
    /// With what is wrong with its Service.
    Down(Hook<'a>, String),
    /// With the API server's answer to a dry run, and the first that may have given it.
    Refused(Option<Hook<'a>>, &'a str),
    MayRefuse(Hook<'a>),
}

/// Each with why no call reaches it, if that is known.
pub(super) struct Hooks<'a>(Vec<(Hook<'a>, Option<String>)>);

fn outage(cx: &Context<'_>, service: &ObjectKey) -> Option<String> {
    let mut objects = cx.inventory.objects.iter();
    let beside = |meta: &Meta| meta.kind == service.kind && meta.namespace == service.namespace;
    let Some(found) = objects
        .clone()
        .find(|it| beside(&it.meta) && it.meta.name == service.name)
    else {
        let is_known = match cx.cluster() {
            Some(cluster) => cluster.covers_object(service).is_ok(),
            None => objects.any(|it| beside(&it.meta)),
        };
        return is_known.then(|| format!("its {} does not exist", service.subject()));
    };
    let selector = found.backends.as_deref().filter(|it| !it.is_empty())?;
    cx.knows_pods(&found.meta, Some(selector)).ok()?;
    let pods = cx.pods.selected(&found.meta, selector);
    (!pods.iter().any(|it| it.is_ready()))
        .then(|| format!("its {} has no ready pod", service.subject()))
}

impl<'a> Context<'a> {
    pub(crate) fn eviction_hooks(&self) -> impl Iterator<Item = Hook<'a>> + use<'a> {
        self.inventory.admission_rules.iter().flat_map(|set| {
            let meta = &set.meta;
            set.eviction_hooks.iter().map(move |own| Hook { meta, own })
        })
    }
}

impl<'a> Hooks<'a> {
    pub(super) fn new(cx: &Context<'a>) -> Self {
        let with_outage = |hook: Hook<'a>| {
            (
                hook,
                hook.own.service.as_ref().and_then(|it| outage(cx, it)),
            )
        };
        Self(cx.eviction_hooks().map(with_outage).collect())
    }

    pub(super) fn on(&self, cx: &Context<'a>, pod: &'a Pod) -> Option<HookHold<'a>> {
        let namespace = pod.meta.namespace.as_deref().unwrap_or_default();
        // `None` if the labels of the namespace are not known.
        let takes = |hook: &Hook<'_>| {
            let selector = &hook.own.namespaces;
            let (by_name, others) = selector
                .0
                .iter()
                .cloned()
                .partition::<Vec<_>, _>(|it| it.key == NAME_LABEL);
            let named = Labels::from([(NAME_LABEL.to_owned(), namespace.to_owned())]);
            match Selector(by_name).matches(&named) {
                true if !others.is_empty() => {
                    Some(selector.matches(cx.labels_of_namespace(&pod.meta, namespace)?))
                }
                is_named => Some(is_named),
            }
        };
        // One that is down and may be passed over refuses nothing.
        let asked = self
            .0
            .iter()
            .filter(|(hook, outage)| hook.own.fails_closed || outage.is_none());
        let asked = Vec::from_iter(asked.filter(|(hook, _)| takes(hook) != Some(false)));
        let down = asked.iter().find_map(|(hook, outage)| {
            let is_sure = !hook.own.has_conditions && takes(hook).is_some();
            Some(HookHold::Down(*hook, outage.clone().filter(|_| is_sure)?))
        });
        let probes = cx
            .cluster()
            .map(|it| &it.evictions)
            .filter(|it| !it.is_empty());
        match probes.and_then(|it| it.get(&pod.meta.key())) {
            Some(EvictionProbe::Refused(words)) => down.or_else(|| {
                let mut hooks = asked.iter().map(|(hook, _)| *hook);
                let is_named =
                    |it: &Hook<'_>| words.contains(it.own.name.as_ref().unwrap_or(&it.meta.name));
                Some(HookHold::Refused(hooks.find(is_named), words))
            }),
            Some(_) => None,
            None => down.or(asked.first().map(|(hook, _)| HookHold::MayRefuse(*hook))),
        }
    }
}
