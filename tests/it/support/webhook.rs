//! A mutating admission webhook on loopback, for a real API server to call.

use std::net::TcpListener;
use std::sync::Arc;

use k8s_openapi::ByteString;
use rustls::pki_types::PrivatePkcs8KeyDer;
use serde_json::{Value, json};

use super::front::answer;

/// Answers every review with this JSON patch. Returns the `clientConfig` that leads to it.
pub fn serve(patch: Value) -> Value {
    let identity = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let key = PrivatePkcs8KeyDer::from(identity.signing_key.serialize_der());
    let provider = rustls::crypto::CryptoProvider::get_default().unwrap();
    let config = rustls::ServerConfig::builder_with_provider(provider.clone())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![identity.cert.der().clone()], key.into());
    let (config, listener) = (
        Arc::new(config.unwrap()),
        TcpListener::bind("127.0.0.1:0").unwrap(),
    );
    let url = format!("https://{}/", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let tls = rustls::ServerConnection::new(config.clone()).unwrap();
            answer(rustls::StreamOwned::new(tls, stream), |_, _, review| {
                let response = json!({
                    "uid": review.unwrap()["request"]["uid"], "allowed": true,
                    "patchType": "JSONPatch", "patch": ByteString(patch.to_string().into()),
                });
                (
                    200,
                    json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}),
                )
            });
        }
    });
    json!({"url": url, "caBundle": ByteString(identity.cert.pem().into())})
}
