//! The owners whose desired count each PDB needs. PDBs with one selector share the work.

use hashbrown::HashMap;

use crate::analysis::model::{Index, Inventory, Meta, Name, Pdb, Pod, Reference};
use crate::analysis::workload::PodIndex;

/// A PDB that needs the desired count of one owner of its pods.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PodOwner<'a> {
    pub(crate) pdb: &'a Pdb,
    pub(crate) reference: &'a Reference,
    /// One of the owner's pods that the PDB selects.
    pub(crate) pod: &'a Pod,
}

type Owner<'a> = (&'a Reference, &'a Pod);

/// PDBs that select the same pods.
struct Group<'a> {
    pdbs: Vec<&'a Pdb>,
    /// By the kind and version that their pods name.
    owners: Vec<Vec<Owner<'a>>>,
}

pub(crate) struct PodOwners<'a> {
    groups: Vec<Group<'a>>,
    by_owner: Index<'a, usize>,
}

impl<'a> PodOwners<'a> {
    pub(crate) fn new(inventory: &'a Inventory, pods: &PodIndex<'a>) -> Self {
        let (mut groups, mut numbers, mut named) = (Vec::new(), HashMap::new(), Vec::new());
        for pdb in inventory
            .pdbs
            .iter()
            .filter(|pdb| pdb.needs_scale().is_some())
        {
            let Some(selector) = &pdb.selector else {
                continue;
            };
            let number = *numbers
                .entry((&pdb.meta.namespace, selector))
                .or_insert_with(|| {
                    let mut owners = pods.owners_selected(&pdb.meta, selector);
                    named.extend(
                        owners
                            .iter()
                            .map(|(owner, pod)| (Name::given(owner, &pod.meta), groups.len())),
                    );
                    let of_type = |(owner, _): &Owner<'a>| (&owner.kind, &owner.version);
                    owners.sort_by_key(of_type);
                    let owners = owners
                        .chunk_by(|a, b| of_type(a) == of_type(b))
                        .map(Vec::from)
                        .collect();
                    groups.push(Group {
                        pdbs: Vec::new(),
                        owners,
                    });
                    groups.len() - 1
                });
            if let Some(group) = groups.get_mut(number) {
                group.pdbs.push(pdb);
            }
        }
        Self {
            groups,
            by_owner: Index::new(named),
        }
    }

    /// For each PDB, the owners of each type. What holds of the type holds of them all.
    pub(crate) fn by_type(&self) -> impl Iterator<Item = impl Iterator<Item = PodOwner<'a>>> {
        let pdbs = self
            .groups
            .iter()
            .flat_map(|group| group.pdbs.iter().map(move |&pdb| (pdb, group)));
        pdbs.flat_map(|(pdb, group)| {
            group.owners.iter().map(move |owners| {
                owners.iter().map(move |&(reference, pod)| PodOwner {
                    pdb,
                    reference,
                    pod,
                })
            })
        })
    }

    pub(crate) fn of(&self, pdb: &'a Pdb) -> impl Iterator<Item = PodOwner<'a>> {
        let group = self
            .groups
            .iter()
            .find(|group| group.pdbs.iter().any(|it| std::ptr::eq(*it, pdb)));
        let owners = group
            .into_iter()
            .flat_map(|group| group.owners.iter().flatten());
        owners.map(move |&(reference, pod)| PodOwner {
            pdb,
            reference,
            pod,
        })
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = PodOwner<'a>> {
        self.by_type().flatten()
    }

    /// The PDBs that need this object's count.
    pub(crate) fn counting(&self, owner: &'a Meta) -> impl Iterator<Item = &'a Pdb> {
        let groups = self
            .by_owner
            .near(Name::of(owner))
            .filter_map(|number| self.groups.get(number));
        groups.flat_map(|group| group.pdbs.iter().copied())
    }
}
