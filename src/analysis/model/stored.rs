//! Reading what another release has saved.

use serde::{Deserialize, Deserializer};
use serde_json::Value;

/// A value that this release does not know, such as a new verdict, reads as the default.
pub(super) fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    from: D,
) -> Result<T, D::Error> {
    Ok(T::deserialize(Value::deserialize(from)?).unwrap_or_default())
}
