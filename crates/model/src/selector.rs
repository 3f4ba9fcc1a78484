//! One positional argument that picks devices or ports.

use std::fmt;
use std::str::FromStr;

use crate::{Device, ParseError, PciAddress, Text};

/// `DEV`, `DEV/PORT`, a glob or a PCI address.
///
/// The kernel allows `/` and `*` in names, so the whole text is always tried as a name first.
#[derive(Debug, Clone)]
pub struct Selector {
    /// The argument as it was typed.
    text: Text,
    devices: Devices,
    port: Option<u32>,
}

#[derive(Debug, Clone)]
enum Devices {
    Named(Text),
    Glob(glob::Pattern),
    AtAddress(PciAddress),
}

impl Devices {
    /// What is neither a PCI address nor a valid glob is a name.
    fn parse(text: &str) -> Self {
        if let Ok(address) = text.parse() {
            return Self::AtAddress(address);
        }
        match text.parse() {
            Ok(glob) if text.contains(['*', '?', '[']) => Self::Glob(glob),
            _ => Self::Named(text.into()),
        }
    }

    fn matches(&self, device: &Device) -> bool {
        match self {
            Self::Named(name) => {
                // An odd name can also be typed as tables show it, with `\xNN` escapes.
                let has_escapes = name.as_bytes().contains(&b'\\');
                *name == device.name
                    || (has_escapes && name.as_str() == Some(&device.name.to_string()))
            }
            Self::Glob(glob) => glob.matches(&device.name.to_string()),
            Self::AtAddress(address) => {
                device.pci.known().is_some_and(|pci| pci.address == *address)
            }
        }
    }
}

/// How much of a device a selector picks.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pick {
    /// All of its ports.
    Device,
    /// Only the port of this number, which the device need not have.
    Port(u32),
}

impl Pick {
    /// Whether the port of that number is among those picked.
    pub fn includes(self, port: u32) -> bool {
        self == Self::Device || self == Self::Port(port)
    }
}

impl Selector {
    /// Picks the device of exactly this name.
    pub fn exact(name: Text) -> Self {
        Self { text: name.clone(), devices: Devices::Named(name), port: None }
    }

    /// Reads an argument. One that is not UTF-8 can only be an exact name.
    pub fn parse(bytes: &[u8]) -> Result<Self, ParseError> {
        let Ok(text) = str::from_utf8(bytes) else { return Ok(Self::exact(bytes.into())) };
        let invalid = |expected| ParseError::new(text, expected);
        let (name, port) = match text.trim().rsplit_once('/') {
            Some((name, port)) => {
                let port = port.parse().map_err(|_| invalid("DEV/PORT with a port number"))?;
                (name, Some(port))
            }
            None => (text.trim(), None),
        };
        if name.is_empty() {
            return Err(invalid("a device name, a glob or a PCI address"));
        }
        Ok(Self { text: text.into(), devices: Devices::parse(name), port })
    }

    /// The one name that this can match, if it is that plain.
    pub fn name(&self) -> Option<&Text> {
        match &self.devices {
            Devices::Named(name) => Some(name),
            _ => None,
        }
    }

    /// If so, [`Selector::pick`] needs each device's PCI address to have been gathered.
    pub fn is_pci_address(&self) -> bool {
        matches!(self.devices, Devices::AtAddress(_))
    }

    /// How much of the device this picks, or `None` if it is about other devices.
    pub fn pick(&self, device: &Device) -> Option<Pick> {
        if device.name == self.text {
            return Some(Pick::Device);
        }
        if !self.devices.matches(device) {
            return None;
        }
        match self.port {
            Some(number) => Some(Pick::Port(number)),
            None => Some(Pick::Device),
        }
    }
}

impl FromStr for Selector {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        Self::parse(text.as_bytes())
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.text.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::{Fact, Pci};

    fn pick(selector: &str, name: &str) -> Option<Pick> {
        let pci = Fact::Known(Pci::at("0000:ab:00.1".parse().unwrap()));
        let device = Device { name: name.into(), pci, ..Device::default() };
        selector.parse::<Selector>().unwrap().pick(&device)
    }

    #[test]
    fn globs_addresses_and_escapes() {
        assert_eq!(pick("mlx5_*/2", "mlx5_bond_0"), Some(Pick::Port(2)));
        assert_eq!(pick("mlx5_[0-3]", "mlx5_4"), None);
        for address in ["0000:ab:00.1", "AB:00.1", "00000000:AB:00.1"] {
            assert_eq!(pick(address, "any"), Some(Pick::Device), "{address}");
        }
        assert_eq!(pick("ab:00.0", "any"), None);
        assert_eq!(pick(r"a\x1bb", "a\x1bb"), Some(Pick::Device));
    }

    #[test]
    fn a_port_must_be_a_number() {
        let error = "mlx5_0/one".parse::<Selector>().unwrap_err();
        assert_eq!(error.to_string(), "'mlx5_0/one' is not DEV/PORT with a port number");
    }

    proptest! {
        #[test]
        fn a_name_never_matches_by_prefix(name in "[a-z0-9_]{1,12}", tail in "[a-z0-9_]{1,3}") {
            prop_assert_eq!(pick(&name, &format!("{name}{tail}")), None);
            prop_assert_eq!(pick(&format!(" {name}\r"), &name), Some(Pick::Device));
        }

        #[test]
        fn a_port_follows_the_slash(name in "[a-z0-9_]{1,12}", port: u32) {
            prop_assert_eq!(pick(&format!("{name}/{port}"), &name), Some(Pick::Port(port)));
        }

        #[test]
        fn whatever_parses_picks_the_device_of_that_name(name in r"[a*?\[\]/:.1 é]{1,10}") {
            prop_assume!(name.parse::<Selector>().is_ok());
            prop_assert_eq!(pick(&name, &name), Some(Pick::Device));
        }
    }
}
