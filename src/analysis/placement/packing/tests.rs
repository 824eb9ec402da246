use std::collections::HashMap;

use proptest::prelude::*;

use super::*;

/// Places one pod at a time, in every way, with none of the shortcuts.
fn by_hand(packing: &Packing, wanted: i64, seen: &mut HashMap<Vec<i64>, Range>) -> Range {
    let fits = |node: usize| {
        let passes = |rule: &Rule| {
            let floor = rule.counts.iter().min().unwrap() * i64::from(rule.rises);
            rule.domain_of[node].is_none_or(|it| rule.counts[it] + 1 - floor <= rule.skew)
        };
        wanted > 0 && packing.room[node] > 0 && packing.rules.iter().all(passes)
    };
    if let Some(range) = seen.get(&packing.room) {
        return *range;
    }
    let ends = (0..packing.room.len()).filter(|&it| fits(it)).map(|node| {
        let mut next = packing.clone();
        next.place(node, 1);
        let Range { least, most } = by_hand(&next, wanted - 1, seen);
        Range {
            least: least + 1,
            most: most + 1,
        }
    });
    let range = ends.reduce(Range::or).unwrap_or(Range::exactly(0));
    seen.insert(packing.room.clone(), range);
    range
}

fn rule(nodes: usize) -> impl Strategy<Value = Rule> {
    let zones = prop::collection::vec(prop::option::weighted(0.95, 0..3usize), nodes);
    let own = Just(Vec::from_iter((0..nodes).map(Some)));
    let counts = prop::collection::vec(prop_oneof![3 => Just(0), 1 => 0..3i64], nodes.max(3));
    let rises = prop::bool::weighted(0.8);
    (prop_oneof![zones, own], counts, 1..=2i64, rises).prop_map(
        |(domain_of, mut counts, skew, rises)| {
            counts.truncate(domain_of.iter().flatten().max().map_or(1, |last| last + 1));
            Rule {
                domain_of,
                counts,
                skew,
                rises,
            }
        },
    )
}

#[test]
fn every_order_ends_within_the_range() {
    let packing = (1..=5usize).prop_flat_map(|nodes| {
        let room = prop::collection::vec(0..=4i64, nodes);
        (room, prop::collection::vec(rule(nodes), 0..=3))
    });
    proptest!(crate::seeded(1500), |((room, rules) in packing, wanted in 1..=14i64)| {
        let packing = Packing { room, rules };
        let (ours, real) = (packing.range(wanted), by_hand(&packing, wanted, &mut HashMap::new()));
        prop_assert!(ours.least <= real.least && real.most <= ours.most, "{ours:?} {real:?}");
        if packing.simplified().rules.len() != 2 {
            prop_assert_eq!(ours, real);
        }
    });
}

fn spread_over_nodes_and_zones(zones: &[usize]) -> Packing {
    let zone_of = (zones.iter().enumerate()).flat_map(|(zone, &nodes)| vec![Some(zone); nodes]);
    let nodes = zones.iter().sum();
    let rule = |domain_of, domains| Rule {
        domain_of,
        counts: vec![0; domains],
        skew: 1,
        rises: true,
    };
    Packing {
        room: vec![10; nodes],
        rules: vec![
            rule((0..nodes).map(Some).collect(), nodes),
            rule(zone_of.collect(), zones.len()),
        ],
    }
}

#[test]
fn two_spreads_fill_even_zones_and_bar_each_other_in_uneven_ones() {
    let range = |zones: &[usize]| spread_over_nodes_and_zones(zones).range(10_000);
    assert_eq!(range(&[100, 100, 100]), Range::exactly(3000));
    assert_eq!(range(&[1, 3]), Range::exactly(3));
}
