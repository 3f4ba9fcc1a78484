//! Folds what many hosts have in common, so that a thousand of them fit on a screen.

use std::hash::Hash;

use indexmap::IndexMap;
use model::{ParseError, Text, list, natural_order};
use rules::check::ExpectedHosts;

/// Reads the value of `--hosts`: a count, or names in the form that [`fold`] writes.
pub fn parse_expected_hosts(text: &str) -> Result<ExpectedHosts, ParseError> {
    match text.trim().parse::<i128>().map(usize::try_from) {
        Ok(Ok(count @ 1..)) => Ok(ExpectedHosts::Count(count)),
        Ok(_) => Err(ParseError::new(text, "a number of hosts, which is 1 or more")),
        Err(_) => input::hostlist::expand(text).map(ExpectedHosts::Names),
    }
}

/// Merges (host, subject, message) entries, and returns each message with its `hosts: subjects: `
/// prefix. Hosts share a line only if they have the message about the same subjects.
pub fn group<'a, M: Clone + Eq + Hash>(
    entries: impl Iterator<Item = (Option<&'a Text>, Option<&'a str>, M)>,
) -> Vec<(String, M)> {
    let mut by_host = IndexMap::<_, Vec<_>>::new();
    for (host, subject, message) in entries {
        by_host.entry((host, message)).or_default().push(subject);
    }
    let mut by_subjects = IndexMap::<_, Vec<_>>::new();
    for ((host, message), subjects) in by_host {
        by_subjects.entry((subjects, message)).or_default().push(host);
    }

    let mut lines = Vec::new();
    for ((mut subjects, message), mut hosts) in by_subjects {
        hosts.sort_by(|a, b| a.zip(*b).map_or(a.cmp(b), |(a, b)| natural_order(a, b)));
        subjects.dedup();
        let mut prefix = String::new();
        if hosts[0].is_some() {
            prefix += &format!("{}: ", fold(hosts.into_iter().flatten()));
        }
        if subjects[0].is_some() {
            prefix += &format!("{}: ", list(subjects.into_iter().flatten()));
        }
        lines.push((prefix, message));
    }
    lines
}

/// `n01, n02, n03, n07` as `n[01-03,07]`, as `clush` and `pdsh` write it. A long list is cut short.
pub fn fold<'a>(hosts: impl Iterator<Item = &'a Text>) -> String {
    let names: Vec<_> = hosts.map(Text::to_string).collect();
    let mut families = IndexMap::<_, Vec<_>>::new();
    for name in &names {
        let NumberedName { prefix, number, suffix } = NumberedName::split(name);
        families.entry((prefix, suffix, number.is_empty())).or_default().push(number);
    }

    let mut folded = Vec::new();
    for ((prefix, suffix, _), mut numbers) in families {
        numbers.dedup();
        folded.push(match numbers[..] {
            [only] => format!("{prefix}{only}{suffix}"),
            _ => format!("{prefix}[{}]{suffix}", ranges(&numbers)),
        });
    }
    list(folded)
}

/// A host name around its last number before the domain: `r1n`, `07` and `.dc2`.
struct NumberedName<'a> {
    prefix: &'a str,
    number: &'a str,
    suffix: &'a str,
}

impl<'a> NumberedName<'a> {
    fn split(name: &'a str) -> Self {
        let is_digit = |c: char| c.is_ascii_digit();
        // A name that starts with a digit is taken for an IP address, which has no domain.
        let without_domain = match name.split_once('.') {
            Some((host, _domain)) if !name.starts_with(is_digit) => host,
            _ => name,
        };
        let end = without_domain.trim_end_matches(|c| !is_digit(c)).len();
        let start = name[..end].trim_end_matches(is_digit).len();
        Self { prefix: &name[..start], number: &name[start..end], suffix: &name[end..] }
    }
}

/// `01, 02, 03, 07` as `01-03,07`.
pub fn ranges(numbers: &[&str]) -> String {
    let mut ranges = Vec::new();
    for run in numbers.chunk_by(|a, b| are_consecutive(a, b)) {
        ranges.push(match run {
            [first, .., last] => format!("{first}-{last}"),
            _ => run.concat(),
        });
    }
    ranges.join(",")
}

/// Whether `next` is one more than `number`, with the same padding of zeros.
fn are_consecutive(number: &str, next: &str) -> bool {
    let Ok(value) = number.parse::<u64>() else { return false };
    let width = number.len();
    value.checked_add(1).is_some_and(|successor| format!("{successor:0width$}") == next)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_folded_reads_back() {
        let names = ["node", "1node", "n9", "n10", "n011", "r1n1.dc2", "r1n2.dc2"].map(Text::from);
        assert_eq!(
            parse_expected_hosts(&fold(names.iter())),
            Ok(ExpectedHosts::Names(names.into()))
        );
        assert_eq!(parse_expected_hosts(" 12\r"), Ok(ExpectedHosts::Count(12)));
        assert!(parse_expected_hosts("0").is_err() && parse_expected_hosts("-3").is_err());
    }

    #[test]
    fn folds_as_cluster_tools_do() {
        let cases = [
            ("n01 n02 n03 n07", "n[01-03,07]"),
            ("n9 n10 n011 login", "n[9-10,011], login"),
            ("r1n1.dc2 r1n2.dc2 r2n1.dc2", "r1n[1-2].dc2, r2n1.dc2"),
            ("192.0.2.1 192.0.2.2", "192.0.2.[1-2]"),
        ];
        for (names, folded) in cases {
            let names: Vec<Text> = names.split(' ').map(Text::from).collect();
            assert_eq!(fold(names.iter()), folded);
        }
    }

    #[test]
    fn hosts_are_merged_only_when_their_subjects_agree() {
        let [a, b, c] = ["n1", "n2", "n3"].map(Text::from);
        let entries = [(&a, "x"), (&a, "y"), (&b, "x"), (&c, "x"), (&c, "y")];
        let groups =
            group(entries.into_iter().map(|(host, subject)| (Some(host), Some(subject), "down")));
        assert_eq!(groups, [("n[1,3]: x, y: ".into(), "down"), ("n2: x: ".into(), "down")]);
    }
}
