//! For rules on what is wrong within one manifest.

use crate::analysis::context::Context;
use crate::analysis::model::{
    About, Confidence, Defect, DefectKind, Defective, Finding, Help, KeyPath, KubeVersion,
    Releases, Remedy, Severity,
};
use crate::analysis::rules::Rule;

impl Rule {
    pub(in crate::analysis::rules) fn on_defects(
        &self,
        cx: &Context<'_>,
        kinds: &[DefectKind],
    ) -> impl Iterator<Item = Finding> {
        cx.inventory.defective.iter().flat_map(move |manifest| {
            let defects = manifest.defects.iter();
            let defects = defects.filter(|it| {
                kinds.contains(&it.kind) && it.releases.concern(cx.expected.kube_version)
            });
            defects.filter_map(move |it| self.on_defect(cx, manifest, it))
        })
    }

    fn on_defect(
        &self,
        cx: &Context<'_>,
        manifest: &Defective,
        defect: &Defect,
    ) -> Option<Finding> {
        let (meta, (_, key)) = (&manifest.meta, defect.field.clone().split_last());
        let (when, by_release) = by_release(defect.releases, cx.expected.kube_version);
        // `helm template` tells a chart that every version is served, and a cluster does not.
        let map = cx.rendering_of(meta);
        let is_probed = map.is_some_and(|it| it.probes(&manifest.api_version));
        let is_of_metadata = defect.field.is_below(&KeyPath::default().key("metadata"));
        let is_left_open = match is_of_metadata {
            true => cx.is_left_open(meta, &format!("metadata.{key}")),
            false => defect.is_a_lack && cx.is_left_open(meta, &key),
        };
        if is_probed || is_left_open {
            return None;
        }
        let file = meta.origin.file_name().unwrap_or_default();
        let is_a_patch = defect.is_a_lack && map.is_none() && file.to_lowercase().contains("patch");
        // Every patch names an apiVersion, a kind and a name.
        let own = Some(&*key).filter(|_| defect.field.steps().len() > 1 && key != "name");
        let keys = Vec::from_iter(own.into_iter().chain(defect.clashes_with));
        let is_patched = cx.may_be_patched(&[(meta, &keys)]);
        let mut remedy = meta.fix(None, defect.edits.clone(), defect.safety);
        if let Some(Remedy::Fix(fix)) = &mut remedy {
            fix.keeps = defect.clashes_with;
        }
        let finding = self
            .finding(meta, defect.message.as_str())
            .at(&defect.at)
            .about(About::Key(defect.field.to_string().replace('/', "~1")))
            .pattern(format!("{} {}", defect.field, defect.effect))
            .effect(format!("{when}{}", defect.effect))
            .help(Help::new(&defect.help, remedy))
            .confidence(defect.confidence.min(by_release))
            .confidence(Confidence::certain_if(!is_patched && !is_a_patch));
        Some(match defect.kind {
            DefectKind::Ineffective => finding.level(Severity::Note),
            DefectKind::Unread => finding.risks([manifest.consumer]),
            _ => finding.breaks([manifest.consumer]),
        })
    }
}

/// The words that say in which releases it is so, and how sure it then is.
fn by_release(releases: Releases, named: Option<KubeVersion>) -> (String, Confidence) {
    let when = match releases {
        _ if named.is_some() || releases.are_all_supported() => {
            return (String::new(), Confidence::Certain);
        }
        Releases::From(first) => format!("from Kubernetes {first} on, "),
        Releases::Before(end) => format!("before Kubernetes {end}, "),
        Releases::All => String::new(),
    };
    match releases.have(KubeVersion::USUAL) {
        true => (when, Confidence::Likely),
        false => (when, Confidence::Possible),
    }
}
