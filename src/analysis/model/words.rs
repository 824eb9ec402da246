//! Numbers, lists and quotations in sentences.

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

/// A controller's message, for the middle of a sentence.
pub(crate) fn one_line(message: &str) -> String {
    Vec::from_iter(message.trim_end().trim_end_matches('.').split_whitespace()).join(" ")
}

/// "45 s", "12 min", "3 h".
pub(crate) fn span(seconds: i64) -> String {
    match seconds {
        ..120 => format!("{seconds} s"),
        120..7200 => format!("{} min", seconds / 60),
        _ => format!("{} h", seconds / 3600),
    }
}

/// A clause as a sentence. A field, an address or a command that starts it keeps its spelling.
pub(crate) fn sentence(clause: &str) -> String {
    let first = clause.split(' ').next().unwrap_or_default();
    let is_a_word = first.bytes().all(|it| it.is_ascii_lowercase()) && first != "kubectl";
    match clause.split_at_checked(1) {
        Some((initial, rest)) if is_a_word => format!("{}{rest}.", initial.to_uppercase()),
        _ => format!("{clause}."),
    }
}

/// "a", "a and b", "a, b and 3 more".
pub(crate) fn listed(names: impl IntoIterator<Item = impl ToString>) -> String {
    let mut names = names.into_iter();
    let shown = Vec::from_iter(names.by_ref().take(3).map(|name| name.to_string()));
    match (shown.as_slice(), names.count()) {
        ([rest @ .., last], 0) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        (_, 0) => shown.concat(),
        (_, more) => format!("{} and {more} more", shown.join(", ")),
    }
}

/// The length of a list, to compute with beside counts.
pub(crate) fn size(length: usize) -> i64 {
    length.try_into().unwrap_or(i64::MAX)
}

/// What a sentence calls a resource of a container.
pub(crate) fn resource_title(name: &str) -> &str {
    if name == "cpu" { "CPU" } else { name }
}
