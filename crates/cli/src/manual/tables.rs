//! The parts of the man pages that come from the tables of causes, checks and counters.

use model::{CounterKind, CounterMeaning};
use rules::causes::{
    Cause, EMPTY_LIST, IDLE_ADAPTER, INACTIVE_PORT, NO_USABLE_GID, UNUSABLE_DEVICE,
};
use rules::check::CHECKS;

/// The page's source, with each line such as `.\" @inactive-port` replaced by that table.
pub fn insert_tables(source: &str) -> String {
    let mut page = String::new();
    for line in source.lines() {
        match line.strip_prefix(r#".\" @"#) {
            None => page += &format!("{line}\n"),
            Some("unusable-device") => page += &causes(UNUSABLE_DEVICE, ""),
            Some("empty-list") => page += &causes(EMPTY_LIST, ""),
            Some("idle-adapter") => page += &causes(IDLE_ADAPTER, "the adapter "),
            Some("inactive-port") => page += &causes(INACTIVE_PORT, ""),
            Some("no-usable-gid") => page += &causes(NO_USABLE_GID, ""),
            Some("checks") => {
                page.extend(CHECKS.iter().map(|check| entry(check.name, check.about)))
            }
            Some("counter-kinds") => {
                page.extend(CounterKind::ALL.iter().copied().map(counter_kind))
            }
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

/// The link faults are few, and are the ones that fail a check, so they are named.
fn counter_kind(kind: CounterKind) -> String {
    let mut text = kind.explanation().to_owned();
    if kind == CounterKind::LinkFault {
        let rows = CounterMeaning::all().filter(|(_, row)| row.kind == kind);
        let names = rows.map(|(driver, row)| match driver {
            Some(driver) => format!("`{}` on {driver}", row.name),
            None => format!("`{}`", row.name),
        });
        text += &format!("\nThey are {}.", model::list(names));
    }
    entry(&kind.to_string(), &text)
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
