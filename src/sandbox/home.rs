//! A home folder for the operator, in which `~/.kube/config` leads to the sandbox. All else in it
//! is a link to the user's own, so that their tools and settings are found.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use crate::os;

const KUBE: &str = ".kube";

/// Where tools keep what they download and compile, by default. They are told the real folders:
/// one that is new would go with the sandbox, and another path to the same sources is a cache miss.
const CACHES: [(&str, &str); 9] = [
    ("CARGO_HOME", ".cargo"),
    ("GOPATH", "go"),
    ("GRADLE_USER_HOME", ".gradle"),
    ("PYENV_ROOT", ".pyenv"),
    ("RUSTUP_HOME", ".rustup"),
    ("XDG_CACHE_HOME", ".cache"),
    ("XDG_CONFIG_HOME", ".config"),
    ("XDG_DATA_HOME", ".local/share"),
    ("XDG_STATE_HOME", ".local/state"),
];

/// Fills `home`, and gives the variables that make it the operator's.
pub(super) fn make(home: &Path, kubeconfig: &Path) -> io::Result<Vec<(&'static str, PathBuf)>> {
    fs::create_dir_all(home.join(KUBE))?;
    fs::copy(kubeconfig, home.join(KUBE).join("config"))?;
    let mut variables = vec![("HOME", home.to_owned())];
    let Some(own) = env::home_dir() else {
        return Ok(variables);
    };
    // A user in a container may have a home that does not exist.
    for entry in fs::read_dir(&own).into_iter().flatten() {
        let entry = entry?;
        if entry.file_name() != KUBE {
            os::link(&entry.path(), &home.join(entry.file_name()))?;
        }
    }
    let unset = CACHES.into_iter().filter(|(name, _)| !is_set(name));
    variables.extend(unset.map(|(name, folder)| (name, own.join(folder))));
    Ok(variables)
}

/// In the environment, or with `go env -w`, which the environment would override.
fn is_set(variable: &str) -> bool {
    let of_go = env::var_os("GOENV").map(PathBuf::from);
    let of_go = of_go.or_else(|| Some(dirs::config_dir()?.join("go/env")));
    let settings = of_go.and_then(|file| fs::read_to_string(file).ok());
    let is_its = |line: &str| {
        line.split_once('=')
            .is_some_and(|(name, _)| name == variable)
    };
    env::var_os(variable).is_some_and(|value| !value.is_empty())
        || settings.is_some_and(|it| it.lines().any(is_its))
}

/// The user's own kubeconfig, if a command line spells its path out. That is what is left of
/// `$KUBECONFIG` or `$HOME/.kube/config` between double quotes.
pub(crate) fn own_kubeconfig_in(line: &str) -> Option<PathBuf> {
    let named = env::var_os("KUBECONFIG").unwrap_or_default();
    let named = env::split_paths(&named).filter(|path| path.is_file());
    let words = Vec::from_iter(line.split(|c: char| c.is_whitespace() || "=:'\"".contains(c)));
    let is_spelt = |path: &PathBuf| match path.is_absolute() {
        true => line.contains(&*path.to_string_lossy()),
        false => words.contains(&&*path.to_string_lossy()),
    };
    named
        .chain(env::home_dir().map(|home| home.join(KUBE)))
        .find(is_spelt)
}
