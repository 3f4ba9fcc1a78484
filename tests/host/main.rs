//! The binaries where no RDMA device is needed: on sysfs trees, on snapshots, and offline.

#[path = "../support/mod.rs"]
#[allow(dead_code, reason = "the guest tests use the rest")]
mod support;

mod fleets;
mod inventory;
mod job_ports;
mod manual;
mod real_hosts;
mod saved_text;
mod snapshots;
mod sysfs;
mod topology;
mod usage;

use std::process::Command;

use support::{Run, binary_dir, project_file};
use tempfile::TempDir;

/// A scratch directory in which the commands are on the `PATH`, and `saved` is a snapshot.
struct Shell(TempDir);

impl Shell {
    fn new() -> Self {
        let dir = TempDir::new().unwrap();
        std::fs::copy(project_file("tests/snapshots/format-1.json"), dir.path().join("saved"))
            .unwrap();
        Self(dir)
    }

    /// With the copy of `/sys` that these commands make, out of `trees.sh` and `hosts.sh`.
    #[track_caller]
    fn with_tree(commands: &str) -> Self {
        let shell = Self::new();
        shell.change_tree(commands);
        shell
    }

    #[track_caller]
    fn change_tree(&self, commands: &str) {
        self.ok(&format!("source '{}'\n{commands}", project_file("tests/host/trees.sh").display()));
    }

    /// Runs bash up to the first command that fails.
    fn run(&self, command: &str) -> Run {
        // `ci/test-portable` names the packaged commands, in place of those that cargo built.
        let commands = std::env::var("COMMANDS_UNDER_TEST")
            .unwrap_or_else(|_| binary_dir().display().to_string());
        let path = format!("{commands}:{}", std::env::var("PATH").unwrap());
        let mut bash = Command::new("bash");
        bash.args(["-eo", "pipefail", "-O", "inherit_errexit", "-c", command]);
        bash.current_dir(&self.0).env("PATH", path);
        let output = bash.env_remove("CLICOLOR_FORCE").env("COLUMNS", "80").output().unwrap();
        Run::new(command, output.status.code().unwrap(), &output.stdout, &output.stderr)
    }

    #[track_caller]
    fn ok(&self, command: &str) -> Run {
        self.run(command).exits(0)
    }
}

#[test]
fn a_shell_hides_no_failure() {
    for line in ["false; true", "false | true", "(false; true)", "text=$(false; true)"] {
        Shell::new().run(line).exits(1);
    }
}
