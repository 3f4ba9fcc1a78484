//! The parts of the man pages that come from the tables of causes, checks and counters.

use model::{IdleAdapter, Port, Verbs};
use rules::causes::{Cause, EMPTY_LIST, IDLE_ADAPTER, INACTIVE_PORT, UNUSABLE_DEVICE};

/// The page's source, with each line such as `.\" @inactive-port` replaced by that table.
pub fn insert_tables(source: &str) -> String {
    let mut page = String::new();
    for line in source.lines() {
        match line.strip_prefix(r#".\" @"#) {
            None => page += &format!("{line}\n"),
            Some("unusable-device") => page += &causes::<Verbs>(UNUSABLE_DEVICE, ""),
            Some("empty-list") => page += &causes(EMPTY_LIST, ""),
            Some("idle-adapter") => page += &causes::<IdleAdapter>(IDLE_ADAPTER, "the adapter "),
            Some("inactive-port") => page += &causes::<Port>(INACTIVE_PORT, ""),
            Some(other) => panic!("a man page asks for the table '{other}', which does not exist"),
        }
    }
    page
}

/// `subject` starts the sentence of each meaning.
fn causes<E>(table: &[Cause<E>], subject: &str) -> String {
    let describe = |cause: &Cause<E>| {
        let meaning = sentence(&format!("{subject}{}", cause.meaning));
        entry(cause.name, &format!("{meaning}\nFix: {}.", cause.remedy_with(&[])))
    };
    table.iter().map(describe).collect()
}

/// A clause with a capital and a full stop. The names of programs keep their small letter.
fn sentence(clause: &str) -> String {
    if clause.starts_with("libibverbs") || clause.starts_with("rdmascope") {
        return format!("{clause}.");
    }
    let (first, rest) = clause.split_at(1);
    format!("{}{rest}.", first.to_uppercase())
}

/// A labelled paragraph, in which what stood in backquotes is bold.
fn entry(label: &str, text: &str) -> String {
    let mut roff = format!(".TP 16\n.B {label}\n");
    for (position, part) in text.split('`').enumerate() {
        let is_quoted = position % 2 == 1;
        roff += &if is_quoted { format!(r"\fB{part}\fR") } else { part.into() };
    }
    roff + "\n"
}
