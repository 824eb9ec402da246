//! Kustomizations that are written into the temporary folder: one that lays changes over what
//! another builds, and copies that do without their generators.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde_json::{Map, Value};

use super::chart::{read_yaml, tidied};
use super::scratch::Scratch;
use crate::analysis::decode::Node;
use crate::files::Source;
use crate::files::kustomize::{NAMES, file_in};
use crate::os::with_slashes;

/// kustomize takes no absolute path for a folder. Both of these are absolute.
fn relative(from: &Path, to: &Path) -> Value {
    with_slashes(&pathdiff::diff_paths(to, from).unwrap_or_default()).into()
}

/// A kustomization of these files and folders, with further fields.
pub(super) fn wrap(
    resources: &[PathBuf],
    components: &[PathBuf],
    mut fields: Map<String, Value>,
    scratch: &Scratch,
) -> io::Result<PathBuf> {
    let folder = scratch.new_folder()?;
    for (key, paths) in [("resources", resources), ("components", components)] {
        fields.insert(
            key.to_owned(),
            paths.iter().map(|it| relative(&folder, it)).collect(),
        );
    }
    fs::write(folder.join(NAMES[0]), Value::Object(fields).to_string())?;
    Ok(folder)
}

/// Copies of kustomizations that make no Secrets, run no plugin, and need no file that git does not have.
pub(super) struct WithoutGenerators<'s> {
    scratch: &'s Scratch,
    /// By real folder.
    copies: HashMap<PathBuf, PathBuf>,
    pub(super) has_dropped_any: bool,
    /// Whether a plugin was dropped that may make more than Secrets.
    pub(super) may_lack_workloads: bool,
}

impl<'s> WithoutGenerators<'s> {
    pub(super) fn new(scratch: &'s Scratch) -> Self {
        Self {
            scratch,
            copies: HashMap::new(),
            has_dropped_any: false,
            may_lack_workloads: false,
        }
    }

    /// The copy of a real folder. Any other path stands for itself.
    pub(super) fn of(&mut self, path: &Path) -> io::Result<PathBuf> {
        let file = file_in(path);
        let (None, Some(file)) = (self.copies.get(path), file) else {
            return Ok(self
                .copies
                .get(path)
                .map_or(path, PathBuf::as_path)
                .to_owned());
        };
        let copy = self.scratch.new_folder()?;
        self.copies.insert(path.to_owned(), copy.clone());
        let mut fields = read_yaml(&file).as_object().cloned().unwrap_or_default();
        self.drop_generators(&mut fields, path);
        if fields.contains_key("helmCharts") {
            let globals = fields.entry("helmGlobals").or_insert(Value::Null);
            let home = path.join((&*globals).text_at(&["chartHome"]).unwrap_or("charts"));
            *globals = serde_json::json!({"chartHome": home});
        }
        for (key, value) in &mut fields {
            match &**key {
                "resources" | "bases" | "components" => {
                    for entry in value.as_array_mut().into_iter().flatten() {
                        if let Some(real) = entry
                            .as_str()
                            .and_then(|it| path.join(it).canonicalize().ok())
                        {
                            *entry = relative(&copy, &self.of(&real)?);
                        }
                    }
                }
                _ => anchor(key, value, path),
            }
        }
        fields
            .entry("resources")
            .or_insert(Value::Array(Vec::new()));
        fs::write(copy.join(NAMES[0]), Value::Object(fields).to_string())?;
        Ok(copy)
    }

    fn drop_generators(&mut self, fields: &mut Map<String, Value>, folder: &Path) {
        self.has_dropped_any |= fields.remove("secretGenerator").is_some();
        for plugin in (&fields.remove("generators").unwrap_or_default()).strings_at(&[]) {
            let text = Source::file(folder.join(&plugin), false)
                .to_text()
                .unwrap_or_default();
            let text = (plugin + &text).to_lowercase();
            self.has_dropped_any = true;
            self.may_lack_workloads |= !["secret", "sops", "seal", "vault"]
                .iter()
                .any(|it| text.contains(it));
        }
        if let Some(Value::Array(generators)) = fields.get_mut("configMapGenerator") {
            let before = generators.len();
            generators.retain(|it| {
                let files = [it.strings_at(&["files"]), it.strings_at(&["envs"])].concat();
                files
                    .iter()
                    .all(|it| folder.join(it.rsplit('=').next().unwrap_or(it)).is_file())
            });
            self.has_dropped_any |= generators.len() < before;
        }
    }
}

/// Makes the paths of files absolute, in the fields that have any.
fn anchor(key: &str, value: &mut Value, folder: &Path) {
    #[rustfmt::skip]
    const OF_FILES: [&str; 11] = [
        "additionalValuesFiles", "configurations", "crds", "env", "envs", "files", "path",
        "patchesStrategicMerge", "transformers", "validators", "valuesFile",
    ];
    match value {
        Value::Array(items) => items.iter_mut().for_each(|it| anchor(key, it, folder)),
        Value::Object(entries) if key != "valuesInline" => {
            entries
                .iter_mut()
                .for_each(|(key, it)| anchor(key, it, folder));
        }
        Value::String(text) if OF_FILES.contains(&key) => {
            // A generator may give a file another name.
            let (name, file) = text.split_at(text.find('=').map_or(0, |at| at + 1));
            let path = tidied(&folder.join(file));
            if path.is_file() {
                *text = format!("{name}{}", path.display());
            }
        }
        _ => {}
    }
}
