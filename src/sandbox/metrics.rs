//! The metrics APIs behind the real aggregator, which report the load that they are told to.

use std::collections::HashSet;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use axum::Router;
use axum::extract::{Path, RawQuery, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use k8s_openapi::ByteString;

use rustls::pki_types::PrivatePkcs8KeyDer;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::{JoinHandle, JoinSet};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;

use super::credentials::Identity;
use super::loads::{CopiedLoad, LOAD_LABEL, Loads, Measure};
use super::pods::{Millicores, is_running};
use super::{Error, Needed, failed_to, wait_for};
use crate::analysis::decode::Node;
use crate::analysis::model::{Listing, LoadFactor, Resource, Selector, split_api_version};
use crate::cluster::Connection;

const GROUP_VERSION: &str = "metrics.k8s.io/v1beta1";
const EXTERNAL: &str = "external.metrics.k8s.io/v1beta1";

/// It serves until dropped.
pub(crate) struct Metrics {
    loads: watch::Sender<Loads>,
    server: JoinHandle<io::Result<()>>,
    port: u16,
    /// PEM.
    authority: String,
}

impl Metrics {
    /// Serves the API, and waits until the API server passes requests on to it.
    pub(crate) async fn start(connection: &Connection) -> Result<Self, Error> {
        let identity = Identity::new(&["metrics.kube-system.svc"])?;
        let listener = TlsListener::bind(&identity).await;
        let listener = listener.map_err(failed_to("serve the metrics API"))?;
        let port = listener.address.port();
        let (loads, seen) = watch::channel(Loads::default());
        let at = |rest: &str| format!("/apis/{GROUP_VERSION}{rest}");
        let routes = Router::new()
            .route(
                &at(""),
                get(async || resources(GROUP_VERSION, "pods", "PodMetrics")),
            )
            .route(
                &format!("/apis/{EXTERNAL}"),
                get(async || resources(EXTERNAL, "load", "ExternalMetricValueList")),
            )
            .route(
                &format!("/apis/{EXTERNAL}/namespaces/{{namespace}}/{{name}}"),
                get(external_metric),
            )
            .route(&at("/pods"), get(pod_metrics))
            .route(&at("/namespaces/{namespace}/pods"), get(pod_metrics))
            .route(&at("/namespaces/{namespace}/pods/{name}"), get(pod_metrics))
            .with_state((connection.clone(), seen));
        let server = tokio::spawn(axum::serve(listener, routes).into_future());
        let metrics = Self {
            loads,
            server,
            port,
            authority: identity.authority.pem(),
        };
        // With no node there are no endpoints; the aggregator dials an external name itself.
        let service = json!({
            "metadata": {"name": "metrics"},
            "spec": {"type": "ExternalName", "externalName": "127.0.0.1"},
        });
        let services = "/api/v1/namespaces/kube-system/services";
        (connection.create(services, &service).await).needed_to("create the metrics service")?;
        register(connection, GROUP_VERSION, port, &metrics.authority).await?;
        wait_for(connection, "the metrics API", &at("/pods"), |_| true).await?;
        Ok(metrics)
    }

    /// Serves the loads of a dump, with the external metrics API if one of them needs it.
    pub(crate) async fn serve_copied(
        &self,
        connection: &Connection,
        copied: Vec<CopiedLoad>,
    ) -> Result<(), Error> {
        let is_external = copied
            .iter()
            .any(|it| !matches!(it.measure, Measure::Use { .. }));
        let parsed = copied.into_iter().map(|load| {
            let selector = load
                .selector
                .as_deref()
                .and_then(|it| Selector::parse(it).ok());
            (load, selector)
        });
        self.loads.send_modify(|loads| {
            (loads.copied, loads.factor) = (parsed.collect(), Some(LoadFactor::PRESENT));
        });
        match is_external {
            true => register(connection, EXTERNAL, self.port, &self.authority).await,
            false => Ok(()),
        }
    }

    /// Multiplies the copied loads. All other owners get that multiple of `base`.
    pub(crate) fn multiply(&self, factor: LoadFactor, base: Millicores) {
        let everywhere = Millicores(factor.of(base.0.into()).round() as u32);
        self.loads
            .send_modify(|loads| (loads.everywhere, loads.factor) = (everywhere, Some(factor)));
    }

    pub(crate) fn set_load(&self, load: Millicores) {
        self.loads
            .send_modify(|loads| (loads.everywhere, loads.factor) = (load, None));
    }

    pub(crate) fn set_load_in(&self, namespace: &str, load: Millicores) {
        self.loads.send_modify(|loads| {
            loads.by_namespace.insert(namespace.to_owned(), load);
        });
    }

    pub(crate) fn set_use_of_each(&self, namespace: &str, pods: &Selector, cpu: Millicores) {
        self.loads.send_modify(|loads| {
            loads
                .of_each
                .insert((namespace.to_owned(), pods.clone()), cpu);
        });
    }
}

impl Drop for Metrics {
    fn drop(&mut self) {
        self.server.abort();
    }
}

/// Leads the API server's requests for one API here, and waits until it passes them on.
async fn register(
    connection: &Connection,
    api: &str,
    port: u16,
    authority: &str,
) -> Result<(), Error> {
    let (group, version) = split_api_version(api);
    let api_service = json!({
        "metadata": {"name": format!("{version}.{group}")},
        "spec": {
            "group": group,
            "version": version,
            "groupPriorityMinimum": 100,
            "versionPriority": 100,
            "service": {"namespace": "kube-system", "name": "metrics", "port": port},
            "caBundle": ByteString(authority.as_bytes().to_vec()),
        },
    });
    let api_services = "/apis/apiregistration.k8s.io/v1/apiservices";
    (connection.create(api_services, &api_service).await).needed_to("register the metrics API")?;
    let is_served = |list: &Value| !list.items_at(&["resources"]).is_empty();
    wait_for(
        connection,
        "the metrics API",
        &format!("/apis/{api}"),
        is_served,
    )
    .await?;
    Ok(())
}

fn json(body: Value) -> Response {
    (
        [(http::header::CONTENT_TYPE, "application/json")],
        body.to_string(),
    )
        .into_response()
}

fn resources(api: &str, name: &str, kind: &str) -> Response {
    let resource = json!({"name": name, "singularName": "", "kind": kind, "namespaced": true, "verbs": ["get", "list"]});
    json(
        json!({"kind": "APIResourceList", "apiVersion": "v1", "groupVersion": api, "resources": [resource]}),
    )
}

#[derive(Deserialize)]
struct Scope {
    namespace: Option<String>,
    name: Option<String>,
}

async fn pod_metrics(
    State((connection, loads)): State<(Connection, watch::Receiver<Loads>)>,
    Path(scope): Path<Scope>,
    RawQuery(query): RawQuery,
) -> Result<Response, (StatusCode, String)> {
    let pods = Listing {
        resource: Resource::pods(),
        namespace: scope.namespace,
        name: None,
        filter: None,
    };
    let query = query.unwrap_or_default();
    let query: Vec<_> = form_urlencoded::parse(query.as_bytes()).collect();
    let selectors = query.iter().filter(|(key, _)| key.ends_with("Selector"));
    let selectors: Vec<_> = selectors.map(|(key, value)| (&**key, &**value)).collect();
    let (wanted, all) = tokio::try_join!(
        connection.list(&pods, &selectors, |pod| Some(
            pod["metadata"]["uid"].clone()
        )),
        connection.list(&pods, &[], |pod| is_running(pod).then(|| pod.clone()))
    )
    .map_err(|error| (StatusCode::BAD_GATEWAY, error.to_string()))?;

    let loads = loads.borrow();
    let usage = loads.usage(&all.items);
    // Shares and pods come from one list, or they might add up to more than the load.
    let wanted: HashSet<_> = wanted.items.iter().collect();
    let is_named = |pod: &&Value| scope.name.iter().all(|it| pod["metadata"]["name"] == *it);
    let mut items = (all.items.iter())
        .filter(|pod| wanted.contains(&pod["metadata"]["uid"]))
        .filter(is_named)
        .map(|pod| sample(pod, usage(pod)));
    match &scope.name {
        Some(name) => (items.next().map(json))
            .ok_or_else(|| (StatusCode::NOT_FOUND, format!("no pod {name} runs"))),
        None => Ok(json(json!({
            "kind": "PodMetricsList",
            "apiVersion": GROUP_VERSION,
            "metadata": {},
            "items": items.collect::<Vec<_>>(),
        }))),
    }
}

fn sample(pod: &Value, containers: Vec<Value>) -> Value {
    let metadata = &pod["metadata"];
    json!({
        "kind": "PodMetrics",
        "apiVersion": GROUP_VERSION,
        "metadata": {"name": metadata["name"], "namespace": metadata["namespace"], "labels": metadata["labels"]},
        "timestamp": jiff::Timestamp::now(),
        "window": "1s",
        "containers": containers,
    })
}

async fn external_metric(
    State((connection, loads)): State<(Connection, watch::Receiver<Loads>)>,
    Path(scope): Path<Scope>,
    RawQuery(query): RawQuery,
) -> Result<Response, (StatusCode, String)> {
    let pods = Listing::within(Resource::pods(), scope.namespace.as_deref());
    let running = connection
        .list(&pods, &[], |pod| is_running(pod).then(|| pod.clone()))
        .await;
    let running = running.map_err(|error| (StatusCode::BAD_GATEWAY, error.to_string()))?;
    let query = query.unwrap_or_default();
    let index = form_urlencoded::parse(query.as_bytes()).find_map(|(_, selector)| {
        selector
            .strip_prefix(LOAD_LABEL)?
            .strip_prefix('=')?
            .parse()
            .ok()
    });
    let value = index.and_then(|it| loads.borrow().external(it, &running.items));
    let value = value.ok_or((
        StatusCode::NOT_FOUND,
        "the dump has no such metric".to_owned(),
    ))?;
    let item = json!({"metricName": scope.name, "metricLabels": {}, "timestamp": jiff::Timestamp::now(), "value": format!("{value}m")});
    Ok(json(
        json!({"kind": "ExternalMetricValueList", "apiVersion": EXTERNAL, "metadata": {}, "items": [item]}),
    ))
}

/// The aggregator speaks TLS only.
struct TlsListener {
    tcp: TcpListener,
    address: SocketAddr,
    acceptor: TlsAcceptor,
    /// Side by side, so that a silent client holds up no other.
    handshakes: JoinSet<io::Result<TlsStream<TcpStream>>>,
}

impl TlsListener {
    async fn bind(identity: &Identity) -> io::Result<Self> {
        let key = PrivatePkcs8KeyDer::from(identity.key.serialize_der());
        let provider = rustls::crypto::CryptoProvider::get_default();
        let provider = provider.ok_or_else(|| io::Error::other("no TLS provider is installed"))?;
        let config = rustls::ServerConfig::builder_with_provider(provider.clone())
            .with_safe_default_protocol_versions()
            .map_err(io::Error::other)?
            .with_no_client_auth()
            .with_single_cert(vec![identity.certificate.der().clone()], key.into())
            .map_err(io::Error::other)?;
        let tcp = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        Ok(Self {
            address: tcp.local_addr()?,
            tcp,
            acceptor: Arc::new(config).into(),
            handshakes: JoinSet::new(),
        })
    }
}

impl axum::serve::Listener for TlsListener {
    type Io = TlsStream<TcpStream>;
    type Addr = ();

    async fn accept(&mut self) -> (Self::Io, ()) {
        loop {
            tokio::select! {
                (stream, _) = axum::serve::Listener::accept(&mut self.tcp) => {
                    self.handshakes.spawn(self.acceptor.accept(stream));
                }
                Some(handshake) = self.handshakes.join_next() => {
                    if let Ok(Ok(stream)) = handshake {
                        return (stream, ());
                    }
                }
            }
        }
    }

    fn local_addr(&self) -> io::Result<()> {
        Ok(())
    }
}
