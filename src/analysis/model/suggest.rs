//! Guesses which field a path was meant to name.

use super::{Reach, Role, ScalePath, Schema, SchemaType};

/// The fields that a path may have meant, the likeliest kind only.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Suggestion {
    pub(crate) paths: Vec<ScalePath>,
    /// Whether they differ from the path by a slip, rather than merely resembling it.
    pub(crate) plain: bool,
}

impl Suggestion {
    /// The one field that can be put in without asking.
    pub(crate) fn certain(&self) -> Option<&ScalePath> {
        match self.paths.as_slice() {
            [only] if self.plain => Some(only),
            _ => None,
        }
    }

    /// "did you mean a or b?"
    pub(crate) fn question(&self) -> Option<String> {
        let names: Vec<&str> = self.paths.iter().take(6).map(ScalePath::as_str).collect();
        let (last, rest) = names.split_last()?;
        Some(match rest {
            [] => format!("did you mean {last}?"),
            _ => format!("did you mean {} or {last}?", rest.join(", ")),
        })
    }
}

fn folded(name: &str) -> String {
    name.chars()
        .filter(|c| !matches!(c, '_' | '-'))
        .flat_map(char::to_lowercase)
        .collect()
}

/// Whether two different names differ only by letter case, separators or one slip of a finger.
/// Two slips would make `minReplicas` a misspelling of `maxReplicas`.
pub(crate) fn misspells(written: &str, meant: &str) -> bool {
    if written == meant || written.len().abs_diff(meant.len()) > 3 {
        return false;
    }
    let (written, meant) = (folded(written), folded(meant));
    let digits = |name: &str| {
        name.chars()
            .filter(char::is_ascii_digit)
            .collect::<String>()
    };
    written == meant
        || written.len().max(meant.len()) >= 4
            && digits(&written) == digits(&meant)
            && strsim::osa_distance(&written, &meant) == 1
}

/// The closest of `names` to `written`, if any is close.
pub(crate) fn closest<'n>(
    written: &str,
    names: impl IntoIterator<Item = &'n str>,
) -> Option<&'n str> {
    let written = folded(written);
    let distances = names
        .into_iter()
        .map(|name| (strsim::osa_distance(&written, &folded(name)), name));
    distances
        .filter(|(distance, name)| *distance <= (name.len() / 3).max(1))
        .min()
        .map(|(_, name)| name)
}

/// The declared fields of the right type that `path` plainly misspells.
pub(crate) fn respellings(schema: &Schema, path: &ScalePath, role: Role) -> Vec<ScalePath> {
    let mut reached = vec![(Vec::new(), schema)];
    for written in path.segments() {
        let mut next = Vec::new();
        for (trail, here) in reached {
            let exact = here.child(written).map(|child| (written, child));
            let near = here
                .properties
                .iter()
                .filter(|(name, _)| misspells(written, name));
            for (name, child) in exact
                .into_iter()
                .chain(near.map(|(name, child)| (&**name, child)))
            {
                next.push(([trail.as_slice(), &[name]].concat(), child));
            }
        }
        reached = next;
    }
    reached
        .into_iter()
        .filter(|(trail, field)| is_typed_for(field, role) && is_addressable(trail))
        .map(|(trail, _)| ScalePath::from_segments(&trail))
        .filter(|found| found != path && found.is_accepted_as(role))
        .collect()
}

fn is_typed_for(field: &Schema, role: Role) -> bool {
    field.kind != SchemaType::Any && field.kind.carries(role)
}

fn is_addressable(trail: &[&str]) -> bool {
    trail.iter().all(|name| !name.contains('.'))
}

