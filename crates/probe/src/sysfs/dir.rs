//! Reading the files and links of one sysfs directory.

use std::borrow::Cow;
use std::ffi::OsString;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;
use std::{fs, io};

use model::Text;
use rustix::fs::{CWD, Mode, OFlags, openat};

/// The kernel gives no more than a page for any attribute.
const PAGE: usize = 4096;

/// No attribute of sysfs is a link, and in a copy those that stay inside have been resolved.
const READ_FLAGS: OFlags =
    OFlags::RDONLY.union(OFlags::CLOEXEC).union(OFlags::NONBLOCK).union(OFlags::NOFOLLOW);

/// A directory, which need not exist.
#[derive(Debug, Clone)]
pub struct Dir {
    path: PathBuf,
    /// The top of the copy that this is part of. A link out of there would show this host's files
    /// as the other's, so what lies behind one counts as missing.
    fence: Option<Arc<Path>>,
    /// The directory itself, once it is held open.
    handle: Option<Arc<OwnedFd>>,
}

impl Dir {
    /// This host's `/sys`.
    pub(super) fn live() -> Self {
        Self { path: "/sys".into(), fence: None, handle: None }
    }

    /// The top of a copy, outside which nothing is read.
    pub(super) fn fenced(path: &Path) -> io::Result<Self> {
        let path = path.canonicalize()?;
        Ok(Self { fence: Some(path.as_path().into()), path, handle: None })
    }

    fn at(&self, path: PathBuf) -> Self {
        Self { path, fence: self.fence.clone(), handle: None }
    }

