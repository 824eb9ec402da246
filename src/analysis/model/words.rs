//! Numbers in sentences.

/// "1 pod", "2 pods".
pub(crate) fn counted(count: impl TryInto<i64>, noun: &str) -> String {
    match count.try_into().unwrap_or(i64::MAX) {
        1 => format!("1 {noun}"),
        count => format!("{count} {noun}s"),
    }
}

pub(crate) fn count_or_unset(count: Option<i64>) -> String {
    count.map_or("unset".to_owned(), |count| count.to_string())
}
