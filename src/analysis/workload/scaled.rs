//! One object as its `/scale` shows it.

use crate::analysis::crd::ScaleSubresource;
use crate::analysis::lookup::Lookup;
use crate::analysis::model::{
    Content, Field, FieldPath, Object, Probe, Reach, Scalar, ScalePath, ScaleRead, Selector,
    SelectorError,
};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Scaled<'a> {
    pub(crate) object: &'a Object,
    /// `None` for a type with no CRD in sight.
    pub(crate) subresource: Option<&'a ScaleSubresource<'a>>,
    pub(crate) read: Option<&'a ScaleRead>,
    pub(crate) probe: Option<&'a Probe>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum SelectorState {
    /// No path brings one through, or the input does not show it.
    Unknown,
    Empty,
    Invalid(String, SelectorError),
    Valid(Selector),
}

impl SelectorState {
    fn of(text: &str) -> Self {
        match Selector::parse_for_scale(text) {
            Ok(selector) if selector.is_empty() => Self::Empty,
            Ok(selector) => Self::Valid(selector),
            Err(error) => Self::Invalid(text.to_owned(), error),
        }
    }

    pub(crate) fn usable(self) -> Option<Selector> {
        match self {
            Self::Valid(selector) => Some(selector),
            _ => None,
        }
    }
}

impl<'a> Scaled<'a> {
    /// An object of which nothing is known through `/scale`.
    pub(crate) fn bare(object: &'a Object) -> Self {
        Self {
            object,
            subresource: None,
            read: None,
            probe: None,
        }
    }

    /// What the object holds at a path that works.
    pub(crate) fn field(&self, scale_path: ScalePath) -> Option<&'a Field> {
        match self.subresource {
            Some(subresource) => self.object.field(subresource.working_path(scale_path)?),
            None if scale_path == ScalePath::Spec
                && (self.object.meta.kind.is_scalable_workload()
                    || self.object.template.is_some()) =>
            {
                self.object.field(&scale_path.usual_path())
            }
            // With no CRD, the usual field is taken for the count where /scale says the same.
            None => match self.read {
                Some(ScaleRead::Answered(scale)) if scale_path == ScalePath::Spec => {
                    let usual = self.object.field(&scale_path.usual_path())?;
                    (usual.value() == Some(&Scalar::Integer(scale.desired))).then_some(usual)
                }
                _ => None,
            },
        }
    }

    /// The value at a path. A manifest gets the schema's defaults; a stored object has them.
    pub(crate) fn value(&self, scale_path: ScalePath) -> Option<Scalar> {
        let field = self.field(scale_path)?;
        match field.content {
            Content::Value(ref value) => Some(value.clone()),
            Content::Absent {
                present,
                is_null: true,
            } if self.keeps_null(&field.path, present) => {
                (present + 1 == field.path.segments().len()).then_some(Scalar::Other("null"))
            }
            Content::Absent { .. } if self.object.meta.origin.is_live() => None,
            Content::Absent { present, .. } => self
                .subresource?
                .version
                .schema
                .default_at(&field.path, present),
        }
    }

    /// Whether a null at this segment of a path stays, where it would otherwise count as absent.
    fn keeps_null(&self, path: &FieldPath, segment: usize) -> bool {
        self.subresource.is_some_and(|it| {
            match it
                .version
                .schema
                .walk(&path.through(segment), it.crd.prunes)
            {
                Reach::Field(field) => field.nullable,
                reach => matches!(reach, Reach::Open),
            }
        })
    }

    /// Whether the path works, the object could hold a value there, and it holds none.
    pub(crate) fn lacks(&self, scale_path: ScalePath) -> bool {
        let shows =
            |field: &Field| self.object.meta.origin.is_stored() || field.path.is_under("spec");
        self.field(scale_path).is_some_and(shows) && self.value(scale_path).is_none()
    }

    /// The desired or current count; a real read, being the later, has the last word.
    pub(crate) fn count(&self, scale_path: ScalePath) -> Option<i64> {
        match self.read {
            Some(ScaleRead::Answered(scale)) => Some(if scale_path == ScalePath::Spec {
                scale.desired
            } else {
                scale.current
            }),
            _ => match &self.object.workload {
                Some(workload) if scale_path == ScalePath::Status => workload.current,
                _ if scale_path == ScalePath::Status && self.lacks(scale_path) => Some(0),
                _ => self.value(scale_path)?.integer(),
            },
        }
    }

    /// The same, if it is one that `/scale` can carry.
    pub(crate) fn replica_count(&self, scale_path: ScalePath) -> Option<i64> {
        self.count(scale_path)
            .filter(|count| (0..=i32::MAX.into()).contains(count))
    }

    pub(crate) fn selector(&self) -> SelectorState {
        if let Some(workload) = self.object.pods() {
            return match (&workload.selector, self.read) {
                (Some(selector), _) => SelectorState::Valid(selector.clone()),
                (None, Some(ScaleRead::Answered(scale))) => SelectorState::of(&scale.selector),
                (None, _) => SelectorState::Unknown,
            };
        }
        if self
            .subresource
            .is_some_and(|subresource| subresource.working_path(ScalePath::Selector).is_none())
        {
            return SelectorState::Unknown;
        }
        match (self.read, self.value(ScalePath::Selector)) {
            (Some(ScaleRead::Answered(scale)), _) => SelectorState::of(&scale.selector),
            (_, Some(Scalar::Text(text))) => SelectorState::of(&text),
            _ if self.lacks(ScalePath::Selector) => SelectorState::Empty,
            _ => SelectorState::Unknown,
        }
    }
}

impl<'a> Lookup<'a> {
    /// The object under the first copy of its CRD.
    pub(crate) fn scaled(&self, object: &'a Object) -> Scaled<'a> {
        let copies = self.copies(&object.meta.kind, &object.meta);
        self.scaled_under(
            object,
            copies
                .first()
                .and_then(|copy| copy.version(&object.version)),
        )
    }

    pub(crate) fn scaled_under(
        &self,
        object: &'a Object,
        subresource: Option<&'a ScaleSubresource<'a>>,
    ) -> Scaled<'a> {
        let answers = self
            .cluster()
            .map(|cluster| (cluster, (object.meta.key(), object.version.clone())));
        Scaled {
            object,
            subresource,
            read: answers
                .as_ref()
                .and_then(|(cluster, key)| cluster.reads.get(key)),
            probe: answers
                .as_ref()
                .and_then(|(cluster, key)| cluster.probes.get(key)),
        }
    }
}
