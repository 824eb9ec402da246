//! A CRD to prove, with what the input has of it.

use std::sync::Arc;

use serde_json::Value;

use crate::analysis::decode;
use crate::analysis::model::{Crd, Dialect, LiveTest, Proof, ProofOutcome};
use crate::files::WholeDocument;

/// A CRD that declares scale, with the objects of its kind that the input has.
pub(super) struct Candidate<'a> {
    pub(super) crd: &'a Arc<Crd>,
    pub(super) document: &'a Value,
    pub(super) samples: Vec<&'a WholeDocument>,
    /// What `--sample` gives it, of any kind.
    pub(super) chosen: Vec<&'a WholeDocument>,
    /// By `--type` or `--sample`.
    pub(super) is_named: bool,
}

impl<'a> Candidate<'a> {
    pub(super) fn new(crd: &'a Arc<Crd>, documents: &'a [WholeDocument]) -> Self {
        let own = documents.iter().find(|document| document.at == crd.meta.at);
        let mut samples = Vec::from_iter(documents.iter().filter(|it| it.of.kind == crd.kind));
        // Those beside the CRD come first: another copy of it may have another schema.
        let origin = &crd.meta.origin;
        samples.sort_by_key(|it| (!it.origin.shares_file(origin), !it.origin.meets(origin)));
        Self {
            crd,
            document: own.map_or(&Value::Null, |own| &own.json),
            samples,
            chosen: Vec::new(),
            is_named: false,
        }
    }

    /// By any of its names, with or without its group.
    pub(super) fn is_called(&self, word: &str) -> bool {
        let (crd, word) = (self.crd, word.to_lowercase());
        let name = word
            .strip_suffix(&format!(".{}", crd.kind.group))
            .unwrap_or(&word);
        let names = &self.document["spec"]["names"];
        let short = names["shortNames"].as_array().into_iter().flatten();
        name == crd.plural
            || name.eq_ignore_ascii_case(&crd.kind.kind)
            || short.chain([&names["singular"]]).any(|it| it == name)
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

    pub(super) fn proof(&self, version: &str, outcome: ProofOutcome) -> Proof {
        Proof {
            crd: self.crd.clone(),
            version: version.to_owned(),
            outcome,
        }
    }

    /// An empty record for an object. Its findings point at its sample, or else at the CRD.
    pub(super) fn live_test(&self, version: &str, sample: Option<&WholeDocument>) -> LiveTest {
        let decoded = sample.and_then(|sample| {
            let mut meta = decode::meta(&sample.json, sample.of.kind.clone(), &sample.origin)?;
            meta.at.clone_from(&sample.at);
            Some(meta)
        });
        let crd = &self.crd.meta;
        let object = decoded.unwrap_or_else(|| crd.clone());
        LiveTest::new(object, &crd.name, crd.at.clone(), version)
    }
}

/// What an object was made from, for a step's record.
pub(super) fn origin(sample: Option<&WholeDocument>) -> String {
    match sample.map(|sample| &sample.at) {
        Some(Some(at)) => format!("the sample at {}:{}", at.file, at.line),
        Some(None) => "the sample".to_owned(),
        None => "an object made from the schema".to_owned(),
    }
}
