//! An HTTPS server on loopback, for a real API server to call.

use std::net::TcpListener;
use std::sync::Arc;

use rustls::pki_types::{CertificateDer, PrivateKeyDer, PrivatePkcs8KeyDer};
use serde_json::Value;

use super::front::answer;

/// `respond` sees "METHOD PATH" and the body. Returns the port, and the certificate as PEM.
pub fn serve(
    respond: impl Fn(&str, Option<&Value>) -> (u16, Value) + Send + Sync + 'static,
) -> (u16, String) {
    let identity = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let key = PrivatePkcs8KeyDer::from(identity.signing_key.serialize_der());
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    serve_as(identity.cert.der().clone(), key.into(), listener, respond);
    (port, identity.cert.pem())
}

pub fn serve_as(
    certificate: CertificateDer<'static>,
    key: PrivateKeyDer<'static>,
    listener: TcpListener,
    respond: impl Fn(&str, Option<&Value>) -> (u16, Value) + Send + Sync + 'static,
) {
    #[allow(deprecated, reason = "loopback needs no post-quantum key exchange")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let config = rustls::ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![certificate], key);
    let (config, respond) = (Arc::new(config.unwrap()), Arc::new(respond));
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let tls = rustls::ServerConnection::new(config.clone()).unwrap();
            let respond = respond.clone();
            std::thread::spawn(move || {
                answer(rustls::StreamOwned::new(tls, stream), |request, _, body| {
                    respond(request, body)
                })
            });
        }
    });
}
