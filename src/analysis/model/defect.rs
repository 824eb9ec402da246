//! What is wrong within the manifest of one autoscaler or PDB, whatever stands beside it.

use super::{Confidence, Consumer, Edit, KeyPath, Meta, Place, Releases, Safety};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Defective {
    pub(crate) meta: Meta,
    pub(crate) consumer: &'static Consumer,
    /// As it is written.
    pub(crate) api_version: String,
    pub(crate) defects: Vec<Defect>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Defect {
    pub(crate) kind: DefectKind,
    pub(crate) field: KeyPath,
    /// The key beside it without which it is none.
    pub(crate) clashes_with: Option<&'static str>,
    /// Whether the field is absent or empty.
    pub(crate) is_a_lack: bool,
    pub(crate) at: Place,
    pub(crate) message: String,
    pub(crate) effect: String,
    pub(crate) help: String,
    pub(crate) releases: Releases,
    /// The feature gate with which it is none.
    pub(crate) gate: Option<&'static str>,
    pub(crate) confidence: Confidence,
    /// What puts it right, if that is beyond doubt.
    pub(crate) edits: Vec<Edit>,
    pub(crate) safety: Safety,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum DefectKind {
    Refused,
    /// Refused for its minimum or its maximum.
    RefusedRange,
    /// Accepted, and KEDA cannot build the trigger.
    BrokenTrigger,
    /// Accepted, and nothing reads the key.
    Unread,
    /// Accepted and read, and of no effect beside the other settings.
    Ineffective,
}

impl Defective {
    /// Whether every supported release refuses it for something that it has.
    pub(crate) fn is_refused(&self) -> bool {
        let mut refusals = self
            .defects
            .iter()
            .filter(|it| it.is_a_refusal() && !it.is_a_lack);
        refusals.any(|it| it.releases.are_all_supported())
    }
}

impl Defect {
    pub(crate) fn is_a_refusal(&self) -> bool {
        matches!(self.kind, DefectKind::Refused | DefectKind::RefusedRange)
    }

    pub(crate) fn help(self, help: impl Into<String>) -> Self {
        let help = help.into();
        Self { help, ..self }
    }

    pub(crate) fn in_releases(self, releases: Releases) -> Self {
        Self { releases, ..self }
    }

    pub(crate) fn unless_gate(self, gate: &'static str) -> Self {
        let gate = Some(gate);
        Self { gate, ..self }
    }

    pub(crate) fn beside(self, key: &'static str) -> Self {
        let clashes_with = Some(key);
        Self {
            clashes_with,
            ..self
        }
    }

    pub(crate) fn of_range(self) -> Self {
        let kind = DefectKind::RefusedRange;
        Self { kind, ..self }
    }

    /// Another release of an add-on may accept it.
    pub(crate) fn likely(self) -> Self {
        let confidence = Confidence::Likely;
        Self { confidence, ..self }
    }

    pub(crate) fn fixed_by(self, edits: impl IntoIterator<Item = Edit>) -> Self {
        let edits = edits.into_iter().collect();
        Self { edits, ..self }
    }

    /// Its edits make a choice for the author. The clause says what follows from it.
    pub(crate) fn at_a_cost(self, clause: &'static str) -> Self {
        let safety = Safety::Unsafe(clause);
        Self { safety, ..self }
    }
}
