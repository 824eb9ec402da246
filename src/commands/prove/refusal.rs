//! Tells the API server's refusal of a request from its being unable to answer.

use crate::analysis::model::Refusal;
use crate::cluster::ApiError;
use crate::sandbox::{Error, Needed};

pub(super) type OrRefused<T> = Result<T, Refusal>;

/// The outer error is a failure of the sandbox, which kept it from doing `action`.
pub(super) fn or_refused<T>(
    answer: Result<T, ApiError>,
    action: &str,
) -> Result<OrRefused<T>, Error> {
    let is_etcd_slow =
        |said: &str| said.contains("etcdserver") || said.contains("deadline exceeded");
    match answer {
        // A path that goes nowhere is an "internal error", and so is a slow etcd.
        Err(ApiError::Status { code, message, .. })
            if matches!(code, 400 | 413 | 422) || code == 500 && !is_etcd_slow(&message) =>
        {
            Ok(Err(Refusal(format!("{code} {message}"))))
        }
        other => other.needed_to(action).map(Ok),
    }
}
