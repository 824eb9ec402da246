//! The process that keeps a lab up, and the commands that talk to it.
//!
//! They ask it over loopback and never signal it, so a stale record cannot end a stranger's
//! process.

use std::io;
use std::net::Ipv4Addr;
use std::process::Stdio;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::process::Command;
use tokio::time::timeout;

use super::folder::{FORMAT_VERSION, Folder, Record, State};
use super::{Contents, Error, Lab, STEADY_LOAD, Switch};
use crate::analysis::model::LoadFactor;
use crate::os;
use crate::output::terminal;
use crate::sandbox::{self, Binaries, Millicores, WAIT_DEADLINE, failed_to};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Order {
    Load(Millicores),
    Multiply(LoadFactor),
    Controller(Switch),
    /// Fails if a server has ended.
    Check,
    Down,
}

#[derive(Serialize, Deserialize)]
struct Request {
    token: String,
    order: Order,
}

type Reply<T> = Result<T, String>;

/// What `lab up` tells the process once it has heard that the lab is ready.
const STAY: &str = "stay\n";

pub(crate) enum Started {
    /// With what the API server refused of a copy.
    Now(Vec<String>),
    Earlier,
}

/// Leaves a lab running in `folder`.
pub(crate) async fn up(
    folder: &Folder,
    binaries: &Binaries,
    contents: &Contents,
) -> Result<Started, Error> {
    match folder.state()? {
        State::Up(_) if matches!(contents, Contents::Copy(_)) => {
            return Err(Error::UpAlready(folder.path().to_owned()));
        }
        State::Up(_) => return order(folder, Order::Check).await.map(|()| Started::Earlier),
        State::Dead => folder.clear()?,
        State::Absent => {}
    }
    let start = async {
        // A copy is handed over in a file that only this user can read.
        let mut file = None;
        let flags = match contents {
            Contents::Examples => Vec::new(),
            Contents::Empty => vec!["--empty".into()],
            Contents::Copy(copy) => {
                let file = file.insert(tempfile::NamedTempFile::new()?);
                std::fs::write(file.path(), serde_json::to_vec(copy)?)?;
                vec!["--copy".into(), file.path().as_os_str().to_owned()]
            }
        };
        let mut child = Command::new(std::env::current_exe()?)
            .args(["lab", "serve", "--dir"])
            .arg(folder.path())
            .args(binaries.flags())
            .args(flags)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            // A pipe that it kept open would make `$(scalecheck lab up)` hang.
            .stderr(Stdio::null())
            .spawn()?;
        let (Some(mut input), Some(output)) = (child.stdin.take(), child.stdout.take()) else {
            return Err(io::Error::other("it has no pipes"));
        };
        let reply = read_reply(output).await;
        match reply {
            Ok(_) => input.write_all(STAY.as_bytes()).await?,
            Err(_) => drop(child.wait().await),
        }
        Ok(reply)
    };
    Ok(Started::Now(
        start.await.map_err(failed_to("start the lab"))??,
    ))
}

/// Removes the lab, and says whether there was one.
pub(crate) async fn down(folder: &Folder) -> Result<bool, Error> {
    match folder.state()? {
        State::Absent => return Ok(false),
        State::Up(_) => order(folder, Order::Down).await?,
        State::Dead => {}
    }
    folder.clear()?;
    Ok(true)
}

/// Returns once the order has taken effect.
pub(crate) async fn order(folder: &Folder, order: Order) -> Result<(), Error> {
    let State::Up(Record { port, token, .. }) = folder.state()? else {
        return Err(Error::NotUp(folder.path().to_owned()));
    };
    let request = serde_json::json!(Request { token, order }).to_string() + "\n";
    let exchange = async {
        let mut stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await?;
        stream.write_all(request.as_bytes()).await?;
        Ok(timeout(WAIT_DEADLINE, read_reply(stream)).await?)
    };
    exchange.await.map_err(failed_to("reach the lab"))?
}

/// The lab's own process. Until it is told to stay, it ends with `lab up`.
pub(crate) async fn serve(folder: &Folder, binaries: &Binaries, contents: &Contents) {
    os::leave_terminal();
    let abandoned = async {
        if read_line(tokio::io::stdin()).await == STAY {
            std::future::pending::<()>().await;
        }
    };
    let run = async {
        let mut signals = sandbox::take_over_signals()?;
        tokio::select! {
            outcome = keep_up(folder, binaries, contents) => outcome,
            () = abandoned => Ok(()),
            () = signals.next() => Ok(()),
        }
    };
    if let Err(error) = run.await {
        // Nobody may be listening any more.
        let _ = terminal::print(reply_line::<()>(Err(error)));
    }
}

async fn keep_up(folder: &Folder, binaries: &Binaries, contents: &Contents) -> Result<(), Error> {
    let listen = async {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        Ok((listener.local_addr()?.port(), listener))
    };
    let (port, listener) = listen.await.map_err(failed_to("listen on 127.0.0.1"))?;
    let record = Record {
        format_version: FORMAT_VERSION,
        port,
        token: sandbox::token()?,
    };
    let claim = folder.claim(&record)?;
    let mut lab = Lab::start(binaries, folder.path(), contents).await?;
    claim.publish(lab.sandbox.kubeconfig())?;
    // If `lab up` has gone, its end of standard input says so.
    let _ = terminal::print(reply_line(Ok(&lab.refusals)));

    loop {
        let accepted = listener.accept().await;
        let (mut stream, _) = accepted.map_err(failed_to("accept a request"))?;
        let line = timeout(Duration::from_secs(10), read_line(&mut stream)).await;
        let order = match serde_json::from_str::<Request>(&line.unwrap_or_default()) {
            Ok(request) if request.token == record.token => request.order,
            _ => continue,
        };
        let done = match order {
            Order::Down => {
                drop((lab, claim));
                let _ = stream.write_all(reply_line(Ok(())).as_bytes()).await;
                return Ok(());
            }
            order => obey(&mut lab, order).await,
        };
        // The order is carried out, whether or not its sender waited to hear so.
        let _ = stream.write_all(reply_line(done).as_bytes()).await;
    }
}

async fn obey(lab: &mut Lab, order: Order) -> Result<(), Error> {
    match order {
        Order::Load(load) => lab.metrics.set_load(load),
        Order::Multiply(factor) => lab.metrics.multiply(factor, STEADY_LOAD),
        Order::Controller(_) if !lab.has_examples => return Err(Error::NoController),
        Order::Controller(switch) => lab.switch_controller(switch).await,
        Order::Check | Order::Down => {}
    }
    Ok(lab.sandbox.check_running().await?)
}

fn reply_line<T: Serialize>(outcome: Result<T, Error>) -> String {
    let reply: Reply<T> = outcome.map_err(|error| error.to_string());
    serde_json::json!(reply).to_string() + "\n"
}

async fn read_reply<T: DeserializeOwned>(from: impl AsyncRead + Unpin) -> Result<T, Error> {
    serde_json::from_str::<Reply<T>>(&read_line(from).await)
        .unwrap_or_else(|_| Err("the lab's process has ended".to_owned()))
        .map_err(Error::Daemon)
}

/// Empty, if the other end has gone.
async fn read_line(from: impl AsyncRead + Unpin) -> String {
    let mut line = String::new();
    match BufReader::new(from.take(1 << 16))
        .read_line(&mut line)
        .await
    {
        Ok(_) => line,
        Err(_) => String::new(),
    }
}
