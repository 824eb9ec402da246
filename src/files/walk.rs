//! Finds the manifests and the code in a folder. However many links lead to a folder, it is listed once.
//!
//! `ignore::WalkBuilder` is slower, lists a folder again for each link to it, and heeds a `.ignore`
//! above the repository. So only its patterns are used.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::fs::{self, FileType};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use ignore::WalkBuilder;
use rayon::prelude::*;

use super::excludes::Excludes;
use super::gitignore::{IgnoreFiles, is_repository};
use super::layout::{self, Layout};
use super::{kustomize, markers, template};
use crate::analysis::model::{Problem, Purpose};

const EXTENSIONS: [&str; 3] = ["yaml", "yml", "json"];

fn is_manifest(path: &Path) -> bool {
    let is_known = |extension: &OsStr| {
        EXTENSIONS
            .iter()
            .any(|known| extension.eq_ignore_ascii_case(known))
    };
    path.extension().is_some_and(is_known) || kustomize::is_kustomization(path)
}

pub(super) struct Entry {
    /// The way to it from the path that the user gave.
    pub(super) shown: PathBuf,
    /// Absolute, and with no link in it.
    pub(super) real: PathBuf,
    pub(super) layout: Layout,
}

type Folder = (Entry, IgnoreFiles);

#[derive(Default)]
pub(super) struct Found {
    pub(super) files: Vec<Entry>,
    pub(super) problems: Vec<Problem>,
}

#[derive(Default)]
struct Entries {
    files: Vec<Entry>,
    folders: Vec<Folder>,
}

impl Entries {
    fn append(&mut self, other: Self) {
        self.files.extend(other.files);
        self.folders.extend(other.folders);
    }
}

/// What one folder holds itself, and what its links lead to.
#[derive(Default)]
struct Listing {
    direct: Entries,
    linked: Entries,
}

/// The manifests and the code below `root`. Whoever names a folder wants it read, so ignore files that would
/// hide all that is in it, as `dist/*` does, do not count.
pub(super) fn folder(root: &Path, excludes: &Excludes) -> io::Result<Found> {
    let real = root.canonicalize()?;
    let ignore_files = IgnoreFiles::down_to(&real);
    let hides = |extension: &str| {
        !is_repository(&real) && ignore_files.ignore(&real.join(format!("~.{extension}")), false)
    };
    let walk = |ignore_files| {
        let start = Entry {
            shown: root.to_owned(),
            real: real.clone(),
            layout: Layout::at_start(&real),
        };
        Walk {
            root,
            excludes,
            heeds_ignore_files: true,
        }
        .from((start, ignore_files))
    };
    if !hides("yaml") {
        let found = walk(ignore_files.clone());
        if found.files.iter().any(|it| is_manifest(&it.shown)) || !EXTENSIONS.into_iter().any(hides)
        {
            return Ok(found);
        }
    }
    Ok(walk(IgnoreFiles::default()))
}

/// The same with no ignore file heeded. People keep their dumps out of git.
pub(super) fn whole_folder(root: &Path) -> io::Result<Found> {
    let start = Entry {
        shown: root.to_owned(),
        real: root.canonicalize()?,
        layout: Layout::default(),
    };
    let walk = Walk {
        root,
        excludes: &Excludes::default(),
        heeds_ignore_files: false,
    };
    Ok(walk.from((start, IgnoreFiles::default())))
}

struct Walk<'a> {
    root: &'a Path,
    excludes: &'a Excludes,
    heeds_ignore_files: bool,
}

