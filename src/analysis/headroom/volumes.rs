//! The claims that new pods mount: those that all share, and those of each one.

use std::collections::HashSet;

use super::{Ceiling, ENDLESS, Growth};
use crate::analysis::context::Context;
use crate::analysis::model::{
    Claim, ClaimSize, HOSTNAME, LimitKind, Meta, Object, Pod, Selector, Sharing, Volume, size,
};
use crate::analysis::workload::NextPod;

/// The claims of no more ordinals than this are looked for.
const MOST_ORDINALS: usize = 1000;

/// A claim by the name that a pod gives, with what is known of it.
#[derive(Clone)]
pub(super) struct Mount<'a> {
    pub(super) name: String,
    pub(super) claim: Option<(&'a Meta, &'a Claim)>,
    pub(super) volume: Option<&'a Volume>,
}

pub(super) struct Storage<'a> {
    pub(super) shared: Vec<Mount<'a>>,
    /// Of the claims that are made for each new pod.
    pub(super) sizes: Vec<ClaimSize>,
    /// For the next pods of a StatefulSet in turn, the claims that are left from an earlier time.
    pub(super) kept: Vec<Option<Vec<Mount<'a>>>>,
    /// Whether a pod that cannot come holds up those after it.
    pub(super) in_order: bool,
}

impl<'a> Storage<'a> {
    pub(super) fn of(cx: &Context<'a>, object: &'a Object, pod: &NextPod<'a>, more: i64) -> Self {
        let holder = &pod.workload.unwrap_or(object).meta;
        let mount = |name: &str| Mount {
            name: name.to_owned(),
            claim: cx.claim(holder, name),
            volume: cx.volume_of(holder, name),
        };
        let workload = pod.workload.and_then(Object::pods);
        let templates = workload.map_or(&[][..], |it| &it.claim_templates);
        let is_its_own = |claim: &&String| match (pod.siblings.as_slice(), workload) {
            ([] | [_], Some(it)) => !it.spec.claims.contains(claim),
            (pods, _) => pods.len() < 2 || !pods.iter().all(|it| it.spec.claims.contains(claim)),
        };
        let (own, shared): (Vec<_>, Vec<_>) = pod.spec.claims.iter().partition(is_its_own);
        let size_of = |name: &&String| Some(mount(name).claim?.1.size.clone());
        let mut sizes = Vec::from_iter(templates.iter().map(|template| {
            // A claim has the class that its template leaves to the cluster.
            let made = size_of(&&format!("{}-{}", template.name, pod.model.name));
            ClaimSize {
                class: template.size.class.clone().or(made.and_then(|it| it.class)),
                ..template.size.clone()
            }
        }));
        if templates.is_empty() {
            let unknown = || ClaimSize {
                class: None,
                storage: None,
            };
            sizes.extend(own.iter().map(|it| size_of(it).unwrap_or_else(unknown)));
        }
        sizes.extend(pod.spec.ephemeral_claims.iter().cloned());

        let ordinals = workload.and_then(|it| it.ordinals);
        let ordinals = ordinals.filter(|_| holder.origin.is_stored() && !templates.is_empty());
        let running = HashSet::<_>::from_iter(pod.siblings.iter().map(|it| &it.meta.name));
        let names = ordinals.iter().flat_map(|it| it.start..);
        let next = names
            .map(|it| format!("{}-{it}", holder.name))
            .filter(|it| !running.contains(it));
        let next = next.skip(usize::try_from(pod.created - size(running.len())).unwrap_or(0));
        let kept = next
            .take(MOST_ORDINALS.min(more.try_into().unwrap_or(0)))
            .map(|name| {
                let each = templates
                    .iter()
                    .map(|it| mount(&format!("{}-{name}", it.name)));
                each.map(|it| it.claim.and(Some(it))).collect()
            });
        Self {
            shared: shared.into_iter().map(|name| mount(name)).collect(),
            sizes,
            kept: kept.collect(),
            in_order: ordinals.is_some_and(|it| it.in_order),
        }
    }

    /// How many more pods come, where only so many get new claims.
    pub(super) fn pods_with(&self, mut new: i64) -> i64 {
        let mut pods = 0;
        for claims in &self.kept {
            match claims {
                Some(_) => pods += 1,
                None if new > 0 => (pods, new) = (pods + 1, new - 1),
                None if self.in_order => break,
                None => {}
            }
        }
        pods + new
    }
}

