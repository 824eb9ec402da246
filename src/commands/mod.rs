//! One module a command: options in, a result out.

pub(crate) mod check;
pub(crate) mod diff;
pub(crate) mod fix;
pub(crate) mod init;
pub(crate) mod lab;
pub(crate) mod policy;
pub(crate) mod prove;
pub(crate) mod role;
pub(crate) mod scale;
pub(crate) mod scan;
pub(crate) mod watch;
pub(crate) mod why;
