//! Whether the three paths of a version keep their promise.

use super::respellings;
use crate::analysis::model::{
    Bounds, Crd, Dialect, Edit, Fault, FieldPath, Fix, KeyPath, ListItem, Notation, Object,
    PerPath, Reach, Safety, ScalePath, Schema, SchemaType, Undoer, Verdict, Version,
};

/// What becomes of a value that is written at one path.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum PathState {
    Sound,
    /// Reachable only because unknown fields are kept.
    Undeclared,
    Absent,
    /// Under the wrong root.
    Invalid,
    NotDotted {
        notation: Notation,
        refused: bool,
    },
    Pruned {
        segment: usize,
    },
    WrongType(TypeMismatch),
    /// Reachable only because unknown fields are kept, beside the field that was meant.
    NearMiss {
        meant: Vec<FieldPath>,
        shown_by_objects: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TypeMismatch {
    Crosses { segment: usize, found: SchemaType },
    EndsOn(SchemaType),
    Forbidden { segment: usize },
}

impl PathState {
    /// What the schema alone says of a path.
    pub(crate) fn of(crd: &Crd, version: &Version, scale_path: ScalePath) -> Self {
        let Some(path) = version.path(scale_path).map(|path| &path.value) else {
            return Self::Absent;
        };
        if !path.is_accepted_as(scale_path) {
            return Self::Invalid;
        }
        let state = match version.schema.walk(path, crd.prunes) {
            Reach::Field(field) if field.kind.carries(scale_path) => Self::Sound,
            Reach::Field(field) => Self::WrongType(TypeMismatch::EndsOn(field.kind)),
            Reach::Blocked { segment, found } => {
                Self::WrongType(TypeMismatch::Crosses { segment, found })
            }
            Reach::Forbidden { segment } => Self::WrongType(TypeMismatch::Forbidden { segment }),
            Reach::Pruned { segment } => Self::Pruned { segment },
            Reach::Open => match respellings(&version.schema, path, scale_path) {
                meant if meant.is_empty() => Self::Undeclared,
                meant => Self::NearMiss {
                    meant,
                    shown_by_objects: false,
                },
            },
        };
        let is_declared = || {
            path.segments()
                .iter()
                .try_fold(&*version.schema, |here, key| here.property(key))
                .is_some()
        };
        match path.odd_notation() {
            Some(notation) if !is_declared() => Self::NotDotted {
                notation,
                refused: matches!(state, Self::WrongType(_)),
            },
            _ => state,
        }
    }

    pub(crate) fn works(&self) -> bool {
        matches!(self, Self::Sound | Self::Undeclared)
    }

    pub(crate) fn fault(&self, scale_path: ScalePath) -> Option<Fault> {
        Some(match (self, scale_path) {
            (Self::Sound | Self::Undeclared, _) => return None,
            (Self::Invalid, _) | (_, ScalePath::Spec) | (Self::Absent, ScalePath::Status) => {
                Fault::Unreachable
            }
            (Self::WrongType(_) | Self::NotDotted { refused: true, .. }, _) => Fault::StatusRefused,
            _ => Fault::of_losing(scale_path),
        })
    }

    /// Whether the API server refuses the whole CRD for it.
    pub(crate) fn is_refused(&self, scale_path: ScalePath) -> bool {
        *self == Self::Invalid || *self == Self::Absent && scale_path != ScalePath::Selector
    }
}

/// What the API server refuses in the schema of a version that scales.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Flaw {
    /// A node on the way to a scale path is not structural. `None` is the root of the schema.
    NotStructural {
        scale_path: ScalePath,
        node: Option<FieldPath>,
        reason: &'static str,
    },
    /// The root of the schema has this keyword, which the status subresource rules out.
    AtRoot(&'static str),
}

/// One version of one CRD, judged.
#[derive(Clone, Debug)]
pub(crate) struct ScaleSubresource<'a> {
    pub(crate) crd: &'a Crd,
    pub(crate) version: &'a Version,
    pub(crate) paths: PerPath<PathState>,
    pub(crate) flaw: Option<Flaw>,
    /// Whether the API server refuses the CRD, for this version's sake or another's.
    pub(crate) refused: bool,
}

