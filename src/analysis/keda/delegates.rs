//! Pairs each autoscaler that leaves its scaling to another, its principal, with that delegate.

use crate::analysis::model::{Autoscaler, Index, Name};

/// Both sides of [`Autoscaler::works_through`], each under the names that can tie it to the other:
/// that of the delegate, and that of the principal as its owner.
pub(crate) struct Delegates<'a> {
    principals: Index<'a, &'a Autoscaler>,
    others: Index<'a, &'a Autoscaler>,
}

fn ties(autoscaler: &Autoscaler) -> impl Iterator<Item = Name<'_>> {
    let meta = &autoscaler.meta;
    let (delegate, principal) = match autoscaler.consumer.delegate {
        Some(_) => (autoscaler.delegate.as_deref(), Some(Name::of(meta))),
        None => (
            Some(&*meta.name),
            meta.owner.as_deref().map(|owner| Name::given(owner, meta)),
        ),
    };
    delegate
        .map(|name| Name::bare(name, meta))
        .into_iter()
        .chain(principal)
}

impl<'a> Delegates<'a> {
    pub(crate) fn new(all: impl Iterator<Item = &'a Autoscaler> + Clone) -> Self {
        let is_principal = |it: &Autoscaler| it.consumer.delegate.is_some();
        let is_needed = all.clone().any(is_principal);
        let index = |of_principals| {
            let side = all
                .clone()
                .filter(|it| is_needed && is_principal(it) == of_principals);
            Index::new(side.flat_map(|it| ties(it).map(move |name| (name, it))))
        };
        Self {
            principals: index(true),
            others: index(false),
        }
    }

    /// The one that `principal` works through.
    pub(crate) fn of(&self, principal: &'a Autoscaler) -> Option<&'a Autoscaler> {
        ties(principal)
            .flat_map(|name| self.others.near(name))
            .find(|other| principal.works_through(other))
    }

    /// Whether some autoscaler works through this one.
    pub(crate) fn is_one(&self, other: &'a Autoscaler) -> bool {
        other.consumer.delegate.is_none()
            && ties(other)
                .flat_map(|name| self.principals.near(name))
                .any(|principal| principal.works_through(other))
    }
}
