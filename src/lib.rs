//! The program behind the `scalecheck` binary.
//!
//! Its interface is the command line and what it prints; the modules are private.

mod analysis;
mod cli;
mod cluster;
mod commands;
mod files;
mod os;
mod output;
mod sandbox;

// musl's own allocator has one lock for all threads, and files are read in parallel.
#[cfg(target_env = "musl")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Runs the command line of this process.
pub fn main() -> std::process::ExitCode {
    cli::main()
}

/// A property test that tries the same cases on every run.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        cases,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}
