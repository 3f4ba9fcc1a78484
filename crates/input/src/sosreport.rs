//! Where an unpacked sosreport keeps what it knows of RDMA.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use model::Text;

/// Where sos keeps what commands printed, and so what tells a report from other directories.
const COMMANDS: &str = "sos_commands";
/// The files there that describe the devices.
const FILES: [&str; 3] =
    ["infiniband/ibstat", "infiniband/ibv_devinfo", "infiniband/ibv_devinfo_-v"];

/// Whether the directory is the top of a report.
pub(crate) fn is_at(dir: &Path) -> bool {
    dir.join(COMMANDS).is_dir()
}

/// The report that a directory is, or is the `sys` of.
pub fn around(dir: &Path) -> Option<&Path> {
    [dir, dir.parent()?].into_iter().find(|dir| is_at(dir))
}

/// The name of the host that it was taken on.
pub(crate) fn hostname(report: &Path) -> Option<Text> {
    let file = open(&report.join("hostname"))?;
    let line = BufReader::new(file.take(256)).split(b'\n').next()?.ok()?;
    Some(Text::from(line.trim_ascii())).filter(|name| !name.is_empty())
}

/// All that the stock tools printed.
pub(crate) fn stock_text(report: &Path) -> io::Result<Box<dyn Read>> {
    let files = FILES.iter().filter_map(|file| open(&report.join(COMMANDS).join(file)));
    let texts = files.map(|file| Box::new(file.chain(&b"\n"[..])) as Box<dyn Read>);
    texts.reduce(|all, next| Box::new(all.chain(next))).ok_or_else(|| {
        io::Error::other(
            "this sosreport has no output of ibv_devinfo or ibstat that can be read; sos saves it \
            where infiniband-diags is installed, or with `-e infiniband`",
        )
    })
}

/// Only a regular file, since a pipe would never end.
fn open(path: &Path) -> Option<File> {
    if path.is_file() { File::open(path).ok() } else { None }
}
