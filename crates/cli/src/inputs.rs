//! What `--from` names: files, directories of them, and unpacked sosreports.

use std::fs::{self, File};
use std::io::{self, BufReader, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use classic::Transcript;
use model::{Host, Text, natural_order};
use probe::snapshot::{self, Budget, Flaw, Item, Problem};
use rules::Note;

use crate::sosreport;

const CHECK_HOST: &str = "check that the host is up, and that the command runs there";

const WHAT_IS_READ: &str =
    "--from reads what `devinfo -v --json`, `ibv_devinfo` or `ibstat` printed";

/// Reads the inputs. Each host goes to `each` at once, and what else they hold is returned: a
/// failure for each host that cannot be read, and a warning for each input with noise.
///
/// It is an error if they have neither a record nor a host.
pub fn read(paths: &[PathBuf], each: &mut dyn FnMut(Host)) -> Result<Vec<Note>> {
    let mut reader = Reader { each, budget: Budget::default(), notes: Vec::new(), has_host: false };
    for path in paths {
        reader.read_path(path).with_context(|| name(path))?;
    }
    // The warnings, which have no host, come last.
    reader.notes.sort_by(|a, b| match (&a.host, &b.host) {
        (Some(a), Some(b)) => natural_order(a, b),
        (a, b) => a.is_none().cmp(&b.is_none()),
    });
    if !reader.has_host
        && let Some(Note { cause, remedy, .. }) = reader.notes.first()
    {
        if remedy.as_deref() == Some(CHECK_HOST) {
            bail!("{cause}; {WHAT_IS_READ}");
        }
        bail!("{cause}");
    }
    Ok(reader.notes)
}

/// What messages call a file.
pub fn name(path: &Path) -> Text {
    if path == Path::new("-") {
        "standard input".into()
    } else {
        path.as_os_str().as_bytes().into()
    }
}

struct Reader<'a> {
    each: &'a mut dyn FnMut(Host),
    budget: Budget,
    notes: Vec<Note>,
    /// Whether anything has had a host's name or a host's facts.
    has_host: bool,
}

impl Reader<'_> {
    fn read_path(&mut self, path: &Path) -> Result<()> {
        if path == Path::new("-") {
            Ok(self.read_stream(io::stdin(), path, name(path))?)
        } else if sosreport::is_at(path) {
            self.read_sosreport(path, name(path))
        } else if path.is_dir() {
            self.read_dir(path)
        } else {
            Ok(self.read_stream(File::open(path)?, path, name(path))?)
        }
    }

    /// Collectors name each host's file after the host.
    fn read_dir(&mut self, dir: &Path) -> Result<()> {
        let mut entries = Vec::new();
        for entry in fs::read_dir(dir)? {
            let entry = entry?;
            let (host, path) = (Text::from(entry.file_name().as_bytes()), entry.path());
            if host.as_bytes().starts_with(b".") {
                continue;
            }
            // A link that leads nowhere stands for a host too, but a pipe would never end.
            if path.is_file() || !path.exists() || sosreport::is_at(&path) {
                entries.push((host, path));
            } else {
                let cause = format!(
                    "{}: skipped, since it is neither a file nor an sosreport",
                    name(&path)
                );
                self.notes
                    .push(Note::warning(cause).remedy("give it a --from of its own, or move it"));
            }
        }
        if entries.is_empty() {
            bail!("the directory has no files; for a copy of /sys, use --sysfs");
        }
        self.has_host = true;
        entries.sort();
        for (host, path) in entries {
            if path.is_dir() {
                self.read_sosreport(&path, host)?;
                continue;
            }
            let outcome = File::open(&path).map_err(snapshot::Error::Io);
            match outcome.and_then(|file| self.read_stream(file, &path, host.clone())) {
                Err(snapshot::Error::Io(error)) => {
                    self.fail(host, format!("{}: {error}", name(&path)), None)
                }
                outcome => outcome?,
            }
        }
        Ok(())
    }

    fn read_sosreport(&mut self, dir: &Path, fallback_name: Text) -> Result<()> {
        let hostname = sosreport::hostname(dir).unwrap_or(fallback_name);
        let Some(text) = sosreport::stock_text(dir) else {
            let cause = "this sosreport has no output of ibv_devinfo or ibstat that can be read; \
                sos saves it where infiniband-diags is installed, or with `-e infiniband`";
            self.fail(hostname, format!("{}: {cause}", name(dir)), None);
            return Ok(());
        };
        Ok(self.read_stream(text, dir, hostname)?)
    }

    /// `default_name` is for a host that nothing in the input names.
    fn read_stream(
        &mut self,
        input: impl Read,
        path: &Path,
        default_name: Text,
    ) -> Result<(), snapshot::Error> {
        let mut others = Vec::new();
        let mut unnamed = 0;
        let mut next_name = || {
            unnamed += 1;
            if unnamed == 1 {
                default_name.clone()
            } else {
                format!("{default_name}#{unnamed}").into()
            }
        };
        let input = BufReader::with_capacity(64 << 10, input);
        snapshot::read::<Transcript>(input, &mut self.budget, |item| match item {
            Item::Host(mut host) => {
                if host.hostname.is_empty() {
                    host.hostname = next_name();
                }
                self.has_host = true;
                (self.each)(*host);
            }
            Item::Unreadable { name, flaw } => {
                self.has_host |= name.is_some();
                others.push((name.unwrap_or_else(&mut next_name), flaw));
            }
            Item::Noise { count, first } => {
                let more = if count > 1 { format!(", and {} more", count - 1) } else { "".into() };
                self.notes.push(Note::warning(format!("{}: skipped {first}{more}", name(path))));
            }
        })?;
        for (host, flaw) in others {
            self.fail(host, format!("{}: {flaw}", name(path)), remedy(&flaw));
        }
        Ok(())
    }

    fn fail(&mut self, host: Text, cause: String, remedy: Option<&str>) {
        let remedy = remedy.map(String::from);
        self.notes.push(Note { host: Some(host), remedy, ..Note::failure(cause) });
    }
}

/// What to do about a host that sent something else than a record.
fn remedy(flaw: &Flaw) -> Option<&'static str> {
    match flaw.problem {
        Problem::Nothing | Problem::Other(_) | Problem::OtherJson => Some(CHECK_HOST),
        Problem::CutOff => Some("collect it again, with something that cuts no long line"),
        _ => None,
    }
}
