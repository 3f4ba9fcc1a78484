//! Reads snapshots as people save them: on one line or pretty-printed, several to a file, in an
//! array, or interleaved behind the `host: ` prefixes of `pdsh`, `clush` and `srun --label`.

mod split;

use std::io::{self, BufRead};

use model::{FORMAT, Host, Text};
use serde::Deserialize;

use self::split::{Piece, Splitter};

/// The most that one snapshot may take. That of a 640-device host is about 4 MiB.
pub const SIZE_LIMIT: usize = 64 << 20;

/// Why the input could not be read.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Reading it failed.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// It holds something else than snapshots.
    #[error("line {line}: {problem}")]
    Content {
        /// Counted from 1.
        line: usize,
        /// What is there.
        problem: Problem,
    },
}

/// What is wrong with the content.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Problem {
    /// This text is no JSON.
    #[error("not a snapshot: found '{0}'; `devinfo -v --json` writes one, in UTF-8")]
    NotJson(Text),
    /// It is JSON, but no snapshot.
    #[error("not a snapshot: it has no \"rdmascope\" key; `devinfo -v --json` writes one")]
    OtherJson,
    /// What starts on this line has no end.
    #[error("the snapshot that starts on line {0} is cut off")]
    CutOff(usize),
    /// It exceeds [`SIZE_LIMIT`].
    #[error("the snapshot is larger than the limit of {} MiB", SIZE_LIMIT >> 20)]
    TooLarge,
    /// It has this format version.
    #[error("the snapshot has format {0}, but this release reads only format {FORMAT}")]
    OtherFormat(u64),
    /// It has a value that its key cannot have.
    #[error("damaged snapshot: {0}")]
    Damaged(Text),
}

/// Passes on each snapshot as soon as it is complete, so that only the hosts stay in memory.
pub fn read(mut input: impl BufRead, mut each: impl FnMut(Host)) -> Result<(), Error> {
    let mut splitter = Splitter::default();
    let mut emit = |piece: Piece| parse(&piece).map(&mut each);
    loop {
        let chunk = input.fill_buf()?;
        if chunk.is_empty() {
            return splitter.finish(&mut emit);
        }
        splitter.feed(chunk, &mut emit)?;
        let length = chunk.len();
        input.consume(length);
    }
}

fn parse(piece: &Piece) -> Result<Host, Error> {
    #[derive(Deserialize)]
    struct Marker {
        rdmascope: Option<u64>,
    }

    let at_start = |problem| Error::Content { line: piece.file_line(1), problem };
    let error = match serde_json::from_slice::<Host>(piece.json) {
        Ok(mut host) if host.format == FORMAT => {
            // The prefix is the name that the user knows the host by, unless it is a task number.
            if !piece.prefix.iter().all(u8::is_ascii_digit) {
                host.hostname = piece.prefix.into();
            }
            return Ok(host);
        }
        Ok(host) => return Err(at_start(Problem::OtherFormat(host.format.into()))),
        Err(error) => error,
    };
    Err(match serde_json::from_slice(piece.json) {
        Ok(Marker { rdmascope: None }) => at_start(Problem::OtherJson),
        Ok(Marker { rdmascope: Some(format) }) if format != u64::from(FORMAT) => {
            at_start(Problem::OtherFormat(format))
        }
        _ => {
            let message = error.to_string();
            let message =
                message.rsplit_once(" at line ").map_or(&*message, |(message, _)| message);
            let problem = Problem::Damaged(message.into());
            Error::Content { line: piece.file_line(error.line()), problem }
        }
    })
}

#[cfg(test)]
mod tests {
    use std::io::{BufReader, Read};

    use model::{Device, Origin};
    use proptest::prelude::*;

    use super::*;

