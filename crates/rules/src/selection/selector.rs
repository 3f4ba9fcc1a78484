//! One word that picks devices or ports.

use derive_more::Display;
use model::{Device, ParseError, PciAddress, Text, split_outside_brackets};

/// `DEV`, `DEV/PORT`, `DEV:PORT`, a glob or a PCI address.
///
/// The kernel allows `/`, `:`, `,` and `*` in names, so the whole argument is always tried as a
/// name first.
#[derive(Debug, Clone, Display)]
#[display("{text}")]
pub struct Selector {
    /// The argument as it was typed, which may be a list.
    argument: Text,
    /// This selector's part of it.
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
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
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
        let devices = Devices::Named(name.clone());
        Self { argument: name.clone(), text: name, devices, port: None }
    }

    /// Reads an argument, which may hold several selectors with commas between them. One that is
    /// not UTF-8 can only be an exact name.
    pub fn parse_list(bytes: &[u8]) -> Result<Vec<Self>, ParseError> {
        let Ok(argument) = str::from_utf8(bytes) else {
            return Ok(vec![Self::exact(bytes.into())]);
        };
        let texts = split_outside_brackets(argument, |c| c == ',');
        let mut selectors = Vec::new();
        for text in texts.map(str::trim).filter(|text| !text.is_empty()) {
            let (name, port) = split_port(text)?;
            let devices = Devices::parse(name);
            selectors.push(Self { argument: argument.into(), text: text.into(), devices, port });
        }
        if selectors.is_empty() {
            return Err(ParseError::new(argument, "a device name, a glob or a PCI address"));
        }
        Ok(selectors)
    }

    /// The argument as a name, if one of these devices has it; otherwise this selector as it is.
    pub(super) fn resolved_against(&self, devices: &[Device]) -> Self {
        if devices.iter().any(|device| device.name == self.argument) {
            return Self::exact(self.argument.clone());
        }
        self.clone()
    }

    /// The selector as it was typed.
    pub fn text(&self) -> &Text {
        &self.text
    }

    /// The device that it names exactly, as a glob or a PCI address does not.
    pub fn name(&self) -> Option<&Text> {
        match &self.devices {
            Devices::Named(name) => Some(name),
            _ => None,
        }
    }

    /// Whether a device could have the whole argument as its name, beside [`Selector::name`].
    pub(super) fn has_two_readings(&self) -> bool {
        self.argument.as_bytes().iter().any(|byte| b",:".contains(byte))
    }

    /// The function that it names. [`Selector::pick`] then needs each device's PCI address.
    pub fn address(&self) -> Option<PciAddress> {
        match self.devices {
            Devices::AtAddress(address) => Some(address),
            _ => None,
        }
    }

    /// How much of the device this picks, or `None` if it is about other devices.
    pub fn pick(&self, device: &Device) -> Option<Pick> {
        if device.name == self.argument || device.name == self.text {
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

/// Takes a port number off the end, as `rdma` writes it with a slash or NCCL with a colon.
fn split_port(text: &str) -> Result<(&str, Option<u32>), ParseError> {
    if let Some((name, port)) = text.rsplit_once('/') {
        return match port.parse() {
            Ok(port) if !name.is_empty() => Ok((name, Some(port))),
            _ => Err(ParseError::new(text, "DEV/PORT with a port number")),
        };
    }
    if let Some((name, port)) = text.rsplit_once(':')
        && let Ok(port) = port.parse()
    {
        return Ok((name, Some(port)));
    }
    Ok((text, None))
}

#[cfg(test)]
mod tests {
    use model::{Fact, Pci};
    use proptest::prelude::*;

    use super::*;

    fn pick(argument: &str, name: &str) -> Option<Pick> {
        let pci = Fact::Known(Pci::at("0000:ab:00.1".parse().unwrap()));
        let device = Device { name: name.into(), pci, ..Device::default() };
        Selector::parse_list(argument.as_bytes()).unwrap().iter().find_map(|s| s.pick(&device))
    }

    #[test]
    fn globs_addresses_and_escapes() {
        assert_eq!(pick("mlx5_*/2", "mlx5_bond_0"), Some(Pick::Port(2)));
        assert_eq!(pick("mlx5_[0-3]", "mlx5_4"), None);
        assert_eq!(pick("ib0,mlx5_[0,4]:1", "mlx5_4"), Some(Pick::Port(1)));
        for address in ["0000:ab:00.1", "AB:00.1", "00000000:AB:00.1"] {
            assert_eq!(pick(address, "any"), Some(Pick::Device), "{address}");
        }
        assert_eq!(pick("ab:00.1:2", "any"), Some(Pick::Port(2)));
        assert_eq!(pick("ab:00.0", "any"), None);
        assert_eq!(pick(r"a\x1bb", "a\x1bb"), Some(Pick::Device));
    }

    #[test]
    fn a_port_must_be_a_number() {
        let error = Selector::parse_list(b"ib0, mlx5_0/one").unwrap_err();
        assert_eq!(error.to_string(), "'mlx5_0/one' is not DEV/PORT with a port number");
    }

    proptest! {
        #[test]
        fn a_name_never_matches_by_prefix(name in "[a-z0-9_]{1,12}", tail in "[a-z0-9_]{1,3}") {
            prop_assert_eq!(pick(&name, &format!("{name}{tail}")), None);
            prop_assert_eq!(pick(&format!(" {name}\r"), &name), Some(Pick::Device));
        }

        #[test]
        fn a_port_follows_a_slash_or_a_colon(name in "[a-z0-9_]{1,12}", mark in "[/:]", port: u32) {
            prop_assert_eq!(pick(&format!("X, {name}{mark}{port},"), &name), Some(Pick::Port(port)));
        }

        #[test]
        fn whatever_parses_picks_the_device_of_that_name(name in r"[a*?\[\]/:.,1 é]{1,10}") {
            prop_assume!(Selector::parse_list(name.as_bytes()).is_ok());
            prop_assert_eq!(pick(&name, &name), Some(Pick::Device));
        }
    }
}
