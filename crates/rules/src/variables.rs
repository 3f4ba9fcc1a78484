//! The settings that the caller's programs would start with.

use std::collections::BTreeMap;

use derive_more::Display;
use model::Text;

/// One setting, and where it is from.
#[derive(Debug, Clone, Display)]
#[display("{name}={value} in {place}")]
pub struct Variable {
    name: Text,
    pub(crate) value: Text,
    place: Text,
}

impl Variable {
    /// The number that it starts with, as C's `strtoll` reads it: in decimal, hex or octal.
    pub(crate) fn number(&self) -> Option<i64> {
        let text = self.value.as_str()?.trim_start().to_ascii_lowercase();
        let (radix, rest) = match text.trim_start_matches(['-', '+']) {
            hex if hex.starts_with("0x") => (16, &hex[2..]),
            octal if octal.starts_with('0') => (8, octal),
            decimal => (10, decimal),
        };
        let size = i64::from_str_radix(rest.split(|c: char| !c.is_digit(radix)).next()?, radix);
        Some(size.ok()? * if text.starts_with('-') { -1 } else { 1 })
    }
}

/// The environment, and what NCCL adds to it from its files.
#[derive(Debug, Clone, Default)]
pub struct Variables(BTreeMap<Text, Variable>);

impl Variables {
    /// Sets a variable, unless it is set already.
    pub fn add(&mut self, name: &[u8], value: &[u8], place: &Text) {
        let variable = Variable { name: name.into(), value: value.into(), place: place.clone() };
        self.0.entry(name.into()).or_insert(variable);
    }

    /// Adds the lines of a file like `nccl.conf`, in which spaces and quotes count as they stand.
    pub fn add_nccl_file(&mut self, text: &[u8], place: &Text) {
        for line in text.split(|&byte| byte == b'\n').filter(|line| line.starts_with(b"NCCL_")) {
            let line = line.strip_suffix(b"\r").unwrap_or(line);
            if let Some(equals) = line.iter().position(|&byte| byte == b'=') {
                self.add(&line[..equals], &line[equals + 1..], place);
            }
        }
    }

    /// One that is empty leaves the program to its default.
    pub(crate) fn get(&self, name: &str) -> Option<&Variable> {
        self.0.get(&name.into()).filter(|variable| !variable.value.is_empty())
    }

    pub(crate) fn number(&self, name: &str) -> Option<i64> {
        self.get(name)?.number()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_setting_wins_and_numbers_are_those_of_c() {
        let mut variables = Variables::default();
        variables.add(b"NCCL_A", b"", &"the environment".into());
        let file =
            b"NCCL_A=1\n#NCCL_B=2\nNCCL_B=0x1F\r\nNCCL_B=4\nNCCL_C=010\nNCCL_D= -1 # x\nNCCL_E=no";
        variables.add_nccl_file(file, &"nccl.conf".into());
        let numbers =
            ["A", "B", "C", "D", "E"].map(|name| variables.number(&format!("NCCL_{name}")));
        assert_eq!(numbers, [None, Some(31), Some(8), Some(-1), None]);
        assert_eq!(variables.get("NCCL_B").unwrap().to_string(), "NCCL_B=0x1F in nccl.conf");
        assert_eq!(variables.get("NCCL_C").unwrap().to_string(), "NCCL_C=010 in nccl.conf");
    }
}
