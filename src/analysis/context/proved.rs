//! One version as a sandbox showed it.

use super::lookup::Lookup;
use crate::analysis::consumers;
use crate::analysis::model::{
    Definition, Fault, HpaOutcome, Observed, PathState, Proof, ProofOutcome, Role, ScalePath,
    ScaleSubresource, Service, Support, Verdict,
};

#[derive(Clone, Copy)]
pub(crate) struct Proved<'a> {
    pub(crate) subresource: &'a ScaleSubresource<'a>,
    pub(crate) observed: &'a Observed,
}

impl<'a> Lookup<'a> {
    pub(crate) fn proof_of(&self, subresource: &ScaleSubresource<'_>) -> Option<&'a ProofOutcome> {
        let is_its = |proof: &&Proof| {
            std::ptr::eq(&*proof.crd, subresource.crd) && proof.version == subresource.version.name
        };
        self.inventory
            .proofs
            .iter()
            .find(is_its)
            .map(|proof| &proof.outcome)
    }

    /// The versions that a sandbox has written to.
    pub(crate) fn proved(&self) -> impl Iterator<Item = Proved<'a>> {
        let served = self.definitions.iter().flat_map(Definition::served);
        served.filter_map(|subresource| match self.proof_of(subresource)? {
            ProofOutcome::Tried(observed) => Some(Proved {
                subresource,
                observed,
            }),
            _ => None,
        })
    }
}

impl<'a> Proved<'a> {
    /// The path, if its value came back although it is not the field that was meant. No write can
    /// show that fault, so the definition has the last word on it.
    pub(crate) fn hidden_fault(&self, role: Role) -> Option<&'a ScalePath> {
        let is_wrong = matches!(
            self.subresource.paths[role],
            PathState::NearMiss { .. } | PathState::NotDotted { .. }
        );
        let came_back = self.observed.paths[role].fault(role).is_none();
        self.subresource
            .path(role)
            .filter(|_| is_wrong && came_back)
    }

    fn faults(&self) -> Vec<Fault> {
        let of_paths = Role::ALL
            .into_iter()
            .filter_map(|role| match self.hidden_fault(role) {
                Some(_) => self.subresource.paths[role].fault(role),
                None => self.observed.paths[role].fault(role),
            });
        let scope = (!self.subresource.crd.namespaced).then_some(Fault::ClusterScoped);
        of_paths.chain(scope).collect()
    }

    pub(crate) fn verdict(&self) -> Verdict {
        Verdict::despite(&self.faults())
    }

    pub(crate) fn support(&self) -> Support {
        let mut support = consumers::support_despite(&self.faults());
        if matches!(self.observed.hpa, HpaOutcome::Stuck) {
            support.limit(consumers::through_an_hpa(), Service::No);
        }
        support
    }
}
