//! The generated files are current, and the documents are sound.

use std::collections::BTreeMap;

use model::Host;

use crate::Shell;
use crate::support::{COMMANDS, assert_current, code_blocks, project_file, project_text};

#[test]
fn each_man_page_is_current() {
    let shell = Shell::new();
    for command in COMMANDS {
        assert_current(
            &format!("man/{command}.1"),
            &shell.ok(&format!("{command} --generate man")).stdout,
        );
    }
    assert_current("man/rdmascope.7", &cli::overview().unwrap());
}

/// Older snapshots list a group and lack the keys that it has gained since, and so would claim
/// that those facts are absent. `ci/regenerate` adds a line for a new group, but changes none.
#[test]
fn the_list_of_groups_is_current() {
    let mut groups = BTreeMap::<_, String>::new();
    for (group, fact) in model::omissible_facts() {
        *groups.entry(group).or_insert(format!("{group}:")) += &format!(" {fact}");
    }
    let path = "tests/snapshots/groups.txt";
    for line in project_text(path).lines() {
        assert!(
            groups.values().any(|now| now == line),
            "the facts of a group have changed from '{line}': give a new fact a new group"
        );
    }
    assert_current(path, &groups.into_values().map(|line| line + "\n").collect::<String>());
}

#[test]
fn the_schema_is_current() {
    let generator =
        schemars::generate::SchemaSettings::draft2020_12().for_serialize().into_generator();
    let schema = serde_json::to_value(generator.into_root_schema_for::<Host>()).unwrap();
    assert_current("docs/snapshot.schema.json", &format!("{schema:#}\n"));
}

#[test]
fn what_the_commands_print_fits_the_schema() {
    let validate = format!(
        "/usr/bin/jsonschema -i out {}",
        project_file("docs/snapshot.schema.json").display()
    );
    let shell = Shell::new();
    for command in ["devices", "devinfo -v --counters", "gidinfo", "linkinfo"] {
        // Status 1 is for the faulty devices in the snapshot.
        shell.ok(&format!("{command} --json --from saved >out || (($? == 1)); {validate}"));
    }
    shell
        .run(&format!("jq '.devices[0].ports[0].rate = \"fast\"' saved >out; {validate}"))
        .exits(1);
}

#[test]
fn the_man_pages_pass_lint() {
    Shell::new()
        .ok(&format!("mandoc -T lint -W warning '{}'/*.[17]", project_file("man").display()))
        .prints(&[]);
}

#[test]
fn completions_complete() {
    let shell = Shell::new();
    let bash = "source <(gidinfo --generate bash); COMP_WORDS=(gidinfo --for u) COMP_CWORD=2";
    shell.ok(&format!("{bash}; _gidinfo gidinfo u --for; echo $COMPREPLY")).prints(&["ucx"]);
    shell.ok("devcheck --generate zsh").shows("#compdef devcheck").shows("--min-rate");
    shell.ok("resolve-gid --generate fish").shows("complete -c resolve-gid").shows("legacy-vlan");
}

/// The guest tests run the transcripts, and the workflow's scripts run these.
#[test]
fn the_readmes_shell_commands_are_those_that_ci_runs() {
    fn commands(script: &str) -> Vec<&str> {
        let bare = script.lines().map(|line| line.split(['#', '|', '<']).next().unwrap().trim());
        bare.map(|line| line.trim_start_matches("sudo ")).filter(|line| !line.is_empty()).collect()
    }
    let scripts = [".ci/run", "ci/test-slow", "ci/test-install"].map(project_text).concat();
    let readme = code_blocks("README.md", "sh").concat();
    assert!(!readme.is_empty());
    for command in commands(&readme).into_iter().chain(["ci/test-install"]) {
        assert!(commands(&scripts).contains(&command), "no script runs '{command}'");
    }
}
