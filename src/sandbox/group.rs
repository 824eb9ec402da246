//! A process group that never outlives this process.
//!
//! Its leader is a shell that kills the group once its standard input closes, which the kernel
//! sees to however this process ends.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};

use crate::cluster::wait::{self, Look};

const GUARD: &str = "trap '' HUP INT QUIT TERM; read -r _; kill -s KILL 0";

/// Killed when dropped.
pub(super) struct Group {
    guard: Child,
}

impl Group {
    pub(super) fn new() -> io::Result<Self> {
        let guard = Command::new("/bin/sh")
            .args(["-c", GUARD])
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()?;
        Ok(Self { guard })
    }

    pub(super) fn id(&self) -> Pid {
        Pid::from_child(&self.guard)
    }

    /// Kills it, and waits until its processes have let go of their ports and files.
    pub(super) async fn end(self) {
        let id = self.id();
        drop(self);
        let look = async || test_kill_process_group(id).map(Look::<()>::NotYet);
        // One that nobody has waited for yet stays in the group, and holds nothing.
        let _ = wait::until(Duration::from_secs(1), look).await;
    }

    /// The CPU time of its processes, and of the children that they have waited for. Only Linux
    /// tells it: elsewhere it stays zero.
    pub(super) fn cpu_time(&self) -> Duration {
        const TICK: Duration = Duration::from_millis(10);
        let id = self.guard.id().to_string();
        let ticks_of = |process: std::fs::DirEntry| {
            let stat = std::fs::read_to_string(process.path().join("stat")).ok()?;
            // The command's name, in brackets, may hold anything. proc(5) has the fields after it.
            let fields = Vec::from_iter(stat.rsplit_once(')')?.1.split_whitespace());
            let times = fields
                .get(11..15)
                .filter(|_| fields.get(2) == Some(&&*id))?;
            times
                .iter()
                .map(|ticks| ticks.parse::<u32>().ok())
                .sum::<Option<u32>>()
        };
        let processes = std::fs::read_dir("/proc").into_iter().flatten().flatten();
        processes
            .filter_map(ticks_of)
            .map(|ticks| TICK * ticks)
            .sum()
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        // The guard is not yet waited for, so its id cannot have gone to a stranger.
        let _ = kill_process_group(self.id(), Signal::KILL);
        let _ = self.guard.wait();
    }
}
