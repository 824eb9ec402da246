//! The spec of a pod or of a pod template: its containers, and what they ask for.

use std::collections::BTreeSet;
use std::ops::Range;

use super::{ClaimSize, Quantity, Scheduling};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct PodSpec {
    /// Those whose requests the HPA adds up: the ordinary ones, and then the sidecars.
    pub(crate) containers: Vec<Container>,
    /// How many of those are sidecars.
    pub(crate) sidecars: usize,
    /// The init containers that run to their end.
    pub(crate) inits: Vec<Init>,
    /// Those of the pod as a whole.
    pub(crate) requests: Amounts,
    pub(crate) limits: Amounts,
    /// What its runtime takes beside its containers.
    pub(crate) overhead: Amounts,
    pub(crate) scheduling: Scheduling,
    /// The names of the PersistentVolumeClaims that it mounts.
    pub(crate) claims: Vec<String>,
    /// Those that are made with it, and go with it.
    pub(crate) ephemeral_claims: Vec<ClaimSize>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Container {
    pub(crate) name: String,
    /// What it requests, or in a sample what it uses.
    pub(crate) amounts: Amounts,
    pub(crate) limits: Amounts,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Init {
    pub(crate) container: Container,
    /// The sidecars that have started before it, among the pod's containers.
    pub(crate) beside: Range<usize>,
}

/// So much of each resource.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Amounts {
    pub(crate) cpu: Amount,
    pub(crate) memory: Amount,
    /// Ephemeral storage, huge pages and extended resources.
    pub(crate) others: Vec<(String, Amount)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum Amount {
    #[default]
    Unset,
    Of(Quantity),
    /// A placeholder, or something else that is no quantity.
    Unknown,
}

/// Which of a container's two amounts is meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ask {
    Request,
    Limit,
}

impl Amount {
    /// In thousandths, where it is set.
    pub(crate) fn value(self) -> Option<i128> {
        match self {
            Self::Of(Quantity(amount)) => Some(amount.into()),
            Self::Unset | Self::Unknown => None,
        }
    }

    /// As it counts in a sum. `None` if it is unknown.
    fn or_zero(self) -> Option<i128> {
        self.value().or((self == Self::Unset).then_some(0))
    }
}

impl Amounts {
    pub(crate) fn of(&self, resource: &str) -> Amount {
        match resource {
            "cpu" => self.cpu,
            "memory" => self.memory,
            _ => {
                let found = self.others.iter().find(|(name, _)| name == resource);
                found.map(|(_, amount)| *amount).unwrap_or_default()
            }
        }
    }

    pub(crate) fn set(&mut self, resource: &str, amount: Amount) {
        match resource {
            "cpu" => self.cpu = amount,
            "memory" => self.memory = amount,
            _ => {
                self.others.retain(|(name, _)| name != resource);
                self.others.push((resource.to_owned(), amount));
            }
        }
    }

    /// Those that are set.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (&str, Amount)> {
        let others = self.others.iter().map(|(name, amount)| (&**name, *amount));
        [("cpu", self.cpu), ("memory", self.memory)]
            .into_iter()
            .chain(others)
            .filter(|(_, amount)| *amount != Amount::Unset)
    }
}

impl Ask {
    pub(crate) fn word(self) -> &'static str {
        match self {
            Self::Request => "request",
            Self::Limit => "limit",
        }
    }
}

impl Container {
    /// Whether it requests nothing.
    pub(crate) fn is_bare(&self) -> bool {
        self.amounts == Amounts::default()
    }

    pub(crate) fn asked(&self, ask: Ask) -> &Amounts {
        match ask {
            Ask::Request => &self.amounts,
            Ask::Limit => &self.limits,
        }
    }
}

fn meant<'c>(
    containers: &'c [Container],
    only: Option<&str>,
) -> impl Iterator<Item = &'c Container> {
    let is_meant = move |it: &&Container| only.is_none_or(|name| name == it.name);
    containers.iter().filter(is_meant)
}

fn sum(amounts: impl Iterator<Item = Amount>) -> Option<i128> {
    let values = amounts.map(Amount::value);
    values.reduce(|sum, amount| Some(sum? + amount?))?
}