impl Walk<'_> {
    /// Links are followed last, so that of several ways to a file the one without a link is kept.
    fn from(&self, start: Folder) -> Found {
        let (mut direct, mut linked) = (Entries::default(), Entries::default());
        let (mut pending, mut listed, mut problems) = (vec![start], HashSet::new(), Vec::new());
        while !pending.is_empty() {
            pending.retain(|(folder, _)| listed.insert(folder.real.clone().into_os_string()));
            let listings: Vec<_> = pending.par_iter().map(|folder| self.list(folder)).collect();
            for ((folder, _), listing) in pending.into_iter().zip(listings) {
                match listing {
                    Ok(listing) => {
                        direct.append(listing.direct);
                        linked.append(listing.linked);
                    }
                    Err(error) if error.kind() == ErrorKind::NotFound => {}
                    Err(error) => {
                        problems.push(Problem::new(format!("{}: {error}", folder.shown.display())));
                    }
                }
            }
            pending = std::mem::take(match direct.folders.is_empty() {
                true => &mut linked.folders,
                false => &mut direct.folders,
            });
        }
        let mut files = direct.files;
        if !linked.files.is_empty() {
            let mut seen = HashSet::new();
            files.extend(linked.files);
            files.retain(|file| seen.insert(file.real.clone()));
        }
        files.sort_by(|a, b| a.shown.as_os_str().cmp(b.shown.as_os_str()));
        Found { files, problems }
    }

    fn list(&self, (folder, above): &Folder) -> io::Result<Listing> {
        let entries = fs::read_dir(&folder.real)?.map(|entry| {
            let entry = entry?;
            Ok((entry.file_name(), entry.file_type()?))
        });
        let mut entries: Vec<(OsString, FileType)> = entries.collect::<io::Result<_>>()?;
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        let has_own = self.heeds_ignore_files
            && folder.shown != self.root
            && entries.iter().any(|(name, _)| IgnoreFiles::come_with(name));
        let ignore_files = if has_own {
            above.clone().and_those_of(&folder.real)
        } else {
            above.clone()
        };
        let mut listing = Listing::default();
        let layout = folder
            .layout
            .listing(&folder.real, entries.iter().map(|(name, _)| &**name));
        let folders = entries.iter().filter(|(_, kind)| kind.is_dir());
        let has_environments = layout::has_environments(folders.map(|(name, _)| &**name));
        let is_wanted_too = |path: &Path| {
            layout.purpose != Purpose::TestData
                && (markers::is_code(path) || template::has_template_ending(path))
        };
        for (name, own_type) in entries {
            let (shown, here) = (folder.shown.join(&name), folder.real.join(&name));
            // A broken link is passed over, as there is no file to judge.
            let target = || Some((here.canonicalize().ok()?, here.metadata().ok()?.file_type()));
            let target = own_type.is_symlink().then(target).flatten();
            let kind = target.as_ref().map_or(own_type, |(_, kind)| *kind);
            let is_wanted = kind.is_dir() && name != ".git"
                || kind.is_file() && (is_manifest(&shown) || is_wanted_too(&shown));
            if !is_wanted || ignore_files.ignore(&here, kind.is_dir()) {
                continue;
            }
            let real = target.map_or(here, |(real, _)| real);
            if self
                .excludes
                .covers(&shown, &real, self.root, kind.is_dir())
            {
                continue;
            }
            let layout = layout.of(&folder.real, &name, kind.is_dir(), has_environments);
            let entry = Entry {
                shown,
                real,
                layout,
            };
            let entries = match own_type.is_symlink() {
                true => &mut listing.linked,
                false => &mut listing.direct,
            };
            match kind.is_dir() {
                true => entries.folders.push((entry, ignore_files.clone())),
                false => entries.files.push(entry),
            }
        }
        Ok(listing)
    }
}

/// The files that `kubectl -f` reads for a path: no ignore files apply, and subfolders count
/// only when `recursive`. What cannot be opened is returned, to be reported when it is read.
pub(crate) fn files_as_kubectl_finds(path: &Path, recursive: bool) -> Vec<PathBuf> {
    if !path.is_dir() {
        return vec![path.to_owned()];
    }
    let walk = WalkBuilder::new(path)
        .standard_filters(false)
        .max_depth((!recursive).then_some(1))
        .sort_by_file_name(Ord::cmp)
        .build();
    walk.flatten()
        .map(ignore::DirEntry::into_path)
        .filter(|file| is_manifest(file) && !file.is_dir())
        .collect()
}
