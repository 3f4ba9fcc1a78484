//! Makes a host of one JSON record, or says why it is none.

use memchr::memmem::find;
use model::{FORMAT, Host, Text};
use rules::Note;
use serde::Deserialize;

use crate::json::{FIRST_KEY, Record};
use crate::limits::{MOST_OBJECTS, MOST_VALUES, RECORD_MIB};
use crate::outlet::excerpt;

/// The host, if the line is exactly one whole snapshot.
pub fn parse_line(line: &[u8]) -> Option<Host> {
    // One check of the whole is much quicker than one for each key.
    let json = str::from_utf8(line.trim_ascii_end()).ok().filter(|json| json.ends_with('}'))?;
    serde_json::from_str(json).ok().filter(|host: &Host| host.format == FORMAT)
}

/// The host that the record describes, or `None` if it is JSON of another kind.
pub fn parse(record: &Record) -> Result<Option<Host>, Note> {
    #[derive(Deserialize)]
    struct Marker {
        rdmascope: Option<u64>,
    }

    let at = |line, cause: &str| Note::failure(format!("line {}: {cause}", record.file_line(line)));
    if record.is_too_large() {
        let limits = format!("{RECORD_MIB} MiB, {MOST_OBJECTS} objects or {MOST_VALUES} values");
        return Err(at(1, &format!("the snapshot is larger than the limit of {limits}")));
    }
    if record.is_cut_off {
        let remedy = "collect it again, with something that cuts no long line";
        return Err(at(1, "the snapshot is cut off").remedy(remedy));
    }
    if let Some(host) = parse_line(&record.json) {
        return Ok(Some(host));
    }
    match (serde_json::from_slice(&record.json), serde_json::from_slice::<Host>(&record.json)) {
        (Ok(Marker { rdmascope: None }), _) if hostname(record).is_none() => Ok(None),
        (Ok(Marker { rdmascope: Some(format) }), _) if format != u64::from(FORMAT) => {
            let need = format!("which needs a later release: this one reads format {FORMAT}");
            Err(at(1, &format!("the snapshot has format {format}, {need}")))
        }
        (_, Ok(_)) => Err(at(1, "damaged snapshot: it is not valid UTF-8")),
        (_, Err(error)) => {
            let message = error.to_string();
            let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
            Err(at(error.line(), &format!("damaged snapshot: {}", excerpt(cause.as_bytes()))))
        }
    }
}

/// Whether the text has the key that marks a snapshot.
pub fn is_mentioned_in(text: &[u8]) -> bool {
    find(text, FIRST_KEY).is_some()
}

/// The name in a record that cannot be parsed as a whole.
pub fn hostname(record: &Record) -> Option<Text> {
    const KEY: &[u8] = b"\"hostname\"";
    let after_key = &record.json[find(&record.json, KEY)? + KEY.len()..];
    let value = after_key.trim_ascii_start().strip_prefix(b":")?;
    let name = Text::deserialize(&mut serde_json::Deserializer::from_slice(value)).ok()?;
    Some(excerpt(name.as_bytes()))
}
