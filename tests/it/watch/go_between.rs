//! Something between `watch` and a healthy server that spoils answers, or is slow.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};

use super::QUIET;
use super::shards::Shards;
use super::watcher::{Watcher, verdict};
use crate::support::front::kubeconfig;
use crate::support::run::Tree;

#[derive(Clone, Copy, PartialEq)]
enum Mood {
    Faithful,
    /// Lists and watches are answered with `{}`.
    Empty,
    /// Watches end at once.
    Hollow,
    /// Watches begin, and never end.
    Silent,
    /// Lists of objects take longer than a health check may.
    Slow,
    /// Only the token `second` is taken.
    Rotated,
}

/// An answer that is nested too deep to parse comes from the plane as a string.
fn fetched(path: &str) -> String {
    match QUIET.fetch(path).1 {
        Value::String(text) => text,
        parsed => parsed.to_string(),
    }
}

/// It has no events to pass on: nothing changes in these tests.
fn answer(mut stream: TcpStream, mood: Mood) -> Option<()> {
    let lines = BufReader::new(&stream).lines().map_while(Result::ok);
    let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
    let path = head.first()?.split(' ').nth(1)?;
    let seconds = path
        .split_once("timeoutSeconds=")
        .map(|(_, seconds)| seconds.parse().unwrap());
    let is_refused =
        mood == Mood::Rotated && !head.iter().any(|line| line.ends_with("Bearer second"));
    let code = if is_refused { 401 } else { 200 };
    let is_list = path.contains("limit=");
    let (lasts, body) = match (mood, seconds) {
        _ if is_refused || mood == Mood::Empty && path.contains('?') => (0, "{}".to_owned()),
        (Mood::Hollow, Some(_)) => (0, String::new()),
        (Mood::Silent, Some(_)) => (600, String::new()),
        (_, Some(seconds)) => (seconds, String::new()),
        (Mood::Slow, None) if is_list && !path.contains("definitions") => (27, fetched(path)),
        (_, None) => (0, fetched(path)),
    };
    write!(stream, "HTTP/1.1 {code} -\r\nconnection: close\r\n\r\n").ok()?;
    std::thread::sleep(Duration::from_secs(lasts));
    stream.write_all(body.as_bytes()).ok()
}

fn watch(id: &'static str, first: Mood, tree: &Tree, user: Value) -> (Watcher, Arc<Mutex<Mood>>) {
    Shards::install(&QUIET, id);
    let (listener, mood) = (
        TcpListener::bind("127.0.0.1:0").unwrap(),
        Arc::new(Mutex::new(first)),
    );
    let cluster = json!({"server": format!("http://{}", listener.local_addr().unwrap())});
    tree.write("config", kubeconfig(cluster, user).to_string());
    let shared = mood.clone();
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let mood = *shared.lock().unwrap();
            std::thread::spawn(move || answer(stream, mood));
        }
    });
    (
        Watcher::start(
            tree.scalecheck(),
            &["--kubeconfig", "config", "--renew", "2s"],
        ),
        mood,
    )
}

#[test]
fn empty_answers_and_silent_streams_are_not_vouched_for() {
    let tree = Tree::new();
    let (watcher, mood) = watch("spoilt", Mood::Faithful, &tree, json!({}));
    for (fault, reason) in [
        (Mood::Empty, "not the JSON"),
        (Mood::Hollow, "ends at once"),
        (Mood::Silent, "gave no answer"),
    ] {
        watcher.wait_for(&verdict("spoilt", "ok"), 1);
        watcher.wait_until_ready();
        *mood.lock().unwrap() = fault;
        watcher.wait_until_unready(reason);
        watcher.wait_for(&verdict("spoilt", "unknown"), 1);
        *mood.lock().unwrap() = Mood::Faithful;
    }
}

#[test]
fn a_long_first_list_is_no_dead_server() {
    let tree = Tree::new();
    let (watcher, mood) = watch("slow", Mood::Slow, &tree, json!({}));
    watcher.wait_until_unready("still being listed");
    *mood.lock().unwrap() = Mood::Faithful;
    watcher.wait_for(&verdict("slow", "ok"), 1);
    assert!(!watcher.complaints().contains("gave no answer"));
}

#[test]
fn a_credential_plugin_runs_again_after_a_401() {
    const API: &str = "client.authentication.k8s.io/v1";
    let credential = |token| {
        json!({"apiVersion": API, "kind": "ExecCredential", "status": {"token": token}}).to_string()
    };
    let tree = Tree::new().with("credential", credential("first"));
    let exec = json!({"apiVersion": API, "command": "cat", "args": [tree.path("credential")], "interactiveMode": "Never"});
    let (watcher, mood) = watch("rotated", Mood::Faithful, &tree, json!({"exec": exec}));
    watcher.wait_until_ready();
    *mood.lock().unwrap() = Mood::Rotated;
    watcher.wait_until_unready("rejected the credentials");
    tree.write("credential", credential("second"));
    watcher.wait_until_ready();
}
