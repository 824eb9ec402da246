//! Takes programs out of a gzipped tar, or of a conda package: a bzip2 tar, or a zip that holds a zstd tar.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

use rawzip::{RECOMMENDED_BUFFER_SIZE, ZipArchive};
use ruzstd::decoding::StreamingDecoder;

use super::pins::{Pin, Source};
use crate::os;

pub(super) fn unpack(pin: &Pin, archive: File, into: &Path) -> io::Result<()> {
    match pin.source {
        Source::Url(_) => unpack_tar(flate2::read::GzDecoder::new(archive), pin, into)?,
        Source::CondaForge if pin.file.ends_with(".conda") => unpack_conda(archive, pin, into)?,
        Source::CondaForge => unpack_tar(bzip2::read::BzDecoder::new(archive), pin, into)?,
    }
    match pin.programs.iter().find(|name| !into.join(name).is_file()) {
        Some(name) => Err(io::Error::other(format!("it holds no {name}"))),
        None => Ok(()),
    }
}

fn unpack_conda(archive: File, pin: &Pin, into: &Path) -> io::Result<()> {
    let mut buffer = vec![0; RECOMMENDED_BUFFER_SIZE];
    let zip = ZipArchive::from_file(archive, &mut buffer).map_err(io::Error::other)?;
    let mut entries = zip.entries(&mut buffer);
    while let Some(entry) = entries.next_entry().map_err(io::Error::other)? {
        if entry.file_path().as_ref().starts_with(b"pkg-") {
            // The format stores its members as they are.
            let member = zip.get_entry(entry.wayfinder()).map_err(io::Error::other)?;
            let tar = StreamingDecoder::new(BufReader::new(member.reader()));
            unpack_tar(tar.map_err(io::Error::other)?, pin, into)?;
        }
    }
    Ok(())
}

fn unpack_tar(tar: impl Read, pin: &Pin, into: &Path) -> io::Result<()> {
    for entry in tar::Archive::new(tar).entries()? {
        let mut entry = entry?;
        let path = entry.path()?;
        let is_program = |name: &&String| match pin.source {
            // A conda package has other files of the same name, such as completions.
            Source::CondaForge => path == Path::new("bin").join(name),
            Source::Url(_) => entry.header().entry_type().is_file() && path.ends_with(name),
        };
        if let Some(name) = pin.programs.iter().find(is_program) {
            let mut options = File::options();
            let options = os::with_mode(&mut options, 0o755)
                .write(true)
                .create_new(true);
            let mut program = options.open(into.join(name))?;
            io::copy(&mut entry, &mut program)?;
            program.sync_all()?;
        }
    }
    Ok(())
}
