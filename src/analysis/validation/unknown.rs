//! What a key that its kind does not have was meant to be: misspelt, misplaced, or of another version.

use super::entry::{Entry, Judge};
use super::types::Field;
use super::walk::{Served, Walk};
use crate::analysis::decode::{Node, Shape};
use crate::analysis::model::{Defect, Edit, KeyPath, KeyStep, closest, misspells, near};

/// `value` stands under `key` in `holder`, which may have `fields`.
pub(super) fn unknown_key<'a, N: Node<'a>>(
    walk: &Walk<'a, N>,
    holder: &Entry<'a, N>,
    fields: &'static [Field],
    key: &str,
    value: &Entry<'a, N>,
) -> Defect {
    let (path, of) = (value.path(), holder.path());
    let message = match of.steps() {
        [] => format!("there is no field {key} at the top of the object"),
        _ => format!("{of} has no field {key}"),
    };
    let defect = value.refused(message, Judge::Strict, &format!("unknown field \"{path}\""));
    let defect = defect.at_key(value);
    let names = || fields.iter().map(|it| it.name);
    let vacant = || names().filter(|name| holder.entry(name).is_none());
    let needed = fields
        .iter()
        .filter(|it| it.is_required && holder.entry(it.name).is_none());
    let needed = || near(key, needed.map(|it| it.name)).first().copied();
    let is_of_the_kind = !walk.table.homes_of(key, value.shape()).is_empty();
    let misspelt = vacant().find(|name| misspells(key, name));
    if let Some(name) = misspelt.or_else(|| {
        needed().filter(|_| {
            !is_of_the_kind && holder.get(key).is_some_and(|it| it.shape() == Shape::Map)
        })
    }) {
        return defect
            .help(format!("write {name}"))
            .fixed_by([value.renamed(name)]);
    }
    if let Some(moved) = misplaced(walk, &of, key, value, defect.clone()) {
        return moved;
    }
    match (closest(key, vacant()), walk.served) {
        (Some(name), _) => defect.help(format!("did you mean {name}?")),
        (None, Served::ByCrd) => defect
            .help("take it out, unless your release of its CRD has the field")
            .likely(),
        (None, Served::BuiltIn) => defect.help(match fields.len() {
            ..=6 => format!(
                "take it out; there are {}",
                Vec::from_iter(names()).join(", ")
            ),
            _ => "take it out".to_owned(),
        }),
    }
}

/// The way to a home from the root. In a list it stays with the item that the key stands in.
fn resolved(home: &[Option<&str>], from: &KeyPath) -> (KeyPath, bool) {
    let (mut path, mut is_on_the_way, mut is_exact) = (KeyPath::default(), true, true);
    for (depth, step) in home.iter().enumerate() {
        let own = from.steps().get(depth).filter(|_| is_on_the_way);
        path = match (step, own) {
            (Some(key), _) => path.key(key),
            (None, Some(&KeyStep::Index(index))) => path.index(index),
            (None, _) => {
                is_exact = false;
                path.index(0)
            }
        };
        is_on_the_way = own.is_some() && own == path.steps().last();
    }
    (path, is_exact)
}

fn misplaced<'a, N: Node<'a>>(
    walk: &Walk<'a, N>,
    from: &KeyPath,
    key: &str,
    value: &Entry<'a, N>,
    defect: Defect,
) -> Option<Defect> {
    let homes = walk
        .table
        .homes_of(key, value.shape())
        .into_iter()
        .map(|home| {
            let (path, is_exact) = resolved(&home, from);
            let holder = walk.root.follow(&path);
            let pairs = path.steps().iter().zip(from.steps());
            let shared = pairs.take_while(|(own, other)| own == other).count();
            let distance = path.steps().len() + from.steps().len() - 2 * shared;
            let is_taken = holder.is_some_and(|it| it.get(key).is_some());
            ((holder.is_none(), distance), path, is_exact, is_taken)
        });
    let mut homes = Vec::from_iter(homes);
    homes.sort_by_key(|(remoteness, ..)| *remoteness);
    let (nearest, path, is_exact, is_taken) = homes.first()?;
    if *is_taken {
        return None;
    }
    let equals = homes
        .iter()
        .filter(|(it, .., taken)| it == nearest && !taken);
    let places = Vec::from_iter(equals.map(|(_, path, ..)| match path.steps() {
        [] => "the top of the object".to_owned(),
        _ => path.to_string(),
    }));
    let defect = defect.help(format!("move it to {}", places.join(" or ")));
    // A new block in a metric or a trigger would change what that is.
    let is_in_a_list = path
        .steps()
        .iter()
        .any(|it| matches!(it, KeyStep::Index(_)));
    let has_room = !is_in_a_list || walk.root.follow(path).is_some();
    let is_plain = places.len() == 1 && *is_exact && has_room && value.shape() != Shape::Null;
    let edits = [
        value.removed(),
        Edit::within(path.clone(), key, value.to_json()),
    ];
    Some(defect.fixed_by(edits.into_iter().filter(|_| is_plain)))
}
