//! Lists of hosts as `clush`, `pdsh` and Slurm write them.

use model::{ParseError, Text, split_outside_brackets};

use crate::limits::MOST_HOSTS;

/// No host name is longer.
pub(crate) const LONGEST_NAME: usize = 255;

/// The names that a list such as `gpu[01-03,07],login` stands for. Spaces also separate names.
pub fn expand(list: &str) -> Result<Vec<Text>, ParseError> {
    let invalid = || {
        ParseError::new(
            list,
            format!("a list of up to {MOST_HOSTS} hosts, such as gpu[01-20],login"),
        )
    };
    let patterns = split_outside_brackets(list, |c| c == ',' || c.is_whitespace());
    let mut names = Vec::new();
    for pattern in patterns.filter(|pattern| !pattern.is_empty()) {
        let expanded = expand_pattern(pattern, MOST_HOSTS - names.len()).ok_or_else(invalid)?;
        names.extend(expanded.into_iter().map(Text::from));
    }
    if names.is_empty() { Err(invalid()) } else { Ok(names) }
}

/// Expands `r[1-2]n[1-4]`, unless that makes more names than there is room for.
fn expand_pattern(pattern: &str, room: usize) -> Option<Vec<String>> {
    let mut names = vec![String::new()];
    for part in pattern.split_inclusive(']') {
        let (literal, numbers) = match part.split_once('[') {
            Some((literal, rest)) => {
                (literal, numbers(rest.strip_suffix(']')?, room / names.len())?)
            }
            None => (part, vec![String::new()]),
        };
        if literal.contains(']') || names[0].len() + literal.len() > LONGEST_NAME {
            return None;
        }
        let longer = |name| numbers.iter().map(move |number| format!("{name}{literal}{number}"));
        names = names.iter().flat_map(longer).collect();
    }
    Some(names).filter(|names| names.len() <= room)
}

/// Expands `01-03,07`, or `1-9/2` for every second. A range is padded like its first number.
fn numbers(ranges: &str, room: usize) -> Option<Vec<String>> {
    let mut numbers = Vec::new();
    for range in ranges.split(',') {
        let (range, step) = range.split_once('/').unwrap_or((range, "1"));
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let width = first.trim().len();
        let [first, last, step] = [first, last, step].map(|text| text.trim().parse::<usize>().ok());
        let (first, last, step) = (first?, last?, step?);
        if first > last || step == 0 || width > LONGEST_NAME {
            return None;
        }
        for number in (first..=last).step_by(step) {
            if numbers.len() == room {
                return None;
            }
            numbers.push(format!("{number:0width$}"));
        }
    }
    Some(numbers)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn expands_as_cluster_tools_do() {
        let cases = [
            ("n[08-10,3],login", "n08 n09 n10 n3 login"),
            ("r[1-2]n[9-10].dc", "r1n9.dc r1n10.dc r2n9.dc r2n10.dc"),
            (" a, b\r\n\nc[1-5/2]\n", "a b c1 c3 c5"),
        ];
        for (list, names) in cases {
            assert_eq!(expand(list).unwrap(), Vec::from_iter(names.split(' ').map(Text::from)));
        }
        for list in ["", "n[", "n]", "n[]", "n[3-1]", "n[a]", "n[1-3/0]", "n[1-999][1-999]"] {
            assert!(expand(list).is_err(), "{list}");
        }
    }

    proptest! {
        #[test]
        fn any_text_gives_plain_names_or_an_error(list in r"[n\[\]0-9,/é -]{0,14}") {
            for name in expand(&list).unwrap_or_default() {
                prop_assert!(!name.is_empty() && !name.to_string().contains(['[', ']', ',', ' ']));
            }
        }
    }
}
