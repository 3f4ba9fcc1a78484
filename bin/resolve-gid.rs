//! Which MAC and VLAN will packets to this GID carry, and do they arrive?

use std::process::ExitCode;

use anyhow::{Context, Result};
use cli::columns::described;
use cli::views::resolutions as view;
use cli::{FilterFlags, FormatFlags, Manual, Outcome, Output, Selectors, SourceFlags};
use model::Gid;
use probe::Resolver;
use rules::Severity;
use rules::resolve::{Resolution, Scheme, Sources, resolve_offline};

const COLUMNS: &str = "dest device port index source rule nexthop mac vlan";

const MANUAL: Manual = Manual {
    sections: include_str!("../man/src/resolve-gid.roff"),
    defaults: COLUMNS,
    columns: described::<&Resolution>,
};

const LIVE_FLAGS: [&str; 13] = [
    "device", "index", "ping", "no_probe", "exclude", "link", "state", "role", "uses", "driver",
    "netdev", "numa", "near",
];

/// Show the MAC and VLAN that packets to a GID will carry, and whether they arrive
#[derive(clap::Parser)]
#[command(name = "resolve-gid")]
#[command(group = clap::ArgGroup::new("arithmetic").multiple(true).conflicts_with_all(LIVE_FLAGS))]
#[command(mut_arg("from", |arg| arg.hide(true)), mut_arg("sysfs", |arg| arg.hide(true)))]
struct Flags {
    /// A GID in IPv6 form or as 32 hex digits, or an IPv4 address
    #[arg(value_name = "DEST", required = true)]
    destinations: Vec<Gid>,

    /// Send from this device or port
    #[arg(short, long, value_name = "DEV[/PORT]", value_parser = cli::selectors())]
    device: Vec<Selectors>,

    /// Send from the GID of this index
    #[arg(short = 'x', long, value_name = "N")]
    index: Option<u32>,

    /// Also see whether the peer answers an RDMA packet
    ///
    /// Its kernel answers by itself, so nothing has to run there. On InfiniBand, both ends need
    /// IPoIB addresses.
    #[arg(long, conflicts_with = "no_probe")]
    ping: bool,

    /// Send no probe: use the neighbour cache only
    #[arg(long)]
    no_probe: bool,

    /// Only compute; for multicast and link-local GIDs
    #[arg(long, group = "arithmetic")]
    offline: bool,

    /// Offline, with the VLAN in bytes 11 and 12
    ///
    /// This is the scheme of 2010. A unicast destination on another VLAN than the source is an
    /// error.
    #[arg(long, group = "arithmetic")]
    legacy_vlan: bool,

    /// The source GID, when offline
    #[arg(long = "source", value_name = "GID", requires = "arithmetic")]
    source_gid: Option<Gid>,

    #[command(flatten)]
    format: FormatFlags,

    #[command(flatten)]
    filters: FilterFlags,

    #[command(flatten)]
    source: SourceFlags,
}

fn main() -> ExitCode {
    cli::main(&MANUAL, run)
}

fn run(flags: Flags, out: &mut Output) -> Result<Outcome> {
    flags.source.require_live("resolving")?;
    let defaults = if flags.ping { format!("{COLUMNS} reply") } else { COLUMNS.into() };
    let columns = flags.format.columns(&defaults)?;
    let mut gathered = Outcome::Yes;
    let resolutions = if flags.offline || flags.legacy_vlan {
        let scheme = if flags.legacy_vlan { Scheme::LegacyVlan } else { Scheme::Current };
        flags
            .destinations
            .iter()
            .map(|&dest| resolve_offline(dest, flags.source_gid, scheme))
            .collect()
    } else {
        let selection = flags.filters.with(&flags.device);
        let reading = flags.source.gather(&selection, Sources::NEEDS)?;
        gathered = out.diagnose(&reading, Severity::Failure);
        let (host, index) = (&reading.hosts[0], flags.index);
        let sources = Sources { host, selection: &selection, index, for_ping: flags.ping };
        let resolved = Resolver::route(&flags.destinations, &sources).and_then(|resolver| {
            if flags.ping {
                resolver.ping(flags.source.timeout())
            } else {
                resolver.find_neighbours(!flags.no_probe)
            }
        });
        resolved.context("cannot ask the kernel over netlink")?
    };

    if flags.format.json {
        view::json(out, &resolutions)?;
    } else if flags.format.asks_for_table() {
        out.table(columns, 1, &resolutions);
    } else {
        view::chains(out, &resolutions);
    }
    let notes: Vec<_> = resolutions.iter().flat_map(Resolution::notes).collect();
    Ok(gathered.and(out.explain(&[], &notes)))
}
