//! A rendering of `--render` that failed, and whether the run fails with it.

use super::program::{Blame, Cause};
use crate::analysis::model::{NotChecked, Problem, Unrendered};
use crate::files::{Sources, sniff, template};

pub(super) struct Failure {
    /// The chart with its values, or the kustomization.
    pub(super) what: String,
    pub(super) reason: String,
    pub(super) cause: Cause,
    /// Whether the repository deploys it with just these values.
    pub(super) is_installed: bool,
}

impl Failure {
    pub(super) fn new(what: impl ToString, cause: Cause) -> Self {
        Self {
            what: what.to_string(),
            reason: cause.to_string(),
            cause,
            is_installed: false,
        }
    }

    /// A tool that fails leaves the job undone. So does input that does not parse, if it `hides`
    /// something that concerns scaling. What a repository cannot show is only listed.
    pub(super) fn record(self, sources: &mut Sources, hides: bool) {
        let Self { what, reason, .. } = self;
        sources.has_failed_tool |= self.cause.blame() == Blame::Tool;
        match (self.cause.blame(), hides) {
            _ if matches!(self.cause, Cause::NotInstalled(_)) => {
                sources.problems.push(Problem::new(format!(
                    "cannot render: {reason}; install it, or --exclude what needs it"
                )));
                sources.not_checked.push(NotChecked::new(what, reason));
            }
            (Blame::Tool, _) | (Blame::Input, true) => {
                let problem = format!("cannot render {what}: {reason}");
                sources.problems.push(Problem::new(problem));
            }
            _ => sources.not_checked.push(NotChecked::new(what, reason)),
        }
    }
}

/// Whether a template or a manifest has an autoscaler, a PDB or scale paths.
pub(super) fn concerns_scaling(text: &str) -> bool {
    template::consumers_in(text) != Unrendered::default() || sniff::has_scale_paths(text.as_bytes())
}
