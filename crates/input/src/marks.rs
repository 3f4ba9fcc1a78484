//! How the collectors mark which host a line is from.

use std::net::Ipv6Addr;

use crate::hostlist::LONGEST_NAME;

/// The line without the indentation and the `>` of a mail that quotes it.
pub fn without_quoting(line: &[u8]) -> &[u8] {
    &line[line.iter().take_while(|byte| b"> \t\r".contains(byte)).count()..]
}

/// What `clush -b` puts above and below the names of a block's hosts. That of `dshbak` is longer.
pub fn is_rule(line: &[u8]) -> bool {
    matches!(line.trim_ascii_end(), b"---------------" | b"----------------")
}

/// The hosts between those rules: `n[1-2] (2)`, or one name.
pub fn block_heading(line: &[u8]) -> Option<&[u8]> {
    let (hosts, rest) = split_name(line.trim_ascii_end());
    (is_name(hosts) && after_count(rest).is_empty()).then_some(hosts)
}

/// The host in the heading of `parallel-ssh -i`, `[1] 12:00:00 [SUCCESS] n1`, and what is said of
/// it if it has failed.
pub fn status_heading(line: &[u8]) -> Option<(&[u8], Option<&[u8]>)> {
    let mut words = line.strip_prefix(b"[")?.trim_ascii_end().splitn(5, |&byte| byte == b' ');
    match (words.nth(2)?, words.next()?) {
        (b"[SUCCESS]", host) => Some((host, None)),
        (b"[FAILURE]", host) => Some((host, words.next().or(Some(b"FAILURE")))),
        _ => None,
    }
}

/// Splits the `[pod/n1/main] ` of `kubectl` off a line.
pub fn pod_prefix(line: &[u8]) -> Option<(&[u8], &[u8])> {
    let (pod, rest) = split_name(line.strip_prefix(b"[pod/")?);
    let rest = &rest[memchr::memchr(b']', rest)? + 1..];
    is_name(pod).then(|| (pod, rest.strip_prefix(b" ").unwrap_or(rest)))
}

/// Splits `n1: ` or `n[1-2]: ` off a line. A prompt such as `root@n1:~#` lacks the space.
pub fn prefix(line: &[u8]) -> Option<(&[u8], &[u8])> {
    let (word, rest) = split_name(line);
    let name = word.strip_suffix(b":").filter(|name| is_name(name))?;
    rest.first()?.is_ascii_whitespace().then(|| (name, rest.strip_prefix(b" ").unwrap_or(rest)))
}

/// Whether the prefix is that of a collector's own messages.
pub fn is_collector(prefix: &[u8]) -> bool {
    matches!(prefix, b"clush" | b"srun") || prefix.starts_with(b"pdsh@")
}

/// The hosts that have failed, if that is what a collector's message says, and how.
pub fn complaint<'a>(prefix: &[u8], message: &'a [u8]) -> Option<(&'a [u8], &'a [u8])> {
    if !is_collector(prefix) {
        return None;
    }
    let message = message.strip_prefix(b"error: ").unwrap_or(message);
    if let Some(hosts) = message.trim_ascii_end().strip_prefix(b"Node failure on ") {
        return is_name(hosts).then_some((hosts, message));
    }
    let (word, rest) = split_name(message);
    let (hosts, rest) = match word.strip_suffix(b":") {
        Some(hosts) => (hosts, rest),
        None => (word, after_count(rest).strip_prefix(b":")?),
    };
    // `srun` has other messages of this form, but only those about a task name a host.
    let is_about_host = prefix != b"srun" || rest.starts_with(b" task");
    (is_about_host && is_name(hosts)).then_some((hosts, rest))
}

/// Whether it can be a name, a list of names, or an address.
fn is_name(word: &[u8]) -> bool {
    if word.contains(&b':') {
        let address = String::from_utf8_lossy(word);
        return address.split('%').next().is_some_and(|bare| bare.parse::<Ipv6Addr>().is_ok());
    }
    word.first().is_some_and(u8::is_ascii_alphanumeric)
        && (word.len() <= LONGEST_NAME || word.contains(&b'[') || word.contains(&b','))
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
