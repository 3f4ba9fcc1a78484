//! The difference between absent, not gathered and failed.

use std::{fmt, io};

use borsh::{BorshDeserialize, BorshSerialize};
use macros::saved;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Text;

/// Something that a device may lack, such as a PCI address.
///
/// In JSON, unknown is `null` and absent leaves the key out. What cannot be absent is a plain
/// `Option`, whose `None` is unknown.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub enum Fact<T> {
    /// It was not gathered, or could not be read.
    #[default]
    Unknown,
    /// There is no such thing.
    Absent,
    /// It exists, and has this value.
    Known(T),
}

impl<T> Fact<T> {
    /// `None` is absent.
    pub fn or_absent(value: Option<T>) -> Self {
        match value {
            Some(value) => Self::Known(value),
            None => Self::Absent,
        }
    }

    /// `None` is unknown.
    pub fn or_unknown(value: Option<T>) -> Self {
        match value {
            Some(value) => Self::Known(value),
            None => Self::Unknown,
        }
    }

    /// The value, where it makes no difference why there is none.
    pub fn known(&self) -> Option<&T> {
        match self {
            Self::Known(value) => Some(value),
            _ => None,
        }
    }

    /// The same, to be changed.
    pub fn known_mut(&mut self) -> Option<&mut T> {
        match self {
            Self::Known(value) => Some(value),
            _ => None,
        }
    }

    /// Whether it is known not to exist.
    pub fn is_absent(&self) -> bool {
        matches!(self, Self::Absent)
    }

    /// A further fact that hangs on this one, and is unknown or absent with it.
    pub fn and_then<'a, U>(&'a self, next: impl FnOnce(&'a T) -> Fact<U>) -> Fact<U> {
        match self {
            Self::Unknown => Fact::Unknown,
            Self::Absent => Fact::Absent,
            Self::Known(value) => next(value),
        }
    }

    /// Converts the value, if there is one.
    pub fn map<'a, U>(&'a self, convert: impl FnOnce(&'a T) -> U) -> Fact<U> {
        self.and_then(|value| Fact::Known(convert(value)))
    }

    /// Whether the value exists and passes `test`, if that can be told.
    pub fn satisfies(&self, test: impl FnOnce(&T) -> bool) -> Option<bool> {
        match self {
            Self::Unknown => None,
            Self::Absent => Some(false),
            Self::Known(value) => Some(test(value)),
        }
    }

    /// What a key that is left out of a snapshot reads as.
    pub(crate) fn absent() -> Self {
        Self::Absent
    }
}

impl<T: Serialize> Serialize for Fact<T> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Serialize::serialize(&self.known(), serializer)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Fact<T> {
    fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        Deserialize::deserialize(input).map(Self::or_unknown)
    }
}

impl<T: JsonSchema> JsonSchema for Fact<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> std::borrow::Cow<'static, str> {
        Option::<T>::schema_name()
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        Option::<T>::json_schema(generator)
    }
}

keywords! {
    /// What a fault left unknown.
    Part {
        /// The list of devices.
        Listing = "listing",
        /// Which ports are selected.
        Selection = "selection",
        /// Nothing: an exclusion matched no port, which may be a slip.
        Exclusion = "exclusion",
        /// Which ports are the job's, or which of several is a GPU's own. Nothing is left out for it.
        Pairing = "pairing",
        /// A device's limits and capabilities.
        Attributes = "attributes",
        /// What a port query answers.
        Status = "status",
        /// A GID table.
        Gids = "gids",
        /// Which GIDs belong to the caller's network namespace.
        Bindings = "bindings",
        /// A P_Key table.
        Pkeys = "pkeys",
        /// Some of a port's counters.
        Counters = "counters",
        /// Who uses a device.
        Users = "users",
    }
}

/// Why a part of a host, a device or a port is unknown.
#[saved]
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Fault {
    /// What is unknown.
    pub part: Part,
    /// What the failed call returned.
    pub errno: Option<Errno>,
    /// What went wrong, in words.
    pub message: Text,
}

impl Fault {
    /// A fault that no system call reported.
    pub fn new(part: Part, message: String) -> Self {
        Self { part, errno: None, message: Text::unescape(&message) }
    }

    /// A failed call. `action` says what it was for, as in "cannot query the port".
    pub fn io(part: Part, action: impl fmt::Display, error: &io::Error) -> Self {
        let errno = Errno::of(error);
        let message = match errno {
            Some(errno) => format!("{action}: {errno}"),
            None => format!("{action}: {error}"),
        };
        Self { part, errno, message: Text::unescape(&message) }
    }
}

/// A Linux error number.
#[saved]
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Errno(pub i32);

impl Errno {
    /// `EPERM`, which a cgroup gives where a file mode would give `EACCES`.
    pub const PERM: Self = Self(1);
    /// `EAGAIN`, which an rdma cgroup gives at its limit.
    pub const AGAIN: Self = Self(11);
    /// `ENOMEM`, which the limit on locked memory gives.
    pub const NOMEM: Self = Self(12);
    /// `EOPNOTSUPP`, for a verb that a device lacks.
    pub const OPNOTSUPP: Self = Self(95);

    /// The number behind an error, if it came from the system.
    pub fn of(error: &io::Error) -> Option<Self> {
        error.raw_os_error().map(Self)
    }
}

/// The words of `strerror`.
impl fmt::Display for Errno {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let text = io::Error::from_raw_os_error(self.0).to_string();
        f.write_str(text.split(" (os error").next().unwrap_or_default())
    }
}
