//! What several rules have in common. Nothing here knows a rule.

mod ceilings;
mod copies;
mod defects;
mod live;
mod objects;
mod paths;
mod pdbs;
mod rule_sets;
mod targets;
mod unneeded;
mod versions;

pub(super) use copies::for_all;
pub(super) use live::Seen;
pub(super) use objects::{check_objects, has_lost_zero, needed_by};
pub(super) use paths::{
    check_paths, declaration, effect, effect_of_losing, impact_of_losing, link_of,
    needs_controller, set_path,
};
pub(super) use pdbs::{DRAIN_HANGS, change_of, unless_outlasting};
pub(super) use rule_sets::missed_scale;
pub(super) use targets::{check_version_used, version_used};
pub(super) use unneeded::{left_alone, only_for_pdbs};
pub(super) use versions::scaling;