/// One CRD, judged.
#[derive(Clone, Debug)]
pub(crate) struct Definition<'a> {
    pub(crate) crd: &'a Crd,
    /// One for each version, served or not.
    pub(crate) subresources: Vec<ScaleSubresource<'a>>,
    /// Which of those scale clients use.
    preferred: Option<usize>,
}

impl<'a> Definition<'a> {
    /// Judges a CRD. Its `objects` can show a misspelling where the schema is silent.
    pub(crate) fn new(crd: &'a Crd, objects: &[&Object]) -> Self {
        let mut subresources: Vec<_> = crd
            .versions
            .iter()
            .map(|version| ScaleSubresource::new(crd, version, objects))
            .collect();
        let refused = subresources.iter().any(|subresource| subresource.refused);
        for subresource in &mut subresources {
            subresource.refused = refused;
        }
        let preferred = crd.preferred().and_then(|version| {
            subresources
                .iter()
                .position(|it| std::ptr::eq(it.version, version))
        });
        Self {
            crd,
            subresources,
            preferred,
        }
    }

    pub(crate) fn served(&self) -> impl Iterator<Item = &ScaleSubresource<'a>> {
        self.subresources
            .iter()
            .filter(|subresource| subresource.version.served)
    }

    pub(crate) fn version(&self, name: &str) -> Option<&ScaleSubresource<'a>> {
        self.served()
            .find(|subresource| subresource.version.name == name)
    }

    pub(crate) fn preferred(&self) -> Option<&ScaleSubresource<'a>> {
        self.subresources.get(self.preferred?)
    }
}

impl<'a> ScaleSubresource<'a> {
    fn new(crd: &'a Crd, version: &'a Version, objects: &[&Object]) -> Self {
        let paths = PerPath::from_fn(|scale_path| {
            match (
                PathState::of(crd, version, scale_path),
                version.path(scale_path),
            ) {
                (PathState::Undeclared, Some(path)) => {
                    let of_version = objects
                        .iter()
                        .copied()
                        .filter(|object| object.version == version.name);
                    match shared_lookalike(&path.value, scale_path, of_version) {
                        Some(meant) => PathState::NearMiss {
                            meant: vec![meant],
                            shown_by_objects: true,
                        },
                        None => PathState::Undeclared,
                    }
                }
                (state, _) => state,
            }
        });
        let flaw = flaw(crd, version);
        let refused = version.scale.is_some()
            && (flaw.is_some()
                || ScalePath::ALL
                    .iter()
                    .any(|&scale_path| paths[scale_path].is_refused(scale_path)));
        Self {
            crd,
            version,
            paths,
            flaw,
            refused,
        }
    }

    pub(crate) fn scales(&self) -> bool {
        self.version.scale.is_some()
    }

    pub(crate) fn is_preferred(&self) -> bool {
        self.crd
            .preferred()
            .is_some_and(|version| version.name == self.version.name)
    }

