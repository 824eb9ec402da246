//! A rendering of `--render` that failed, and whether the run fails with it.

use super::program::{Blame, Cause};
use crate::analysis::model::{NotChecked, Problem};
use crate::files::{Sources, sniff, template};

pub(super) const HELM_FAILED: &str = "helm failed with the values that were tried";

pub(super) struct Failure {
    /// The chart with its values, or the kustomization.
    what: String,
    reason: String,
    /// What it has in common with others.
    kind: &'static str,
    pub(super) cause: Cause,
    /// Whether the repository deploys it with just these values.
    pub(super) is_installed: bool,
    pub(super) is_guessed: bool,
}

impl Failure {
    pub(super) fn new(what: impl ToString, cause: Cause) -> Self {
        Self {
            what: what.to_string(),
            reason: cause.to_string(),
            kind: match cause {
                Cause::Remote(_) => "they need the network, for a base or a chart",
                Cause::Failed {
                    program: "helm", ..
                } => HELM_FAILED,
                Cause::NotInstalled(_) => "the program that renders them is not on PATH",
                _ => "they could not be built",
            },
            cause,
            is_installed: false,
            is_guessed: false,
        }
    }

    /// For a chart that was rendered without these dependencies.
    pub(super) fn without(&mut self, dependencies: &str) {
        self.kind = "helm failed without the dependencies that `helm dependency build` would fetch";
        self.reason = format!(
            "it depends on {dependencies}, which `helm dependency build` would fetch from the network; without that, {}",
            self.reason
        );
    }

    /// A tool that fails leaves the job undone. So does input that does not parse, if it `hides`
    /// something that concerns scaling. What a repository cannot show is only listed, and what
    /// hides nothing is not even that.
    pub(super) fn record(self, sources: &mut Sources, hides: bool) {
        let Self { what, reason, .. } = self;
        let gap = NotChecked::new(&what, &reason).due_to(self.kind);
        sources.has_failed_tool |= self.cause.blame() == Blame::Tool;
        match (self.cause.blame(), hides && !self.is_guessed) {
            _ if matches!(self.cause, Cause::NotInstalled(_)) => {
                sources.problems.push(Problem::new(format!(
                    "cannot render: {reason}; install it, or --exclude what needs it"
                )));
                sources.not_checked.push(gap);
            }
            (Blame::Tool, _) | (Blame::Input, true) => {
                let problem = format!("cannot render {what}: {reason}");
                sources.problems.push(Problem::new(problem));
            }
            _ => sources.not_checked.extend(hides.then_some(gap)),
        }
    }
}

/// Whether a template or a manifest has an autoscaler, a PDB or scale paths.
pub(super) fn concerns_scaling(text: &str) -> bool {
    template::consumers_in(text).total() > 0 || sniff::has_scale_paths(text.as_bytes())
}
