//! A plain HTTP server in front of a control plane. It records requests, and can answer in the
//! plane's place, for the faults that a real server cannot be made to show.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::process::Command;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::plane::Plane;
use super::run::Tree;

pub struct Front {
    tree: Tree,
    /// Each as "METHOD PATH".
    requests: Arc<Mutex<Vec<String>>>,
}

pub fn kubeconfig(cluster: Value, user: Value) -> Value {
    json!({
        "apiVersion": "v1", "kind": "Config", "current-context": "test",
        "clusters": [{"name": "test", "cluster": cluster}],
        "users": [{"name": "test", "user": user}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
    })
}

impl Front {
    /// `intercept` sees "METHOD PATH". Discovery comes through in its older, unaggregated form.
    pub fn new(
        plane: &'static Plane,
        intercept: impl Fn(&str) -> Option<(u16, Value)> + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let config = kubeconfig(
            json!({"server": format!("http://{}", listener.local_addr().unwrap())}),
            json!({}),
        );
        let front = Self {
            tree: Tree::new().with("kubeconfig", config.to_string()),
            requests: Arc::default(),
        };
        let (requests, intercept) = (front.requests.clone(), Arc::new(intercept));
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (requests, intercept) = (requests.clone(), intercept.clone());
                std::thread::spawn(move || {
                    answer(stream, |request, content_type, body| {
                        requests.lock().unwrap().push(request.to_owned());
                        let (method, path) = request.split_once(' ').unwrap();
                        intercept(request)
                            .unwrap_or_else(|| plane.request(method, path, content_type, body))
                    })
                });
            }
        });
        front
    }

    pub fn scalecheck(&self) -> Command {
        let mut command = super::scalecheck();
        command.env("KUBECONFIG", self.tree.path("kubeconfig"));
        command
    }

    /// The requests since the last call.
    pub fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.requests.lock().unwrap())
    }
}

/// Reads one HTTP request with a JSON body, and answers it.
pub fn answer(
    mut stream: impl Read + Write,
    respond: impl FnOnce(&str, &str, Option<&Value>) -> (u16, Value),
) -> Option<()> {
    let mut reader = BufReader::new(&mut stream);
    let head: Vec<String> = (&mut reader)
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty())
        .collect();
    let lowered: Vec<String> = head.iter().map(|line| line.to_lowercase()).collect();
    let header = |name: &str| lowered.iter().find_map(|line| line.strip_prefix(name));
    let mut body = vec![0; header("content-length: ").map_or(0, |length| length.parse().unwrap())];
    reader.read_exact(&mut body).ok()?;
    let request = head.first()?.strip_suffix(" HTTP/1.1")?;
    let (code, reply) = respond(
        request,
        header("content-type: ").unwrap_or_default(),
        serde_json::from_slice(&body).ok().as_ref(),
    );
    let reply = reply.to_string();
    let head = format!(
        "HTTP/1.1 {code} -\r\ncontent-type: application/json\r\nretry-after: 1\r\nconnection: close\r\ncontent-length: {}",
        reply.len()
    );
    write!(stream, "{head}\r\n\r\n{reply}").ok()?;
    stream.flush().ok()
}
