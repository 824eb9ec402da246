//! A mutating admission webhook on loopback.

use k8s_openapi::ByteString;
use serde_json::{Value, json};

/// Answers every review with this JSON patch. Returns the `clientConfig` that leads to it.
pub fn serve(patch: Value) -> Value {
    let (port, certificate) = super::tls::serve(move |_, review| {
        let response = json!({
            "uid": review.unwrap()["request"]["uid"],
            "allowed": true,
            "patchType": "JSONPatch",
            "patch": ByteString(patch.to_string().into()),
        });
        let review = json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response});
        (200, review)
    });
    json!({"url": format!("https://127.0.0.1:{port}/"), "caBundle": ByteString(certificate.into())})
}
