//! Helm's ranges of versions, as in a dependency's `version` and a chart's `kubeVersion`.

use semver::{Version, VersionReq};

use crate::analysis::model::KubeVersion;

/// Cargo's form of one alternative: it needs commas, and takes a bare version for `^`.
fn in_cargo_form(range: &str) -> String {
    let range = match range.split_once(" - ") {
        Some((least, most)) => format!(">={least} <={most}"),
        None => range.replace(',', " "),
    };
    let (mut parts, mut operator) = (Vec::new(), "");
    for word in range.split_whitespace() {
        let version = word.trim_start_matches(['<', '>', '=', '~', '^', '!']);
        operator = word
            .strip_suffix(version)
            .filter(|it| !it.is_empty())
            .unwrap_or(operator);
        if version.is_empty() {
            continue;
        }
        // `-0` only lets in the builds of cloud providers.
        let version = version.trim_start_matches('v').trim_end_matches("-0");
        let is_open = version.contains(['x', 'X', '*']);
        match std::mem::take(&mut operator) {
            "!=" => {}
            "" if !is_open => parts.push(format!("={version}")),
            operator => parts.push(format!("{operator}{version}")),
        }
    }
    parts.join(", ")
}

/// A range that is empty allows all.
pub(super) fn allows(range: &str, version: &str) -> bool {
    let Ok(version) = Version::parse(version.trim_start_matches('v')) else {
        return range == version;
    };
    range.split("||").map(in_cargo_form).any(|range| {
        range.is_empty() || VersionReq::parse(&range).is_ok_and(|it| it.matches(&version))
    })
}

/// The usual release if the range allows that, and otherwise the newest that it does.
pub(super) fn kube_version_within(range: &str) -> KubeVersion {
    let all = (0..=KubeVersion::NEWEST.0).rev().map(KubeVersion);
    let mut all = std::iter::once(KubeVersion::USUAL).chain(all);
    all.find(|it| allows(range, &format!("{it}.0")))
        .unwrap_or(KubeVersion::USUAL)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_is_read_as_helm_reads_it() {
        for range in [
            "",
            "*",
            "2.x.x",
            "2.31.4",
            "~2.31",
            "^2.0.0",
            ">= 2.1.0 < 3",
            ">=v2.0.0-0",
            "1.x || 2.x",
            "2.0 - 2.40",
        ] {
            assert!(allows(range, "2.31.4"), "{range}");
        }
        for range in ["1.x.x", "2.31.0", "~2.30", ">=2.1.0, <2.31", "latest"] {
            assert!(!allows(range, "2.31.4"), "{range}");
        }
    }

    #[test]
    fn a_chart_is_rendered_for_a_release_that_it_allows() {
        for (range, minor) in [
            (">=1.19.0-0", 34),
            (">=1.25.0-0 <1.31.0-0", 30),
            (">=1.36", 37),
        ] {
            assert_eq!(kube_version_within(range), KubeVersion(minor), "{range}");
        }
    }
}
