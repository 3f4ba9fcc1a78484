//! What both test programs use: the binaries, and assertions on a finished command.

use std::fmt;
use std::path::{Path, PathBuf};

pub const COMMANDS: [&str; 8] = [
    "devices",
    "devinfo",
    "gidinfo",
    "resolve-gid",
    "linkinfo",
    "devcheck",
    "topoinfo",
    "devusers",
];

pub fn binary_dir() -> &'static Path {
    Path::new(env!("CARGO_BIN_EXE_devices")).parent().unwrap()
}

pub fn project_file(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub fn project_text(path: &str) -> String {
    std::fs::read_to_string(project_file(path)).unwrap()
}

/// The fenced blocks of that language in a Markdown file.
pub fn code_blocks(path: &str, language: &str) -> Vec<String> {
    let (text, opening) = (project_text(path), format!("{language}\n"));
    text.split("```")
        .skip(1)
        .step_by(2)
        .filter_map(|block| Some(block.strip_prefix(&opening)?.into()))
        .collect()
}

/// A finished command. Bytes that are not UTF-8 are shown as `\xNN`.
pub struct Run {
    pub command: String,
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn new(command: &str, status: i32, stdout: &[u8], stderr: &[u8]) -> Self {
        let text = |bytes: &[u8]| {
            bytes
                .utf8_chunks()
                .map(|chunk| format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii()))
                .collect()
        };
        Self { command: command.into(), status, stdout: text(stdout), stderr: text(stderr) }
    }

    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert!(self.status == status, "expected status {status}\n{self}");
        self
    }

    /// Stdout is exactly these lines, in which a space may also stand for a tab.
    #[track_caller]
    pub fn prints(self, lines: &[&str]) -> Self {
        assert!(
            self.stdout.replace('\t', " ").lines().eq(lines.iter().copied()),
            "expected {lines:#?}\n{self}"
        );
        self
    }

    /// Stdout holds this, when each run of white space is taken as one space.
    #[track_caller]
    pub fn shows(self, text: &str) -> Self {
        let squeezed = self.stdout.split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(squeezed.contains(text), "expected {text:?} on stdout\n{self}");
        self
    }

    #[track_caller]
    pub fn explains(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "expected {text:?} on stderr\n{self}");
        self
    }

    #[track_caller]
    pub fn never_says(self, text: &str) -> Self {
        assert!(
            !self.stdout.contains(text) && !self.stderr.contains(text),
            "did not expect {text:?}\n{self}"
        );
        self
    }

    #[track_caller]
    pub fn quietly(self) -> Self {
        assert!(self.stderr.is_empty(), "expected nothing on stderr\n{self}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}\n{self}"))
    }

    #[track_caller]
    pub fn is_same_as(&self, other: &Self) {
        for (ours, theirs) in [(&self.stdout, &other.stdout), (&self.stderr, &other.stderr)] {
            let lines = ours.lines().zip(theirs.lines()).enumerate();
            let difference = lines.into_iter().find(|(_, (ours, theirs))| ours != theirs);
            assert!(ours == theirs, "first difference: {difference:?}\n{self}\n{other}");
        }
        assert!(self.status == other.status, "the statuses differ\n{self}\n{other}");
    }
}

impl fmt::Display for Run {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { command, status, stdout, stderr } = self;
        write!(f, "$ {command}\n{stdout:.3000}--- stderr\n{stderr:.3000}--- status {status}")
    }
}

/// Fails unless the committed file has this content. `ci/regenerate` has it written instead.
#[track_caller]
pub fn assert_current(path: &str, content: &str) {
    if std::env::var_os("REGENERATE").is_some() {
        std::fs::write(project_file(path), content).unwrap();
    }
    assert!(project_text(path) == content, "{path} is stale: run ci/regenerate");
}