/// The sum over one container or all, in thousandths. `None` unless each has an amount.
pub(super) fn total(containers: &[Container], resource: &str, only: Option<&str>) -> Option<i128> {
    sum(meant(containers, only).map(|it| it.amounts.of(resource)))
}

impl PodSpec {
    /// What utilization is a share of, in thousandths.
    pub(crate) fn request(&self, resource: &str, container: Option<&str>) -> Option<i128> {
        match (self.requests.of(resource), container) {
            (Amount::Of(Quantity(amount)), None) => Some(amount.into()),
            // With any request of the pod as a whole, a container need not have one.
            (_, None) if self.requests != Amounts::default() => {
                let amounts = self.containers.iter().map(|it| it.amounts.of(resource));
                sum(amounts.filter(|it| *it != Amount::Unset))
            }
            _ => total(&self.containers, resource, container),
        }
    }

    /// The most that one container, or all together, can use. `None` if nothing limits that.
    pub(crate) fn limit(&self, resource: &str, container: Option<&str>) -> Option<i128> {
        let of_containers =
            sum(meant(&self.containers, container).map(|it| it.limits.of(resource)));
        let of_pod = self.limits.of(resource).value();
        of_containers.into_iter().chain(of_pod).min()
    }

    /// A container whose request is needed for utilization, and is not there.
    pub(crate) fn without_request(&self, resource: &str, only: Option<&str>) -> Option<&Container> {
        let has_one = |amounts: &Amounts| amounts.of(resource) != Amount::Unset;
        let adds_up_the_rest = self.requests != Amounts::default()
            && self.containers.iter().any(|it| has_one(&it.amounts));
        let is_needed = only.is_some() || !has_one(&self.requests) && !adds_up_the_rest;
        let is_measured = matches!(resource, "cpu" | "memory");
        meant(&self.containers, only)
            .find(|it| is_needed && is_measured && it.amounts.of(resource) == Amount::Unset)
    }

    /// Those that are no sidecars.
    pub(crate) fn ordinary(&self) -> &[Container] {
        let count = self.containers.len().saturating_sub(self.sidecars);
        self.containers.get(..count).unwrap_or_default()
    }

    /// With its init containers.
    pub(crate) fn all_containers(&self) -> impl Iterator<Item = &Container> {
        let inits = self.inits.iter().map(|init| &init.container);
        self.containers.iter().chain(inits)
    }

    pub(crate) fn all_containers_mut(&mut self) -> impl Iterator<Item = &mut Container> {
        let inits = self.inits.iter_mut().map(|init| &mut init.container);
        self.containers.iter_mut().chain(inits)
    }

    /// The resources that it requests.
    pub(crate) fn resources(&self) -> BTreeSet<&str> {
        let lists = self.all_containers().map(|it| &it.amounts);
        let lists = lists.chain([&self.requests, &self.overhead]);
        lists
            .flat_map(Amounts::iter)
            .map(|(name, _)| name)
            .collect()
    }

    /// The most that its containers ask for at any one time, in thousandths. `None` if an amount
    /// is unknown.
    pub(crate) fn peak(&self, ask: Ask, resource: &str) -> Option<i128> {
        let own = match ask {
            Ask::Request => self.requests.of(resource),
            Ask::Limit => self.limits.of(resource),
        };
        if own != Amount::Unset {
            return own.value();
        }
        let of = |container: &Container| container.asked(ask).of(resource).or_zero();
        let of_all = |containers: &[Container]| containers.iter().map(of).sum::<Option<i128>>();
        self.inits
            .iter()
            .try_fold(of_all(&self.containers)?, |most, init| {
                let beside = self.containers.get(init.beside.clone())?;
                Some(most.max(of(&init.container)? + of_all(beside)?))
            })
    }

    /// What the scheduler and a quota count for it: its peak, and the overhead.
    pub(crate) fn demand(&self, ask: Ask, resource: &str) -> Option<i128> {
        match self.peak(ask, resource)? {
            0 if ask == Ask::Limit => Some(0),
            peak => Some(peak + self.overhead.of(resource).or_zero()?),
        }
    }

    /// Whether its class of service is BestEffort.
    pub(crate) fn is_best_effort(&self) -> bool {
        let mut asks = [Ask::Request, Ask::Limit].into_iter();
        asks.all(|ask| self.peak(ask, "cpu") == Some(0) && self.peak(ask, "memory") == Some(0))
    }
}
