//! Guesses which field a path was meant to name.

use crate::analysis::model::{
    Additional, FieldPath, Reach, ScalePath, Schema, SchemaType, Version, folded, misspells,
};

/// The fields that a path may have meant, the likeliest kind only.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Suggestion {
    pub(crate) paths: Vec<FieldPath>,
    /// Whether no author would choose otherwise, as when they differ from the path by a slip.
    pub(crate) plain: bool,
}

impl Suggestion {
    /// The one field that can be put in without asking.
    pub(crate) fn certain(&self) -> Option<&FieldPath> {
        match self.paths.as_slice() {
            [only] if self.plain => Some(only),
            _ => None,
        }
    }

    /// "did you mean a or b?"
    pub(crate) fn question(&self) -> Option<String> {
        let names: Vec<&str> = self.paths.iter().take(6).map(FieldPath::as_str).collect();
        let (last, rest) = names.split_last()?;
        Some(match rest {
            [] => format!("did you mean {last}?"),
            _ => format!("did you mean {} or {last}?", rest.join(", ")),
        })
    }
}

/// The declared fields of the right type that `path` plainly misspells.
pub(crate) fn respellings(
    schema: &Schema,
    path: &FieldPath,
    scale_path: ScalePath,
) -> Vec<FieldPath> {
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
        .filter(|(trail, field)| is_typed_for(field, scale_path) && is_addressable(trail))
        .map(|(trail, _)| FieldPath::from_segments(&trail))
        .filter(|found| found != path && found.is_accepted_as(scale_path))
        .collect()
}

fn is_typed_for(field: &Schema, scale_path: ScalePath) -> bool {
    field.kind != SchemaType::Any && field.kind.carries(scale_path)
}

fn is_addressable(trail: &[&str]) -> bool {
    trail.iter().all(|name| !name.contains('.'))
}

fn selects_no_pods(name: &str) -> bool {
    const OTHER_THINGS: [&str; 7] = [
        "node",
        "namespace",
        "field",
        "service",
        "volume",
        "secret",
        "cluster",
    ];
    folded(name)
        .strip_suffix("selector")
        .is_some_and(|words| OTHER_THINGS.iter().any(|other| words.contains(other)))
}

/// Every declared field outside lists and under `roots` that `scale_path` could name.
/// A map is entered by `key`.
fn fields_for<'s>(
    schema: &'s Schema,
    scale_path: ScalePath,
    roots: &[&'s str],
    key: Option<&'s str>,
) -> Vec<Vec<&'s str>> {
    let roots = roots
        .iter()
        .filter_map(|&root| Some((vec![root], schema.property(root)?)));
    let mut pending: Vec<_> = roots.collect();
    let mut fields = Vec::new();
    while let Some((trail, here)) = pending.pop() {
        for (name, child) in &here.properties {
            pending.push(([trail.as_slice(), &[name]].concat(), child));
        }
        if let Additional::Schema(values) = &here.additional {
            pending.extend(key.map(|key| ([trail.as_slice(), &[key]].concat(), &**values)));
        }
        if trail.len() > 1
            && !trail.last().is_some_and(|name| selects_no_pods(name))
            && is_typed_for(here, scale_path)
            && is_addressable(&trail)
        {
            fields.push(trail);
        }
    }
    fields.sort_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
    fields
}

/// The string fields under `.status` whose names end in "selector". They are plain if their names
/// say no more than that they select pods, and they stand in `.status` itself or beside the
/// current count.
pub(crate) fn selector_fields(schema: &Schema, current_count: Option<&FieldPath>) -> Suggestion {
    const OF_OWN_PODS: [&str; 9] = [
        "labels", "label", "pods", "pod", "hpa", "scale", "scaling", "replicas", "replica",
    ];
    let qualifier =
        |trail: &[&str]| Some(folded(trail.last()?).strip_suffix("selector")?.to_owned());
    let mut fields = fields_for(schema, ScalePath::Selector, &["status"], None);
    fields.retain(|trail| qualifier(trail).is_some());
    let beside_count = current_count.map(FieldPath::segments).unwrap_or_default();
    let is_plain = |trail: &Vec<&str>| {
        let parent = |trail: &[&str]| trail.split_last().map(|(_, parent)| parent.join("."));
        let rest = OF_OWN_PODS
            .iter()
            .fold(qualifier(trail).unwrap_or_default(), |rest, word| {
                rest.replace(word, "")
            });
        rest.is_empty() && (trail.len() == 2 || parent(trail) == parent(&beside_count))
    };
    Suggestion {
        plain: fields.iter().all(is_plain),
        paths: fields
            .iter()
            .map(|trail| FieldPath::from_segments(trail))
            .collect(),
    }
}

/// Whether a misspelling could just as well be another word, as `nodes` is beside `modes`.
fn is_another_word(written: &str, meant: &str) -> bool {
    let (written, meant) = (folded(written), folded(meant));
    written.len() < 7 && strsim::hamming(&written, &meant) == Ok(1)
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

/// The key by which the spec path enters a map, such as that of one role among several.
fn map_key(version: &Version) -> Option<&str> {
    let path = &version.path(ScalePath::Spec)?.value;
    let mut steps = version
        .schema
        .along(path)
        .into_iter()
        .zip(path.segments().into_iter().skip(1));
    let (_, key) = steps
        .find(|(parent, key)| parent.property(key).is_none() && parent.child(key).is_some())?;
    Some(key).filter(|key| *key != path.last())
}

/// What a path that does not work was probably meant to be.
pub(crate) fn suggest(version: &Version, written: &FieldPath, scale_path: ScalePath) -> Suggestion {
    let schema = &*version.schema;
    let works = |path: &FieldPath| {
        path != written
            && path.is_accepted_as(scale_path)
            && matches!(schema.walk(path, true), Reach::Field(field) if field.kind.carries(scale_path))
    };
    let tidy = written.tidied();
    let segments = tidy.segments();
    let fields = fields_for(schema, scale_path, scale_path.roots(), map_key(version));
    let matching = |test: &dyn Fn(&[&str]) -> bool| -> Vec<FieldPath> {
        let found = fields.iter().filter(|trail| test(trail));
        found.map(|trail| FieldPath::from_segments(trail)).collect()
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
        let paths = scale_path
            .roots()
            .iter()
            .map(|root| FieldPath::from_segments(&[&[*root], below].concat()));
        paths
            .filter(|_| !written.is_accepted_as(scale_path))
            .collect()
    };
    let is_one_segment_off = |trail: &[&str]| {
        has_one_more_segment(trail, &segments) || has_one_more_segment(&segments, trail)
    };
    let respelt = respellings(schema, &tidy, scale_path);
    let is_slip = |path: &FieldPath| {
        !segments
            .iter()
            .zip(path.segments())
            .any(|(written, meant)| is_another_word(written, meant))
    };
    let selectors = match scale_path {
        ScalePath::Selector => selector_fields(
            schema,
            version.path(ScalePath::Status).map(|path| &path.value),
        ),
        _ => Suggestion::default(),
    };
    let guesses: [(bool, &dyn Fn() -> Vec<FieldPath>); 9] = [
        (true, &|| vec![tidy.clone()]),
        (respelt.iter().all(is_slip), &|| respelt.clone()),
        (true, &rerooted),
        (selectors.plain, &|| selectors.paths.clone()),
        (true, &|| {
            matching(&|trail| {
                is_one_segment_off(trail) && trail.last_chunk::<2>() == segments.last_chunk()
            })
        }),
        // Under another parent it may be the count of something else, such as a backup.
        (false, &|| matching(&is_one_segment_off)),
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
