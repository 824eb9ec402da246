//! Measures the speed and memory targets, as ratios within one run.
//!
//! `cargo bench --bench targets [-- NAME...]`, where NAME is check, size, scan, consumers,
//! headroom, nodes, prove, watch or dump.

#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    clippy::print_stdout,
    unreachable_pub
)]

mod check;
mod consumers;
mod dump;
mod fill;
mod headroom;
mod measure;
mod nodes;
mod prove;
mod scan;
mod size;
#[allow(dead_code)]
#[path = "../../tests/it/support/mod.rs"]
mod support;
mod tree;
mod watch;
#[allow(dead_code)]
#[path = "../../tests/it/watch/watcher.rs"]
mod watcher;

use std::process::ExitCode;

use measure::Targets;

type Benchmark = (&'static str, fn(&mut Targets));

/// `size` is last: it makes this process large, and the peak memory of a child starts from that.
const BENCHMARKS: [Benchmark; 9] = [
    ("check", check::run),
    ("scan", scan::run),
    ("consumers", consumers::run),
    ("headroom", headroom::run),
    ("nodes", nodes::run),
    ("prove", prove::run),
    ("watch", watch::run),
    ("dump", dump::run),
    ("size", size::run),
];

fn main() -> ExitCode {
    let asked: Vec<String> = std::env::args()
        .skip(1)
        .filter(|word| !word.starts_with('-'))
        .collect();
    assert!(
        asked
            .iter()
            .all(|word| BENCHMARKS.iter().any(|(name, _)| name == word)),
        "no such benchmark among {asked:?}"
    );
    let mut targets = Targets::default();
    for (name, run) in BENCHMARKS {
        if asked.is_empty() || asked.iter().any(|word| word == name) {
            println!("\n{name}");
            run(&mut targets);
        }
    }
    ExitCode::from(u8::from(targets.missed > 0))
}
