//! Times commands, and holds figures against their targets.

use std::process::{Command, Stdio};
use std::time::Instant;

use wait4::Wait4;

#[derive(Clone, Copy, Debug)]
pub struct Cost {
    pub seconds: f64,
    pub mebibytes: f64,
}

/// Runs each command in turn, `rounds` times after one round to warm up, so that a change in the
/// machine's load falls on all alike. Gives the median time and the highest peak of memory.
pub fn race<const N: usize>(rounds: usize, mut commands: [(&str, &mut Command); N]) -> [Cost; N] {
    let mut samples = [(); N].map(|()| Vec::new());
    for round in 0..=rounds {
        for ((name, command), samples) in commands.iter_mut().zip(&mut samples) {
            let started = Instant::now();
            let ended = command
                .stdin(Stdio::null())
                .stdout(Stdio::null())
                .spawn()
                .unwrap()
                .wait4()
                .unwrap();
            assert!(
                matches!(ended.status.code(), Some(0 | 1)),
                "{name}: {}",
                ended.status
            );
            samples.extend(
                (round > 0).then(|| (started.elapsed().as_secs_f64(), ended.rusage.maxrss)),
            );
        }
    }
    std::array::from_fn(|index| {
        let samples = &mut samples[index];
        samples.sort_by(|a, b| a.0.total_cmp(&b.0));
        let cost = Cost {
            seconds: samples[rounds / 2].0,
            mebibytes: samples.iter().map(|sample| sample.1).max().unwrap() as f64
                / f64::from(1 << 20),
        };
        println!(
            "          {}: {:.3} s, {:.0} MiB",
            commands[index].0, cost.seconds, cost.mebibytes
        );
        cost
    })
}

pub fn is_installed(program: &str) -> bool {
    std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default())
        .any(|folder| folder.join(program).is_file())
}

#[derive(Default)]
pub struct Targets {
    pub missed: usize,
}

impl Targets {
    pub fn at_most(&mut self, what: &str, figure: f64, limit: f64) {
        self.report(
            figure <= limit,
            &format!("{what}: {figure:.2} (at most {limit})"),
        );
    }

    pub fn at_least(&mut self, what: &str, figure: f64, limit: f64) {
        self.report(
            figure >= limit,
            &format!("{what}: {figure:.2} (at least {limit})"),
        );
    }

    pub fn not_run(&self, what: &str, why: &str) {
        println!("not run   {what}: {why}");
    }

    fn report(&mut self, met: bool, line: &str) {
        self.missed += usize::from(!met);
        println!("{:<9} {line}", if met { "met" } else { "MISSED" });
    }
}
