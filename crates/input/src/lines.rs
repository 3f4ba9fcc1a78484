//! Cuts a file into lines, without what terminals and logs add to them.

use std::io::{self, BufRead, BufReader, Read};

use anstream::adapter::strip_bytes;
use anyhow::Result;
use memchr::memchr;

/// Longer lines are read in pieces, since one may hold an array of thousands of snapshots.
const LONGEST_PIECE: usize = 64 << 10;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
const ESCAPE: u8 = 0x1b;

/// How the files start that people most often give in place of text, and what to do with each.
const SIGNATURES: [(&[u8], &str); 5] = [
    (b"\x1f\x8b", "it is compressed with gzip; unpack it first, with `zcat` or `tar -xf`"),
    (b"\xfd7zXZ", "it is compressed with xz; unpack it first, with `xzcat` or `tar -xf`"),
    (b"\xff\xfe", UTF_16),
    (b"\xfe\xff", UTF_16),
    (b"\0\0", "it is binary data, not a snapshot"),
];
const UTF_16: &str = "it is in UTF-16; save it in UTF-8, or convert it with `iconv -f utf-16`";

/// Passes on each line with its line feed, or the pieces of a long one. `each` is also told whether
/// the piece starts a line.
pub fn read(input: impl Read, mut each: impl FnMut(&[u8], bool) -> Result<()>) -> Result<()> {
    let mut input = BufReader::with_capacity(LONGEST_PIECE, input);
    let start = input.fill_buf()?;
    if let Some(&(_, what)) = SIGNATURES.iter().find(|(bytes, _)| start.starts_with(bytes)) {
        return Err(io::Error::other(what).into());
    }
    let mut long_line = Vec::new();
    let mut starts_line = true;
    loop {
        // Most lines are whole in the reader's buffer, and are spared a copy.
        let ahead = input.fill_buf()?;
        let (mut piece, in_buffer) = match memchr(b'\n', ahead) {
            Some(end) => (&ahead[..=end], end + 1),
            None if ahead.is_empty() => return Ok(()),
            None => {
                long_line.clear();
                input.by_ref().take(LONGEST_PIECE as u64).read_until(b'\n', &mut long_line)?;
                (&long_line[..], 0)
            }
        };
        let ends_line = piece.ends_with(b"\n");
        let stripped = memchr(ESCAPE, piece).map(|_| strip_bytes(piece).into_vec());
        piece = stripped.as_deref().unwrap_or(piece);
        // Files that were joined with `cat` each bring their own mark.
        piece = piece.strip_prefix(BYTE_ORDER_MARK).unwrap_or(piece);
        each(if starts_line { without_time(piece) } else { piece }, starts_line)?;
        starts_line = ends_line;
        input.consume(in_buffer);
    }
}

/// The line without a leading RFC 3339 time, which may stand in brackets.
pub fn without_time(line: &[u8]) -> &[u8] {
    let text = line.strip_prefix(b"[").unwrap_or(line);
    let is_time =
        |time| str::from_utf8(time).is_ok_and(|t| humantime::parse_rfc3339_weak(t).is_ok());
    match text.split_at_checked("2000-01-01T00:00:00".len()) {
        // The fraction and the zone reach to the next space.
        Some((time @ [b'2', ..], rest)) if is_time(time) => {
            rest.splitn(2, |&byte| byte == b' ').nth(1).unwrap_or(b"\n")
        }
        _ => line,
    }
}
