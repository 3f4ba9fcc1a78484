//! The flags that say which devices and ports a command is about.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use clap::builder::{OsStringValueParser, TypedValueParser};
use model::{Link, ParseError, PortState, Role, Text, Use};
use rules::{GpuId, Near, Selection, Selector};

/// The selectors of one argument, which has commas between them.
#[derive(Clone)]
pub struct Selectors(Vec<Selector>);

/// Reads an argument with selectors, which like a device's name need not be UTF-8.
pub fn selectors() -> impl TypedValueParser<Value = Selectors> {
    OsStringValueParser::new().try_map(|text: OsString| {
        match Selector::parse_list(text.as_bytes()) {
            Ok(selectors) => Ok(Selectors(selectors)),
            // A path is no DEV/PORT, but as a name it gets a hint of its own.
            Err(_) if Path::new(&text).exists() => {
                Ok(Selectors(vec![Selector::exact(text.as_bytes().into())]))
            }
            Err(error) => Err(error),
        }
    })
}

/// Reads one item of a list, without the spaces around it.
fn text() -> impl TypedValueParser<Value = Text> {
    OsStringValueParser::new().try_map(|text| match text.as_bytes().trim_ascii() {
        [] => Err(ParseError::new("", "a name")),
        name => Ok(Text::from(name)),
    })
}

fn link(text: &str) -> Result<Link, ParseError> {
    if text.trim().eq_ignore_ascii_case("infiniband") { Ok(Link::Ib) } else { text.parse() }
}

fn numa_node(text: &str) -> Result<u32, ParseError> {
    text.trim().parse().map_err(|_| ParseError::new(text, "the number of a NUMA node"))
}

/// Selectors and filters, for the commands whose arguments are selectors.
#[derive(clap::Args)]
pub struct SelectFlags {
    /// DEV, DEV/PORT, a glob or a PCI address
    #[arg(value_name = "SELECTOR", value_parser = selectors())]
    selectors: Vec<Selectors>,

    /// Select this device, as a SELECTOR does
    #[arg(short, long, alias = "ib-dev", value_name = "DEV", value_parser = selectors())]
    #[arg(hide_short_help = true)]
    device: Vec<Selectors>,

    #[command(flatten)]
    filters: FilterFlags,
}

impl SelectFlags {
    /// What the flags select.
    pub fn selection(&self) -> Selection {
        self.filters.with(&[&self.selectors[..], &self.device].concat())
    }
}

/// The flags that narrow down what the selectors pick.
#[derive(Clone, clap::Args)]
pub struct FilterFlags {
    /// Leave out the ports of these selectors
    #[arg(long, value_name = "SELECTOR", value_parser = selectors(), hide_short_help = true)]
    exclude: Vec<Selectors>,

    /// Keep these links: ib, roce, iwarp, opa, efa, usnic
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = link, hide_short_help = true)]
    link: Vec<Link>,

    /// Keep these states: active, armed, init, down
    #[arg(long, value_name = "LIST", value_delimiter = ',', hide_short_help = true)]
    state: Vec<PortState>,

    /// Keep these roles: fabric, vf, management, representor
    #[arg(long, value_name = "LIST", value_delimiter = ',', hide_short_help = true)]
    role: Vec<Role>,

    /// Keep these uses: job, other, unused
    ///
    /// The job's ports are told by the hardware of the whole host, less --exclude, whether or not
    /// they work.
    #[arg(long = "use", value_name = "LIST", value_delimiter = ',', hide_short_help = true)]
    uses: Vec<Use>,

    /// Keep the devices of these drivers, such as mlx5 or rxe
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = text(), hide_short_help = true)]
    driver: Vec<Text>,

    /// Keep the ports and GIDs of these network interfaces
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = text(), hide_short_help = true)]
    netdev: Vec<Text>,

    /// Keep the devices on these NUMA nodes
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = numa_node, hide_short_help = true)]
    numa: Vec<u32>,

    /// Keep the ports that are nearest to these GPUs
    ///
    /// A GPU is given by its number or its PCI address. Its ports are the nearest of the job's,
    /// even if they are down; `topoinfo` shows them.
    #[arg(long, value_name = "GPU", value_delimiter = ',', hide_short_help = true)]
    near: Vec<GpuId>,
}

impl FilterFlags {
    /// What these selectors pick, and the filters let through.
    pub fn with(&self, selectors: &[Selectors]) -> Selection {
        let flatten = |lists: &[Selectors]| lists.iter().flat_map(|list| list.0.clone()).collect();
        let Self { exclude, link, state, role, uses, driver, netdev, numa, near } = self.clone();
        Selection {
            selectors: flatten(selectors),
            excluded: flatten(&exclude),
            port: None,
            links: link,
            states: state,
            roles: role,
            uses,
            drivers: driver,
            netdevs: netdev,
            numa_nodes: numa,
            near: if near.is_empty() { None } else { Some(Near::new(near, std::env::vars_os())) },
        }
    }
}
