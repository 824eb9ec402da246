//! Files and folders, as bare words or in kubectl's way.

use std::path::{Path, PathBuf};

#[derive(clap::Args, Debug)]
pub(crate) struct Paths {
    /// Files and folders; - is standard input [default: .]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The same as PATH (repeatable)
    #[arg(short, long, value_name = "PATH")]
    filename: Vec<PathBuf>,
    #[command(flatten)]
    _recursive: Recursive,
}

/// kubectl's flag. Folders are read whole in any case.
#[derive(clap::Args, Debug)]
pub(crate) struct Recursive {
    #[arg(short = 'R', long = "recursive", hide = true)]
    _recursive: bool,
}

impl Paths {
    pub(crate) fn first(&self) -> Option<&Path> {
        self.paths
            .first()
            .or(self.filename.first())
            .map(PathBuf::as_path)
    }

    pub(crate) fn given(&self) -> Vec<PathBuf> {
        [&*self.paths, &self.filename].concat()
    }

    pub(crate) fn or_this_folder(&self) -> Vec<PathBuf> {
        match self.first() {
            Some(_) => self.given(),
            None => vec![".".into()],
        }
    }
}
