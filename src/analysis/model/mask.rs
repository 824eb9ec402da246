//! Hides the secrets in text that another program wrote. Such text is masked where it comes in,
//! before it is cut, wrapped or escaped, so that every format gets the same words.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

const MASK: &str = "***";
/// A shorter value would be found in every other word.
const SHORTEST_SECRET: usize = 4;

/// How the name of a secret ends.
const SECRET_NAME: &str = r"(?i:pass(?:word|wd|phrase)|pwd|(?:\b|_)(?:pass|sig|auth)|secret|token|credentials?|signature|(?:api|access|account|secret|private|license|encryption)[-_.]?key)";

/// In each pattern, the one group that takes part is the secret.
static PATTERNS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let quoted = r#"\\"([^"\\]+)\\"|"((?:[^"\\]|\\.)+)"|'([^']+)'"#;
    [
        // A password may hold any character: one that is not escaped is why a URL gets quoted.
        // Digits and a slash are a port.
        r#"://[^\s:/@"]*:(\d*(?:[^\s\d/?"][^\s"]*)?)@"#,
        // A user with no password is a token.
        r#"://([^\s:/@"]+)@"#,
        r#"\w:([^\s:"][^\s"]*)@(?:tcp|unix)\("#,
        &format!(r#"{SECRET_NAME}\\?["']?\s*[=:]\s*(?:{quoted})"#),
        // With a space after a colon it is prose, as in "cannot get token: timeout".
        &format!(r#"{SECRET_NAME}[=:]([^\s"'\\&;]*[^\s"'\\&;:,.)\]}}])"#),
        r"\b(?:Bearer|Basic) +([\w.~+/-]*[\dA-Z][\w.~+/-]{3,}=*)",
        r"\b(eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)",
        r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----(.+?)(?:-----END|$)",
    ]
    .into_iter()
    .filter_map(|pattern| Regex::new(pattern).ok())
    .collect()
});

/// Whether a key is called as one that holds a secret is.
pub(crate) fn names_a_secret(key: &str) -> bool {
    static NAME: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(&format!("{SECRET_NAME}s?$")).ok());
    NAME.as_ref().is_none_or(|name| name.is_match(key))
}

/// Most text has none of these, and compiling the patterns takes longer than most of a run.
fn may_have_a_secret(text: &str) -> bool {
    const SIGNS: [&str; 13] = [
        "@",
        "pass",
        "pwd",
        "sig",
        "auth",
        "secret",
        "token",
        "credential",
        "key",
        "bearer",
        "basic",
        "eyj",
        "-----",
    ];
    let text = text.to_ascii_lowercase();
    SIGNS.iter().any(|sign| text.contains(sign))
}

fn found_by_shape(text: &str) -> Vec<Range<usize>> {
    if !may_have_a_secret(text) {
        return Vec::new();
    }
    let matches = PATTERNS.iter().flat_map(|it| it.captures_iter(text));
    let secrets = matches.filter_map(|groups| groups.iter().skip(1).flatten().next());
    Vec::from_iter(secrets.map(|it| it.range()).filter(|it| !it.is_empty()))
}

fn hide(text: &str, mut secrets: Vec<Range<usize>>) -> Cow<'_, str> {
    if secrets.is_empty() {
        return Cow::Borrowed(text);
    }
    secrets.sort_by_key(|it| it.start);
    let (mut shown, mut done) = (String::new(), 0);
    for secret in secrets {
        if secret.start >= done {
            shown.extend([text.get(done..secret.start).unwrap_or_default(), MASK]);
        }
        done = done.max(secret.end);
    }
    Cow::Owned(shown + text.get(done..).unwrap_or_default())
}

/// Without what has the shape of a secret: the password of a URL, `token=…` and the like.
pub(crate) fn masked(text: &str) -> Cow<'_, str> {
    hide(text, found_by_shape(text))
}

/// The same with a star for each byte, so that a position in a source line stays true.
pub(crate) fn masked_in_place(line: &str) -> String {
    let mut shown = line.to_owned();
    for secret in found_by_shape(line) {
        shown.replace_range(secret.clone(), &"*".repeat(secret.len()));
    }
    shown
}

/// Values that are known to be private, whatever their shape.
#[derive(Clone, Debug, Default)]
pub(crate) struct Secrets(BTreeSet<String>);

