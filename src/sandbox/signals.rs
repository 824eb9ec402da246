//! The signals that ask a process to end, for one that has to clean up first.

use tokio::signal::unix::{Signal, SignalKind, signal};

use super::{Error, failed_to};

pub(crate) struct Signals(Vec<Signal>);

impl Signals {
    /// From now on Ctrl-C, Ctrl-\, a kill and a closed terminal no longer end the process.
    pub(crate) fn take_over() -> Result<Self, Error> {
        let listen = |kind| signal(kind).map_err(failed_to("listen for signals"));
        let kinds = [
            SignalKind::interrupt(),
            SignalKind::quit(),
            SignalKind::terminate(),
            SignalKind::hangup(),
            SignalKind::alarm(),
            SignalKind::user_defined1(),
            SignalKind::user_defined2(),
        ];
        kinds
            .into_iter()
            .map(listen)
            .collect::<Result<_, _>>()
            .map(Self)
    }

    /// Ready once one has come, also if it came before the call.
    pub(crate) async fn next(&mut self) {
        futures_util::future::select_all(self.0.iter_mut().map(|signal| Box::pin(signal.recv())))
            .await;
    }
}
