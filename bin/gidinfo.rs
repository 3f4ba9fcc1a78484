//! Which GIDs exist, and which should I use?

use std::io::Write;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use cli::columns::{Slot, described};
use cli::views::gids::{self as view, EmptySlots};
use cli::{FormatFlags, Manual, Outcome, Output, Reading, SelectFlags, SourceFlags};
use ipnet::IpNet;
use model::{Gid, GidEntry, GidType, Host, Needs, ParseError, Pkey, Text};
use probe::{PkeyChoice, Routing};
use rules::diagnose::{host_failures, memlock_warning, selection_warnings};
use rules::gids::{self, Caller, Choice, Consumer, Family, GidFilter, PortQuery};
use rules::{Note, Selection, Severity};

const COLUMNS: &str = "device port index gid type address netdev vlan scope usable";

const MANUAL: Manual = Manual {
    sections: include_str!("../man/src/gidinfo.roff"),
    defaults: COLUMNS,
    columns: described::<Slot>,
};

/// To clap, a flag that conflicts with `--for` would also lift the need for that.
const OTHER_ROWS: [&str; 4] = ["index", "all", "best", "pick"];

/// List GIDs, and choose the one to use
#[derive(clap::Parser)]
#[command(name = "gidinfo")]
#[command(group = clap::ArgGroup::new("rows").args(["index", "all", "best", "pick", "consumer"]))]
#[command(group = clap::ArgGroup::new("answer").args(["pick", "consumer"]).conflicts_with_all(["output", "json"]))]
struct Flags {
    /// Show only the best GID of each port
    #[arg(long)]
    best: bool,

    /// Print the one index that is best on all ports
    ///
    /// Every active RoCE port that is selected must agree. Otherwise nothing is printed, and
    /// stderr says which port stands in the way.
    #[arg(long)]
    pick: bool,

    /// Print settings for nccl, ucx or perftest
    ///
    /// They select exactly those of the job's ports that work, and their GIDs. On failure the
    /// output is `false`, so that `eval` fails too.
    #[arg(long = "for", value_name = "PROGRAM", ignore_case = true, hide_possible_values = true)]
    #[arg(value_parser = PossibleValuesParser::new(Consumer::NAMES).try_map(|name| name.parse::<Consumer>()))]
    consumer: Option<Consumer>,

    /// With --for, fail unless all the job's ports work
    #[arg(long, requires = "consumer", conflicts_with_all = OTHER_ROWS)]
    strict: bool,

    /// With --for, use this InfiniBand partition, such as 0x8042
    #[arg(long, value_name = "KEY", requires = "consumer", value_parser = pkey, hide_short_help = true)]
    #[arg(conflicts_with_all = OTHER_ROWS)]
    pkey: Option<Pkey>,

    /// Keep the GIDs with the best route to this address
    #[arg(long, value_name = "ADDRESS")]
    peer: Option<Gid>,

    /// Keep the GIDs in this subnet
    #[arg(long, value_name = "CIDR", value_parser = subnet)]
    subnet: Option<IpNet>,

    /// Keep the GIDs that are not link-local
    #[arg(long)]
    routable: bool,

    /// Keep IPv4 GIDs
    #[arg(short = '4', long, conflicts_with = "ipv6")]
    ipv4: bool,

    /// Keep IPv6 GIDs
    #[arg(short = '6', long)]
    ipv6: bool,

    /// Keep the GIDs of RoCE version 1 or 2
    #[arg(long, value_name = "1|2", value_parser = roce_version)]
    roce: Option<GidType>,

    /// Show only this slot, even if it is empty
    #[arg(short = 'x', long, value_name = "N")]
    index: Option<u32>,

    /// Show the empty slots too
    #[arg(long)]
    all: bool,

    #[command(flatten)]
    format: FormatFlags,

    /// Behave exactly like show_gids
    #[arg(long)]
    classic: bool,

    #[command(flatten)]
    select: SelectFlags,

