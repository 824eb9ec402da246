//! Mends for CRDs.

pub(crate) mod plan;
