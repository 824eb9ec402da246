//! A repository that sets up its own clusters may turn a feature gate on.

use std::collections::BTreeSet;
use std::sync::Arc;

use rayon::prelude::*;
use regex::Regex;

use super::{Source, Sources};
use crate::analysis::model::Inventory;

/// Takes out the defects that are none with a gate which the input turns on.
pub(super) fn allow_for(sources: &Sources, inventory: &mut Inventory) {
    let defects = inventory.defective.iter().flat_map(|it| &it.defects);
    let mut gates = BTreeSet::from_iter(defects.filter_map(|it| it.gate));
    gates.retain(|gate| is_turned_on(gate, sources));
    for gate in gates {
        for manifest in &mut inventory.defective {
            Arc::make_mut(manifest)
                .defects
                .retain(|it| it.gate != Some(gate));
        }
    }
}

/// As a flag or as a key, on a line that is no comment.
fn is_turned_on(gate: &str, sources: &Sources) -> bool {
    let Ok(setting) = Regex::new(&format!(r#"(?m)^[^#\n]*{gate}["']? *[=:] *["']?true"#)) else {
        return false;
    };
    let has_it = |source: &Source| {
        source.purpose().has_own_consumers()
            && source.to_text().is_ok_and(|it| setting.is_match(&it))
    };
    sources
        .found
        .par_iter()
        .chain(&sources.templates)
        .any(has_it)
}