impl<'a> Growth<'_, 'a> {
    pub(super) fn volumes(&self) -> Vec<Ceiling> {
        let (storage, pod) = (&self.storage, self.pod);
        let mut ceilings = Vec::from_iter(storage.shared.iter().filter_map(|it| self.unshared(it)));
        if !self.object.meta.origin.is_stored() {
            return ceilings;
        }
        let mounts = storage
            .shared
            .iter()
            .chain(storage.kept.iter().flatten().flatten());
        ceilings.extend(mounts.filter(|it| it.volume.is_none()).take(1).map(|it| {
            let words = format!("the volume of the claim {} was not seen", it.name);
            Ceiling::doubt(pod.placed, words)
        }));
        if !storage.sizes.is_empty() {
            let with_claims = storage.kept.iter().take_while(|it| it.is_some()).count();
            let with_claims = if pod.spec.ephemeral_claims.is_empty() {
                size(with_claims)
            } else {
                0
            };
            let words =
                "further pods need new volumes, and where those can be made is not modelled";
            ceilings.push(Ceiling::doubt(pod.created + with_claims, words.to_owned()));
        }
        ceilings
    }

    fn unshared(&self, mount: &Mount<'a>) -> Option<Ceiling> {
        let (name, (meta, claim)) = (&mount.name, mount.claim?);
        let help = "give each pod a claim of its own, as the volumeClaimTemplates of a StatefulSet \
                    do, or move the data to a ReadWriteMany volume";
        let ceiling = match claim.sharing {
            Sharing::Many => return None,
            Sharing::OnePod => {
                let words =
                    format!("only one pod may mount the claim {name}, which is ReadWriteOncePod");
                Ceiling::exact(LimitKind::Volume, 1, words)
            }
            Sharing::OneNode if mount.volume.is_some_and(|it| !it.is_attached) => return None,
            Sharing::OneNode => {
                let ready =
                    Vec::from_iter(self.pod.siblings.iter().copied().filter(|it| it.is_ready()));
                let nodes =
                    HashSet::<_>::from_iter(ready.iter().filter_map(|it| it.node.as_deref()));
                // Pods that run on two nodes show that its driver does not mind.
                if nodes.len() > 1 || self.keeps_to_one_node() {
                    return None;
                }
                let words = format!(
                    "only one node may mount the claim {name}, which is ReadWriteOnce, and nothing keeps new pods on that node"
                );
                let least = size(ready.len()).max(1);
                Ceiling {
                    most: self
                        .most_on_one_node(ready.first().copied())
                        .map(|it| it.max(least)),
                    ..Ceiling::exact(LimitKind::Volume, least, words)
                }
            }
        };
        Some(Ceiling {
            source: Some(meta.clone().into()),
            ..ceiling.help(help.to_owned())
        })
    }

    fn keeps_to_one_node(&self) -> bool {
        let wishes = &self.pod.spec.scheduling;
        let names_one = |it: &Selector| it.fixed_labels().any(|(key, _)| key == HOSTNAME);
        let terms = wishes.nodes.terms.as_deref();
        self.pod
            .workload
            .and_then(Object::pods)
            .is_some_and(|it| it.names_node)
            || wishes.affinity.iter().any(|it| it.topology_key == HOSTNAME)
            || names_one(&wishes.nodes.selector)
            || matches!(terms, Some([only]) if names_one(&only.labels))
    }

    /// With `holder`, on its node.
    fn most_on_one_node(&self, holder: Option<&Pod>) -> Option<i64> {
        let fleet = self.cx.fleet(&self.object.meta).ok()?;
        let node = fleet.host_of(holder?)?;
        let rooms = fleet.room_by_node(self.cx, &self.newcomer()?).ok()?;
        let here = self
            .pod
            .siblings
            .iter()
            .filter(|it| fleet.host_of(it) == Some(node));
        Some(size(here.count()) + rooms.at_best.get(node)?)
    }
}

impl<'a> Context<'a> {
    /// The names of the volumes that the next pods of an object would mount.
    pub(crate) fn volumes_in_use(&self, object: &'a Object, pod: &NextPod<'a>) -> Vec<String> {
        let maxima = self.autoscalers_of(&object.meta);
        let maximum = maxima
            .filter_map(|it| Some(it.autoscaler.maximum.as_ref()?.value))
            .max();
        let storage = Storage::of(
            self,
            object,
            pod,
            maximum.unwrap_or(ENDLESS).saturating_sub(pod.created),
        );
        let mounts = storage
            .shared
            .iter()
            .chain(storage.kept.iter().flatten().flatten());
        mounts.filter_map(|it| it.claim?.1.volume.clone()).collect()
    }
}
