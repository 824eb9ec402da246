//! Lists processes from `/proc`. Only Linux has it, so elsewhere the list is empty.

use std::fs;
use std::time::Duration;

use rustix::process::Pid;

const TICK: Duration = Duration::from_millis(10);

pub(super) struct Entry {
    pub(super) id: Pid,
    parent: Pid,
    pub(super) group: Pid,
    /// With that of the children that it has waited for.
    pub(super) cpu_time: Duration,
}

/// `None` for one that has ended. proc(5) has the fields.
fn entry(stat: &str) -> Option<Entry> {
    let pid = |text: &str| Pid::from_raw(text.parse().ok().filter(|&id| id > 0)?);
    // The command's name, in brackets, may hold anything.
    let fields = Vec::from_iter(stat.rsplit_once(')')?.1.split_whitespace());
    let ticks = fields
        .get(11..15)?
        .iter()
        .map(|ticks| ticks.parse::<u32>().ok());
    // Its first thread is a zombie while the others still hold its files.
    let has_ended = fields.first() == Some(&"Z") && fields.get(17) == Some(&"1");
    (!has_ended).then_some(Entry {
        id: pid(stat.split(' ').next()?)?,
        parent: pid(fields.get(1)?)?,
        group: pid(fields.get(2)?)?,
        cpu_time: ticks.map(|ticks| Some(TICK * ticks?)).sum::<Option<_>>()?,
    })
}

/// The live processes that `is_root` picks, and all that descend from them.
pub(super) fn family(is_root: impl Fn(&Entry) -> bool) -> Vec<Entry> {
    let folders = fs::read_dir("/proc").into_iter().flatten().flatten();
    let all = folders.filter_map(|it| entry(&fs::read_to_string(it.path().join("stat")).ok()?));
    let (mut found, mut rest): (Vec<_>, Vec<_>) = all.partition(is_root);
    loop {
        let children = Vec::from_iter(
            rest.extract_if(.., |it| found.iter().any(|parent| parent.id == it.parent)),
        );
        if children.is_empty() {
            return found;
        }
        found.extend(children);
    }
}
