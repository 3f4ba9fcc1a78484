//! The guest, booted once and reset for each case. `ci/lab/fixtures` has its shell helpers.

use std::cell::RefCell;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use crate::support::{COMMANDS, Run, binary_dir, project_file, project_text};

/// The guest powers off when this process ends and its input closes.
static GUEST: LazyLock<Mutex<Guest>> = LazyLock::new(|| Mutex::new(Guest::boot()));

static RDMA_CORE_65: LazyLock<Option<String>> = LazyLock::new(|| {
    let mut finder = Command::new(project_file("ci/lab/rdma-core-65"));
    let found = finder.stderr(Stdio::inherit()).output().unwrap();
    found.status.success().then(|| String::from_utf8(found.stdout).unwrap().trim_end().into())
});

struct Guest {
    vm: Child,
    answers: BufReader<ChildStdout>,
}

impl Guest {
    fn boot() -> Self {
        // The guest sees the host's files as they were when it booted.
        for name in ["scramble", "crash", "data-direct", "no-netlink"] {
            compile(&format!("{name}.c"), &preload(name), &["-shared", "-fPIC"]);
        }
        compile("alloc-pd.c", &built("alloc-pd"), &["-libverbs"]);
        compile("sabotage.c", &preload("sabotage"), &["-shared", "-fPIC"]);
        compile("hold.c", &built("hold"), &["-libverbs", "-pthread"]);
        let mut vm = Command::new(project_file("ci/lab/vm"))
            .arg(project_file("ci/lab/agent"))
            .args(COMMANDS.map(|command| binary_dir().join(command)))
            .env("LAB_QEMU", project_text("ci/lab/numa.args"))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut guest = Self { answers: BufReader::new(vm.stdout.take().unwrap()), vm };
        // A copy elsewhere would not do: the library has the path of its providers built in.
        if let Some(prefix) = rdma_core_65() {
            guest.run(&format!("open_the_way_to {prefix}")).exits(0);
        }
        guest
    }

    fn run(&mut self, command: &str) -> Run {
        write!(self.vm.stdin.as_ref().unwrap(), "{command}\0").expect("the guest is not running");
        let mut header = String::new();
        self.answers.read_line(&mut header).unwrap();
        let numbers: Vec<usize> = header.split_whitespace().map(|n| n.parse().unwrap()).collect();
        let [status, out, err] = numbers[..] else { panic!("the guest stopped during: {command}") };
        let mut bytes = vec![0; out + err];
        self.answers.read_exact(&mut bytes).unwrap();
        Run::new(command, status as i32, &bytes[..out], &bytes[out..])
    }
}

fn compile(source: &str, output: &str, flags: &[&str]) {
    let mut compiler = Command::new("cc");
    compiler.arg(project_file("ci/lab").join(source)).args(["-o", output]).args(flags);
    assert!(compiler.status().unwrap().success(), "cannot compile {source}");
}

/// The path of something compiled from the C files in `ci/lab`.
pub fn built(name: &str) -> String {
    format!("{}/{name}", env!("CARGO_TARGET_TMPDIR"))
}

pub fn preload(name: &str) -> String {
    built(&format!("{name}.so"))
}

/// The prefix under which rdma-core 65 is installed, if it is.
pub fn rdma_core_65() -> Option<&'static str> {
    RDMA_CORE_65.as_deref()
}

/// One case's turn in the guest.
pub struct Lab(RefCell<MutexGuard<'static, Guest>>);

impl Lab {
    #[track_caller]
    pub fn new(setup: &str) -> Self {
        let lab = Self(RefCell::new(GUEST.lock().unwrap_or_else(PoisonError::into_inner)));
        lab.run("reset").exits(0);
        lab.set_up(setup);
        lab
    }

    /// Runs commands of which every one must succeed.
    #[track_caller]
    pub fn set_up(&self, commands: &str) {
        self.run(&format!("set -e\n{commands}")).exits(0);
    }

    /// Runs a line of bash as root, in a directory that the case has to itself.
    pub fn run(&self, command: &str) -> Run {
        self.0.borrow_mut().run(command)
    }

    #[track_caller]
    pub fn ok(&self, command: &str) -> Run {
        self.run(command).exits(0)
    }

    /// Runs a command as root and as nobody, who must get the same.
    #[track_caller]
    pub fn as_anyone(&self, command: &str) -> Run {
        let unprivileged = self.run(&format!("nobody {command}"));
        unprivileged.is_same_as(&self.run(command));
        unprivileged
    }

    /// Runs a command that must beat a deadline of its own. Its stdout joins its stderr.
    #[track_caller]
    pub fn within(&self, milliseconds: u32, command: &str) -> Run {
        let run = self.run(&format!("milliseconds \"$(cat <<'END'\n{command}\nEND\n)\""));
        assert!(run.stdout.trim().parse::<u32>().unwrap() < milliseconds, "too late\n{run}");
        run
    }
}

/// InfiniBand with one port down, RoCE with v1 and v2 GIDs, iWARP, and soft-RoCE between them.
pub const MIXED: &str = "
    sim add ib0 ports=2; sim set ib0 port=2 state=1 phys=2
    rxe 0
    ip link add eth0 address 02:00:00:00:01:00 up type dummy
    ip address add 192.0.2.1/24 dev eth0
    sim add roce0 link=roce netdev=eth0 speed=32
    ip link add eth1 address 02:00:00:00:01:01 up type dummy
    sim add iw0 link=iwarp netdev=eth1 speed=32 width=1
    has_gid roce0 3; has_gid rxe0 1";