    pub(crate) fn path(&self, scale_path: ScalePath) -> Option<&'a FieldPath> {
        self.version.path(scale_path).map(|path| &path.value)
    }

    /// The storage version, if it drops what this version lets through at a path.
    pub(crate) fn pruned_in_storage(&self, scale_path: ScalePath) -> Option<&'a Version> {
        let path = self.path(scale_path).filter(|_| {
            self.paths[scale_path].works() && !self.crd.converts && !self.version.storage
        })?;
        let storage = self.crd.versions.iter().find(|version| version.storage)?;
        // A version with no schema at all is a patch's.
        let prunes = *storage.schema != Schema::default()
            && matches!(
                storage.schema.walk(path, self.crd.prunes),
                Reach::Pruned { .. }
            );
        prunes.then_some(storage)
    }

    /// What goes wrong at a path. Storage counts only for what a cluster has held: a manifest's conversion webhook
    /// is commonly patched in when it is installed.
    pub(crate) fn fault(&self, scale_path: ScalePath) -> Option<Fault> {
        let lost = self.crd.meta.origin.is_stored() && self.pruned_in_storage(scale_path).is_some();
        if lost {
            Some(Fault::of_losing(scale_path))
        } else {
            self.paths[scale_path].fault(scale_path)
        }
    }

    /// The path, if a value comes through it.
    pub(crate) fn working_path(&self, scale_path: ScalePath) -> Option<&'a FieldPath> {
        self.path(scale_path)
            .filter(|_| !self.refused && self.fault(scale_path).is_none())
    }

    /// What the schema allows for the desired count.
    pub(crate) fn bounds(&self) -> Option<&'a Bounds> {
        match self
            .version
            .schema
            .walk(self.path(ScalePath::Spec)?, self.crd.prunes)
        {
            Reach::Field(field) => field.bounds.as_deref(),
            _ => None,
        }
    }

    /// A type whose schema allows one count has `/scale` only so that PDBs can count its pods.
    pub(crate) fn only_count(&self) -> Option<i64> {
        self.working_path(ScalePath::Spec)
            .and(self.bounds())?
            .only_count()
    }

    pub(crate) fn faults(&self) -> Vec<Fault> {
        let unreachable = (self.refused || !self.scales()).then_some(Fault::Unreachable);
        let of_paths = ScalePath::ALL
            .into_iter()
            .filter_map(|scale_path| self.fault(scale_path));
        let scope = (!self.crd.namespaced).then_some(Fault::ClusterScoped);
        unreachable
            .into_iter()
            .chain(of_paths)
            .chain(scope)
            .collect()
    }

    pub(crate) fn has(&self, fault: Fault) -> bool {
        self.faults().contains(&fault)
    }

    pub(crate) fn verdict(&self) -> Verdict {
        if self.scales() {
            Verdict::despite(&self.faults())
        } else {
            Verdict::Noscale
        }
    }
}

/// The field beside `path` that every object has, and that `path` misspells.
fn shared_lookalike<'o>(
    path: &FieldPath,
    scale_path: ScalePath,
    objects: impl Iterator<Item = &'o Object>,
) -> Option<FieldPath> {
    // A manifest has no status, so it says nothing either way about a path into it.
    let mut witnesses = objects
        .filter(|object| object.meta.origin.is_stored() || path.is_under("spec"))
        .peekable();
    let mut candidates = witnesses.peek()?.field(path)?.lookalikes.clone();
    for object in witnesses {
        let field = object.field(path)?;
        // Where the usual name is in use, its neighbour is the odd one.
        if field.value().is_some() && path.last() == scale_path.usual_path().last() {
            return None;
        }
        candidates.retain(|candidate| field.lookalikes.contains(candidate));
    }
    candidates.into_iter().next()
}

fn flaw(crd: &Crd, version: &Version) -> Option<Flaw> {
    // Legacy schemas need not be structural, and what a cluster holds has been accepted.
    if crd.dialect != Dialect::V1 || !crd.prunes || crd.meta.origin.is_live() {
        return None;
    }
    if let Some(keyword) = version
        .against_status
        .filter(|_| version.has_status && version.scale.is_some())
    {
        return Some(Flaw::AtRoot(keyword));
    }
    ScalePath::ALL.into_iter().find_map(|scale_path| {
        let path = &version.path(scale_path)?.value;
        let root = (None, &*version.schema);
        let below = version.schema.along(path).into_iter().enumerate();
        let mut nodes = std::iter::once(root).chain(below.map(|(index, node)| (Some(index), node)));
        nodes.find_map(|(index, node)| {
            Some(Flaw::NotStructural {
                scale_path,
                reason: node.structural_flaw()?,
                node: index.map(|index| path.through(index)),
            })
        })
    })
}

impl Fix {
    pub(crate) fn of_version(of: &ScaleSubresource<'_>, edits: Vec<Edit>, safety: Safety) -> Self {
        let index = of.crd.version_index(&of.version.name).unwrap_or_default();
        let at = KeyPath::default().key("spec").key("versions").index(index);
        Self {
            within: Some(ListItem {
                named_at: at.key("name"),
                name: of.version.name.clone(),
            }),
            object: of.crd.meta.key(),
            manifest: None,
            edits,
            safety,
            keeps: None,
            undoer: of
                .crd
                .meta
                .undoer()
                .filter(|it| !matches!(it, Undoer::Owner(_))),
        }
    }
}
