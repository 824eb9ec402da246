//! Takes programs out of a conda package: a bzip2 tar, or a zip that holds a zstd tar.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use rawzip::{RECOMMENDED_BUFFER_SIZE, ZipArchive};
use ruzstd::decoding::StreamingDecoder;

use super::Pin;

pub(super) fn unpack(pin: &Pin, archive: File, into: &Path) -> io::Result<()> {
    if pin.file.ends_with(".conda") {
        unpack_conda(archive, &pin.programs, into)?;
    } else {
        unpack_tar(bzip2::read::BzDecoder::new(archive), &pin.programs, into)?;
    }
    match pin.programs.iter().find(|name| !into.join(name).is_file()) {
        Some(name) => Err(io::Error::other(format!("it holds no {name}"))),
        None => Ok(()),
    }
}

fn unpack_conda(archive: File, programs: &[String], into: &Path) -> io::Result<()> {
    let mut buffer = vec![0; RECOMMENDED_BUFFER_SIZE];
    let zip = ZipArchive::from_file(archive, &mut buffer).map_err(io::Error::other)?;
    let mut entries = zip.entries(&mut buffer);
    while let Some(entry) = entries.next_entry().map_err(io::Error::other)? {
        if entry.file_path().as_ref().starts_with(b"pkg-") {
            // The format stores its members as they are.
            let member = zip.get_entry(entry.wayfinder()).map_err(io::Error::other)?;
            let tar = StreamingDecoder::new(BufReader::new(member.reader()));
            unpack_tar(tar.map_err(io::Error::other)?, programs, into)?;
        }
    }
    Ok(())
}

fn unpack_tar(tar: impl Read, programs: &[String], into: &Path) -> io::Result<()> {
    for entry in tar::Archive::new(tar).entries()? {
        let mut entry = entry?;
        let path = entry.path()?;
        if let Some(name) = programs
            .iter()
            .find(|name| path == Path::new("bin").join(name))
        {
            let mut options = File::options();
            let options = options.write(true).create_new(true).mode(0o755);
            let mut program = options.open(into.join(name))?;
            io::copy(&mut entry, &mut program)?;
            program.sync_all()?;
        }
    }
    Ok(())
}
