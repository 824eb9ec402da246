//! How work that takes a while speaks to the user, without knowing of a terminal.

pub(crate) trait Progress {
    /// What is being done now. The next one replaces it.
    fn status(&self, line: &str);
    fn warn(&self, message: &str);
}
