//! The signals that ask a process to end, for one that has to clean up first.

use tokio::signal::unix::{Signal, SignalKind, signal};

use super::{Error, failed_to};

pub(crate) struct Signals([Signal; 3]);

impl Signals {
    /// From now on Ctrl-C, a plain kill and a closed terminal no longer end the process.
    pub(crate) fn take_over() -> Result<Self, Error> {
        let listen = |kind| signal(kind).map_err(failed_to("listen for signals"));
        Ok(Self([
            listen(SignalKind::interrupt())?,
            listen(SignalKind::terminate())?,
            listen(SignalKind::hangup())?,
        ]))
    }

    /// Ready once one has come, also if it came before the call.
    pub(crate) async fn next(&mut self) {
        let [interrupt, terminate, hangup] = &mut self.0;
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            _ = hangup.recv() => {}
        }
    }
}
