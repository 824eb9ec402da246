pub mod cluster;
pub mod docs;
pub mod front;
pub mod operator;
pub mod plane;
pub mod random;
pub mod run;
#[allow(dead_code, reason = "the benchmark uses the rest")]
pub mod shapes;
pub mod tls;
pub mod webhook;

use std::process::Command;

/// The built binary, with no way to find a cluster that the test does not name.
pub fn scalecheck() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_scalecheck"));
    command
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .env("KUBECONFIG", "/dev/null")
        .env_remove("KUBERNETES_SERVICE_HOST")
        .env_remove("COLUMNS")
        .env_remove("CLICOLOR_FORCE");
    command
}
