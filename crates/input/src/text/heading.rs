//! A device's first line, which may stand among other words.

use classic::layout::{DEVICE_LABEL, ibstat};
use classic::{first_word, is_label};
use model::{NodeType, Text};

/// Mail programs and wikis curl the quotes.
const QUOTES: [char; 3] = ['\'', '‘', '’'];

/// `hca_id: mlx5_0` or `CA 'mlx5_0'`.
pub struct Heading {
    pub name: Text,
    /// The kind of node, which only the heading of `ibstat` has.
    pub node_type: Option<NodeType>,
    /// Whether there are words before or after it.
    pub is_among_words: bool,
    pub ends_the_line: bool,
}

impl Heading {
    /// The first heading on the line.
    pub fn find(line: &str) -> Option<Self> {
        let of_devinfo = |(colon, _): (usize, &str)| {
            let text = line[..colon].trim_end();
            let (before, label) =
                text.split_at_checked(text.len().checked_sub(DEVICE_LABEL.len())?)?;
            let rest = line[colon + 1..].trim_start();
            let name = first_word(rest).split(['`', '<', '{']).next()?;
            is_label(label, DEVICE_LABEL).then(|| (before, None, name, &rest[name.len()..]))
        };
        let of_ibstat = |(at, quote): (usize, &str)| {
            let (before, node_type) = ibstat::split_kind(&line[..at])?;
            let (name, after) = line[at + quote.len()..].split_once(QUOTES)?;
            Some((before, Some(node_type), name, after))
        };
        let (before, node_type, name, after) = (line.match_indices(':').find_map(of_devinfo))
            .or_else(|| line.match_indices(QUOTES).find_map(of_ibstat))?;
        let has_words = |text: &str| text.contains(char::is_alphanumeric);
        has_words(name).then(|| Self {
            name: name.into(),
            node_type,
            is_among_words: has_words(before) || has_words(after),
            ends_the_line: !has_words(after),
        })
    }
}
