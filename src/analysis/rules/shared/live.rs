//! For rules on what `prove` saw of a real object.

use crate::analysis::context::Context;
use crate::analysis::model::{Evidence, Failure, Finding, LiveTest, Party, Step};
use crate::analysis::rules::{Findings, Rule};

/// One thing that went wrong in a live test.
pub(crate) struct Seen<'a> {
    pub(crate) test: &'a LiveTest,
    pub(crate) step: Step,
    pub(crate) failure: &'a Failure,
}

impl Rule {
    /// Offers each failure to `own`, which completes the finding if it is this rule's. What was
    /// seen takes the place of what the rule had only read of the same object.
    pub(in crate::analysis::rules) fn on_failures(
        &self,
        cx: &Context<'_>,
        findings: &mut Findings,
        own: impl Fn(Seen<'_>, Finding) -> Option<Finding>,
    ) {
        for test in &cx.inventory.live_tests {
            for (step, failure) in &test.failures {
                let finding = self
                    .finding(&test.object, failure.to_string())
                    .of_crd(&test.crd)
                    .of_version(&test.version)
                    .known_by(Evidence::Write)
                    .fix_by(Party::Author);
                let Some(mut finding) = own(
                    Seen {
                        test,
                        step: *step,
                        failure,
                    },
                    finding,
                ) else {
                    continue;
                };
                let read = findings.all.extract_if(.., |it| {
                    it.evidence != Evidence::Write
                        && it.rule == finding.rule
                        && it.subject == finding.subject
                });
                finding.level = read.map(|it| it.severity()).fold(finding.level, Ord::max);
                findings.push(finding);
            }
        }
    }
}

impl Seen<'_> {
    /// To end the help of a failure that a slow operator shows too. One that has complained is
    /// not merely slow.
    pub(crate) fn if_slow(&self) -> String {
        let step = self.test.steps.find(self.step);
        match step.and_then(|step| step.errors.first()) {
            Some(error) => format!("start from this error: {error}"),
            None => format!(
                "if it needs more than {} s, raise --timeout",
                self.test.timeout.as_secs_f64()
            ),
        }
    }
}
