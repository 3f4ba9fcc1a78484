//! Where the hosts come from: this machine, a copy of `/sys`, or snapshots.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use clap::ValueHint;
use model::{Host, Needs, Selection, Text, natural_order};
use probe::{Listing, Prober, Request};

use crate::hints;

/// The flags that say where the hosts come from.
#[derive(clap::Args)]
pub struct SourceFlags {
    /// Read snapshots instead of this host; - is stdin
    ///
    /// `devinfo -v --json` writes one. The flag may be repeated, and a file may hold many
    /// snapshots, with or without the `host: ` prefixes of pdsh and clush.
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    from: Vec<PathBuf>,

    /// Read a copy of /sys, such as an sosreport's
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath, conflicts_with = "from")]
    #[arg(hide_short_help = true)]
    sysfs: Option<PathBuf>,

    /// How long each device may take to answer; 5s by default
    #[arg(long, value_name = "DURATION", value_parser = probe::parse_timeout, hide_short_help = true)]
    #[arg(env = probe::TIMEOUT_VARIABLE, hide_env = true)]
    timeout: Option<Duration>,
}

impl SourceFlags {
    /// Refuses `--from` and `--sysfs`. `what` is the flag or the task that cannot take them.
    pub fn require_live(&self, what: &str) -> Result<()> {
        if self.reads_snapshots() || self.sysfs.is_some() {
            bail!("{what} needs the live state of this host, so it cannot take --from or --sysfs");
        }
        Ok(())
    }

    /// Prepares to read the selected part of each host, with what is needed of it.
    pub fn open(&self, selection: &Selection, needs: Needs) -> Result<Source> {
        let prober = match &self.sysfs {
            Some(dir) => Some(Prober::sysfs(dir).with_context(|| name(dir))?),
            None if self.reads_snapshots() => None,
            None => Some(Prober::live()),
        };
        let timeout = self.timeout.unwrap_or(probe::DEFAULT_TIMEOUT);
        let needs = needs | rules::topology::near_needs(selection);
        let request = Request::new(Listing::Kernel, selection.clone(), needs, timeout);
        Ok(Source { request, prober, files: self.from.clone(), empty_files: Vec::new() })
    }

    /// Whether the user has said how long a device may take.
    pub fn has_timeout(&self) -> bool {
        self.timeout.is_some()
    }

    /// Whether `--from` was given.
    pub fn reads_snapshots(&self) -> bool {
        !self.from.is_empty()
    }

    /// The hosts of another file than `--from` names.
    pub fn read(&self, file: PathBuf, selection: &Selection, needs: Needs) -> Result<Vec<Host>> {
        Self { from: vec![file], sysfs: None, timeout: self.timeout }.gather(selection, needs)
    }

    /// The selected part of each host, with what is needed of it.
    pub fn gather(&self, selection: &Selection, needs: Needs) -> Result<Vec<Host>> {
        self.open(selection, needs)?.gather()
    }
}

/// Gives the hosts, as often as asked.
pub struct Source {
    /// What to read, which the caller may refine.
    pub request: Request,
    prober: Option<Prober>,
    files: Vec<PathBuf>,
    /// The files in which the last reading found no snapshot.
    pub empty_files: Vec<Text>,
}

impl Source {
    /// Reads the hosts, in natural order.
    pub fn gather(&mut self) -> Result<Vec<Host>> {
        let hosts = self.gather_despite_empty_files()?;
        if let Some(file) = self.empty_files.first() {
            bail!("{file}: line 1: there is no snapshot; `devinfo -v --json` writes one");
        }
        Ok(hosts)
    }

    /// Like [`Source::gather`], but a file without a snapshot is no error.
    pub fn gather_despite_empty_files(&mut self) -> Result<Vec<Host>> {
        let Self { request, prober, files, empty_files } = self;
        let prepare = |mut host: Host| {
            host.sort();
            host.narrow(request.needs | request.selection.needs());
            request.selection.apply(&mut host, &hints::for_selector);
            rules::topology::keep_near(&mut host, &request.selection);
            host
        };
        let mut hosts = Vec::new();
        if let Some(prober) = prober {
            hosts.push(prepare(prober.gather(request).context("cannot run the worker")?.host));
        }
        empty_files.clear();
        for file in files {
            let before = hosts.len();
            let input = BufReader::with_capacity(64 << 10, open(file).with_context(|| name(file))?);
            probe::snapshot::read(input, |host| hosts.push(prepare(host)))
                .with_context(|| name(file))?;
            if hosts.len() == before {
                empty_files.push(name(file));
            }
        }
        hosts.sort_by(|a, b| natural_order(&a.hostname, &b.hostname));
        Ok(hosts)
    }
}

fn open(file: &Path) -> io::Result<Box<dyn Read>> {
    Ok(if file == Path::new("-") { Box::new(io::stdin()) } else { Box::new(File::open(file)?) })
}

/// What messages call a file.
pub(crate) fn name(path: &Path) -> Text {
    if path == Path::new("-") {
        "standard input".into()
    } else {
        path.as_os_str().as_bytes().into()
    }
}
