//! One link of the chain, as it was found.

use serde::Serialize;

use crate::analysis::model::Link;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum State {
    Ok,
    /// Worth knowing, and no fault.
    Note,
    Warning,
    Broken,
    NotChecked,
    /// An earlier link leaves nothing to look at.
    NotReached,
    NotNeeded,
}

#[derive(Debug, Serialize)]
pub(crate) struct Step {
    pub(crate) link: Link,
    pub(crate) state: State,
    pub(crate) detail: String,
    /// What the rules found at this link.
    pub(crate) faults: Vec<String>,
}
