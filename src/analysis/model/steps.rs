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
    /// How long it took, where an operator was waited for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) seconds: Option<f64>,
    /// What the operator and the cluster complained of, where the step did not pass.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) errors: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum StepOutcome {
    Passed,
    Failed,
    /// It ran, and showed neither that it works nor that it fails.
    NotShown,
    #[default]
    NotRun,
}

/// The ids are part of the JSON report.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Step {
    Install,
    Relax,
    Create,
    ReadScale,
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
    Start,
    Settle,
    Restart,
    ScaleDown,
    Autoscale,
    ScaleFromZero,
    Twin,
    ScaleWhileDown,
    Evict,
    Rights,
}

impl Step {
    pub(crate) fn is_about_zero(self) -> bool {
        matches!(self, Self::ScaleToZero | Self::ScaleFromZero)
    }

    pub(crate) fn id(self) -> &'static str {
        match self {
            Self::Install => "install",
            Self::Relax => "relax",
            Self::Create => "create",
            Self::ReadScale => "read-scale",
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
            Self::Start => "start",
            Self::Settle => "settle",
            Self::Restart => "restart",
            Self::ScaleDown => "scale-down",
            Self::Autoscale => "autoscale",
            Self::ScaleFromZero => "scale-from-zero",
            Self::Twin => "twin",
            Self::ScaleWhileDown => "scale-while-down",
            Self::Evict => "evict",
            Self::Rights => "rights",
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Steps(pub(crate) Vec<ProofStep>);

impl Steps {
    pub(crate) fn failed(&mut self, step: Step, detail: impl Into<String>) {
        self.0.push(ProofStep {
            step: step.id().to_owned(),
            outcome: StepOutcome::Failed,
            detail: detail.into(),
            ..ProofStep::default()
        });
    }

    pub(crate) fn find(&self, step: Step) -> Option<&ProofStep> {
        self.0.iter().find(|it| it.step == step.id())
    }

    pub(crate) fn outcome_of(&self, step: Step) -> Option<StepOutcome> {
        self.find(step).map(|it| it.outcome)
    }
}
