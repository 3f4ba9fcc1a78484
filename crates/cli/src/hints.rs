//! What a user may have meant by a selector that matches no device.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use clap::ValueEnum;
use model::{Host, Link};
use probe::sysfs::Tree;
use rules::{GpuId, Selector};

use crate::views::dat::Provider;

/// Advice that names the right spelling, if the selector looks like a common slip. `tree` is the
/// host's `/sys`, if that is at hand.
pub fn for_selector(selector: &Selector, host: &Host, tree: Option<&Tree>) -> Option<String> {
    let word = selector.text();
    let shown = word.to_string();
    if let Some(flag) = flag_that_lost_its_value(&shown) {
        return Some(format!("to give {flag} a value, write {flag}={word}"));
    }
    if let (Ok(id), Some(gpus)) = (shown.parse::<GpuId>(), &host.bus.gpus)
        && id.number_among(gpus).is_some()
    {
        return Some(format!("that is a GPU, so write --near {word}"));
    }
    if host.ports().any(|port| port.port.netdev.known() == Some(word))
        || tree.and_then(|tree| tree.netdev(word)).is_some()
    {
        return Some(format!("that is a network interface, so write --netdev {word}"));
    }
    if let Ok(file) = Path::new(OsStr::from_bytes(word.as_bytes())).metadata() {
        let flag = if file.is_dir() { "--sysfs" } else { "--from" };
        return Some(format!("to read what is saved there, write {flag} {word}"));
    }
    // These two are NCCL's.
    if let Some(rest) = shown.strip_prefix('^') {
        return Some(format!("to leave it out, write --exclude {}", rest.trim_start_matches('=')));
    }
    if let Some(rest) = shown.strip_prefix('=') {
        return Some(format!("names are always exact here, so write {rest}"));
    }
    if let Ok(link) = shown.parse::<Link>()
        && !host.devices.iter().any(|device| device.name.as_bytes().starts_with(word.as_bytes()))
    {
        return Some(format!("to select by link, write --link {link}"));
    }
    let name = selector.name()?.as_bytes();
    let in_other_case = host.devices.iter().find(|device| device.name.spells(name))?;
    Some(format!("did you mean '{}'?", in_other_case.name))
}

/// A flag whose value is optional needs an `=`, or the value is taken for a selector.
fn flag_that_lost_its_value(word: &str) -> Option<&'static str> {
    let flag = if probe::parse_duration(word).is_ok() {
        "--watch"
    } else if Provider::from_str(word, true).is_ok() {
        "--dat"
    } else {
        return None;
    };
    std::env::args_os().any(|argument| argument == flag).then_some(flag)
}
