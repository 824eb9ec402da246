//! kubectl's habits: each works, or its error names the right form.

use std::ffi::OsString;

use clap::builder::StyledStr;
use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{Command, Error};

/// Moves the command's name before any flags that precede it, as in `-n shop why hpa/web`.
pub(super) fn command_first(cli: &Command, mut words: Vec<OsString>) -> Vec<OsString> {
    let mut place = 1;
    while let Some(word) = words.get(place).map(|word| word.to_string_lossy()) {
        if cli.find_subcommand(&*word).is_some() {
            words[1..=place].rotate_right(1);
            break;
        }
        if !word.starts_with('-') || ["--", "-h", "--help", "-V", "--version"].contains(&&*word) {
            break;
        }
        place += if takes_next_word(cli, &word) { 2 } else { 1 };
    }
    words
}

fn takes_next_word(cli: &Command, word: &str) -> bool {
    let mut flags = cli.get_subcommands().flat_map(Command::get_arguments);
    flags.any(|flag| {
        let is_named = flag
            .get_long()
            .is_some_and(|long| word == format!("--{long}"))
            || flag
                .get_short()
                .is_some_and(|short| word == format!("-{short}"));
        is_named && flag.get_action().takes_values() && !flag.is_require_equals_set()
    })
}

/// Puts the right form in place of clap's guess, which goes by spelling alone.
pub(super) fn advise(mut error: Error, words: &[OsString]) -> Error {
    let text = |kind| match error.get(kind) {
        Some(ContextValue::String(text)) => text.as_str(),
        _ => "",
    };
    let command = words.get(1).and_then(|word| word.to_str());
    let (command, flag) = (command.unwrap_or_default(), text(ContextKind::InvalidArg));
    let is_log_level = |word: &OsString| {
        let word = word.to_str().unwrap_or_default();
        let level = ["-v=", "--v=", "-v"]
            .iter()
            .find_map(|it| word.strip_prefix(it));
        word == "--v" || level.is_some_and(|level| level.parse::<u8>().is_ok())
    };
    let tip = match error.kind() {
        ErrorKind::InvalidSubcommand if command != "lab" => {
            for_command(text(ContextKind::InvalidSubcommand))
        }
        ErrorKind::UnknownArgument | ErrorKind::TooManyValues if words.iter().any(is_log_level) => {
            Some(
                "there are no log levels. Where a command has -v, it takes no number, and shows notes",
            )
        }
        ErrorKind::UnknownArgument => for_flag(command, flag),
        ErrorKind::InvalidValue if flag.starts_with("--output") && command != "scale" => {
            for_format(text(ContextKind::InvalidValue))
        }
        _ => None,
    };
    if let Some(tip) = tip {
        error.remove(ContextKind::SuggestedSubcommand);
        error.remove(ContextKind::SuggestedArg);
        error.remove(ContextKind::SuggestedValue);
        error.remove(ContextKind::Usage);
        let tips = ContextValue::StyledStrs(vec![StyledStr::from(tip)]);
        error.insert(ContextKind::Suggested, tips);
    }
    error
}

fn for_command(word: &str) -> Option<&'static str> {
    Some(match word {
        "get" | "list" | "ls" | "status" | "top" => {
            "`scalecheck why hpa` lists HPAs with their state, and `scalecheck scan` judges a whole cluster"
        }
        "describe" | "debug" | "events" | "logs" => {
            "`scalecheck why TYPE/NAME` says whether one object scales, and if not, why not"
        }
        "explain" => {
            "`scalecheck rules RULE` explains a rule, and `scalecheck why TYPE/NAME` an object"
        }
        "apply" | "create" => {
            "`scalecheck check PATH` judges files, and `scalecheck prove PATH` applies them to a throwaway control plane"
        }
        "lint" | "validate" | "test" => "`scalecheck check PATH` judges files",
        "edit" | "patch" => {
            "`scalecheck fix PATH` prints the fix for a CRD, and --write applies it"
        }
        "drain" | "cordon" => "`scalecheck why node/NAME` says what would block a drain",
        "api-resources" => "`scalecheck scan` lists the custom types that scale",
        "auth" => "`scalecheck role` prints the rights that scalecheck needs",
        "config" => "choose a cluster with --kubeconfig or --context, as in kubectl",
        _ if word.ends_with(".yaml") || word.ends_with(".yml") || word.starts_with(['.', '/']) => {
            "to judge files, write `scalecheck check PATH`"
        }
        _ if word.contains('/') => {
            "write `scalecheck why TYPE/NAME` for an object, or `scalecheck check PATH` for files"
        }
        _ => return None,
    })
}

fn for_flag(command: &str, flag: &str) -> Option<&'static str> {
    Some(match (command, flag) {
        (
            "check" | "fix" | "diff",
            "-A" | "--all-namespaces" | "--context" | "--kubeconfig" | "-l" | "--selector",
        ) => "this command reads files. To judge a cluster, write `scalecheck scan`",
        ("scan" | "watch", "-f" | "--filename" | "-k" | "--kustomize") => {
            "this command asks a cluster. To judge files, write `scalecheck check PATH`"
        }
        ("why", "-k" | "--kustomize") => {
            "write `kubectl kustomize DIR | scalecheck why -f - TYPE/NAME`"
        }
        ("diff", "-f" | "--filename") => {
            "write `scalecheck diff BEFORE AFTER`, with two files or folders"
        }
        ("why", "-l" | "--selector") => {
            "`scalecheck scan -l SELECTOR` judges the objects with these labels"
        }
        ("scan" | "why", "--all") => {
            "with no name, every object is judged. -A adds every namespace"
        }
        ("scale", "-A" | "--all-namespaces") => {
            "scale one namespace at a time, with -n NAMESPACE and --all"
        }
        ("scan" | "why", "-w" | "--watch") => {
            "`scalecheck watch` keeps scanning, and logs each change"
        }
        ("fix", "--dry-run") => "without --write, fix prints the change and writes nothing",
        ("check" | "scan" | "why", "--dry-run") => "this command never changes anything",
        ("policy" | "role", "-o" | "--output") => "this command always prints YAML",
        (
            "check" | "scan" | "why",
            "--no-headers" | "--sort-by" | "--show-labels" | "--field-selector" | "--template",
        ) => PICK_FIELDS,
        _ => return None,
    })
}

const PICK_FIELDS: &str = "to pick or sort fields, pipe `-o json` to jq";

fn for_format(format: &str) -> Option<&'static str> {
    match format.split('=').next()? {
        "yaml" => Some("write `-o json`: every YAML reader takes JSON too"),
        "name" | "jsonpath" | "jsonpath-as-json" | "custom-columns" | "go-template" => {
            Some(PICK_FIELDS)
        }
        _ => None,
    }
}
