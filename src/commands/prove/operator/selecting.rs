//! The steps that rest on the selector: a real HPA, and a second object.

use std::time::Duration;

use serde_json::{Value, json};

use super::Error;
use super::scaling::ONE_COUNT;
use super::trial::{Outcome, Trial};
use crate::analysis::model::{Failure, Refusal, Selector};
use crate::analysis::workload::following::{Sight, final_after};
use crate::commands::follow::{Follower, Pace};
use crate::commands::prove::autoscale::conditions;
use crate::sandbox::{Millicores, Needed};

/// An amount, and not a share: an operator's pods need not request any CPU.
const TARGET: Millicores = Millicores(100);
const IDLE: Millicores = Millicores(1);
/// For a twin that has pods, and whose current count does not say so.
const TIME_FOR_MORE_PODS: Duration = Duration::from_secs(3);

impl Trial<'_> {
    /// The error is why a step that needs one does not run.
    fn selector(&self, sight: &Sight) -> Result<Selector, Outcome> {
        let text = sight.selector.as_deref().unwrap_or_default();
        let selector = Selector::parse_for_scale(text)
            .ok()
            .filter(|it| !it.is_empty());
        let is_of_the_user = self
            .subject
            .paths
            .selector
            .as_ref()
            .filter(|it| !it.is_under("status"));
        match (selector, is_of_the_user) {
            _ if self
                .test
                .failures
                .iter()
                .any(|(_, it)| it.voids_the_selector()) =>
            {
                Err(Outcome::NotRun("the selector finds no pods".to_owned()))
            }
            _ if self.subject.paths.selector.is_none() => {
                Err(Outcome::NotRun("/scale has no selector".to_owned()))
            }
            (None, Some(path)) => Err(Outcome::NotShown(format!("the object does not set {path}"))),
            (Some(selector), _) if self.follower.judge.has_pods() => Ok(selector),
            _ => Err(Outcome::NotShown(
                "no pods stand for its replicas".to_owned(),
            )),
        }
    }

    pub(super) async fn autoscale(&mut self) -> Result<Outcome, Error> {
        let sight = self.follower.look().await?;
        let target = &self.object.target;
        let (selector, namespace) = match (self.selector(&sight), &target.key.namespace) {
            (_, None) => {
                return Ok(Outcome::NotRun(
                    "no HPA can reach a cluster-scoped object".to_owned(),
                ));
            }
            (Err(outcome), _) => return Ok(outcome),
            _ if self.low == self.high => return Ok(Outcome::NotRun(ONE_COUNT.to_owned())),
            (Ok(selector), Some(namespace)) => (selector, namespace.clone()),
        };
        let connection = target.connection;
        let hpas = format!("/apis/autoscaling/v2/namespaces/{namespace}/horizontalpodautoscalers");
        let hpa = format!("{hpas}/{}", target.resource.name());
        (connection.create(&hpas, &self.hpa()).await).needed_to("create an HPA")?;
        let metrics = self.scene.metrics;
        let set_load = |cpu| metrics.set_use_of_each(&namespace, &selector, cpu);
        let outcome = self.vary_the_load(&hpa, set_load).await;
        set_load(IDLE);
        connection.delete(&hpa).await.needed_to("delete an HPA")?;
        outcome
    }

    async fn vary_the_load(
        &mut self,
        hpa: &str,
        set_load: impl Fn(Millicores),
    ) -> Result<Outcome, Error> {
        let (low, high) = (self.low, self.high);
        let heavy = u32::try_from(high)
            .unwrap_or(u32::MAX)
            .saturating_mul(2 * TARGET.0);
        for (load, from, to) in [(Millicores(heavy), low, high), (IDLE, high, low)] {
            set_load(load);
            let has_moved =
                |_: &_, sight: &Sight| (sight.desired == Some(to)).then_some(Duration::ZERO);
            if !self
                .follower
                .until(self.scene.options.timeout, has_moved)
                .await?
                .is_met
            {
                self.stopped = Some("the HPA did not finish");
                let conditions = conditions(&self.object.target.connection.get(hpa).await?);
                return Ok(Outcome::Failed(vec![Failure::HpaStuck {
                    from,
                    to,
                    conditions,
                }]));
            }
            self.count = to;
            let followed = self.follow(to == high).await?;
            match self.conclude("", followed).await? {
                Outcome::Passed(_) => {}
                outcome => return Ok(outcome),
            }
        }
        Ok(Outcome::Passed(format!(
            "a real HPA took it from {low} to {high} under load, and back to {low}; the pods followed"
        )))
    }

    fn hpa(&self) -> Value {
        let target = &self.object.target;
        // In one step: the schema may refuse the counts in between.
        let at_once = json!({"stabilizationWindowSeconds": 0, "policies": [{"type": "Pods", "value": self.high, "periodSeconds": 1}]});
        json!({
            "metadata": {"name": target.resource.name()},
            "spec": {
                "scaleTargetRef": {"apiVersion": target.resource.api_version(), "kind": target.key.kind.kind, "name": target.key.name},
                "minReplicas": self.low,
                "maxReplicas": self.high,
                "metrics": [{"type": "Resource", "resource": {
                    "name": "cpu",
                    "target": {"type": "AverageValue", "averageValue": TARGET.to_string()},
                }}],
                "behavior": {"scaleUp": at_once, "scaleDown": at_once},
            },
        })
    }

    pub(super) async fn twin(&mut self) -> Result<Outcome, Error> {
        let selector = match self.selector(&self.first) {
            Ok(selector) if self.first.owns_pods() => selector,
            // A twin might stand for the same workload, and fight over it.
            Ok(_) => return Ok(Outcome::NotShown(
                "its pods do not name it as their owner, so a twin's could not be told from them"
                    .to_owned(),
            )),
            Err(outcome) => return Ok(outcome),
        };
        let types = self.scene.types;
        let twin = match self.object.twin(types, &selector).await? {
            Ok(twin) => twin,
            Err(Refusal(reason)) => {
                return Ok(Outcome::NotShown(format!(
                    "the API server refuses a second object: {reason}"
                )));
            }
        };
        let mut twin = Follower::new(twin, &types.discovery, Pace::Watch);
        if twin.look().await?.desired <= Some(0) {
            twin.target.scale_client().write(self.low).await?;
        }
        let has_pods = |_: &_, sight: &Sight| match sight.owns_pods() {
            true if sight.current == sight.desired => final_after(&[]),
            true => Some(TIME_FOR_MORE_PODS),
            false => None,
        };
        let pods = twin
            .until(self.scene.options.timeout, has_pods)
            .await?
            .sight;
        let name = format!("{}/{}", twin.target.key.kind.kind, twin.target.key.name);
        if !pods.owns_pods() {
            return Ok(Outcome::NotShown(format!("{name} got no pods")));
        }
        // A label of the pod template may have changed since it settled.
        let now = self.follower.look().await?;
        let selector = self.selector(&now).unwrap_or(selector);
        Ok(match pods.own_matched_by(&selector) {
            0 => Outcome::Passed(format!("the selector matches no pod of {name}")),
            pods => Outcome::Failed(vec![Failure::SelectsOthers {
                selector: selector.to_string(),
                pods,
                other: name,
            }]),
        })
    }
}
