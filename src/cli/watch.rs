#[derive(clap::Args)]
pub(super) struct Args {}

pub(super) fn run(_: Args) -> super::Outcome {
    Err("this command is not built yet".into())
}
