//! The private values of the input, which an operator or its webhooks may repeat.

use k8s_openapi::ByteString;
use serde::Deserialize;

use super::Seen;
use crate::analysis::decode::Node;
use crate::analysis::model::{Failure, GroupKind, ProofOutcome, Refusal, Secrets};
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

/// Masks them in each refusal, which is in the words of the operator's webhook.
pub(super) fn mask(seen: &mut Seen, secrets: &Secrets) {
    let of_gaps = seen.not_checked.iter_mut().map(|it| &mut it.reason);
    let of_proofs = seen
        .proofs
        .iter_mut()
        .filter_map(|it| match &mut it.outcome {
            ProofOutcome::Refused(Refusal(reason)) | ProofOutcome::Unproved(reason) => Some(reason),
            _ => None,
        });
    let failures = seen.tests.iter_mut().flat_map(|it| &mut it.failures);
    let of_failures = failures.filter_map(|(_, failure)| match failure {
        Failure::Refused { reason, .. } => Some(reason),
        _ => None,
    });
    for reason in of_gaps.chain(of_proofs).chain(of_failures) {
        *reason = secrets.mask(reason).into_owned();
    }
}
