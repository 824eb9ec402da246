//! A CRD to prove, with what the input has of it.

use std::sync::Arc;

use serde_json::Value;

use crate::analysis::decode;
use crate::analysis::model::{Crd, Dialect, Meta};
use crate::files::WholeDocument;

/// A CRD that declares scale, with the objects of its kind that the input has.
pub(super) struct Candidate<'a> {
    pub(super) crd: &'a Arc<Crd>,
    pub(super) document: &'a Value,
    pub(super) samples: Vec<&'a WholeDocument>,
}

impl<'a> Candidate<'a> {
    pub(super) fn new(crd: &'a Arc<Crd>, documents: &'a [WholeDocument]) -> Self {
        let own = documents.iter().find(|document| document.at == crd.meta.at);
        let mut samples: Vec<_> = documents
            .iter()
            .filter(|document| document.of.kind == crd.kind)
            .collect();
        // Those beside the CRD come first: another copy of it may have another schema.
        samples.sort_by_key(|sample| {
            let origin = &crd.meta.origin;
            (
                !sample.origin.shares_file(origin),
                !sample.origin.meets(origin),
            )
        });
        Self {
            crd,
            document: own.map_or(&Value::Null, |own| &own.json),
            samples,
        }
    }

    pub(super) fn why_not_installable(&self) -> Option<&'static str> {
        match self.crd.dialect {
            Dialect::Composite => {
                Some("only Crossplane can make a CRD of it; prove that CRD instead")
            }
            Dialect::V1beta1 => {
                Some("no API server since Kubernetes 1.22 takes apiextensions.k8s.io/v1beta1")
            }
            Dialect::V1 if self.document.is_null() => {
                Some("it is inside another object; prove it by itself")
            }
            Dialect::V1 => None,
        }
    }

    /// What a finding on an object points at: its sample, or the CRD that it was made from.
    pub(super) fn meta_of(&self, sample: Option<&WholeDocument>) -> Meta {
        let decoded = sample.and_then(|it| {
            let meta = decode::meta(&it.json, it.of.kind.clone(), &it.origin)?;
            Some(Meta {
                at: it.at.clone(),
                ..meta
            })
        });
        decoded.unwrap_or_else(|| self.crd.meta.clone())
    }

    pub(super) fn samples_of(&self, version: &str) -> Vec<&WholeDocument> {
        self.samples
            .iter()
            .copied()
            .filter(|sample| sample.of.version == version)
            .collect()
    }
}
