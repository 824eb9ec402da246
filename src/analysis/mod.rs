//! From documents to a report. Nothing here does I/O.

pub(crate) mod decode;
pub(crate) mod diagnose;
pub(crate) mod model;
pub(crate) mod rules;
