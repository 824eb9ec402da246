//! Which of a repository's programs is the operator, and the command that starts it.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

use super::makefile;
use crate::files::text;
use crate::os::with_slashes;
use crate::output::terminal::shell_line;

/// Folders with other people's programs, or with those that only help.
const NOT_THE_OPERATOR: [&str; 14] = [
    "vendor",
    "third_party",
    "node_modules",
    "target",
    "venv",
    "site-packages",
    "hack",
    "tools",
    "test",
    "tests",
    "testdata",
    "e2e",
    "examples",
    "docs",
];
const NAMES: [&str; 3] = ["manager", "operator", "controller"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Language {
    Go,
    Rust,
    Python,
}

pub(crate) struct Program {
    pub(crate) language: Language,
    pub(crate) command: String,
    pub(crate) setup: Option<String>,
    /// For a machine that does not have its dependencies.
    pub(crate) install: Option<String>,
}

/// The text of each file, by its path from the root.
type Files = BTreeMap<PathBuf, String>;

impl Program {
    /// `kinds` are those that scale.
    pub(super) fn of(root: &Path, kinds: &[String]) -> Option<Self> {
        let of_makefile = ["Makefile", "makefile", "GNUmakefile"]
            .into_iter()
            .find_map(|name| makefile::run_command(&read(&root.join(name))?));
        let written = |runner: &str| of_makefile.clone().filter(|it| it.contains(runner));
        let new = |language, command| Self {
            language,
            command,
            setup: None,
            install: None,
        };
        let go = || {
            let module = read(&root.join("go.mod"))?;
            Some(new(
                Language::Go,
                go(&files(root, "go"), &module, kinds, written("go run"))?,
            ))
        };
        let rust = || {
            read(&root.join("Cargo.toml"))?;
            let target = cargo_target(root);
            Some(match written("cargo run") {
                Some(command) => new(Language::Rust, command),
                // Compiling is not the operator's time to start in.
                None => Self {
                    setup: Some(format!("cargo build{}", target.as_ref()?)),
                    ..new(Language::Rust, format!("cargo run{}", target?))
                },
            })
        };
        let python = || {
            let has = |name: &str| root.join(name).is_file();
            let install = match () {
                () if has("requirements.txt") => "pip install -r requirements.txt",
                () if has("pyproject.toml") || has("setup.py") => "pip install .",
                () => "pip install kopf",
            };
            Some(Self {
                install: Some(install.to_owned()),
                ..new(
                    Language::Python,
                    written("kopf run").or_else(|| kopf(root))?,
                )
            })
        };
        go().or_else(rust).or_else(python)
    }
}

fn read(path: &Path) -> Option<String> {
    Some(text::decode(&fs::read(path).ok()?).into_owned())
}

fn files(root: &Path, extension: &str) -> Files {
    let mut walk = ignore::WalkBuilder::new(root);
    walk.parents(false).git_global(false);
    walk.filter_entry(|it| {
        it.depth() == 0 || !NOT_THE_OPERATOR.iter().any(|name| it.file_name() == *name)
    });
    let found = walk
        .build()
        .flatten()
        .filter(|it| it.file_type().is_some_and(|it| it.is_file()));
    let found = found.map(ignore::DirEntry::into_path);
    let found = found.filter(|path| path.extension().is_some_and(|it| it == extension));
    found
        .filter_map(|path| Some((path.strip_prefix(root).ok()?.to_owned(), read(&path)?)))
        .collect()
}

fn is_named_like_one(name: &str) -> bool {
    NAMES.iter().any(|word| name.contains(word))
}

/// The main package that is most like an operator, unless the Makefile has said which it is.
fn go(files: &Files, module: &str, kinds: &[String], written: Option<String>) -> Option<String> {
    let mut packages = BTreeMap::<&Path, String>::new();
    for (path, text) in files {
        let has_line = |start: &str| text.lines().any(|line| line.starts_with(start));
        let is_built = !has_line("//go:build ignore") && !has_line("//go:build tools");
        if has_line("package main") && is_built && !path.to_string_lossy().ends_with("_test.go") {
            *packages.entry(path.parent()?).or_default() += text;
        }
    }
    // A small main leaves the work to a package below it.
    for (folder, whole) in packages
        .iter_mut()
        .filter(|(it, _)| it.components().count() > 1)
    {
        let below = files
            .iter()
            .filter(|(path, _)| path.starts_with(folder) && path.parent() != Some(folder));
        whole.extend(below.map(|(_, text)| text.as_str()));
    }
    let module = module
        .lines()
        .find_map(|line| line.strip_prefix("module "))
        .unwrap_or_default();
    let prefix = format!("\"{}/", module.trim());
    let likeness = |folder: &Path, text: &str| {
        let own = Vec::from_iter(
            text.split(&prefix)
                .skip(1)
                .filter_map(|it| it.split('"').next()),
        );
        let is_of_a_kind = |import: &&str| {
            let last = import
                .rsplit('/')
                .next()
                .unwrap_or(import)
                .trim_end_matches('s');
            kinds.iter().any(|kind| kind.eq_ignore_ascii_case(last))
        };
        let has_manager = [
            "NewManager(",
            "manager.New(",
            "InformerFactory",
            "sharedmain.",
        ];
        (
            has_manager.iter().any(|it| text.contains(it)),
            is_of_a_kind(&&*with_slashes(folder)),
            own.iter().any(is_of_a_kind),
            own.iter()
                .any(|it| it.contains("controller") || it.contains("reconcil")),
            is_named_like_one(&folder.to_string_lossy()),
            Reverse(folder.as_os_str().len()),
        )
    };
    let target = |folder: &Path| {
        with_slashes(&Path::new(".").join(folder))
            .trim_end_matches('/')
            .to_owned()
    };
    let is_written = |folder: &Path| {
        let mut words = written.iter().flat_map(|it| it.split(' '));
        words.any(|word| {
            let path = Path::new(word.trim_start_matches("./"));
            path == folder
                || word.ends_with(".go") && path.parent() == Some(folder)
                || word == target(folder)
        })
    };
    let best = packages
        .iter()
        .max_by_key(|(folder, text)| (is_written(folder), likeness(folder, text)));
    let of_imports = best.map(|(folder, _)| shell_line(["go", "run", &target(folder)]));
    let command = written.clone().or(of_imports)?;
    // Outside a pod, most cannot elect a leader.
    let flag = Regex::new(r#""([\w-]*leader-elect(?:ion)?)",\s*true"#).ok()?;
    let flag = best.and_then(|(_, text)| Some(flag.captures(text)?.get(1)?.as_str()));
    Some(match flag.filter(|flag| !command.contains(flag)) {
        Some(flag) => format!("{command} --{flag}=false"),
        None => command,
    })
}

/// What cargo needs to be told, with a space before it: nothing where there is only one binary.
fn cargo_target(root: &Path) -> Option<String> {
    let (sources, mut binaries) = (files(root, "rs"), Vec::new());
    for (path, manifest) in files(root, "toml")
        .iter()
        .filter(|(it, _)| it.ends_with("Cargo.toml"))
    {
        let (Ok(manifest), Some(folder)) =
            (toml::from_str::<serde_json::Value>(manifest), path.parent())
        else {
            continue;
        };
        let Some(package) = manifest["package"]["name"].as_str() else {
            continue;
        };
        let declared = manifest["bin"].as_array().into_iter().flatten();
        let declared = declared.filter_map(|it| {
            Some((
                folder.join(it["path"].as_str()?),
                it["name"].as_str()?.to_owned(),
            ))
        });
        let mut own = BTreeMap::from_iter(declared);
        for path in sources.keys() {
            let name = match path
                .strip_prefix(folder.join("src"))
                .ok()
                .map(with_slashes)
                .as_deref()
            {
                Some("main.rs") => Some(package.to_owned()),
                Some(below) => (below.strip_prefix("bin/"))
                    .and_then(|it| it.strip_suffix("/main.rs").or(it.strip_suffix(".rs")))
                    .filter(|it| !it.contains('/'))
                    .map(str::to_owned),
                None => None,
            };
            if let Some(name) = name {
                own.entry(path.clone()).or_insert(name);
            }
        }
        let member = (!folder.as_os_str().is_empty()).then(|| package.to_owned());
        binaries.extend(
            own.into_iter()
                .map(|(path, name)| (path, name, member.clone())),
        );
    }
    let likeness = |(path, name, _): &&(PathBuf, String, Option<String>)| {
        let text = sources.get(path).map_or("", String::as_str);
        let runs_one = ["Controller::", "controller::run", "kube::runtime"]
            .iter()
            .any(|it| text.contains(it));
        (
            runs_one,
            !name.contains("crd"),
            is_named_like_one(name),
            path.ends_with("src/main.rs"),
        )
    };
    let (_, name, member) = binaries.iter().max_by_key(likeness)?;
    let package = member.iter().flat_map(|it| ["--package", it]);
    let words = Vec::from_iter(package.chain(["--bin", name]));
    Some(match (binaries.len(), member) {
        (1, None) => String::new(),
        _ => format!(" {}", shell_line(words)),
    })
}

/// With the files that have handlers. Those in a package are given as modules, which they may
/// need to be for their imports.
fn kopf(root: &Path) -> Option<String> {
    let files = files(root, "py");
    let is_a_handler = |line: &str| {
        let decorators = ["@kopf.on.", "@kopf.timer", "@kopf.daemon", "@kopf.index"];
        decorators.iter().any(|it| line.starts_with(it))
    };
    let mut words =
        Vec::from(["kopf", "run", "--standalone", "--all-namespaces"].map(str::to_owned));
    let (bare, mut folders) = (words.len(), Vec::new());
    for (path, _) in files
        .iter()
        .filter(|(_, text)| text.lines().any(is_a_handler))
    {
        let is_a_package = |folder: &&Path| {
            !folder.as_os_str().is_empty() && files.contains_key(&folder.join("__init__.py"))
        };
        // A plugin is loaded by whatever it belongs to.
        if path.components().any(|it| it.as_os_str() == "plugins") {
            continue;
        }
        match path
            .ancestors()
            .skip(1)
            .take_while(is_a_package)
            .last()
            .and_then(Path::parent)
        {
            Some(top) => {
                let module = with_slashes(&path.strip_prefix(top).ok()?.with_extension(""));
                words.extend([
                    "-m".to_owned(),
                    module.trim_end_matches("/__init__").replace('/', "."),
                ]);
                folders.push(
                    with_slashes(&Path::new(".").join(top))
                        .trim_end_matches('/')
                        .to_owned(),
                );
            }
            None => words.push(with_slashes(&Path::new(".").join(path))),
        }
    }
    folders.dedup();
    let search =
        (!folders.is_empty()).then(|| format!("PYTHONPATH={} ", shell_line([&*folders.join(":")])));
    (words.len() > bare)
        .then(|| search.unwrap_or_default() + &shell_line(words.iter().map(String::as_str)))
}
