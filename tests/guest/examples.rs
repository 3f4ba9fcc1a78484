//! Every example in the README, the docs and the man pages, run as it is written.

use crate::lab::Lab;
use crate::support::{COMMANDS, assert_current, code_blocks, project_text};

/// What the examples take for granted: two devices, a peer, a router, and four nodes to `clush`.
const HEALTHY: &str = "
    sim add ib0 speed=256; wired_rxe; router 254; ip route add 203.0.113.0/24 via 192.0.2.254
    mkdir copy; ln -s /sys copy/sys
    printf '[task.default]\\ndistant_workername: exec\\n' >/etc/clustershell/defaults.conf
    echo 'all: node[1-4]' >/etc/clustershell/groups.d/local.cfg";

const TROUBLED: &str = "
    sim add ib0 ports=2 speed=256; sim set ib0 port=2 state=1 phys=2
    wired_rxe; sim add ib1; rm /dev/infiniband/uverbs2";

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
    let lab = Lab::new(HEALTHY);
    for command in COMMANDS.into_iter().chain(["rdmascope"]) {
        let page = project_text(&format!("man/src/{command}.roff"));
        let examples: Vec<_> = page.lines().filter_map(|line| line.strip_prefix("$ ")).collect();
        assert!(examples.len() >= 3, "{command}");
        examples.into_iter().for_each(|example| _ = lab.ok(&format!("set -o pipefail; {example}")));
    }
}

#[test]
fn docs_of_a_healthy_host() {
    let lab = Lab::new(HEALTHY);
    for page in ["fleets", "stock-tools", "choosing-a-gid", "scripting"] {
        run_transcripts(&lab, &format!("docs/{page}.md"));
    }
}

#[test]
fn docs_of_a_troubled_host() {
    let lab = Lab::new(TROUBLED);
    run_transcripts(&lab, "README.md");
    run_transcripts(&lab, "docs/troubleshooting.md");
}

#[test]
fn the_picture_is_current() {
    // QEMU emulates no GPU, so another function gets the ids of one.
    let session = r#"
        for id in vendor=0x10de device=0x2330 class=0x030200; do
            echo ${id#*=} >$id; mount --bind $id /sys/bus/pci/devices/0000:43:00.0/${id%=*}
        done
        for command in devices 'topoinfo ib0' 'gidinfo rxe0' 'devcheck ib0 rxe0 --skip pcie'; do
        printf '\e[2m$\e[0m \e[1m%s\e[0m\n' "$command"; $command; done"#;
    let host = TROUBLED.replace("speed=256", "speed=256 pci=44:00.0");
    let lab = Lab::new(&format!("{host}; cat >session <<'END'\n{session}\nEND"));
    let screen =
        lab.run("TERM=xterm script -qec 'stty cols 100; unshare -m bash session' /dev/null").stdout;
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
    let lab = lab_with_recipe(
        1,
        "for name in mlx5_{0..3}; do sim add $name; done; sim add storage board=2
        ln -sf $(command -v devcheck) /usr/bin/devcheck",
    );
    let prolog = "sed 's/--wait 10s/--wait 10ms/' recipe | env -i /bin/bash";
    lab.ok("env -i ./recipe").shows("PASS 4 ports");
    for rail in ["mlx5_0", "mlx5_3"] {
        let run = lab.run(&format!("sim set {rail} state=1 phys=2; {prolog}")).exits(1);
        run.shows(&format!("WARN {rail}/1: state")).shows("FAIL 1 check failed: min-ports (3 of 4");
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

    let lab = Lab::new(
        "rxe 0; ip netns add pod; ip link add net1 link d0 type macvlan; ip link set net1 netns pod
        ip -n pod link set net1 up",
    );
    lab.ok(&format!("nobody {}", before_start.unwrap())).shows("PASS");
    let late_address = "{ sleep 1; ip -n pod address add 198.51.100.5/24 dev net1; } &";
    let added = format!(",+{}", list("add: ").to_lowercase());
    lab.ok(&format!("{late_address} {}", in_pod(&added, &init))).shows("PASS 1 port");
    lab.run(&in_pod("", &init.replace("2m", "10ms"))).exits(1).shows("failed: memlock");
}
