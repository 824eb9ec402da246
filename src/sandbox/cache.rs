//! Downloads pinned packages into the user's cache.
//!
//! A package's folder appears in one rename, after its checksum has held and its programs are
//! on disk. They are verified at each use, and fetched again if they have changed.

use std::env;
use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use rattler_conda_types::{Channel, ChannelConfig};
use reqwest::Url;
use ring::digest;

use super::archive;
use super::checksums::{self, State};
use super::pins::{Pin, Source};
use super::platform::Platform;
use crate::cluster::describe;

const CACHE_VARIABLE: &str = "SCALECHECK_CACHE";
const MIRROR_VARIABLE: &str = "SCALECHECK_CONDA_MIRROR";

/// Well above the largest pinned archive; it keeps a wrong server from filling the disk.
const LARGEST_ARCHIVE: u64 = 1 << 30;

/// Takes the bytes that have come, and how many there will be.
pub(crate) type DownloadProgress = Box<dyn Fn(u64, Option<u64>)>;
/// Is told the name of each file that starts to download.
pub(super) type OnDownload = fn(&str) -> DownloadProgress;

#[derive(Debug, thiserror::Error)]
pub(crate) enum FetchError {
    #[error(
        "no download is pinned for {} on {}",
        env::consts::OS,
        env::consts::ARCH
    )]
    Platform,
    #[error("there is no cache folder: set HOME or {CACHE_VARIABLE}")]
    NoCache,
    #[error("{MIRROR_VARIABLE} is not the URL of a conda channel")]
    Mirror,
    #[error("cannot download {file}: {cause}")]
    Download { file: String, cause: String },
    #[error("the download of {file} does not have its pinned checksum, and was thrown away")]
    Checksum { file: String },
    #[error("a program in {} is damaged, and: {cause}", folder.display())]
    Damaged { folder: PathBuf, cause: Box<Self> },
    #[error("cannot put {file} into {}: {cause}", cache.display())]
    Store {
        file: String,
        cache: PathBuf,
        cause: io::Error,
    },
}

/// The folder that holds the package's programs, downloaded if need be.
pub(super) async fn fetch(pin: Pin, on_download: OnDownload) -> Result<PathBuf, FetchError> {
    let platform = Platform::this().ok_or(FetchError::Platform)?.conda_name();
    let cache = root()?.join(platform);
    let folder = cache.join(pin.name());
    let installed = install(&pin, platform, &cache, on_download);
    match checksums::state(&folder, &pin.programs) {
        State::Whole => {}
        State::Absent => installed.await?,
        State::Damaged => installed.await.map_err(|cause| FetchError::Damaged {
            folder: folder.clone(),
            cause: cause.into(),
        })?,
    }
    Ok(folder)
}

async fn install(
    pin: &Pin,
    platform: &str,
    cache: &Path,
    on_download: OnDownload,
) -> Result<(), FetchError> {
    let name = pin.name();
    let store = |cause| FetchError::Store {
        file: pin.file.clone(),
        cache: cache.to_owned(),
        cause,
    };
    fs::create_dir_all(cache).map_err(store)?;
    let lock = File::create(cache.join(format!("{name}.lock"))).map_err(store)?;
    let _lock = off_thread(move || lock.lock().map(|()| lock))
        .await
        .map_err(store)?;
    // Whoever held the lock was downloading the same package.
    if checksums::state(&cache.join(name), &pin.programs) == State::Whole {
        return Ok(());
    }

    // The file has no name, so nothing is left of it however this process ends.
    let archive = tempfile::tempfile_in(cache).map_err(store)?;
    let archive = download(pin, platform, archive, on_download, store).await?;
    let contents = pin.clone();
    let (partial, whole) = (cache.join(format!("{name}.partial")), cache.join(name));
    off_thread(move || {
        remove_if_there(&partial)?;
        fs::create_dir(&partial)?;
        archive::unpack(&contents, archive, &partial)?;
        checksums::record(&partial, &contents.programs)?;
        remove_if_there(&whole)?;
        fs::rename(&partial, &whole)
    })
    .await
    .map_err(store)
}

fn root() -> Result<PathBuf, FetchError> {
    env::var_os(CACHE_VARIABLE)
        .filter(|folder| !folder.is_empty())
        .map(PathBuf::from)
        .or_else(|| Some(dirs::cache_dir()?.join("scalecheck")))
        .and_then(|folder| std::path::absolute(folder).ok())
        .ok_or(FetchError::NoCache)
}

fn address(pin: &Pin, platform: &str) -> Result<Url, FetchError> {
    if let Source::Url(url) = &pin.source {
        return Url::parse(url).map_err(|error| FetchError::Download {
            file: pin.file.clone(),
            cause: error.to_string(),
        });
    }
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
    let address = channel
        .base_url
        .url()
        .join(&format!("{platform}/{}", pin.file));
    address.map_err(|_| FetchError::Mirror)
}

async fn download(
    pin: &Pin,
    platform: &str,
    mut into: File,
    on_download: OnDownload,
    store: impl Fn(io::Error) -> FetchError,
) -> Result<File, FetchError> {
    // A mirror's address may hold a password.
    let failed = |error: reqwest::Error| FetchError::Download {
        file: pin.file.clone(),
        cause: describe(&error.without_url()),
    };
    let address = address(pin, platform)?;
    let client = reqwest::Client::builder()
        .user_agent(concat!("scalecheck/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(Duration::from_secs(20))
        .read_timeout(Duration::from_secs(60))
        .build()
        .map_err(failed)?;
    let progress = on_download(&pin.file);
    let response = client.get(address).send().await;
    let mut response = response
        .and_then(|r| r.error_for_status())
        .map_err(failed)?;

    let (mut done, total) = (0, response.content_length());
    let mut sum = digest::Context::new(pin.algorithm());
    while let Some(chunk) = response.chunk().await.map_err(failed)? {
        sum.update(&chunk);
        into.write_all(&chunk).map_err(&store)?;
        done += chunk.len() as u64;
        progress(done, total);
        if done > LARGEST_ARCHIVE {
            break;
        }
    }
    let sum = sum.finish();
    let digits = sum.as_ref().iter().map(|byte| format!("{byte:02x}"));
    if digits.collect::<String>() != pin.checksum {
        return Err(FetchError::Checksum {
            file: pin.file.clone(),
        });
    }
    into.rewind().map_err(store)?;
    Ok(into)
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
