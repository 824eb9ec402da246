//! One module a command: options in, a result out.

pub(crate) mod lab;
pub(crate) mod live_test;
pub(crate) mod policy;
pub(crate) mod prove;
pub(crate) mod scale;
pub(crate) mod watch;
