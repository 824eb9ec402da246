//! Windows has no process groups that end with their parent, so none can be started.

use std::io;
use std::time::Duration;

use tokio::process::{Child, Command};

pub(super) enum Group {}

impl Group {
    pub(super) fn start(_: &mut Command) -> io::Result<(Self, Child)> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub(super) fn survey(&mut self) -> Duration {
        match *self {}
    }

    pub(super) async fn end(self) {
        match self {}
    }
}