impl Secrets {
    /// Masks these, and what [`masked`] does.
    pub(crate) fn mask<'t>(&self, text: &'t str) -> Cow<'t, str> {
        let known = self.0.iter().flat_map(|secret| {
            let found = text.match_indices(secret.as_str());
            found.map(|(at, _)| at..at + secret.len())
        });
        hide(text, known.chain(found_by_shape(text)).collect())
    }
}

impl<S: AsRef<str>> Extend<S> for Secrets {
    /// A program may repeat one line of a value, or the value in quotes with its escapes.
    fn extend<I: IntoIterator<Item = S>>(&mut self, values: I) {
        for value in values {
            for line in value.as_ref().lines().map(str::trim) {
                if line.len() >= SHORTEST_SECRET {
                    let escaped = line.replace('\\', r"\\").replace('"', "\\\"");
                    self.0.extend([line.to_owned(), escaped]);
                }
            }
        }
    }
}

impl<S: AsRef<str>> FromIterator<S> for Secrets {
    fn from_iter<I: IntoIterator<Item = S>>(values: I) -> Self {
        let mut secrets = Self::default();
        secrets.extend(values);
        secrets
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_secret_goes_and_the_words_around_it_stay() {
        for (text, shown) in [
            (
                r#"Get "https://prom:s3cret@prom.example:9090/api": 401"#,
                r#"Get "https://prom:***@prom.example:9090/api": 401"#,
            ),
            (
                "amqp://app:p@ss/w:rd@mq/jobs down",
                "amqp://app:***@mq/jobs down",
            ),
            ("redis://:12345@cache:6379", "redis://:***@cache:6379"),
            ("https://ghp_abc@git.example/a", "https://***@git.example/a"),
            (
                "dial app:s3cret@tcp(db:3306)/shop",
                "dial app:***@tcp(db:3306)/shop",
            ),
            (
                "host=db password=s3cret port=5432",
                "host=db password=*** port=5432",
            ),
            (
                "GET /q?api_key=abc&query=up: 403",
                "GET /q?api_key=***&query=up: 403",
            ),
            (
                "Endpoint=sb://a/;SharedAccessKey=a+b/c=;Path=q",
                "Endpoint=sb://a/;SharedAccessKey=***;Path=q",
            ),
            (
                r#"{"clientSecret": "a \"b\" c"}"#,
                r#"{"clientSecret": "***"}"#,
            ),
            (
                r#"body: {\"token\":\"abc\"}"#,
                r#"body: {\"token\":\"***\"}"#,
            ),
            ("{User:app Password:s3cret}", "{User:app Password:***}"),
            (
                "Authorization: Bearer abc.D3f-ghi sent",
                "Authorization: Bearer *** sent",
            ),
            ("bad eyJhbGciOiJIUzI1.eyJzdWIiOiIx.c2ln", "bad ***"),
        ] {
            assert_eq!(masked(text), shown);
            assert_eq!(masked(shown), shown);
        }
    }

    #[test]
    fn what_only_speaks_of_secrets_stays() {
        for text in [
            "cannot get token: connection refused",
            r#"secret "db-password" not found"#,
            "secretName=db tokens=5 bypass=true",
            "oci://registry.example:5000/web@sha256:abc",
            "https://prom:9090/api?user=a@example.com",
            "Basic authentication failed",
            r#"User "system:serviceaccount:keda:keda-operator" cannot get resource"#,
        ] {
            assert_eq!(masked(text), text);
        }
    }

    #[test]
    fn a_known_value_goes_also_by_the_line_and_in_quotes() {
        let secrets = Secrets::from_iter(["first line\nsay \"hi\"", "on"]);
        assert_eq!(
            secrets.mask(r#"on first line, got "say \"hi\"""#),
            r#"on ***, got "***""#
        );
    }

    proptest! {
        #![proptest_config(crate::seeded(500))]

        #[test]
        fn no_password_of_a_url_shows(password in "Z[!#-~é]{3,20}", tail in "( [a-z@:/]{0,9}){0,3}") {
            let text = format!("Get \"https://app:{password}@db.example/x\"{tail}");
            prop_assert!(masked(&text).starts_with("Get \"https://app:***"), "{}", masked(&text));
            prop_assert!(!masked(&text).contains(&password));
            let in_place = masked_in_place(&text);
            prop_assert!(in_place.len() == text.len() && !in_place.contains(&password));
        }
    }
}
