//! The first step: the object comes to rest at the count that it was created with.

use std::collections::BTreeSet;
use std::time::Duration;

use super::test_object::TestObject;
use super::{Error, Unshown};
use crate::analysis::decode::{Node, TypeMeta};
use crate::analysis::model::{Failure, counted};
use crate::analysis::workload::following::{Observation, PodSet, final_after};
use crate::commands::prove::follow::Resets;
use crate::commands::prove::hpa::Range;
use crate::commands::prove::runner::StepResult;
use crate::sandbox::Progress;

/// For an operator that has acted on an object with no count to give it one.
const TIME_TO_DEFAULT: Duration = Duration::from_secs(3);
const NO_COUNT: &str = "it takes no count above zero";

/// Those that may stand for its replicas.
fn pods(now: &Observation) -> i64 {
    now.count(PodSet::Selected).max(now.count(PodSet::Owned))
}

fn has_a_pod_for_each_replica(now: &Observation) -> bool {
    Some(pods(now)) >= now.desired
}

impl TestObject<'_> {
    pub(super) async fn settle(&mut self) -> Result<StepResult, Error> {
        let (mut now, mut unset) = (self.first_rest().await?, None);
        if now.desired.is_none() {
            unset = self.subject.paths.spec.clone().map(Failure::CountUnset);
        }
        if now.desired <= Some(0) {
            let counts = self.subject.bounds.neighbours_of(0);
            if let Err(refused) = self.write_one_of(counts).await? {
                let result = StepResult::failed(NO_COUNT).stopping(NO_COUNT);
                return Ok(result.unless(unset.into_iter().chain(refused)));
            }
            now = self.first_rest().await?;
        }
        let count = now.desired.filter(|&count| count > 0).unwrap_or(self.count);
        (self.count, self.range) = (count, Range::only(count));
        if !has_a_pod_for_each_replica(&now) {
            now = self.with_other_replicas().await?.unwrap_or(now);
        }
        if pods(&now) == 0 && now.current == now.desired {
            now = self.with_its_owners_pods().await?.unwrap_or(now);
        }

        let failures = self.follower.check.failures(count, &now);
        // With some pods and a count that says so, it is the operator that has not got there.
        let falls_short = pods(&now) > 0 && failures.iter().any(Failure::is_of_following);
        if !has_a_pod_for_each_replica(&now) && !falls_short {
            return Err(self.too_few_pods(&now).await?.into());
        }
        if now.desired.is_some() {
            self.follower.target.scale_client().read().await?;
        }
        let result = self.follower.conclude(&now, failures);
        let result = self
            .qualify(&format!("/scale reads {count}"), result)
            .await?;
        self.settled = now;
        if let Some(path) = self.subject.paths.spec.clone() {
            self.resets = Some(Resets::from_now_on(&self.follower.target, path).await?);
        }
        Ok(result.unless(unset))
    }

    /// At whatever count it has: nobody has scaled it yet, so the operator may still set one.
    async fn first_rest(&mut self) -> Result<Observation, Error> {
        let waited = self
            .follower
            .until(self.follower.timeout, |check, now| match now.desired {
                None => (now.current.is_some() || pods(now) > 0).then_some(TIME_TO_DEFAULT),
                Some(_) if !has_a_pod_for_each_replica(now) => None,
                Some(count) => final_after(&check.failures(count, now)),
            });
        Ok(waited.await?.last)
    }

    /// Its replicas may be custom objects that the operator has made, such as machines.
    async fn with_other_replicas(&mut self) -> Result<Option<Observation>, Error> {
        let (scene, own) = (self.scene, self.follower.target.resource.kind.clone());
        let requests = scene.requests_since(scene.requests_start)?;
        let created = requests
            .iter()
            .filter(|(it, _)| it.progress == Progress::Answered(201));
        let created =
            BTreeSet::from_iter(created.map(|(it, _)| (&it.object.api_group, &it.object.resource)));
        let definitions = scene
            .plan
            .definitions
            .iter()
            .map(|crd| &crd["spec"]["group"]);
        let made = scene.types.discovery.resources.iter().filter(|it| {
            created.contains(&(&it.kind.group, &it.plural))
                && it.kind != own
                && definitions.clone().any(|group| *group == it.kind.group)
        });
        for resource in made {
            self.follower.count_in_place_of_pods(Some(resource.clone()));
            let now = self.follower.look().await?;
            if Some(pods(&now)) == now.desired {
                return Ok(Some(now));
            }
        }
        self.follower.count_in_place_of_pods(None);
        Ok(None)
    }

    /// An adapter owns no pods, and only its selector would say which of its owner's it scales.
    async fn with_its_owners_pods(&mut self) -> Result<Option<Observation>, Error> {
        let object = self.follower.target.read().await?;
        let owner = &object["metadata"]["ownerReferences"][0];
        let key = TypeMeta::of(owner).map(|of| (of.kind, owner.string_at(&["name"])));
        self.follower.count_pods_of(key);
        let now = self.follower.look().await?;
        if has_a_pod_for_each_replica(&now) {
            return Ok(Some(now));
        }
        self.follower.count_pods_of(None);
        Ok(None)
    }

    /// Of an object of its type beside it, as `Kind/name`.
    async fn owner_of_another(&self) -> Result<Option<String>, Error> {
        let target = &self.follower.target;
        let listing = target.beside(target.resource.clone());
        let owners = target.connection.list(&listing, &[], |it| {
            let owner = &it["metadata"]["ownerReferences"][0];
            let is_another = it["metadata"]["name"] != target.key.name;
            Some(format!(
                "{}/{}",
                owner["kind"].as_str()?,
                owner["name"].as_str()?
            ))
            .filter(|_| is_another)
        });
        Ok(owners.await?.items.pop())
    }

    /// Then nothing tells a fault from a sandbox that lacks something.
    async fn too_few_pods(&self, now: &Observation) -> Result<Unshown, Error> {
        let seconds = self.follower.timeout.as_secs();
        let object = self.follower.target.read().await?;
        let has_status = (object["status"].as_object()).is_some_and(|status| !status.is_empty());
        let stall = match has_status || pods(now) > 0 {
            false => match self.owner_of_another().await? {
                Some(owner) => Unshown::PassedOver { seconds, owner },
                None => Unshown::Idle(seconds),
            },
            true => Unshown::TooFewPods {
                desired: self.count,
                current: now.current.unwrap_or(0),
                pods: counted(pods(now), "pod"),
                seconds,
            },
        };
        Ok(match self.obstacle().await? {
            Some(evidence) => Unshown::Obstacle {
                stall: stall.to_string(),
                evidence,
            },
            None => stall,
        })
    }
}
