//! For rules on what is wrong within one manifest.

use crate::analysis::context::Context;
use crate::analysis::model::{
    About, Confidence, Defect, DefectKind, Defective, Finding, Help, KeyPath, KubeVersion,
    Releases, Severity,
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
            let defects = defects.filter(|it| kinds.contains(&it.kind));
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
        let (when, by_release) = by_release(defect.releases, cx.expected.kube_version)?;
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
        let is_patched =
            defect.field.steps().len() > 1 && key != "name" && cx.may_be_patched(meta, &key);
        let remedy = meta.fix(None, defect.edits.clone(), defect.safety);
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

/// The words that say in which releases it is so, and how sure it then is. `None` if in none that counts.
fn by_release(releases: Releases, named: Option<KubeVersion>) -> Option<(String, Confidence)> {
    let when = match (releases, named) {
        (_, Some(named)) => {
            return releases
                .have(named)
                .then(|| (String::new(), Confidence::Certain));
        }
        _ if releases.are_all_supported() => return Some((String::new(), Confidence::Certain)),
        (Releases::From(first), _) => format!("from Kubernetes {first} on, "),
        (Releases::Before(end), _) => format!("before Kubernetes {end}, "),
        (Releases::All, _) => String::new(),
    };
    let confidence = match releases.have(KubeVersion::USUAL) {
        true => Confidence::Likely,
        false => Confidence::Possible,
    };
    releases.have_a_supported().then_some((when, confidence))
}
