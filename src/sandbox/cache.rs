//! Downloads pinned packages into the user's cache.
//!
//! A package's folder appears in one rename, after its checksum has held and its programs are
//! on disk, so a folder that exists is whole.

use std::env;
use std::fs::{self, File};
use std::io::{self, BufReader, Read, Seek, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use rattler_conda_types::{Channel, ChannelConfig, Subdir};
use rattler_digest::{HashingWriter, Sha256, parse_digest_from_hex};
use reqwest::Url;

use super::pins::{Package, Pin};
use super::with_causes;
use crate::term;

const CACHE_VARIABLE: &str = "SCALECHECK_CACHE";
const MIRROR_VARIABLE: &str = "SCALECHECK_CONDA_MIRROR";

/// Several times the largest pinned archive; it keeps a wrong server from filling the disk.
const LARGEST_ARCHIVE: u64 = 512 << 20;

#[derive(Debug, thiserror::Error)]
pub(crate) enum FetchError {
    #[error(
        "no {program} is pinned for {} on {}",
        env::consts::OS,
        env::consts::ARCH
    )]
    Platform { program: String },
    #[error("there is no cache folder: set HOME or {CACHE_VARIABLE}")]
    NoCache,
    #[error("{MIRROR_VARIABLE} is not the URL of a conda channel")]
    Mirror,
    #[error("cannot download {file}: {cause}")]
    Download { file: &'static str, cause: String },
    #[error("the download of {file} does not have its pinned checksum, and was thrown away")]
    Checksum { file: &'static str },
    #[error("cannot put {file} into {}: {cause}", cache.display())]
    Store {
        file: &'static str,
        cache: PathBuf,
        cause: io::Error,
    },
}

/// The folder that holds the package's programs, downloaded if need be.
pub(super) async fn fetch(package: Package) -> Result<PathBuf, FetchError> {
    let programs = package.programs();
    let pin = Subdir::current()
        .and_then(|platform| package.pin(platform))
        .ok_or_else(|| FetchError::Platform {
            program: programs.join(" or "),
        })?;
    let cache = root()?.join(pin.platform.as_str());
    let name = pin
        .file
        .trim_end_matches(".conda")
        .trim_end_matches(".tar.bz2");
    let folder = cache.join(name);
    let is_whole = || programs.iter().all(|name| folder.join(name).is_file());
    if is_whole() {
        return Ok(folder);
    }

    let store = |cause| FetchError::Store {
        file: pin.file,
        cache: cache.clone(),
        cause,
    };
    fs::create_dir_all(&cache).map_err(store)?;
    let lock = File::create(cache.join(format!("{name}.lock"))).map_err(store)?;
    let _lock = off_thread(move || lock.lock().map(|()| lock))
        .await
        .map_err(store)?;
    // Whoever held the lock was downloading the same package.
    if is_whole() {
        return Ok(folder);
    }

    // The file has no name, so nothing is left of it however this process ends.
    let archive = tempfile::tempfile_in(&cache).map_err(store)?;
    let archive = download(pin, archive, store).await?;
    let (partial, whole) = (cache.join(format!("{name}.partial")), folder.clone());
    off_thread(move || {
        remove_if_there(&partial)?;
        fs::create_dir(&partial)?;
        unpack(pin, archive, programs, &partial)?;
        remove_if_there(&whole)?;
        fs::rename(&partial, &whole)
    })
    .await
    .map_err(store)?;
    Ok(folder)
}

fn root() -> Result<PathBuf, FetchError> {
    env::var_os(CACHE_VARIABLE)
        .filter(|folder| !folder.is_empty())
        .map(PathBuf::from)
        .or_else(|| Some(dirs::cache_dir()?.join("scalecheck")))
        .and_then(|folder| std::path::absolute(folder).ok())
        .ok_or(FetchError::NoCache)
}

fn address(pin: Pin) -> Result<Url, FetchError> {
    let channel = match env::var(MIRROR_VARIABLE) {
        Ok(mirror) if !mirror.is_empty() => Url::parse(&mirror)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"))
            .map(Channel::from_url)
            .ok_or(FetchError::Mirror)?,
        _ => Channel::from_name(
            "conda-forge",
            &ChannelConfig::default_with_root_dir(PathBuf::from("/")),
        ),
    };
    let platform = channel.platform_url(pin.platform);
    platform.join(pin.file).map_err(|_| FetchError::Mirror)
}

async fn download(
    pin: Pin,
    into: File,
    store: impl Fn(io::Error) -> FetchError,
) -> Result<File, FetchError> {
    // A mirror's address may hold a password.
    let failed = |error: reqwest::Error| FetchError::Download {
        file: pin.file,
        cause: with_causes(&error.without_url()),
    };
    let address = address(pin)?;
    let client = reqwest::Client::builder()
        .user_agent(concat!("scalecheck/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(Duration::from_secs(20))
        .read_timeout(Duration::from_secs(60))
        .build()
        .map_err(failed)?;
    term::say(format_args!("downloading {}", pin.file));
    let response = client.get(address).send().await;
    let mut response = response
        .and_then(|r| r.error_for_status())
        .map_err(failed)?;

    let bar = progress_bar(response.content_length());
    let mut writer = HashingWriter::<_, Sha256>::new(into);
    while let Some(chunk) = response.chunk().await.map_err(failed)? {
        writer.write_all(&chunk).map_err(&store)?;
        bar.inc(chunk.len() as u64);
        if bar.position() > LARGEST_ARCHIVE {
            break;
        }
    }
    let (mut archive, sha256) = writer.finalize();
    if parse_digest_from_hex::<Sha256>(pin.sha256) != Some(sha256) {
        return Err(FetchError::Checksum { file: pin.file });
    }
    archive.rewind().map_err(store)?;
    Ok(archive)
}

/// Drawn on a terminal only, and wiped when dropped.
fn progress_bar(length: Option<u64>) -> ProgressBar {
    let style = ProgressStyle::with_template("{bar:40} {bytes} of {total_bytes}, {eta} left");
    length
        .map_or_else(ProgressBar::no_length, ProgressBar::new)
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
}

fn unpack(pin: Pin, archive: File, programs: &[&str], into: &Path) -> io::Result<()> {
    let archive = BufReader::new(archive);
    let keep = |path: PathBuf, content: &mut dyn Read| -> io::Result<()> {
        if let Some(name) = programs.iter().find(|n| path == Path::new("bin").join(n)) {
            let mut options = File::options();
            let options = options.write(true).create_new(true).mode(0o755);
            let mut program = options.open(into.join(name))?;
            io::copy(content, &mut program)?;
            program.sync_all()?;
        }
        Ok(())
    };
    if pin.file.ends_with(".conda") {
        let tar = rattler_package_streaming::seek::stream_conda_content(archive);
        for entry in tar.map_err(io::Error::other)?.entries()? {
            let mut entry = entry?;
            keep(entry.path()?.into_owned(), &mut entry)?;
        }
    } else {
        for entry in rattler_package_streaming::read::stream_tar_bz2(archive).entries()? {
            let mut entry = entry?;
            keep(entry.path()?.into_owned(), &mut entry)?;
        }
    }
    match programs.iter().find(|name| !into.join(name).is_file()) {
        Some(name) => Err(io::Error::other(format!("it holds no {name}"))),
        None => Ok(()),
    }
}

fn remove_if_there(folder: &Path) -> io::Result<()> {
    match fs::remove_dir_all(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        other => other,
    }
}

async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> io::Result<T> {
    tokio::task::spawn_blocking(work).await?
}
