//! Someone who types a page of the manual into a shell, in a clone.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use crate::lab::Lab;
use crate::support::plane::{DEADLINE, tool, wait_for};
use crate::support::run::{Run, Tree, project_file};

/// Each `$` line of the page's console blocks, with the answer that the page shows.
pub fn exchanges(page: &str) -> Vec<(String, String)> {
    let page = project_file(page);
    let blocks = page.split("```console").skip(1);
    let blocks = blocks.map(|block| block.split("\n```").next().unwrap());
    let exchanges = blocks
        .flat_map(|block| block.split("\n$ ").skip(1))
        .map(|exchange| exchange.split_once('\n').unwrap_or((exchange, "")));
    exchanges
        .map(|(line, shown)| (line.to_owned(), shown.to_owned()))
        .collect()
}

/// Whether `answer` is what the page shows, where `...` stands for anything.
pub fn matches(shown: &str, answer: &str) -> bool {
    let squeeze = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let pieces = Vec::from_iter(
        shown
            .split("...")
            .map(|piece| regex::escape(&squeeze(piece))),
    );
    let pattern = regex::Regex::new(&format!("^{}$", pieces.join(".*"))).unwrap();
    pattern.is_match(&squeeze(answer))
}

pub struct Reader {
    home: Tree,
    /// Its kubeconfig is the only one that the shell ever has.
    pub lab: Lab,
    folder: PathBuf,
}

impl Reader {
    pub fn new() -> Self {
        let home = Tree::new().with("clone/.git/HEAD", "");
        let folder = home.path("clone");
        let mut copy = Command::new("cp");
        copy.current_dir(env!("CARGO_MANIFEST_DIR"));
        copy.args(["-R", "docs", "examples"])
            .arg(&folder)
            .run("")
            .exits(0);
        Self {
            home,
            lab: Lab::new(),
            folder,
        }
    }

    pub fn type_in(&mut self, line: &str) -> String {
        let programs = [env!("CARGO_BIN_EXE_scalecheck").into(), tool("kubectl")];
        let folders = programs.iter().map(|it| it.parent().unwrap());
        let path = std::env::join_paths(folders.chain(["/usr/bin", "/bin"].map(Path::new)));
        let ran = Command::new("/bin/sh")
            .args(["-c", &format!("exec 2>&1; {line}\npwd >\"$WHERE\"")])
            .current_dir(&self.folder)
            .env("WHERE", self.home.path("where"))
            .env("PATH", path.unwrap())
            .env("SCALECHECK_LAB", self.lab.folder())
            .env("KUBECONFIG", self.lab.kubeconfig())
            .env("KUBECACHEDIR", self.home.path("cache"))
            .envs([("KUBERC", "off"), ("NO_COLOR", "1")])
            .env_remove("KUBEBUILDER_ASSETS")
            .env_remove("KUBERNETES_SERVICE_HOST")
            .run("");
        self.folder = self.home.read("where").trim_end().into();
        ran.out
    }

    /// Holds each answer against the page, and returns them all.
    pub fn follow(&mut self, exchanges: &[(String, String)]) -> Vec<String> {
        assert!(!exchanges.is_empty());
        let answers = exchanges.iter().map(|(line, shown)| {
            // A reader looks again while a controller catches up, and does not write again.
            let is_read = ["kubectl get", "scalecheck scan", "scalecheck why"]
                .iter()
                .any(|it| line.starts_with(it));
            let started = Instant::now();
            wait_for(line, || {
                let answer = self.type_in(line);
                let is_shown = matches(shown, &answer);
                let may_catch_up = is_read && started.elapsed() < DEADLINE / 2;
                assert!(
                    is_shown || may_catch_up,
                    "$ {line}\n{answer}\nThe page shows:\n{shown}"
                );
                is_shown.then_some(answer)
            })
        });
        answers.collect()
    }
}
