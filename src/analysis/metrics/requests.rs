//! What in the pods keeps a metric of CPU or memory from having a value.

use std::collections::HashSet;

use super::Lack;
use crate::analysis::autoscaler::ScaleTarget;
use crate::analysis::context::Context;
use crate::analysis::model::{
    Amount, Ask, Capacity, Container, Goal, Help, Inventory, Meta, Metric, Object, Pod, PodSpec,
    Quantity, Verb, closest, listed,
};
use crate::analysis::workload::Wanted;

/// One metric of a resource, with the pods that it measures.
struct Measured<'m, 'a> {
    cx: &'m Context<'a>,
    target: &'m ScaleTarget<'a>,
    metric: &'m Metric,
    object: &'a Object,
    pods: Vec<&'a Pod>,
}

/// The namespaces in which a LimitRange of the input gives a resource a default.
pub(crate) type Defaulted<'a> = HashSet<(Option<&'a str>, &'a str)>;

pub(crate) fn defaulted(inventory: &Inventory) -> Defaulted<'_> {
    let of_objects = inventory.objects.iter().flat_map(|object| {
        let items = match object.capacity.as_deref() {
            Some(Capacity::LimitRange(items)) => items.as_slice(),
            _ => &[],
        };
        let defaults = items.iter().flat_map(|it| it.default_requests.iter());
        defaults.map(|(resource, _)| (object.meta.namespace.as_deref(), resource))
    });
    of_objects.collect()
}

pub(crate) fn unmeasurable<'a>(
    cx: &Context<'a>,
    target: &ScaleTarget<'a>,
    metric: &Metric,
    defaulted: &Defaulted<'_>,
) -> Option<Lack> {
    if !metric.is_resource() {
        return None;
    }
    if !matches!(&*metric.name, "cpu" | "memory") {
        return never_measured(cx, target, metric);
    }
    let object = cx.with_the_pods(target.object()?)?;
    let meta = &object.meta;
    let pods = cx
        .pods
        .selected(meta, &cx.scaled(object).selector().usable()?);
    // Admission may add requests and containers, so a pod has the last word over its template.
    let template = object
        .pods()
        .filter(|_| pods.is_empty() && !meta.origin.is_stored());
    let specs = pods.iter().map(|&pod| (Some(pod), &*pod.spec));
    let specs = Vec::from_iter(specs.chain(template.map(|it| (None, &it.spec))));
    let measured = Measured {
        cx,
        target,
        metric,
        object,
        pods,
    };
    let lack = specs.iter().find_map(|&(pod, spec)| {
        let absent = measured.absent_container(pod, spec);
        absent.or_else(|| measured.missing_request(pod, spec, defaulted))
    });
    let lack = lack.or_else(|| measured.request_of_zero(&specs))?;
    Some(lack.certain_if(cx.are_together(meta, &target.autoscaler.meta)))
}

fn never_measured<'a>(cx: &Context<'a>, target: &ScaleTarget<'a>, metric: &Metric) -> Option<Lack> {
    let (autoscaler, name) = (target.autoscaler, &metric.name);
    let is_written =
        autoscaler.meta.origin.is_stored() || !name.is_empty() && !name.contains(['$', '{']);
    let help = match (closest(name, ["cpu", "memory"]), autoscaler.without(metric)) {
        (Some(meant), _) => Help::new(format!("write {meant}"), autoscaler.renaming(metric, meant)),
        (None, Some(removal)) => Help::new(
            format!("remove this metric. To scale on {name}, have an adapter serve its use as a metric of the type Pods"),
            Some(removal),
        ),
        (None, None) => format!("have an adapter serve the use of {name}, and ask for that with a metric of the type Pods").into(),
    };
    let message =
        format!("it asks for the resource {name}, and metrics.k8s.io measures only cpu and memory");
    is_written.then(|| {
        Lack::new(message, help).certain_if(!cx.may_be_patched(&[(&autoscaler.meta, &["metrics"])]))
    })
}