    /// The path by which to open it.
    fn permitted_path(&self) -> io::Result<Cow<'_, Path>> {
        let Some(fence) = &self.fence else { return Ok(Cow::Borrowed(&self.path)) };
        let real = self.path.canonicalize()?;
        if real.starts_with(fence) { Ok(real.into()) } else { Err(io::ErrorKind::NotFound.into()) }
    }

    /// The same directory, by a path without links.
    pub fn resolved(&self) -> Option<Self> {
        Some(self.at(self.permitted_path().ok()?.canonicalize().ok()?))
    }

    /// The same directory, for reading many of its files: its path is then walked only once.
    pub fn held_open(&self) -> Self {
        let handle = self.permitted_path().ok().and_then(|path| {
            rustix::fs::open(&*path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty()).ok()
        });
        Self { handle: handle.map(Arc::new), ..self.clone() }
    }

    /// Where this points if it is a link, with any `..` left in the path.
    pub fn link_target(&self) -> Option<Self> {
        let parent = self.parent()?;
        parent.permitted_path().ok()?;
        Some(parent.join(fs::read_link(&self.path).ok()?))
    }

    /// The path without its last part.
    pub fn parent(&self) -> Option<Self> {
        Some(self.at(self.path.parent()?.into()))
    }

    /// The last part of the path, unless that is `..`.
    pub fn name(&self) -> Option<Text> {
        Some(self.path.file_name()?.as_bytes().into())
    }

    /// A directory below this one. For a name that comes from the host, use [`Dir::entry`].
    pub fn join(&self, path: impl AsRef<Path>) -> Self {
        self.at(self.path.join(path))
    }

    /// The entry of that name, which may hold any bytes.
    pub fn entry(&self, name: &Text) -> Self {
        // Joining would let a name that starts with a slash replace the whole path.
        let path = [self.path.as_os_str().as_bytes(), b"/", name.as_bytes()].concat();
        self.at(OsString::from_vec(path).into())
    }

    /// False also for a link that leads nowhere.
    pub fn exists(&self) -> bool {
        self.permitted_path().is_ok_and(|path| path.exists())
    }

    /// The names in the directory, in no particular order.
    pub fn entries(&self) -> io::Result<Vec<Text>> {
        let name = |entry: io::Result<fs::DirEntry>| Ok(entry?.file_name().as_bytes().into());
        fs::read_dir(self.permitted_path()?)?.map(name).collect()
    }

    /// The entries in order, or none if the directory cannot be read.
    pub fn children(&self) -> impl Iterator<Item = (Text, Self)> + use<> {
        let parent = self.clone();
        let mut names = self.entries().unwrap_or_default();
        names.sort();
        names.into_iter().map(move |name| (name.clone(), parent.entry(&name)))
    }

    /// The entries whose names are numbers, in order. A copy may have gaps.
    pub fn numbered_entries(&self) -> io::Result<Vec<u32>> {
        let mut numbers: Vec<_> = self.entries()?.iter().filter_map(parse).collect();
        numbers.sort_unstable();
        Ok(numbers)
    }

    /// The text of each numbered file.
    pub fn numbered_files(
        &self,
    ) -> io::Result<impl Iterator<Item = (u32, io::Result<Text>)> + use<>> {
        let dir = self.held_open();
        let read = move |number: u32| (number, dir.read(number.to_string()));
        Ok(self.numbered_entries()?.into_iter().map(read))
    }

    /// The text of a file, without its line end.
    pub fn read(&self, file: impl AsRef<Path>) -> io::Result<Text> {
        let file = file.as_ref();
        // In a copy, only a plain file right in the directory is known to be inside the fence.
        let is_inside = || self.fence.is_none() || file.components().count() == 1;
        if let Some(handle) = self.handle.as_ref().filter(|_| is_inside()) {
            match read_at(handle.as_fd(), file) {
                Err(link) if link.raw_os_error() == Some(libc::ELOOP) => {}
                outcome => return outcome,
            }
        }
        read_at(CWD, &self.join(file).permitted_path()?)
    }

    /// Opens a file that holds no text, or may be longer than a page.
    pub fn open(&self, file: &str) -> io::Result<fs::File> {
        Ok(openat(CWD, &*self.join(file).permitted_path()?, READ_FLAGS, Mode::empty())?.into())
    }

    /// The value in a file; `None` if it cannot be read or holds something else.
    pub fn parse<T: FromStr>(&self, file: &str) -> Option<T> {
        parse(&self.read(file).ok()?)
    }

    /// Like [`Dir::parse`], for a number in decimal, or in hex after `0x`.
    pub fn number<T: TryFrom<u64>>(&self, file: &str) -> Option<T> {
        number(&self.read(file).ok()?)
    }

    /// The last part of where a link points.
    pub fn link_name(&self, link: &str) -> Option<Text> {
        self.join(link).link_target()?.name()
    }

    /// Whether this `uverbsN` directory belongs to the device of that name.
    pub fn is_uverbs_of(&self, device: &Text) -> bool {
        self.read("ibdev").is_ok_and(|owner| owner == *device)
    }
}

/// The text of a file without its line end, in one read: a second could be a firmware command.
fn read_at(dir: BorrowedFd, file: &Path) -> io::Result<Text> {
    let mut page = [MaybeUninit::uninit(); PAGE];
    let (bytes, _) = rustix::io::read(openat(dir, file, READ_FLAGS, Mode::empty())?, &mut page)?;
    let mut text: &[u8] = bytes;
    while let [rest @ .., b'\n' | b'\r'] = text {
        text = rest;
    }
    Ok(text.into())
}

/// Whether the file does not exist, as opposed to a driver refusing the read.
pub fn is_missing(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::NotFound
}

pub(super) fn parse<T: FromStr>(text: &Text) -> Option<T> {
    text.as_str()?.trim().parse().ok()
}

/// A number in decimal, or in hex after `0x`.
pub fn number<T: TryFrom<u64>>(text: &Text) -> Option<T> {
    let text = text.as_str()?.trim();
    let number = match text.strip_prefix("0x") {
        Some(hex) => u64::from_str_radix(hex, 16),
        None => text.parse(),
    };
    number.ok()?.try_into().ok()
}

/// The 4 of `4: ACTIVE`.
pub fn leading_code(text: &Text) -> Option<i32> {
    text.as_str()?.split(':').next()?.trim().parse().ok()
}