/// Every declared field outside lists and under `roots` that `role` could name.
fn fields_for<'s>(schema: &'s Schema, role: Role, roots: &[&'s str]) -> Vec<Vec<&'s str>> {
    let roots = roots
        .iter()
        .filter_map(|&root| Some((vec![root], schema.property(root)?)));
    let mut pending: Vec<_> = roots.collect();
    let mut fields = Vec::new();
    while let Some((trail, here)) = pending.pop() {
        for (name, child) in &here.properties {
            pending.push(([trail.as_slice(), &[name]].concat(), child));
        }
        if trail.len() > 1 && is_typed_for(here, role) && is_addressable(&trail) {
            fields.push(trail);
        }
    }
    fields.sort_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
    fields
}

/// The string fields under `.status` whose names end in "selector".
pub(crate) fn selector_fields(schema: &Schema) -> Vec<ScalePath> {
    let fields = fields_for(schema, Role::Selector, &["status"]);
    let paths = fields.iter().map(|trail| ScalePath::from_segments(trail));
    paths
        .filter(|path| path.last().to_lowercase().ends_with("selector"))
        .collect()
}

/// Whether `longer` is `shorter` with one more segment between its root and its end.
fn has_one_more_segment(longer: &[&str], shorter: &[&str]) -> bool {
    longer.len() == shorter.len() + 1
        && (1..shorter.len()).any(|extra| {
            let rest = longer
                .iter()
                .enumerate()
                .filter(|(index, _)| *index != extra);
            rest.zip(shorter)
                .all(|((_, a), b)| a.eq_ignore_ascii_case(b))
        })
}

fn resembles(written: &str, name: &str) -> bool {
    let (written, name) = (folded(written), folded(name));
    written.len().min(name.len()) >= 4
        && (name.ends_with(&written)
            || written.ends_with(&name)
            || strsim::osa_distance(&written, &name) <= 2)
}

/// What a path that does not work was probably meant to be.
pub(crate) fn suggest(schema: &Schema, written: &ScalePath, role: Role) -> Suggestion {
    let works = |path: &ScalePath| {
        path != written
            && path.is_accepted_as(role)
            && matches!(schema.walk(path, true), Reach::Field(field) if field.kind.carries(role))
    };
    let tidy = written.tidied();
    let segments = tidy.segments();
    let fields = fields_for(schema, role, role.roots());
    let matching = |test: &dyn Fn(&[&str]) -> bool| -> Vec<ScalePath> {
        let found = fields.iter().filter(|trail| test(trail));
        found.map(|trail| ScalePath::from_segments(trail)).collect()
    };
    let named = |test: &dyn Fn(&str) -> bool| {
        matching(&|trail| trail.last().is_some_and(|name| test(name)))
    };
    // A sibling is likelier than a field of the same name in some other branch.
    let siblings = |test: &dyn Fn(&str) -> bool| {
        let parent = segments.split_last().map(|(_, parent)| parent);
        matching(&|trail| {
            trail
                .split_last()
                .is_some_and(|(name, rest)| Some(rest) == parent && test(name))
        })
    };
    let rerooted = || {
        let has_root = matches!(segments.first(), Some(&("spec" | "status")));
        let below = segments.get(usize::from(has_root)..).unwrap_or_default();
        let paths = role
            .roots()
            .iter()
            .map(|root| ScalePath::from_segments(&[&[*root], below].concat()));
        paths.filter(|_| !written.is_accepted_as(role)).collect()
    };
    let guesses: [(bool, &dyn Fn() -> Vec<ScalePath>); 8] = [
        (true, &|| vec![tidy.clone()]),
        (true, &|| respellings(schema, &tidy, role)),
        (true, &rerooted),
        (true, &|| {
            matching(&|trail| {
                has_one_more_segment(trail, &segments) || has_one_more_segment(&segments, trail)
            })
        }),
        (true, &|| {
            if role == Role::Selector {
                selector_fields(schema)
            } else {
                Vec::new()
            }
        }),
        (false, &|| siblings(&|name| resembles(tidy.last(), name))),
        (false, &|| {
            named(&|name| name == tidy.last() || misspells(tidy.last(), name))
        }),
        (false, &|| named(&|name| resembles(tidy.last(), name))),
    ];
    let found = guesses.into_iter().map(|(plain, guess)| Suggestion {
        paths: guess().into_iter().filter(works).collect(),
        plain,
    });
    found
        .into_iter()
        .find(|suggestion| !suggestion.paths.is_empty())
        .unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slip_is_a_misspelling_and_another_word_is_not() {
        for written in ["replica", "Replicas", "replcias", "replicass", "re_plicas"] {
            assert!(misspells(written, "replicas"), "{written}");
        }
        for (written, other) in [
            ("minReplicas", "maxReplicas"),
            ("replicas", "readyReplicas"),
            ("replicasV1", "replicasV2"),
            ("max", "mix"),
            ("replicas", "replicas"),
        ] {
            assert!(!misspells(written, other), "{written}");
        }
    }
}
