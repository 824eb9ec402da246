//! What a pod and its claims take of a quota, as quota admission counts it.

use crate::analysis::model::{
    Amount, Amounts, Ask, ClaimSize, Container, Labels, PodSpec, Quantity, Quota, QuotaLimit,
    QuotaScope,
};

/// One, in thousandths.
const ONE: i128 = 1000;

/// What a key of a quota counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Charge<'a> {
    Pods,
    Resource(Ask, &'a str),
    /// Of one storage class, or of all.
    Claims(Option<&'a str>),
    Storage(Option<&'a str>),
}

impl<'a> Charge<'a> {
    /// `None` for a key that no pod draws on.
    pub(crate) fn of(key: &'a str) -> Option<Self> {
        let is_limited = |name| matches!(name, "cpu" | "memory" | "ephemeral-storage");
        let (class, name) = match key.split_once(".storageclass.storage.k8s.io/") {
            Some((class, name)) => (Some(class), name),
            None => (None, key),
        };
        Some(match name {
            "persistentvolumeclaims" | "count/persistentvolumeclaims" => Self::Claims(class),
            "requests.storage" => Self::Storage(class),
            "pods" | "count/pods" => Self::Pods,
            _ if is_limited(name) || name.starts_with("hugepages-") => {
                Self::Resource(Ask::Request, name)
            }
            _ => match name.split_once('.')? {
                ("requests", resource) => Self::Resource(Ask::Request, resource),
                ("limits", resource) if is_limited(resource) => {
                    Self::Resource(Ask::Limit, resource)
                }
                _ => return None,
            },
        })
    }

    pub(crate) fn is_for_claims(self) -> bool {
        matches!(self, Self::Claims(_) | Self::Storage(_))
    }

    /// In thousandths, for a pod and the claims that are made for it. `None` if that is unknown.
    pub(crate) fn on(self, spec: &PodSpec, claims: &[ClaimSize]) -> Option<i128> {
        let of_class = |class: Option<&'a str>| {
            let is_meant = move |it: &&ClaimSize| class.is_none() || it.class.as_deref() == class;
            claims.iter().filter(is_meant)
        };
        match self {
            Self::Pods => Some(ONE),
            Self::Resource(ask, resource) => spec.demand(ask, resource),
            Self::Claims(class) => Some(of_class(class).map(|_| ONE).sum()),
            Self::Storage(class) => of_class(class)
                .map(|it| Some(i128::from(it.storage?.0)))
                .sum(),
        }
    }

    /// A quota on CPU or memory refuses a pod in which a container does not set that.
    pub(crate) fn left_out_by(self, spec: &PodSpec) -> Option<&Container> {
        let Self::Resource(ask, resource @ ("cpu" | "memory")) = self else {
            return None;
        };
        let has_own = [&spec.requests, &spec.limits] != [&Amounts::default(); 2];
        spec.all_containers()
            .find(|it| !has_own && it.asked(ask).of(resource) == Amount::Unset)
    }

    /// The same as [`Self::amount`], and never less than was asked for.
    pub(crate) fn enough(self, thousandths: i128) -> String {
        const MEBIBYTE: i128 = ONE << 20;
        match self {
            Self::Pods | Self::Claims(_) | Self::Resource(_, "cpu") => self.amount(thousandths),
            _ if thousandths < MEBIBYTE => self.amount(thousandths),
            _ => self.amount(thousandths + (-thousandths).rem_euclid(MEBIBYTE)),
        }
    }

    /// An amount of it, as people write it.
    pub(crate) fn amount(self, thousandths: i128) -> String {
        Quantity::saturating(thousandths).of(match self {
            Self::Resource(_, resource) => resource,
            Self::Storage(_) => "storage",
            Self::Pods | Self::Claims(_) => "",
        })
    }
}

impl Quota {
    /// Its limits that such a pod draws on.
    pub(crate) fn charges(
        &self,
        spec: &PodSpec,
    ) -> impl Iterator<Item = (&QuotaLimit, Charge<'_>)> {
        let wishes = &spec.scheduling;
        let class = wishes.priority_class.iter();
        let class = Labels::from_iter(class.map(|it| (QuotaScope::CLASS.to_owned(), it.clone())));
        let is_in_scope = self.scopes.iter().all(|scope| match scope {
            QuotaScope::Terminating(is) => *is == wishes.has_deadline,
            QuotaScope::BestEffort(is) => *is == spec.is_best_effort(),
            QuotaScope::PriorityClass(selector) => selector.matches(&class),
            QuotaScope::CrossNamespaceAffinity => wishes.looks_across_namespaces,
            QuotaScope::Other => false,
        });
        self.limits.iter().filter_map(move |limit| {
            let charge = Charge::of(&limit.key)?;
            let is_counted = match charge.is_for_claims() {
                true => self.scopes.is_empty(),
                false => is_in_scope,
            };
            is_counted.then_some((limit, charge))
        })
    }
}
