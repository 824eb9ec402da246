//! What several rules have in common. Nothing here knows a rule.

mod copies;
mod objects;
mod paths;
mod rule_sets;
mod targets;
mod versions;

pub(super) use copies::for_all;
pub(super) use objects::{check_objects, needed_by};
pub(super) use paths::{check_paths, declaration, effect, link_of, needs_controller, set_path};
pub(super) use rule_sets::missed_scale;
pub(super) use targets::{check_version_used, version_used};
pub(super) use versions::scaling;
