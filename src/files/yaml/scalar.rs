//! The type of a plain scalar, by the YAML 1.1 rules that Kubernetes still follows.

use crate::analysis::decode::Shape;

pub(crate) fn resolve(text: &str) -> Shape<'_> {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Shape::Null,
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => {
            Shape::Bool(true)
        }
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => {
            Shape::Bool(false)
        }
        _ if text.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) => {
            number(&text.replace('_', "")).unwrap_or(Shape::Text(text))
        }
        _ => Shape::Text(text),
    }
}

fn number(text: &str) -> Option<Shape<'static>> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.split_at_checked(2) {
        Some(("0x" | "0X", digits)) => (16, digits),
        Some(("0o" | "0O", digits)) => (8, digits),
        Some(("0b" | "0B", digits)) => (2, digits),
        _ if unsigned.starts_with('0') => (8, unsigned),
        _ => (10, unsigned),
    };
    if !digits.starts_with(['+', '-'])
        && let Ok(magnitude) = i64::from_str_radix(digits, radix)
    {
        return Some(Shape::Integer(if text.starts_with('-') {
            -magnitude
        } else {
            magnitude
        }));
    }
    // Rust also reads "inf" and "nan", which are strings here.
    let is_decimal = text
        .chars()
        .all(|c| c.is_ascii_digit() || "+-.eE".contains(c));
    text.parse()
        .ok()
        .filter(|float: &f64| is_decimal && float.is_finite())
        .map(Shape::Float)
}

/// The string that a plain key becomes in JSON, where that is not its spelling: `on` is "true".
pub(super) fn respelt_key(text: &str) -> Option<String> {
    match resolve(text) {
        Shape::Bool(value) => Some(value.to_string()),
        Shape::Integer(value) => Some(value.to_string()),
        _ => None,
    }
}
