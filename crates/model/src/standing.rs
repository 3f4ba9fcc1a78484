//! What only the whole host tells about a port.

keywords! {
    /// What a port that carries traffic is used for.
    Use {
        /// Jobs should use it, whether or not it works.
        Job = "job",
        /// Something else, such as storage or the front end.
        Other = "other",
        /// It has no link, and nothing says that it should.
        Unused = "unused",
    }
}

/// How a port stands among the others of its host. The rules work this out before a selection
/// removes those.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Standing {
    /// Whether it is one of the job's ports, if that can be told.
    pub in_job: Option<bool>,
    /// Whether it is unused, if that can be told.
    pub is_unused: Option<bool>,
    /// Over how many PCIe slots its card spreads its traffic: two for Socket Direct.
    pub slots: usize,
}

impl Default for Standing {
    fn default() -> Self {
        Self { in_job: None, is_unused: None, slots: 1 }
    }
}

impl Standing {
    /// The uses that it may have, for all that is known.
    pub fn possible_uses(self) -> &'static [Use] {
        match (self.in_job, self.is_unused) {
            (Some(true), _) => &[Use::Job],
            (_, Some(true)) => &[Use::Unused],
            (Some(false), Some(false)) => &[Use::Other],
            (Some(false), None) => &[Use::Other, Use::Unused],
            (None, Some(false)) => &[Use::Job, Use::Other],
            (None, None) => Use::ALL,
        }
    }
}