    fn host(name: &str) -> Host {
        let device = Device { name: r#"odd: "}]\{["#.into(), ..Device::default() };
        Host { devices: vec![device], ..Host::new(name.into(), Origin::Live) }
    }

    fn hostnames(text: &str, chunk: usize) -> Result<Vec<String>, String> {
        let mut names = Vec::new();
        let input = BufReader::with_capacity(chunk, text.as_bytes());
        let outcome = read(input, |host| names.push(host.hostname.to_string()));
        outcome.map(|()| names).map_err(|error| error.to_string())
    }

    fn error(text: &str) -> String {
        hostnames(text, 4096).unwrap_err()
    }

    proptest! {
        #[test]
        fn any_layout_in_any_chunks(pretty: bool, crlf: bool, array: bool, chunk in 1..200usize) {
            let hosts = [host("a"), host("b")];
            let json = |value: serde_json::Value| if pretty { format!("{value:#}") } else { value.to_string() };
            let [a, b] = hosts.each_ref().map(|host| json(serde_json::json!(host)));
            let text = if array { json(serde_json::json!(hosts)) } else { format!("\u{feff}{a}\n\n{b}") };
            let text = if crlf { text.replace('\n', "\r\n") } else { text };
            prop_assert_eq!(hostnames(&text, chunk).unwrap(), ["a", "b"]);
        }

        #[test]
        fn interleaved_lines_are_sorted_out(turns: [bool; 64], chunk in 1..200usize) {
            let json = serde_json::to_string_pretty(&host("lab")).unwrap();
            let mut streams = ["fd00::2", "n1.example"].map(|name| json.lines().map(move |l| format!("{name}: {l}\n")));
            let mut text: String = turns.iter().filter_map(|&turn| streams[turn as usize].next()).collect();
            text.extend(streams.into_iter().flatten());
            let mut names = hostnames(&text, chunk).unwrap();
            names.sort();
            prop_assert_eq!(names, ["fd00::2", "n1.example"]);
        }

        #[test]
        fn a_cut_anywhere_is_an_error(cut: prop::sample::Index) {
            let text = serde_json::to_string_pretty(&[host("a"), host("b")]).unwrap();
            prop_assert!(error(&text[..1 + cut.index(text.len() - 1)]).contains("cut off"));
        }

        #[test]
        fn no_input_panics(text in r#"[\[\]{}":,\\ \na1é]{0,40}"#) {
            prop_assert!(hostnames(&text, 3).is_ok_and(|names| names.is_empty()) || error(&text).starts_with("line "));
        }
    }

    #[test]
    fn a_task_number_does_not_rename_the_host() {
        let json = serde_json::to_string(&host("n7")).unwrap();
        assert_eq!(hostnames(&format!("  3: {json}\n"), 64).unwrap(), ["n7"]);
    }

    #[test]
    fn errors_give_the_line_in_the_file() {
        let json = serde_json::to_string(&host("a")).unwrap();
        let newer = format!("{json}\n\n{{\"rdmascope\": 2}}");
        assert!(error(&newer).starts_with("line 3: the snapshot has format 2"));
        assert!(error("\n{\"a\": 1}").starts_with("line 2: not a snapshot"));
        let noise = format!("n1: {json}\nn2: bash: devinfo: not found");
        assert!(error(&noise).starts_with("line 2: not a snapshot: found 'n2: bash: devinfo"));
        let damaged = "a: {\nb: {\na: \"rdmascope\": 1,\na: \"hostname\": 5,\na: \"x\": 1}";
        assert!(error(damaged).starts_with("line 4: damaged snapshot: invalid type"));
    }

    #[test]
    fn a_line_that_is_cut_off_does_not_swallow_the_next() {
        let json = serde_json::to_string(&host("a")).unwrap();
        assert!(
            error(&format!("{}\n{json}\n", &json[..20])).contains("starts on line 1 is cut off")
        );
    }

    #[test]
    fn endless_input_is_refused() {
        let endless = BufReader::new(b"{\"a\": \"".chain(io::repeat(b'x')));
        let error = read(endless, drop).unwrap_err();
        assert!(matches!(error, Error::Content { problem: Problem::TooLarge, .. }));
    }
}
