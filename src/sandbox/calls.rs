//! Sees an operator call a pod or a Service directly.
//!
//! Their addresses are on loopback, so it listens on each port that they declare, notes who is
//! called, and hangs up. A port that cannot be had, as one below 1024 may not, goes unseen.

use std::collections::HashMap;
use std::net::{Ipv4Addr, SocketAddrV4};
use std::time::{Duration, Instant};

use serde_json::Value;
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio::task::{AbortHandle, JoinSet};

use crate::analysis::decode::Node;
use crate::analysis::model::{GroupKind, Listing, Resource};
use crate::cluster::{Changes, Connection};

const RESYNC: Duration = Duration::from_secs(2);

/// A pod or a Service.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Callee {
    pub(crate) kind: CalleeKind,
    pub(crate) namespace: String,
    pub(crate) name: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum CalleeKind {
    Pod,
    Service,
}

impl CalleeKind {
    pub(crate) const ALL: [Self; 2] = [Self::Pod, Self::Service];

    pub(crate) fn resource(self) -> Resource {
        match self {
            Self::Pod => Resource::pods(),
            Self::Service => Resource::namespaced(GroupKind::new("", "Service"), "v1", "services"),
        }
    }

    pub(crate) fn callee(self, object: &Value) -> Callee {
        Callee {
            kind: self,
            namespace: object.string_at(&["metadata", "namespace"]),
            name: object.string_at(&["metadata", "name"]),
        }
    }

    pub(crate) fn address(self, object: &Value) -> Option<Ipv4Addr> {
        let address = match self {
            Self::Pod => object.text_at(&["status", "podIP"]),
            Self::Service => object.text_at(&["spec", "clusterIP"]),
        };
        address?.parse().ok()
    }

    fn sockets(self, object: &Value) -> Vec<SocketAddrV4> {
        let (holders, key) = match self {
            Self::Pod => (object.items_at(&["spec", "containers"]), "containerPort"),
            Self::Service => (vec![&object["spec"]], "port"),
        };
        let address = self.address(object);
        let address = address.filter(|it| it.is_loopback() && *it != Ipv4Addr::LOCALHOST);
        let ports = holders.into_iter().flat_map(|it| it.items_at(&["ports"]));
        let ports = ports.filter_map(|port| u16::try_from(port[key].as_u64()?).ok());
        Vec::from_iter(ports.filter_map(|port| Some(SocketAddrV4::new(address?, port))))
    }
}

/// When each was last called, and on which port.
type Record = watch::Sender<HashMap<Callee, (Instant, u16)>>;

#[derive(Default)]
pub(crate) struct Calls(Record);

/// It listens until dropped. Meanwhile an operator that starts may find one of its own ports taken.
pub(crate) struct Listening(#[expect(dead_code, reason = "it works until dropped")] JoinSet<()>);

impl Calls {
    pub(crate) fn listen(&self, connection: &Connection) -> Listening {
        let work = keep_listening(connection.apart(), self.0.clone());
        Listening(JoinSet::from_iter([work]))
    }

    /// With the port.
    pub(crate) fn since(&self, start: Instant) -> Vec<(Callee, u16)> {
        let all = self.0.borrow();
        let later = all.iter().filter(|(_, (when, _))| *when >= start);
        let mut later = Vec::from_iter(later.map(|(callee, (_, port))| (callee.clone(), *port)));
        later.sort();
        later
    }
}

async fn keep_listening(connection: Connection, record: Record) {
    let listings = CalleeKind::ALL.map(|kind| Listing::all(kind.resource()));
    let has_ports = |object: &Value| {
        CalleeKind::ALL
            .iter()
            .any(|it| !it.sockets(object).is_empty())
    };
    let changes = Changes::among(&connection, listings.clone(), has_ports);
    let (mut listeners, mut open) = (JoinSet::new(), HashMap::<_, AbortHandle>::new());
    loop {
        let mut wanted = HashMap::new();
        for (kind, listing) in CalleeKind::ALL.into_iter().zip(&listings) {
            for object in changes.latest(listing) {
                let sockets = kind.sockets(&object).into_iter();
                wanted.extend(sockets.map(|socket| (socket, kind.callee(&object))));
            }
        }
        for (_, gone) in open.extract_if(|socket, _| !wanted.contains_key(socket)) {
            gone.abort();
        }
        for (socket, callee) in wanted {
            let listen = || listeners.spawn(note_calls(socket, callee, record.clone()));
            open.entry(socket).or_insert_with(listen);
        }
        while listeners.try_join_next().is_some() {}
        changes.next(RESYNC).await;
    }
}

async fn note_calls(socket: SocketAddrV4, callee: Callee, record: Record) {
    let Ok(listener) = TcpListener::bind(socket).await else {
        return;
    };
    while listener.accept().await.is_ok() {
        record.send_modify(|calls| {
            calls.insert(callee.clone(), (Instant::now(), socket.port()));
        });
    }
}
