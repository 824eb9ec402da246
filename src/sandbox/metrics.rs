//! A `metrics.k8s.io` API behind the real aggregator, which reports the load it is told to.
//!
//! The pods of one owner share a load evenly, so more pods mean less for each, as under real
//! traffic, and an HPA settles.

use std::collections::{HashMap, HashSet};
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
use super::pods::{Millicores, is_running};
use super::{Error, Needed, failed_to, wait_for};
use crate::analysis::decode::{self, Node};
use crate::analysis::model::{Listing, Resource, Selector};
use crate::cluster::Connection;

const GROUP_VERSION: &str = "metrics.k8s.io/v1beta1";

/// It serves until dropped.
pub(crate) struct Metrics {
    loads: watch::Sender<Loads>,
    server: JoinHandle<io::Result<()>>,
}

#[derive(Default)]
struct Loads {
    everywhere: Millicores,
    by_namespace: HashMap<String, Millicores>,
    /// What each pod uses that a selector matches in a namespace, however many they are. Where
    /// several match it, the most.
    of_each: HashMap<(String, Selector), Millicores>,
}

impl Loads {
    /// The CPU that a pod uses, where it is one of `sharers` pods of its owner.
    fn of(&self, pod: &Value, sharers: u32) -> Millicores {
        let namespace = pod.string_at(&["metadata", "namespace"]);
        let labels = decode::labels(pod, &["metadata", "labels"]);
        let Millicores(load) = self
            .by_namespace
            .get(&namespace)
            .unwrap_or(&self.everywhere);
        let fixed = (self.of_each.iter())
            .filter(|((it, pods), _)| *it == namespace && pods.matches(&labels));
        Millicores(fixed.map(|(_, cpu)| cpu.0).max().unwrap_or(load / sharers))
    }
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
            .route(&at(""), get(resources))
            .route(&at("/pods"), get(pod_metrics))
            .route(&at("/namespaces/{namespace}/pods"), get(pod_metrics))
            .route(&at("/namespaces/{namespace}/pods/{name}"), get(pod_metrics))
            .with_state((connection.clone(), seen));
        let server = tokio::spawn(axum::serve(listener, routes).into_future());
        let metrics = Self { loads, server };
        register(connection, port, &identity).await?;
        Ok(metrics)
    }

    pub(crate) fn set_load(&self, load: Millicores) {
        self.loads.send_modify(|loads| loads.everywhere = load);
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

async fn register(connection: &Connection, port: u16, identity: &Identity) -> Result<(), Error> {
    // With no node there are no endpoints; the aggregator dials an external name itself.
    let service = json!({
        "metadata": {"name": "metrics"},
        "spec": {"type": "ExternalName", "externalName": "127.0.0.1"},
    });
    let services = "/api/v1/namespaces/kube-system/services";
    (connection.create(services, &service).await).needed_to("create the metrics service")?;
    let api_service = json!({
        "metadata": {"name": "v1beta1.metrics.k8s.io"},
        "spec": {
            "group": "metrics.k8s.io",
            "version": "v1beta1",
            "groupPriorityMinimum": 100,
            "versionPriority": 100,
            "service": {"namespace": "kube-system", "name": "metrics", "port": port},
            "caBundle": ByteString(identity.authority.pem().into_bytes()),
        },
    });
    let api_services = "/apis/apiregistration.k8s.io/v1/apiservices";
    (connection.create(api_services, &api_service).await).needed_to("register the metrics API")?;
    let pods = format!("/apis/{GROUP_VERSION}/pods");
    wait_for(connection, "the metrics API", &pods, |_| true).await?;
    Ok(())
}

fn json(body: Value) -> Response {
    (
        [(http::header::CONTENT_TYPE, "application/json")],
        body.to_string(),
    )
        .into_response()
}

async fn resources() -> Response {
    json(json!({
        "kind": "APIResourceList",
        "apiVersion": "v1",
        "groupVersion": GROUP_VERSION,
        "resources": [{
            "name": "pods",
            "singularName": "",
            "kind": "PodMetrics",
            "namespaced": true,
            "verbs": ["get", "list"],
        }],
    }))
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

    let mut sharers = HashMap::<_, u32>::new();
    for pod in &all.items {
        *sharers.entry(owner(pod)).or_default() += 1;
    }
    let loads = loads.borrow();
    // Shares and pods come from one list, or they might add up to more than the load.
    let wanted: HashSet<_> = wanted.items.iter().collect();
    let is_named = |pod: &&Value| scope.name.iter().all(|it| pod["metadata"]["name"] == *it);
    let mut items = (all.items.iter())
        .filter(|pod| wanted.contains(&pod["metadata"]["uid"]))
        .filter(is_named)
        .map(|pod| usage(pod, loads.of(pod, *sharers.get(&owner(pod)).unwrap_or(&1))));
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

/// A pod that nothing owns has a whole load to itself.
fn owner(pod: &Value) -> &Value {
    let metadata = &pod["metadata"];
    &metadata["ownerReferences"].get(0).unwrap_or(metadata)["uid"]
}

/// The first container uses it all.
fn usage(pod: &Value, cpu: Millicores) -> Value {
    let metadata = &pod["metadata"];
    let amounts = std::iter::once(cpu).chain(std::iter::repeat(Millicores(0)));
    let containers = pod
        .items_at(&["spec", "containers"])
        .into_iter()
        .zip(amounts);
    let containers = containers.map(|(container, cpu)| {
        json!({"name": container["name"], "usage": {"cpu": cpu.to_string(), "memory": "0"}})
    });
    json!({
        "kind": "PodMetrics",
        "apiVersion": GROUP_VERSION,
        "metadata": {"name": metadata["name"], "namespace": metadata["namespace"], "labels": metadata["labels"]},
        "timestamp": jiff::Timestamp::now(),
        "window": "1s",
        "containers": Vec::from_iter(containers),
    })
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
