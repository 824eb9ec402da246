//! Tells whether the programs in a folder of the cache are still as they were unpacked.

use std::fs::{self, File};
use std::io::{self, BufReader};
use std::path::Path;

use crate::os;

const RECORD: &str = "checksums";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum State {
    Whole,
    Absent,
    Damaged,
}

/// A CRC finds damage, and takes a small part of the time that a control plane needs to start.
fn line(folder: &Path, program: &str) -> io::Result<String> {
    let file = File::open(folder.join(program))?;
    let runs = os::is_executable(&file.metadata()?);
    let mut sum = flate2::CrcWriter::new(io::sink());
    let length = io::copy(&mut BufReader::with_capacity(1 << 20, file), &mut sum)?;
    let sum = sum.crc().sum();
    Ok(format!("{sum:08x} {length} {runs} {program}\n"))
}

fn lines(folder: &Path, programs: &[String]) -> io::Result<String> {
    programs.iter().map(|name| line(folder, name)).collect()
}

pub(super) fn record(folder: &Path, programs: &[String]) -> io::Result<()> {
    fs::write(folder.join(RECORD), lines(folder, programs)?)
}

pub(super) fn state(folder: &Path, programs: &[String]) -> State {
    if !programs.iter().all(|name| folder.join(name).is_file()) {
        return State::Absent;
    }
    let recorded = fs::read_to_string(folder.join(RECORD));
    match (recorded, lines(folder, programs)) {
        (Ok(recorded), Ok(now)) if recorded == now => State::Whole,
        _ => State::Damaged,
    }
}
