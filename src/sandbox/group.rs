//! A command's process group, which never outlives this process.
//!
//! Its leader is a shell that kills it once its standard input closes, which the kernel sees to
//! however this process ends. Programs such as `timeout` make groups of their own, so the leader
//! is told of those too.

use std::collections::HashSet;
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};

use super::process_tree::{self, Entry};
use crate::cluster::wait::{self, Look};

const GUARD: &str = "trap '' HUP INT QUIT TERM; while read -r told; do others=$told; done; kill -s KILL -- $others 0";
const TIME_TO_DIE: Duration = Duration::from_secs(10);

/// Killed when dropped.
pub(super) struct Group {
    guard: Child,
    /// The command, which leads a group if it has made one.
    command: Option<Pid>,
}

impl Group {
    pub(super) fn start(
        command: &mut tokio::process::Command,
    ) -> io::Result<(Self, tokio::process::Child)> {
        let guard = Command::new("/bin/sh")
            .args(["-c", GUARD])
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()?;
        let mut group = Self {
            guard,
            command: None,
        };
        let child = command.process_group(group.id().as_raw_pid()).spawn()?;
        group.command = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
        group.survey();
        Ok((group, child))
    }

    fn id(&self) -> Pid {
        Pid::from_child(&self.guard)
    }

    fn members(&self) -> Vec<Entry> {
        process_tree::family(|it| it.group == self.id() || Some(it.id) == self.command)
    }

    /// The groups that its members have made. One that they have only joined is not its to kill.
    fn others(&self, members: &[Entry]) -> HashSet<Pid> {
        let leaders = members.iter().filter(|it| it.group == it.id);
        let groups = leaders.map(|it| it.id).chain(self.command);
        groups.filter(|&id| id != self.id()).collect()
    }

    /// Tells the guard where its members are now, and gives the CPU time that they have used.
    pub(super) fn survey(&mut self) -> Duration {
        let members = self.members();
        let others = Vec::from_iter(
            self.others(&members)
                .into_iter()
                .map(|id| format!("-{}", id.as_raw_pid())),
        );
        if let Some(guard) = &mut self.guard.stdin {
            // Without its guard it still ends when it is dropped.
            let _ = writeln!(guard, "{}", others.join(" "));
        }
        members.iter().map(|it| it.cpu_time).sum()
    }

    /// Kills it, and waits until its members have let go of their ports and files.
    pub(super) async fn end(self) {
        let ids = HashSet::<Pid>::from_iter(self.members().iter().map(|it| it.id));
        drop(self);
        let look = async || match process_tree::family(|it| ids.contains(&it.id)).is_empty() {
            true => Ok::<_, ()>(Look::Met(())),
            false => Ok(Look::NotYet(())),
        };
        let _ = wait::until(TIME_TO_DIE, look).await;
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        // The guard is not yet waited for, so its id cannot have gone to a stranger.
        for id in self.others(&self.members()).into_iter().chain([self.id()]) {
            let _ = kill_process_group(id, Signal::KILL);
        }
        let _ = self.guard.wait();
    }
}
