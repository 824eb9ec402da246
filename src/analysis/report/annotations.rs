//! Ignore annotations that cannot work.

use crate::analysis::model::{Inventory, Problem};
use crate::analysis::rules;

/// Annotations that ask to ignore a rule that does not exist, or give no reason.
pub(super) fn faulty_annotations(inventory: &Inventory) -> Vec<Problem> {
    let metas = inventory.crds.iter().map(|crd| &crd.meta);
    let metas = metas
        .chain(inventory.objects.iter().map(|object| &object.meta))
        .chain(
            inventory
                .autoscalers
                .iter()
                .map(|autoscaler| &autoscaler.meta),
        )
        .chain(inventory.pdbs.iter().map(|pdb| &pdb.meta))
        .chain(
            inventory
                .roles
                .iter()
                .chain(&inventory.admission_rules)
                .map(|rules| &rules.meta),
        );
    let ignores = metas.flat_map(|meta| {
        meta.ignores
            .iter()
            .map(move |annotation| (meta, annotation))
    });
    let faults = ignores.filter_map(|(meta, annotation)| {
        let fault = match rules::find(&annotation.rule) {
            Err(unknown) => unknown.to_string(),
            Ok(rule) if annotation.reason.is_empty() => {
                format!("its value must be the reason for ignoring {}", rule.id)
            }
            Ok(_) => return None,
        };
        Some(Problem::at(
            annotation.at.clone(),
            format!(
                "an ignore annotation on {} does nothing: {fault}",
                meta.subject()
            ),
        ))
    });
    faults.collect()
}
