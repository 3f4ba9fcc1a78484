//! Every example in the README, the docs and the man pages, run as it is written.

use crate::lab::Lab;
use crate::support::{COMMANDS, assert_current, code_blocks, project_text};

/// Runs the commands of the `console` blocks. Those without output under them must succeed.
#[track_caller]
pub fn run_transcripts(lab: &Lab, path: &str) {
    let blocks = format!("\n{}", code_blocks(path, "console").concat());
    let examples: Vec<_> = blocks.split("\n$ ").skip(1).collect();
    assert!(!examples.is_empty(), "{path}");
    for example in examples {
        let (command, output) = example.split_once('\n').unwrap_or((example, ""));
        let run = lab.run(&format!("exec 2>&1; export PDSH_RCMD_TYPE=exec; {command}"));
        match output.trim_end() {
            "" => _ = run.exits(0),
            output => assert!(run.stdout.trim_end() == output, "{path} shows other output\n{run}"),
        }
    }
}

#[test]
fn man_pages() {
    let lab = Lab::new("healthy_host");
    for command in COMMANDS.into_iter().chain(["rdmascope"]) {
        let page = project_text(&format!("man/src/{command}.roff"));
        let examples: Vec<_> = page.lines().filter_map(|line| line.strip_prefix("$ ")).collect();
        assert!(examples.len() >= 3, "{command}");
        examples.into_iter().for_each(|example| _ = lab.ok(&format!("set -o pipefail; {example}")));
    }
}

#[test]
fn docs_of_a_healthy_host() {
    let lab = Lab::new("healthy_host");
    for page in ["fleets", "stock-tools", "choosing-a-gid", "scripting"] {
        run_transcripts(&lab, &format!("docs/{page}.md"));
    }
}

#[test]
fn docs_of_a_troubled_host() {
    let lab = Lab::new("troubled_host");
    run_transcripts(&lab, "README.md");
    run_transcripts(&lab, "docs/troubleshooting.md");
}

#[test]
fn the_picture_is_current() {
    let lab = Lab::new("troubled_host pci=44:00.0");
    let terminal =
        "TERM=xterm SHELL=/bin/bash script -qec 'stty cols 100; unshare -m bash -c tour'";
    let screen = lab.run(&format!("export -f tour; {terminal} /dev/null")).stdout;
    assert_current(
        "docs/screenshot.svg",
        &anstyle_svg::Term::new().render_svg(&screen.replace('\r', "")),
    );
}

/// A lab in which the file `recipe` holds that `bash` block of the recipes.
fn lab_with_recipe(number: usize, setup: &str) -> Lab {
    let recipe = &code_blocks("docs/recipes.md", "bash")[number];
    Lab::new(&format!("{setup}\ncat >recipe <<'END'\n{recipe}END\nchmod +x recipe"))
}

#[test]
fn the_ci_recipe_passes_traffic() {
    let lab = lab_with_recipe(0, "");
    lab.ok("./recipe").shows("PASS 1 port");
    lab.ok("(($(</sys/class/infiniband/rxe0/ports/1/hw_counters/rcvd_pkts) > 0))");
}

#[test]
fn the_prolog_fails_for_any_one_rail() {
    let lab = lab_with_recipe(3, "four_rails_and_storage");
    let prolog = "sed 's/--wait 10s/--wait 10ms/' recipe | env -i /bin/bash";
    lab.ok("env -i ./recipe").shows("PASS 4 ports");
    for rail in ["mlx5_0", "mlx5_3"] {
        let run = lab.run(&format!("sim set {rail} state=1 phys=2; {prolog}")).exits(1);
        run.shows(&format!("WARN {rail}/1: state")).shows("FAIL only 3 of 4 ports, link down");
        lab.ok(&format!("sim set {rail} state=4 phys=5"));
    }
    lab.run(&format!("sim del mlx5_1; {prolog}")).exits(1).shows("found 3 of 3");
}

#[test]
fn the_commands_of_the_service_recipes_work() {
    let unit = code_blocks("docs/recipes.md", "ini").concat();
    let pod = code_blocks("docs/recipes.md", "yaml").concat();
    let before_start = unit.lines().find_map(|line| line.strip_prefix("ExecStartPre=/usr/bin/"));
    let list = |key| {
        let json = pod.lines().find_map(|line| line.trim().strip_prefix(key)).unwrap();
        serde_json::from_str::<Vec<String>>(json).unwrap().join(" ")
    };
    let init = list("command: ");
    let in_pod = |capability: &str, command: &str| {
        format!(
            "ip netns exec pod prlimit -l65536 setpriv --bounding-set -all{capability} {command}"
        )
    };

    let lab = Lab::new("pod_without_an_address");
    lab.ok(&format!("nobody {}", before_start.unwrap())).shows("PASS");
    let late_address = "{ sleep 1; ip -n pod address add 198.51.100.5/24 dev net1; } &";
    let added = format!(",+{}", list("add: ").to_lowercase());
    lab.ok(&format!("{late_address} {}", in_pod(&added, &init))).shows("PASS 1 port");
    lab.run(&in_pod("", &init.replace("2m", "10ms"))).exits(1).shows("FAIL memlock too low");
}
