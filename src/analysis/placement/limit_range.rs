//! What the LimitRanges of a namespace make of a new pod.

use crate::analysis::model::{
    Amount, Ask, LimitRangeItem, Meta, PodSpec, Quantity, resource_title,
};

/// Why a pod is not created, or may not be.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Refusal {
    /// With the name of the LimitRange, and what it objects to.
    Violates(String, String),
    /// Two give this resource different defaults, and the API server takes either.
    TwoDefaults(String),
}

/// The spec with their defaults filled in.
pub(crate) fn admitted(
    spec: &PodSpec,
    ranges: &[(&Meta, &LimitRangeItem)],
) -> Result<PodSpec, Refusal> {
    let mut filled = spec.clone();
    for (own, container) in spec.all_containers().zip(filled.all_containers_mut()) {
        for (_, range) in ranges {
            let sides = [
                (
                    &own.amounts,
                    &mut container.amounts,
                    &range.default_requests,
                ),
                (&own.limits, &mut container.limits, &range.default_limits),
            ];
            for (written, amounts, defaults) in sides {
                let missing = defaults.iter();
                for (resource, default) in missing.filter(|(it, _)| written.of(it) == Amount::Unset)
                {
                    if ![Amount::Unset, default].contains(&amounts.of(resource)) {
                        return Err(Refusal::TwoDefaults(resource.to_owned()));
                    }
                    amounts.set(resource, default);
                }
            }
        }
    }
    let refusal = ranges.iter().find_map(|(meta, range)| {
        Some(Refusal::Violates(
            meta.name.clone(),
            objection(&filled, range)?,
        ))
    });
    refusal.map_or(Ok(filled), Err)
}

fn objection(spec: &PodSpec, range: &LimitRangeItem) -> Option<String> {
    if range.is_for_pods {
        let asked = |ask, resource: &str| match spec.peak(ask, resource) {
            None => Amount::Unknown,
            Some(0) => Amount::Unset,
            Some(peak) => Amount::Of(Quantity::saturating(peak)),
        };
        return out_of_range("its pod", asked, range);
    }
    spec.all_containers().find_map(|container| {
        let asked = |ask, resource: &str| container.asked(ask).of(resource);
        out_of_range(&format!("the container {}", container.name), asked, range)
    })
}

fn out_of_range(
    holder: &str,
    asked: impl Fn(Ask, &str) -> Amount,
    range: &LimitRangeItem,
) -> Option<String> {
    let has = |ask: Ask, resource: &str| {
        let title = resource_title(resource);
        match asked(ask, resource) {
            Amount::Of(amount) => {
                format!(
                    "{holder} has a {title} {} of {}",
                    ask.word(),
                    amount.of(resource)
                )
            }
            _ => format!("{holder} has no {title} {}", ask.word()),
        }
    };
    // The ask that must be set comes first.
    let ends = [
        (&range.min, "minimum", [Ask::Request, Ask::Limit]),
        (&range.max, "maximum", [Ask::Limit, Ask::Request]),
    ];
    for (amounts, end, [needed, other]) in ends {
        for (resource, bound) in amounts.iter() {
            let Amount::Of(bound) = bound else { continue };
            let is_beyond = |ask: &Ask| match asked(*ask, resource) {
                Amount::Of(amount) if needed == Ask::Request => amount < bound,
                Amount::Of(amount) => amount > bound,
                Amount::Unset => *ask == needed,
                Amount::Unknown => false,
            };
            if let Some(ask) = [needed, other].into_iter().find(is_beyond) {
                let has = has(ask, resource);
                return Some(format!("{has}, and the {end} is {}", bound.of(resource)));
            }
        }
    }
    let both = |resource| [Ask::Request, Ask::Limit].map(|ask| asked(ask, resource));
    let of_ratio = range.max_ratio.iter().find_map(|(resource, ratio)| {
        let Amount::Of(ratio) = ratio else {
            return None;
        };
        let [request, limit] = both(resource);
        let is_within = request
            .value()
            .zip(limit.value())
            .is_some_and(|(request, limit)| {
                request > 0 && limit > 0 && limit * 1000 <= request * i128::from(ratio.0)
            });
        (!is_within && ![request, limit].contains(&Amount::Unknown)).then(|| {
            let has = has(Ask::Limit, resource);
            format!("{has}, and needs one of at most {ratio} times its request")
        })
    });
    of_ratio.or_else(|| {
        range.default_limits.iter().find_map(|(resource, _)| {
            let [Amount::Of(request), Amount::Of(limit)] = both(resource) else {
                return None;
            };
            (request > limit).then(|| {
                let has = has(Ask::Request, resource);
                format!("{has}, above the default limit of {}", limit.of(resource))
            })
        })
    })
}