impl<'a> Measured<'_, 'a> {
    fn holder(&self, pod: Option<&'a Pod>) -> &'a Meta {
        pod.map_or(&self.object.meta, |it| &it.meta)
    }

    /// Whether patches may change this field of the workload, or take the autoscaler away.
    fn may_be_patched(&self, field: &str) -> bool {
        let autoscaler = &self.target.autoscaler.meta;
        self.cx
            .may_be_patched(&[(&self.object.meta, &[field]), (autoscaler, &[])])
    }

    /// Whether it is the manifest of a ScaledObject whose target's requests the webhook looks at.
    fn meets_keda_webhook(&self) -> bool {
        let (autoscaler, kind) = (self.target.autoscaler, &self.object.meta.kind);
        autoscaler.consumer.delegate.is_some()
            && !autoscaler.meta.origin.is_stored()
            && (kind.is("apps", "Deployment") || kind.is("apps", "StatefulSet"))
    }

    fn absent_container(&self, pod: Option<&'a Pod>, spec: &PodSpec) -> Option<Lack> {
        let names = || spec.containers.iter().map(|it| it.name.as_str());
        let absent = self.metric.container();
        let absent =
            absent.filter(|name| !names().any(|it| it == *name) && !spec.containers.is_empty())?;
        let message = format!(
            "its metric names the container {absent}, and {} has only {}",
            self.holder(pod),
            listed(names())
        );
        let only = names().next().filter(|_| spec.containers.len() == 1);
        let has_it = |name: &&str| {
            let mut pods = self.pods.iter();
            pods.all(|pod| pod.spec.containers.iter().any(|it| it.name == *name))
        };
        let help = match closest(absent, names()).or(only).filter(has_it) {
            Some(meant) => Help::new(
                format!("name a container that every pod has, such as {meant}"),
                self.target.autoscaler.measuring(self.metric, meant),
            ),
            None => "name a container that every pod has".into(),
        };
        Some(Lack::new(message, help).certain_if(!self.may_be_patched("containers")))
    }

    fn missing_request(
        &self,
        pod: Option<&'a Pod>,
        spec: &PodSpec,
        defaulted: &Defaulted<'_>,
    ) -> Option<Lack> {
        let (cx, meta, metric) = (self.cx, &self.object.meta, self.metric);
        let container = spec.without_request(&metric.name, metric.container());
        let (container, why) = match (container?, metric.goal) {
            (it, Goal::Utilization) => (it, "utilization is a share of requests"),
            (it, _) if self.meets_keda_webhook() => {
                (it, "KEDA's webhook refuses such a trigger without that")
            }
            _ => return None,
        };
        let message = format!(
            "the container {} of {} requests no {}, and {why}",
            container.name,
            self.holder(pod),
            metric.name
        );
        let is_left_open = container.is_bare() && cx.are_requests_left_open(meta, spec);
        let has_defaults = match meta.namespace.as_deref() {
            None => defaulted.iter().any(|(_, it)| *it == metric.name),
            own => [own, None]
                .iter()
                .any(|it| defaulted.contains(&(*it, &metric.name))),
        };
        let is_certain = self.holder(pod).origin.is_stored()
            || !has_defaults && !is_left_open && !self.may_be_patched("resources");
        let lack = Lack::new(message, self.help(pod, spec, Amount::Unset));
        Some(Lack {
            is_of_a_template: pod.is_none(),
            ..lack.certain_if(is_certain)
        })
    }

    /// The controller divides by the sum over all pods.
    fn request_of_zero(&self, specs: &[(Option<&'a Pod>, &PodSpec)]) -> Option<Lack> {
        let (metric, &(pod, spec)) = (self.metric, specs.first()?);
        let is_zero =
            |(_, spec): &(_, &PodSpec)| spec.request(&metric.name, metric.container()) == Some(0);
        (metric.goal == Goal::Utilization && specs.iter().all(is_zero)).then(|| {
            let message = format!(
                "{} has resources.requests.{} of 0, and utilization is a share of requests",
                self.holder(pod),
                metric.name
            );
            let help = self.help(pod, spec, Amount::Of(Quantity(0)));
            Lack::new(message, help).certain_if(!self.may_be_patched("resources"))
        })
    }

    /// For a pod or a template in which containers have this in place of a request.
    fn help(&self, pod: Option<&'a Pod>, spec: &PodSpec, faulty: Amount) -> Help {
        let (cx, metric, meta) = (self.cx, self.metric, &self.object.meta);
        let resource = &*metric.name;
        let workload = pod.map_or(Some(self.object), |it| cx.workload_of(it));
        let is_faulty = |it: &&Container| {
            it.amounts.of(resource) == faulty
                && metric.container().is_none_or(|name| name == it.name)
        };
        let template = workload.and_then(Object::pods).map(|it| &it.spec);
        let template = template
            .filter(|it| !it.containers.is_empty())
            .unwrap_or(spec);
        let written = |of: &Container| template.containers.iter().find(|it| it.name == of.name);
        let (own, injected): (Vec<_>, Vec<_>) = spec
            .containers
            .iter()
            .filter(is_faulty)
            .partition(|it| written(it).is_some());
        let to_set = own.iter().filter_map(|it| written(it)).filter(is_faulty);
        let to_set = Vec::from_iter(to_set.map(|container| Wanted {
            container,
            ask: Ask::Request,
            resource,
            percent: metric.target.map_or(100, |it| i128::from(it.0) / 1000),
        }));
        let injected = listed(injected.iter().map(|it| &it.name));
        match pod {
            Some(pod) if !pod.is_active() => format!(
                "delete {}, which has ended or is going, and still counts for the HPA",
                pod.meta
            )
            .into(),
            Some(pod) if cx.is_foreign(pod, self.object) => format!(
                "{} is not a pod of {meta}, whose selector takes it all the same: give it other labels, or a request",
                pod.meta
            )
            .into(),
            _ if !to_set.is_empty() => cx.sizing(workload, &self.pods, &to_set).reworded(|set| match &*injected {
                "" if self.target.autoscaler.consumer.delegate.is_some() && self.object.meta.kind.is_workload() => set,
                "" => format!("{set}, or use a target of the type AverageValue"),
                _ => format!("{set}. {injected} is injected, and needs one where that is done"),
            }),
            _ if !injected.is_empty() => self.measure_alone(spec, template, &injected),
            _ => Help::new(
                format!("its template has the request by now, so have {} replaced: finish or restart the rollout", self.holder(pod)),
                workload.and_then(|it| it.meta.act(Verb::Restart)),
            ),
        }
    }

    fn measure_alone(&self, spec: &PodSpec, template: &PodSpec, injected: &str) -> Help {
        let (autoscaler, metric) = (self.target.autoscaler, self.metric);
        let there = format!(
            "set the request where {injected} is injected, as the template does not have that container"
        );
        let has_request = |it: &&Container| spec.request(&metric.name, Some(&it.name)) > Some(0);
        let main = template.containers.first().filter(has_request);
        let Some(Container { name, .. }) = main.filter(|_| metric.container().is_none()) else {
            return there.into();
        };
        let how = autoscaler.how_to_measure(name);
        Help::new(
            format!("{how}; or {there}"),
            autoscaler.measuring(metric, name),
        )
    }
}
