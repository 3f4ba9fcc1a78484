//! Makes a host of one JSON record, or says why it is none.

use model::{FORMAT, Host, Text};
use serde::Deserialize;

use super::json::{FIRST_KEY, Record};
use super::{Flaw, Problem};

/// The host, if the line is exactly one whole snapshot.
pub fn parse_line(line: &[u8]) -> Option<Host> {
    let line = line.trim_ascii();
    if !line.starts_with(b"{") || !line.ends_with(b"}") {
        return None;
    }
    let host: Host = serde_json::from_str(str::from_utf8(line).ok()?).ok()?;
    if host.format == FORMAT { Some(host) } else { None }
}

/// The host that the record describes.
pub fn parse(record: &Record) -> Result<Host, Flaw> {
    #[derive(Deserialize)]
    struct Marker {
        rdmascope: Option<u64>,
    }

    let at_start = |problem| Flaw { line: record.file_line(1), problem };
    if let Some(problem) = &record.problem {
        return Err(at_start(problem.clone()));
    }
    // One check of the whole is much quicker than one for each key.
    let json = str::from_utf8(&record.json)
        .map_err(|_| at_start(Problem::Damaged("it is not valid UTF-8".into())))?;
    let error = match serde_json::from_str::<Host>(json) {
        Ok(host) if host.format == FORMAT => return Ok(host),
        Ok(host) => return Err(at_start(Problem::OtherFormat(host.format.into()))),
        Err(error) => error,
    };
    Err(match serde_json::from_str(json) {
        Ok(Marker { rdmascope: None }) if hostname(record).is_none() => {
            at_start(Problem::OtherJson)
        }
        Ok(Marker { rdmascope: Some(format) }) if format != u64::from(FORMAT) => {
            at_start(Problem::OtherFormat(format))
        }
        _ => {
            let message = error.to_string();
            let message = match message.rsplit_once(" at line ") {
                Some((without_place, _)) => without_place,
                None => &message,
            };
            let problem = Problem::Damaged(excerpt(message.as_bytes()));
            Flaw { line: record.file_line(error.line()), problem }
        }
    })
}

/// Whether a record that cannot be parsed has a key that marks it as a snapshot.
pub fn has_snapshot_key(record: &Record) -> bool {
    memchr::memmem::find(&record.json, FIRST_KEY).is_some() || hostname(record).is_some()
}

/// The name in a record that cannot be parsed as a whole.
pub fn hostname(record: &Record) -> Option<Text> {
    const KEY: &[u8] = b"\"hostname\"";
    let after_key = &record.json[memchr::memmem::find(&record.json, KEY)? + KEY.len()..];
    let value = after_key.trim_ascii_start().strip_prefix(b":")?;
    let name = Text::deserialize(&mut serde_json::Deserializer::from_slice(value)).ok()?;
    Some(excerpt(name.as_bytes()))
}

/// As much of a line as a message quotes.
pub fn excerpt(line: &[u8]) -> Text {
    const LONGEST: usize = 160;
    let line = line.trim_ascii();
    match line.split_at_checked(LONGEST) {
        Some((start, [_, ..])) => [start, b"..."].concat()[..].into(),
        _ => line.into(),
    }
}
