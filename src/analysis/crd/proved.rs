//! One version as a sandbox showed it.

use super::{Definition, PathState, ScaleSubresource};
use crate::analysis::consumers;
use crate::analysis::lookup::Lookup;
use crate::analysis::model::{
    Fault, FieldPath, HpaOutcome, Observed, Proof, ProofOutcome, ScalePath, Service, Support,
    Verdict,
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
    pub(crate) fn hidden_fault(&self, scale_path: ScalePath) -> Option<&'a FieldPath> {
        let is_wrong = matches!(
            self.subresource.paths[scale_path],
            PathState::NearMiss { .. } | PathState::NotDotted { .. }
        );
        let came_back = self.observed.paths[scale_path].fault(scale_path).is_none();
        self.subresource
            .path(scale_path)
            .filter(|_| is_wrong && came_back)
    }

    fn faults(&self) -> Vec<Fault> {
        let of_paths = ScalePath::ALL.into_iter().filter_map(|scale_path| {
            match self.hidden_fault(scale_path) {
                Some(_) => self.subresource.paths[scale_path].fault(scale_path),
                None => self.observed.paths[scale_path].fault(scale_path),
            }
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
