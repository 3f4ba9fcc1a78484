//! How the collectors mark which host a line is from.

use super::hostlist::LONGEST_NAME;

/// The collectors that name a host in their complaints, as in `clush: n5: exited with ...`.
const COMPLAINERS: [&[u8]; 3] = [b"clush", b"pdsh@", b"srun"];

/// Programs that start their messages as a collector starts a host's lines.
const PROGRAMS: [&str; 17] = [
    "clush",
    "pdsh",
    "srun",
    "slurmstepd",
    "ssh",
    "bash",
    "sh",
    "zsh",
    "sudo",
    "error",
    "warning",
    "perl",
    "mlx4",
    "mlx5",
    "libibverbs",
    "ibwarn",
    "ibpanic",
];

/// The line without the indentation and the `>` of a mail that quotes it.
pub fn without_quoting(line: &[u8]) -> &[u8] {
    &line[line.iter().take_while(|byte| b"> \t".contains(byte)).count()..]
}

/// What `clush -b` puts above and below the names of a block's hosts. That of `dshbak` is longer.
pub fn is_rule(line: &[u8]) -> bool {
    matches!(line.trim_ascii(), b"---------------" | b"----------------")
}

/// The hosts in the heading of `clush -b`: `n[1-2] (2)`, or one name.
pub fn block_heading(line: &[u8]) -> Option<&[u8]> {
    let (hosts, rest) = split_name(line.trim_ascii());
    (!hosts.is_empty() && looks_like_host(hosts, Prefixes::Usual) && after_count(rest).is_empty())
        .then_some(hosts)
}

/// The host in the heading of `parallel-ssh -i`, `[1] 12:00:00 [SUCCESS] n1`, with what follows.
pub fn status_heading(line: &[u8]) -> Option<(&[u8], &[u8])> {
    let mut words = line.strip_prefix(b"[")?.trim_ascii_end().splitn(5, |&byte| byte == b' ');
    let [b"[SUCCESS]" | b"[FAILURE]"] = [words.nth(2)?] else { return None };
    Some((words.next()?, words.next().unwrap_or_default()))
}

/// Splits `n1: `, `n[1-2]: ` or `[pod/n1/main] ` off a line, which may be quoted.
pub fn prefix(line: &[u8]) -> Option<(&[u8], &[u8])> {
    let line = without_quoting(line);
    let (name, rest) = match line.strip_prefix(b"[pod/") {
        Some(inside) => {
            let (pod, rest) = split_name(inside);
            (pod, &rest[rest.iter().position(|&byte| byte == b']')? + 1..])
        }
        None => {
            let (word, rest) = split_name(line);
            (word.strip_suffix(b":")?, rest)
        }
    };
    let is_name = name.first().is_some_and(|&first| first.is_ascii_alphanumeric() || first == b':')
        && name.iter().any(u8::is_ascii_alphanumeric)
        && (name.len() <= LONGEST_NAME || name.contains(&b'['));
    is_name.then(|| (name, rest.strip_prefix(b" ").unwrap_or(rest)))
}

/// The hosts that a collector's own message is about, with the rest of the message.
pub fn complaint<'a>(prefix: &[u8], message: &'a [u8]) -> Option<(&'a [u8], &'a [u8])> {
    let is_collector =
        |name: &&[u8]| prefix == *name || (name.ends_with(b"@") && prefix.starts_with(name));
    COMPLAINERS.into_iter().find(is_collector)?;
    let (word, rest) = split_name(message.strip_prefix(b"error: ").unwrap_or(message));
    let (hosts, rest) = match word.strip_suffix(b":") {
        Some(hosts) => (hosts, rest),
        None => (word, after_count(rest).strip_prefix(b":")?),
    };
    // `srun` has other messages of this form, but only those about a task name a host.
    let is_about_host = prefix != b"srun" || rest.starts_with(b" task");
    (is_about_host && !hosts.is_empty()).then_some((hosts, rest))
}

/// How the hosts are named whose records have come.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Prefixes {
    /// No record has a prefix.
    None,
    /// Each name has a digit, or is in lower case.
    Usual,
    /// Some are words with capitals, as in prose.
    LikeProse,
}

impl Prefixes {
    /// What one prefix shows.
    pub fn like(name: &[u8]) -> Self {
        let has = |test: fn(&u8) -> bool| name.iter().any(test);
        if has(u8::is_ascii_uppercase) && !has(u8::is_ascii_digit) {
            Self::LikeProse
        } else {
            Self::Usual
        }
    }
}

/// Whether a word before a colon is a host's name, when none of its lines shows that.
///
/// A program's name is not, and any other with a digit is. The rest must be spelled like the
/// prefixes of the `records`, which the `Note:` of prose seldom is.
pub fn looks_like_host(name: &[u8], records: Prefixes) -> bool {
    let program = name.split(|&byte| byte == b'@').next().unwrap_or_default();
    if PROGRAMS.iter().any(|known| program.eq_ignore_ascii_case(known.as_bytes())) || is_time(name)
    {
        return false;
    }
    name.iter().any(u8::is_ascii_digit) || Prefixes::like(name) <= records
}

/// The `gpu` of `gpu07` and of `gpu[01-20]`.
pub fn stem(name: &[u8]) -> &[u8] {
    name.split(|&byte| byte.is_ascii_digit() || byte == b'[').next().unwrap_or_default()
}

/// As in a log's `12:00:00: starting`.
fn is_time(name: &[u8]) -> bool {
    name.iter().filter(|&&byte| byte == b':').count() == 2 && !name.windows(2).any(|w| w == b"::")
}

fn split_name(text: &[u8]) -> (&[u8], &[u8]) {
    let in_name = |byte: &&u8| {
        byte.is_ascii_alphanumeric()
            || matches!(byte, b'-' | b'_' | b'.' | b'@' | b':' | b'%' | b'[' | b']' | b',')
    };
    text.split_at(text.iter().take_while(in_name).count())
}

/// Skips the ` (2)` with which `clush` counts a list of hosts.
fn after_count(text: &[u8]) -> &[u8] {
    let Some(inside) = text.strip_prefix(b" (") else { return text };
    let digits = inside.iter().take_while(|byte| byte.is_ascii_digit()).count();
    inside[digits..].strip_prefix(b")").unwrap_or(text)
}
