//! Where the hosts come from: this machine, a copy of `/sys`, or what `--from` names.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use clap::ValueHint;
use input::{file_name, sosreport};
use model::{Host, Needs, Text, natural_order};
use probe::{Prober, Request};
use rules::Selection;
use rules::job::JobPorts;
use rules::select;

use crate::hints;
use crate::reading::Reading;

/// The flags that say where the hosts come from.
#[derive(clap::Args)]
pub struct SourceFlags {
    /// Read snapshots or stock tools' text; - is stdin
    ///
    /// PATH is a file, a directory of files, or an unpacked sosreport. A file holds what `devinfo
    /// -v --json`, `ibv_devinfo` or `ibstat` printed on any number of hosts, with or without the
    /// host names that pdsh, clush, srun, kubectl and parallel-ssh add. The flag may be repeated.
    #[arg(long, value_name = "PATH", value_hint = ValueHint::AnyPath)]
    from: Vec<PathBuf>,

    /// Read a copy of /sys
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath, conflicts_with = "from")]
    #[arg(hide_short_help = true)]
    sysfs: Option<PathBuf>,

    /// How long each device or peer may take to answer; 5s by default
    #[arg(long, value_name = "DURATION", value_parser = probe::parse_timeout, hide_short_help = true)]
    #[arg(env = probe::TIMEOUT_VARIABLE, hide_env = true)]
    timeout: Option<Duration>,
}

impl SourceFlags {
    /// Refuses `--from` and `--sysfs`. `what` is the flag or the task that cannot take them.
    pub fn require_live(&self, what: &str) -> Result<()> {
        if !self.is_live() {
            bail!("{what} needs the live state of this host, so it cannot take --from or --sysfs");
        }
        Ok(())
    }

    /// Prepares to read the selected part of each host, with what is needed of it.
    pub fn open(&self, selection: &Selection, needs: Needs) -> Result<Source> {
        let prober = match &self.sysfs {
            Some(dir) => Some(open_sysfs(dir).with_context(|| file_name(dir))?),
            None if self.reads_snapshots() => None,
            None => Some(Prober::live()),
        };
        let needs = select::needs(selection, needs);
        let request = Request::new(selection.clone(), needs, self.timeout());
        Ok(Source { request, prober, files: self.from.clone(), expected_hosts: Vec::new() })
    }

    /// How long a device, or a peer, may take.
    pub fn timeout(&self) -> Duration {
        self.timeout.unwrap_or(probe::DEFAULT_TIMEOUT)
    }

    /// Whether the user has said so.
    pub fn has_timeout(&self) -> bool {
        self.timeout.is_some()
    }

    /// Whether it is the host that this runs on.
    pub fn is_live(&self) -> bool {
        !self.reads_snapshots() && self.sysfs.is_none()
    }

    /// Whether `--from` was given.
    pub fn reads_snapshots(&self) -> bool {
        !self.from.is_empty()
    }

    /// The hosts of another file than `--from` names.
    pub fn gather_from(
        &self,
        file: PathBuf,
        selection: &Selection,
        needs: Needs,
    ) -> Result<Reading> {
        Self { from: vec![file], sysfs: None, timeout: self.timeout }.gather(selection, needs)
    }

    /// The selected part of each host, with what is needed of it.
    pub fn gather(&self, selection: &Selection, needs: Needs) -> Result<Reading> {
        self.open(selection, needs)?.gather()
    }
}

/// Gives the hosts, as often as asked.
pub struct Source {
    /// What to read, which the caller may refine.
    pub request: Request,
    /// The names that are hosts wherever they stand before a line of saved input.
    pub expected_hosts: Vec<Text>,
    prober: Option<Prober>,
    files: Vec<PathBuf>,
}

impl Source {
    /// Reads the hosts.
    pub fn gather(&mut self) -> Result<Reading> {
        let request = &self.request;
        let mut hosts = Vec::new();
        let tree = self.prober.as_ref().map(|prober| prober.tree.clone());
        let hint = |selector: &_, host: &_| hints::for_selector(selector, host, tree.as_ref());
        let mut add = |mut host: Host, whole: Option<Host>| {
            let Request { selection, needs, .. } = request;
            select::apply(&mut host, whole.as_ref(), selection, *needs, &hint);
            // Most lists have one item, and room for four would be much of a fleet's memory.
            host.devices.shrink_to_fit();
            for device in &mut host.devices {
                device.ports.shrink_to_fit();
                device
                    .ports
                    .iter_mut()
                    .flat_map(|port| &mut port.gids)
                    .for_each(Vec::shrink_to_fit);
            }
            hosts.push(host);
        };
        let problems = match &mut self.prober {
            Some(prober) => {
                let (host, whole) = read_host(prober, request).context("cannot run the worker")?;
                add(host, whole);
                Vec::new()
            }
            None => input::read(&self.files, &self.expected_hosts, &mut |host| add(host, None))?,
        };
        // A shell expands `--from n*` to one value of the flag, and selectors after it.
        let mut words = request.selection.selectors.iter().map(ToString::to_string);
        if !self.files.is_empty()
            && hosts.iter().all(|host| host.devices.is_empty())
            && let Some(file) = words.find(|word| Path::new(word).is_file())
        {
            bail!(
                "{file} is a file and no device; give each file a --from, or give their directory"
            );
        }
        hosts.sort_by(|a, b| natural_order(&a.hostname, &b.hostname));
        Ok(Reading { hosts, problems })
    }
}

/// Reads the selected devices. Only if the answer hangs on the others too, a second reading has
/// what it takes of all of them. So a hung device delays no command that can do without it.
fn read_host(prober: &mut Prober, request: &Request) -> io::Result<(Host, Option<Host>)> {
    let Request { selection, needs, timeout, .. } = request;
    let host = prober.gather(request)?;
    if selection.reads_whole_host() || !select::looks_at_whole_host(&host, selection, *needs) {
        return Ok((host, None));
    }
    let mut wider = Request::new(selection.whole_host(), JobPorts::NEEDS, *timeout);
    wider.only_traffic_ports = true;
    let mut whole = prober.gather(&wider)?;
    whole.narrow(JobPorts::NEEDS);
    Ok((host, Some(whole)))
}

fn open_sysfs(dir: &Path) -> Result<Prober> {
    if let Some(report) = sosreport::around(dir)
        && !report.join("sys/class/infiniband").exists()
    {
        let report = file_name(if report.as_os_str().is_empty() { Path::new(".") } else { report });
        bail!("an sosreport has no copy of the RDMA devices in /sys; read it with --from {report}");
    }
    Ok(Prober::sysfs(dir)?)
}
