//! The guest, booted once and reset for each case. `ci/lab/fixtures` has its shell helpers,
//! and `setups.sh` the set-ups.

use std::cell::RefCell;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use crate::support::{COMMANDS, Run, binary_dir, project_file, project_text};

/// The guest powers off when this process ends and its input closes.
static GUEST: LazyLock<Mutex<Guest>> =
    LazyLock::new(|| Mutex::new(Guest::boot(&project_text("ci/lab/numa.args"))));

static RDMA_CORE_65: LazyLock<Option<String>> = LazyLock::new(|| {
    let mut finder = Command::new(project_file("ci/lab/rdma-core-65"));
    let found = finder.stderr(Stdio::inherit()).output().unwrap();
    found.status.success().then(|| String::from_utf8(found.stdout).unwrap().trim_end().into())
});

pub struct Guest {
    vm: Child,
    answers: BufReader<ChildStdout>,
}

impl Guest {
    /// `hardware` has further arguments for QEMU.
    pub fn boot(hardware: &str) -> Self {
        // The guest sees the host's files as they were when it booted.
        for name in ["scramble", "crash", "data-direct", "no-netlink", "no-wait", "sabotage"] {
            compile(&format!("{name}.c"), &preload(name), &["-shared", "-fPIC"]);
        }
        compile("alloc-pd.c", &built("alloc-pd"), &["-libverbs"]);
        compile("hold.c", &built("hold"), &["-libverbs", "-pthread"]);
        let mut vm = Command::new(project_file("ci/lab/vm"))
            .arg(project_file("ci/lab/agent"))
            .args(COMMANDS.map(|command| binary_dir().join(command)))
            // A plain processor is a tenth faster to emulate.
            .env("LAB_QEMU", format!("{hardware} -cpu qemu64"))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut guest = Self { answers: BufReader::new(vm.stdout.take().unwrap()), vm };
        // A copy of rdma-core would not do: the library has the path of its providers built in.
        for directory in rdma_core_65().into_iter().chain([env!("CARGO_TARGET_TMPDIR")]) {
            guest.run(&format!("open_the_way_to '{directory}'")).exits(0);
        }
        guest
    }

    pub fn run(&mut self, command: &str) -> Run {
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
        lab.ok("reset");
        lab.ok(setup);
        lab
    }

    /// Runs bash as root, up to the first failure, in a directory that the case has to itself.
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

    /// Runs a command as nobody. It must not make libibverbs wait 5 s for a node.
    #[track_caller]
    pub fn without_waiting(&self, command: &str) -> Run {
        let run = self.run(&format!("LD_PRELOAD={} nobody {command}", preload("no-wait")));
        assert!(self.run("test -e waited").status == 1, "it waited for udev\n{run}");
        run
    }
}
