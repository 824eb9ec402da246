//! The API server's way to what runs in its cluster: webhooks, aggregated APIs and kubelets.
//!
//! An operator may rewrite its own webhook configurations, with the port that its Service has in a
//! real cluster. Here every port of that Service leads to the operator, and nothing leads off this
//! machine.

use std::io;
use std::net::{Ipv4Addr, SocketAddrV4};
use std::path::{Path, PathBuf};

use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::task::JoinSet;

use super::{Error, failed_to};
use crate::os;

/// The external name of the operator's Services. It is never looked up.
pub(super) const WEBHOOK_HOST: &str = "operator.sandbox.invalid";
const SOCKET: &str = "gateway";
/// A real kubelet on this machine is not the sandbox's.
const KUBELET_PORT: u16 = 10250;

/// It serves until dropped.
pub(super) struct Gateway {
    _server: JoinSet<()>,
}

impl Gateway {
    /// Gives the file that tells the API server to use it, with `folder` as its working folder.
    pub(super) fn open(folder: &Path, webhook_port: u16) -> Result<(Self, PathBuf), Error> {
        let open = || {
            let listener = os::listen_in(folder, SOCKET)?;
            let connection =
                json!({"proxyProtocol": "HTTPConnect", "transport": {"uds": {"udsName": SOCKET}}});
            let configuration = json!({
                "apiVersion": "apiserver.k8s.io/v1beta1",
                "kind": "EgressSelectorConfiguration",
                "egressSelections": [{"name": "cluster", "connection": connection}],
            });
            let file = folder.join("egress.json");
            std::fs::write(&file, configuration.to_string())?;
            Ok((listener, file))
        };
        let (listener, file) = open().map_err(failed_to("open the way to the webhooks"))?;
        let serve = async move {
            let mut tunnels = JoinSet::new();
            while let Ok(stream) = listener.accept().await {
                tunnels.spawn(tunnel(stream, webhook_port));
                while tunnels.try_join_next().is_some() {}
            }
        };
        let _server = JoinSet::from_iter([serve]);
        Ok((Self { _server }, file))
    }
}

fn destination(asked: &str, webhook_port: u16) -> Option<SocketAddrV4> {
    let (host, port) = asked.rsplit_once(':')?;
    let (address, port) = match host {
        WEBHOOK_HOST => (Ipv4Addr::LOCALHOST, webhook_port),
        "localhost" => (Ipv4Addr::LOCALHOST, port.parse().ok()?),
        _ => (host.parse().ok()?, port.parse().ok()?),
    };
    (address.is_loopback() && port != KUBELET_PORT).then(|| SocketAddrV4::new(address, port))
}

/// Serves one HTTP `CONNECT`.
async fn tunnel(stream: impl AsyncRead + AsyncWrite + Unpin, webhook_port: u16) -> io::Result<()> {
    let (mut stream, mut request) = (BufReader::new(stream), String::new());
    while stream.read_line(&mut request).await? > "\r\n".len() {}
    let asked = request.split(' ').nth(1).unwrap_or_default();
    let Some(address) = destination(asked, webhook_port) else {
        return stream
            .write_all(b"HTTP/1.1 403 nothing runs there in a sandbox\r\n\r\n")
            .await;
    };
    let Ok(mut onward) = TcpStream::connect(address).await else {
        let refusal = format!("HTTP/1.1 502 nothing listens on {address}\r\n\r\n");
        return stream.write_all(refusal.as_bytes()).await;
    };
    onward.set_nodelay(true)?;
    stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
    tokio::io::copy_bidirectional(&mut stream, &mut onward)
        .await
        .map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_port_of_the_operators_service_leads_to_it_and_nothing_leads_off_loopback() {
        let led = |asked: &str| destination(asked, 9443).map(|it| it.to_string());
        assert_eq!(
            led(&format!("{WEBHOOK_HOST}:443")).unwrap(),
            "127.0.0.1:9443"
        );
        assert_eq!(led("127.0.0.1:8443").unwrap(), "127.0.0.1:8443");
        for asked in ["192.0.2.1:443", "example.com:443", "127.0.0.1:10250", ""] {
            assert_eq!(led(asked), None, "{asked}");
        }
    }
}
