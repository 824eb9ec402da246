//! For rules on the versions of a CRD.

use crate::analysis::context::Context;
use crate::analysis::crd::ScaleSubresource;
use crate::analysis::model::{Evidence, Finding, Message, Party};
use crate::analysis::rules::Rule;

/// The served versions that declare scale.
pub(crate) fn scaling<'a>(cx: &Context<'a>) -> impl Iterator<Item = &'a ScaleSubresource<'a>> {
    cx.definitions
        .iter()
        .flat_map(|definition| definition.served())
        .filter(|subresource| subresource.scales())
}

impl Rule {
    /// A finding on a version, at its `scale:` key.
    pub(in crate::analysis::rules) fn on_version(
        &self,
        subresource: &ScaleSubresource<'_>,
        message: impl Into<Message>,
    ) -> Finding {
        let (crd, version) = (&subresource.crd.meta, subresource.version);
        self.finding(crd, message)
            .at(version
                .scale
                .as_ref()
                .map_or(&version.at, |scale| &scale.at))
            .of_crd(&crd.name)
            .of_version(&version.name)
            .known_by(Evidence::Schema)
            .fix_by(Party::Author)
    }
}