    #[command(flatten)]
    source: SourceFlags,
}

fn subnet(text: &str) -> Result<IpNet, ParseError> {
    text.trim().parse().map_err(|_| ParseError::new(text, "a subnet such as 192.0.2.0/24"))
}

/// Without `0x` a number could be meant in decimal, in hex or as an index.
fn pkey(text: &str) -> Result<Pkey, ParseError> {
    let lower_case = text.trim().to_ascii_lowercase();
    let key = lower_case.strip_prefix("0x").and_then(|hex| u16::from_str_radix(hex, 16).ok());
    let valid = key.map(Pkey).filter(|key| key.is_valid());
    valid.ok_or_else(|| ParseError::new(text, "a P_Key in hex with 0x, such as 0x8042"))
}

fn roce_version(text: &str) -> Result<GidType, ParseError> {
    match text.trim().trim_start_matches(['v', 'V']) {
        "1" => Ok(GidType::RoceV1),
        "2" => Ok(GidType::RoceV2),
        _ => Err(ParseError::new(text, "1 or 2")),
    }
}

fn main() -> ExitCode {
    classic::run_if_called(&[classic::Tool::SHOW_GIDS]).unwrap_or_else(|| {
        let status = cli::main(&MANUAL, run);
        // `eval ""` succeeds, so every failure must leave it something to fail on, bad usage too.
        if status != ExitCode::SUCCESS && cli::value_despite_bad_usage("--for").is_some() {
            std::io::stdout().write_all(b"false\n").ok();
        }
        status
    })
}

impl Flags {
    fn filter(&self) -> GidFilter {
        let family = match (self.ipv4, self.ipv6) {
            (true, _) => Some(Family::Ipv4),
            (_, true) => Some(Family::Ipv6),
            _ => None,
        };
        GidFilter { family, kind: self.roce, routable: self.routable, subnet: self.subnet }
    }

    /// Where the GIDs are to lead.
    fn target(&self) -> Option<String> {
        let peer = self.peer.map(|peer| peer.ip().to_string());
        peer.or(self.subnet.map(|subnet| subnet.to_string()))
    }

    /// An empty slot passes no filter.
    fn empty_slots(&self) -> EmptySlots {
        if self.filter() != GidFilter::default() || self.peer.is_some() {
            return EmptySlots::None;
        }
        match self.index {
            Some(index) => EmptySlots::At(index),
            None if self.all => EmptySlots::All,
            None => EmptySlots::None,
        }
    }

    /// What a snapshot must say, so that nobody takes its GID tables for whole ones.
    fn gid_filter_words(&self) -> impl Iterator<Item = Text> {
        let mut words = self.filter().words();
        if let Some(peer) = self.peer {
            words.push(format!("--peer {}", peer.ip()));
        }
        if let Some(index) = self.index {
            words.push(format!("--index {index}"));
        }
        if self.best {
            words.push("--best".into());
        }
        words.into_iter().map(Text::from)
    }

    fn shows(&self, entry: &GidEntry) -> bool {
        (entry.best || !self.best) && self.index.is_none_or(|index| entry.index == index)
    }
}

