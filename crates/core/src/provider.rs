//! Loads one provider, so that libibverbs need not load them all.
//!
//! The library loads every installed provider as soon as one device matches none that is loaded,
//! which is most of the time that the stock tools take. Whatever goes wrong here only brings that
//! slow path back.

use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{env, fs, mem};

use crate::library::{self, Library};

impl Library {
    /// Loads the named provider, if libibverbs is configured to load it too. Says whether it did.
    pub fn preload_provider(&self, name: &str) -> bool {
        provider_path(name).is_some_and(|path| library::open(path, libc::RTLD_NOW).is_ok())
    }
}

fn provider_path(name: &str) -> Option<PathBuf> {
    // The user's own providers take precedence, which only the library's order guarantees.
    if ["RDMAV_DRIVERS", "IBV_DRIVERS"].iter().any(|variable| env::var_os(variable).is_some()) {
        return None;
    }
    let (library, version) = loaded_library()?;
    let directory = library.parent()?;
    let config = fs::read_to_string(config_dir(directory).join(format!("{name}.driver"))).ok()?;
    if !config.lines().any(|line| line.split_whitespace().eq(["driver", name])) {
        return None;
    }
    Some(directory.join(format!("libibverbs/lib{name}-rdmav{version}.so")))
}

/// The path of libibverbs, and the version of the interface that its providers must have.
fn loaded_library() -> Option<(PathBuf, u32)> {
    // Each miss costs time, and most releases have 34.
    let (address, version) = (34..128).chain(25..34).find_map(|version| {
        Some((library::address_of(&format!("verbs_register_driver_{version}"))?, version))
    })?;
    // SAFETY: `Dl_info` is plain data, and after success its file name is a C string that lives
    // as long as the library.
    let path = unsafe {
        let mut info = mem::zeroed();
        if libc::dladdr(address, &mut info) == 0 {
            return None;
        }
        CStr::from_ptr(info.dli_fname)
    };
    Some((OsStr::from_bytes(path.to_bytes()).into(), version))
}

fn config_dir(library_dir: &Path) -> PathBuf {
    let system = ["/lib", "/lib64", "/usr/lib", "/usr/lib64"];
    if system.iter().any(|directory| library_dir.starts_with(directory)) {
        "/etc/libibverbs.d".into()
    } else {
        library_dir.join("../etc/libibverbs.d")
    }
}
