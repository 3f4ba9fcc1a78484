//! Turns saved input into hosts and, as a separate list, problems. It takes three steps:
//!
//! 1. `lines` cuts a file into lines, without what terminals and logs add.
//! 2. `senders` tells whose each line is, by the `marks` of the collectors.
//! 3. Each `sender` finds what its lines say: a `snapshot` in JSON, or a stock tool's `text`.
//!
//! Nothing that one sender gets wrong affects another, and nothing that looks like data vanishes
//! in silence.

pub mod hostlist;
mod json;
mod limits;
mod lines;
mod marks;
mod outlet;
mod sender;
mod senders;
mod snapshot;
pub mod sosreport;
#[cfg(test)]
mod tests;
mod text;

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use model::{Host, Text};
use rules::Note;

use self::outlet::Outlet;

/// Reads files, directories of them and unpacked sosreports. `expected` has any names that are
/// known to be hosts.
///
/// Each host goes to `each` as soon as it is complete. The problems are returned: a failure for
/// each host without a whole report, and warnings, which have no host. It is an error if the input
/// has no host at all.
pub fn read(paths: &[PathBuf], expected: &[Text], each: &mut dyn FnMut(Host)) -> Result<Vec<Note>> {
    let mut outlet = Outlet::new(expected, each);
    for path in paths {
        read_path(path, &mut outlet).with_context(|| file_name(path))?;
    }
    outlet.into_problems()
}

/// What messages call a file.
pub fn file_name(path: &Path) -> Text {
    match path.as_os_str().as_bytes() {
        b"-" => "standard input".into(),
        name => name.into(),
    }
}

fn read_path(path: &Path, outlet: &mut Outlet) -> Result<()> {
    outlet.start_file(file_name(path), None);
    if path.as_os_str() == "-" {
        return read_file(Ok(io::stdin()), outlet);
    }
    if fs::metadata(path)?.is_dir() && !sosreport::is_at(path) {
        read_dir(path, outlet)
    } else {
        read_file(open(path, outlet), outlet)
    }
}

/// A file that cannot be read fails only its host, but a limit ends all reading.
fn read_file(file: io::Result<impl Read>, outlet: &mut Outlet) -> Result<()> {
    if let Err(error) = file.map_err(Into::into).and_then(|file| senders::read(file, outlet)) {
        outlet.fail(None, Note::failure(error.downcast::<io::Error>()?));
    }
    Ok(())
}

/// Collectors name each host's file after the host.
fn read_dir(dir: &Path, outlet: &mut Outlet) -> Result<()> {
    let mut entries = fs::read_dir(dir)?.collect::<io::Result<Vec<_>>>()?;
    entries.retain(|entry| !entry.file_name().as_bytes().starts_with(b"."));
    entries.sort_by_cached_key(fs::DirEntry::file_name);
    let mut has_files = false;
    for entry in entries {
        let path = entry.path();
        outlet.start_file(file_name(&path), Some(entry.file_name().as_bytes().into()));
        // A link that leads nowhere stands for a host too, but a pipe would never end.
        if path.exists() && !path.is_file() && !sosreport::is_at(&path) {
            let note = Note::warning("skipped, since it is neither a file nor an sosreport");
            outlet.warn(note.remedy("give it a --from of its own, or move it"));
            continue;
        }
        has_files = true;
        read_file(open(&path, outlet), outlet)?;
    }
    ensure!(has_files, "the directory has no files; for a copy of /sys, use --sysfs");
    Ok(())
}

/// Opens a file, or what an sosreport has saved.
fn open(path: &Path, outlet: &mut Outlet) -> io::Result<Box<dyn Read>> {
    if !sosreport::is_at(path) {
        return Ok(Box::new(File::open(path)?));
    }
    let text = sosreport::stock_text(path)?;
    outlet.file.host = sosreport::hostname(path).or(outlet.file.host.take());
    Ok(text)
}
