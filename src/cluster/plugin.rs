//! What may be said of a credential plugin that has failed. Its standard output is the user's
//! token, and the client library's errors quote it.

use std::error::Error;
use std::io::{self, Write};

use kube::client::AuthError;

use crate::analysis::model::Secrets;

/// Shorter words of a plugin's answer are its keys and kinds.
const SHORTEST_TOKEN: usize = 8;

/// The words for an error of a plugin, which quote nothing that it printed.
pub(super) fn failure(error: &(dyn Error + 'static)) -> Option<String> {
    match error.downcast_ref()? {
        AuthError::AuthExecRun { cmd, out } => Some(format!(
            "the credential plugin {cmd} failed ({})",
            out.status
        )),
        AuthError::AuthExecParse(_) => Some(
            "what the credential plugin printed is no ExecCredential; run it by hand to see that"
                .to_owned(),
        ),
        _ => None,
    }
}

/// Passes on what a plugin that failed wrote to standard error, as kubectl does. It never gets
/// into a report. One that may ask the user has written there itself.
pub(super) fn pass_on_complaint(error: &kube::Error) {
    let kube::Error::Auth(AuthError::AuthExecRun { out, .. }) = error else {
        return;
    };
    let answer = String::from_utf8_lossy(&out.stdout);
    let words = answer.split(|c: char| c.is_whitespace() || "\"',{}".contains(c));
    let secrets = Secrets::from_iter(words.filter(|word| word.len() >= SHORTEST_TOKEN));
    for line in secrets.mask(&String::from_utf8_lossy(&out.stderr)).lines() {
        // There is nowhere left to report a failure of standard error.
        let _ = writeln!(io::stderr(), "{}", line.replace(char::is_control, " "));
    }
}
