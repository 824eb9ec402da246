use crate::measure::Targets;

pub fn run(targets: &mut Targets) {
    targets.not_run("watch", "it has no benchmark");
}
