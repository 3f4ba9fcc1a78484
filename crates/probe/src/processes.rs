//! Other processes, as far as `/proc` shows them to the caller.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::LazyLock;

use model::{Holder, Text};

/// The process that a thread belongs to, unless `/proc` hides it.
pub fn process_of(thread: u32) -> Option<u32> {
    status_number(thread, "Tgid:", 0)
}

/// The name and the user of a process, where they can be read.
pub fn describe(pid: u32) -> Holder {
    // The real user comes first, and then the effective one.
    let uid = status_number(pid, "Uid:", 1);
    let user = uid.and_then(uzers::get_user_by_uid).map(|user| user.name().as_bytes().into());
    let name = read(pid, "comm");
    let command = name.as_ref().and_then(|name| name.strip_suffix(b"\n")).map(Text::from);
    Holder::Process { pid: Some(pid), uid, user, command }
}

/// The number at that position after a label in the file `status`.
fn status_number(pid: u32, label: &str, position: usize) -> Option<u32> {
    let status = read(pid, "status")?;
    let status = String::from_utf8_lossy(&status);
    let numbers = status.lines().find_map(|line| line.strip_prefix(label))?;
    numbers.split_whitespace().nth(position)?.parse().ok()
}

fn read(pid: u32, file: &str) -> Option<Vec<u8>> {
    // In the /proc of another PID namespace, the same numbers stand for other processes.
    static IS_OF_OUR_NAMESPACE: LazyLock<bool> = LazyLock::new(|| {
        let own = std::process::id().to_string();
        fs::read_link("/proc/self").is_ok_and(|target| target == Path::new(&own))
    });
    if *IS_OF_OUR_NAMESPACE { fs::read(format!("/proc/{pid}/{file}")).ok() } else { None }
}
