//! The record of what a proof did.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct ProofStep {
    /// A stable id, such as `write-scale`.
    pub(crate) step: String,
    #[serde(deserialize_with = "super::stored::or_default")]
    pub(crate) outcome: StepOutcome,
    /// What was done and what the server answered.
    pub(crate) detail: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum StepOutcome {
    Passed,
    Failed,
    #[default]
    NotRun,
}

/// The ids are part of the JSON report.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Step {
    Install,
    Relax,
    Create,
    WriteScale,
    ReadBack,
    WriteStatus,
    WriteSelector,
    ScaleToZero,
    AttachHpa,
    RaiseLoad,
    Compare,
    ScaleUp,
    Follow,
    Hold,
    Restore,
}

impl Step {
    fn id(self) -> &'static str {
        match self {
            Self::Install => "install",
            Self::Relax => "relax",
            Self::Create => "create",
            Self::WriteScale => "write-scale",
            Self::ReadBack => "read-back",
            Self::WriteStatus => "write-status",
            Self::WriteSelector => "write-selector",
            Self::ScaleToZero => "scale-to-zero",
            Self::AttachHpa => "attach-hpa",
            Self::RaiseLoad => "raise-load",
            Self::Compare => "compare",
            Self::ScaleUp => "scale-up",
            Self::Follow => "follow",
            Self::Hold => "hold",
            Self::Restore => "restore",
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Steps(pub(crate) Vec<ProofStep>);

impl Steps {
    pub(crate) fn passed(&mut self, step: Step, detail: impl Into<String>) {
        self.add(step, StepOutcome::Passed, detail.into());
    }

    pub(crate) fn failed(&mut self, step: Step, detail: impl Into<String>) {
        self.add(step, StepOutcome::Failed, detail.into());
    }

    pub(crate) fn passed_if(&mut self, held: bool, step: Step, detail: impl Into<String>) {
        if held {
            self.passed(step, detail)
        } else {
            self.failed(step, detail)
        }
    }

    pub(crate) fn not_run(&mut self, step: Step, reason: impl Into<String>) {
        self.add(step, StepOutcome::NotRun, reason.into());
    }

    fn add(&mut self, step: Step, outcome: StepOutcome, detail: String) {
        let step = step.id().to_owned();
        self.0.push(ProofStep {
            step,
            outcome,
            detail,
        });
    }
}
