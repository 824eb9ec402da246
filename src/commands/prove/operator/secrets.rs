//! The private values of the input, which an operator or its webhooks may repeat.

use k8s_openapi::ByteString;
use serde::Deserialize;

use crate::analysis::decode::Node;
use crate::analysis::model::{Failure, GroupKind, ProofOutcome, Refusal, Secrets, names_a_secret};
use crate::commands::prove::Results;
use crate::files::{Input, Rendering, WholeDocument};

/// What its charts are given, and what its Secrets hold.
pub(super) fn of(input: &Input, documents: &[WholeDocument]) -> Secrets {
    let values = input.renderings.iter().flat_map(Rendering::private_values);
    let mut secrets = Secrets::from_iter(values);
    let kind = GroupKind::new("", "Secret");
    for secret in documents.iter().filter(|it| it.of.kind == kind) {
        let under = |key: &str| (&secret.json[key]).entries().into_iter().map(|it| it.1);
        let decoded = under("data").filter_map(|it| ByteString::deserialize(it).ok());
        secrets.extend(decoded.map(|it| String::from_utf8_lossy(&it.0).into_owned()));
        let written = under("data").chain(under("stringData"));
        secrets.extend(written.filter_map(|it| it.as_str()));
    }
    secrets
}

/// The values of the variables that are named as secrets are.
pub(super) fn among(variables: &[(String, String)]) -> impl Iterator<Item = &String> {
    let private = variables.iter().filter(|(name, _)| names_a_secret(name));
    private.map(|(_, value)| value)
}

/// Masks them in each refusal, which is in the words of the operator's webhook.
pub(super) fn mask(results: &mut Results, secrets: &Secrets) {
    let mask = |text: &mut String| *text = secrets.mask(text).into_owned();
    for gap in &mut results.not_checked {
        mask(&mut gap.reason);
    }
    for proof in &mut results.proofs {
        if let ProofOutcome::Refused(Refusal(why)) | ProofOutcome::Unproved(why) =
            &mut proof.outcome
        {
            mask(why);
        }
    }
    for step in results.tests.iter_mut().flat_map(|test| &mut test.steps.0) {
        mask(&mut step.detail);
    }
    for (_, failure) in results.tests.iter_mut().flat_map(|test| &mut test.failures) {
        if let Failure::Refused { reason, .. } | Failure::EvictionRefused { reason, .. } = failure {
            mask(reason);
        }
    }
}