fn run(flags: Flags, out: &mut Output) -> Result<Outcome> {
    let selection = flags.select.selection();
    let columns = flags.format.columns(COLUMNS)?;
    if let Some(program) = flags.consumer {
        let caller = Caller { pkey: flags.pkey, variables: cli::variables() };
        let read = |pkeys| gather(&flags, &selection, Consumer::NEEDS, pkeys);
        // Each P_Key costs a firmware command, and the first full membership usually settles it.
        let needs_all = flags.source.reads_snapshots() || caller.chooses_partition(program);
        let mut reading =
            read(if needs_all { PkeyChoice::All } else { PkeyChoice::UpToFirstFull })?;
        if !needs_all && reading.hosts.iter().any(gids::first_memberships_differ) {
            reading = read(PkeyChoice::All)?;
        }
        let has_target = flags.target().is_some();
        let query = PortQuery { program, selection: &selection, has_target, strict: flags.strict };
        return Ok(print_settings(&query, &caller, &reading, out));
    }
    let needs = if flags.pick { Needs::empty() } else { columns.needs() };
    let mut reading = gather(&flags, &selection, needs, PkeyChoice::UpToFirstFull)?;
    let gathered = out.diagnose(&reading, Severity::Failure);
    let Reading { hosts, problems } = &mut reading;
    gids::mark_best(hosts, &selection);
    let choice = Choice { hosts, selection: &selection, target: flags.target() };
    if flags.pick {
        // An InfiniBand device that timed out cannot change the RoCE index, so print it, but
        // exit 1.
        return Ok(gathered.and(print_index(&choice, problems, out)));
    }

    let why_nothing = choice.why_nothing(flags.index);
    for port in hosts.iter_mut().flat_map(Host::ports_mut) {
        port.keep_gids(|entry| flags.shows(entry));
    }
    let slots = view::slots(hosts, flags.empty_slots());
    // A row of question marks lists a port, but is no best GID.
    let found = slots.iter().any(|slot| slot.index.is_some() || !flags.best);
    if flags.format.json {
        for word in flags.gid_filter_words() {
            for host in hosts.iter_mut() {
                host.selected.get_or_insert_default().push(word.clone());
            }
        }
        reading.write_json(out)?;
    } else {
        view::show(out, columns, slots, hosts, &selection);
    }
    if found || gathered == Outcome::No {
        return Ok(gathered);
    }
    Ok(out.explain(&reading.hosts, &why_nothing))
}

/// The hosts, with only the GIDs that pass the filters.
fn gather(
    flags: &Flags,
    selection: &Selection,
    needs: Needs,
    pkeys: PkeyChoice,
) -> Result<Reading> {
    if flags.peer.is_some() {
        flags.source.require_live("--peer")?;
    }
    let mut source = flags.source.open(selection, needs | Needs::BINDINGS | Needs::ROLE)?;
    source.request.pkeys = pkeys;
    let mut reading = source.gather()?;
    flags.filter().apply(&mut reading.hosts);
    if let Some(peer) = flags.peer {
        let mut routing = Routing::open().context("cannot read the routes over netlink")?;
        for host in &mut reading.hosts {
            gids::keep_reaching(host, peer.ip(), &mut routing);
        }
    }
    Ok(reading)
}

fn print_index(choice: &Choice, problems: &[Note], out: &mut Output) -> Outcome {
    let lacks_a_report = Outcome::of(problems, Severity::Failure) == Outcome::No;
    if lacks_a_report || choice.hosts.iter().any(|host| !host_failures(host).is_empty()) {
        return Outcome::No;
    }
    match choice.pick() {
        Ok(picked) => {
            writeln!(out.data, "{}", picked.index);
            out.explain(choice.hosts, &picked.warnings)
        }
        Err(notes) => out.explain(choice.hosts, &notes),
    }
}

fn print_settings(
    query: &PortQuery,
    caller: &Caller,
    Reading { hosts, problems }: &Reading,
    out: &mut Output,
) -> Outcome {
    if out.explain(hosts, problems) == Outcome::No {
        return Outcome::No;
    }
    let [host] = &hosts[..] else {
        let note = Note::failure("the settings are for one host, but there are several");
        return out.explain(hosts, &[note]);
    };
    // What is wrong with a device matters only if it is the job's.
    let warnings: Vec<_> = selection_warnings(host).chain(memlock_warning(host)).collect();
    out.explain(hosts, &warnings);

    let (ports, notes) = query.usable_ports(host);
    if out.explain(hosts, &notes) == Outcome::No {
        return Outcome::No;
    }
    match query.program.settings(&ports, caller) {
        Ok(settings) => {
            for line in &settings.lines {
                writeln!(out.data, "{line}");
            }
            out.explain(hosts, &settings.warnings)
        }
        Err(note) => out.explain(hosts, &[note]),
    }
}
