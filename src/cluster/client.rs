//! The HTTP client of every connection.
//!
//! The one that kube puts together leaves Nagle's algorithm on, which holds the first request of a
//! connection for 40 ms. With it, `why` misses its target in the benchmark.

use http::Uri;
use hyper::rt::{Read, Write};
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::client::legacy::connect::{Connection, HttpConnector};
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use hyper_util::rt::{TokioExecutor, TokioTimer};
use kube::client::ConfigExt;
use kube::{Client, Config};
use tower::{BoxError, Service, ServiceBuilder};

use super::options::ConnectError;

#[derive(Clone)]
pub(super) enum Proxy {
    Http(Intercept),
    Https(Intercept),
    Socks(Intercept),
}

impl Proxy {
    pub(super) fn of(config: &Config) -> Result<Option<Self>, ConnectError> {
        let Some(url) = &config.proxy_url else {
            return Ok(None);
        };
        let matcher = Matcher::builder().all(url.to_string()).build();
        match (url.scheme_str(), matcher.intercept(&config.cluster_url)) {
            (Some("http"), Some(proxy)) => Ok(Some(Self::Http(proxy))),
            (Some("https"), Some(proxy)) => Ok(Some(Self::Https(proxy))),
            (Some("socks5" | "socks5h"), Some(proxy)) => Ok(Some(Self::Socks(proxy))),
            _ => Err(ConnectError::Proxy),
        }
    }
}

/// It blocks while a credential plugin runs.
pub(super) fn new(config: &Config, proxy: Option<&Proxy>) -> Result<Client, kube::Error> {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_connect_timeout(config.connect_timeout);
    match proxy {
        None => over(tcp, config),
        Some(Proxy::Http(proxy)) => over(tunnel(proxy, tcp), config),
        Some(Proxy::Https(proxy)) => {
            let tls = config.rustls_https_connector_with_connector(tcp)?;
            over(tunnel(proxy, tls), config)
        }
        Some(Proxy::Socks(proxy)) => over(socks(proxy, tcp), config),
    }
}

fn tunnel<C>(proxy: &Intercept, connector: C) -> Tunnel<C> {
    let tunnel = Tunnel::new(proxy.uri().clone(), connector);
    match proxy.basic_auth() {
        Some(header) => tunnel.with_auth(header.clone()),
        None => tunnel,
    }
}

fn socks<C>(proxy: &Intercept, connector: C) -> SocksV5<C> {
    let socks = SocksV5::new(proxy.uri().clone(), connector);
    match proxy.raw_auth() {
        Some((user, password)) => socks.with_auth(user.to_owned(), password.to_owned()),
        None => socks,
    }
}

fn over<C>(connector: C, config: &Config) -> Result<Client, kube::Error>
where
    C: Service<Uri> + Clone + Send + Sync + 'static,
    C::Response: Connection + Read + Write + Send + Unpin,
    C::Future: Send,
    C::Error: Into<BoxError>,
{
    let credentials = config.auth_layer()?;
    let http = hyper_util::client::legacy::Client::builder(TokioExecutor::new())
        .pool_timer(TokioTimer::new())
        .build(config.rustls_https_connector_with_connector(connector)?);
    let service = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .option_layer(credentials)
        .layer(config.extra_headers_layer()?)
        .map_err(BoxError::from)
        .service(http);
    Ok(Client::new(service, &config.default_namespace))
}
