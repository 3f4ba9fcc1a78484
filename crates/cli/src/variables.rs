//! Reads the settings that a program would start with in this command's place.

use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::{env, fs};

use rules::variables::Variables;

/// The environment, then the user's file for NCCL, then the site's. The first to set a name wins.
pub fn variables() -> Variables {
    let mut variables = Variables::default();
    let is_of_a_program = |name: &[u8]| name.starts_with(b"NCCL_") || name.starts_with(b"UCX_");
    for (name, value) in env::vars_os().filter(|(name, _)| is_of_a_program(name.as_bytes())) {
        variables.add(name.as_bytes(), value.as_bytes(), &"the environment".into());
    }
    let named = env::var_os("NCCL_CONF_FILE").filter(|path| !path.is_empty()).map(PathBuf::from);
    let own = named.or_else(|| Some(env::home_dir()?.join(".nccl.conf")));
    for path in own.into_iter().chain(["/etc/nccl.conf".into()]).filter(|path| path.is_file()) {
        // NCCL too passes over a file that it cannot read.
        let text = fs::read(&path).unwrap_or_default();
        variables.add_nccl_file(&text, &path.as_os_str().as_bytes().into());
    }
    variables
}
