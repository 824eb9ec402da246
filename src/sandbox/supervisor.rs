//! The process that owns a control plane, and removes it when its standard input closes.

use std::io::Write;
use std::path::Path;

use serde::Serialize;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::sync::mpsc;

use super::protocol::{Reply, Request};
use super::servers::ControlPlane;
use super::{Binaries, Error, take_over_signals};

/// Runs a control plane in a new folder under `parent`, and serves requests about it.
pub(crate) async fn run(
    binaries: &Binaries,
    parent: &Path,
    webhook_port: Option<u16>,
) -> Result<(), Error> {
    let mut signals = take_over_signals()?;
    let (sender, requests) = mpsc::unbounded_channel();
    let input_closed = async move {
        let mut lines = BufReader::new(tokio::io::stdin()).lines();
        while let Ok(Some(line)) = lines.next_line().await {
            if sender.send(line).is_err() {
                break;
            }
        }
    };
    // Dropping `serve`, wherever it stands, kills the servers and removes their folder.
    tokio::select! {
        () = serve(binaries, parent, webhook_port, requests) => {}
        () = input_closed => {}
        () = signals.next() => {}
    }
    Ok(())
}

async fn serve(
    binaries: &Binaries,
    parent: &Path,
    webhook_port: Option<u16>,
    mut requests: mpsc::UnboundedReceiver<String>,
) {
    let start =
        async { ControlPlane::start(binaries.servers().await?, parent, webhook_port).await };
    let mut plane = match start.await {
        Ok(plane) => plane,
        Err(error) => return reply::<()>(Err(error.to_string())),
    };
    reply(Ok(&plane.access));
    while let Some(line) = requests.recv().await {
        reply(match serde_json::from_str(&line) {
            Ok(request) => obey(&mut plane, request).await.map_err(|e| e.to_string()),
            Err(error) => Err(format!("not a request: {error}")),
        });
    }
}

async fn obey(plane: &mut ControlPlane, request: Request) -> Result<(), Error> {
    match request {
        Request::StartControllers { names, hpa_seconds } => {
            plane.start_controllers(&names, hpa_seconds)
        }
        Request::StartQuotaController => plane.start_quota_controller(),
        Request::StartScheduler => plane.start_scheduler(),
        Request::StopApiServer => {
            plane.stop_api_server();
            Ok(())
        }
        Request::StartApiServer => plane.start_api_server().await,
        Request::Check => plane.check_running(),
    }
}

fn reply<T: Serialize>(reply: Reply<T>) {
    let line = serde_json::to_string(&reply)
        .unwrap_or_else(|error| serde_json::json!({"Err": error.to_string()}).to_string());
    // A parent that cannot be told has gone, and its end of standard input with it.
    let _ = writeln!(std::io::stdout(), "{line}");
}
