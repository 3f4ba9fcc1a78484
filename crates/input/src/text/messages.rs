//! The lines that describe no device: the tools' complaints, and the text of other tools.

use classic::{first_word, is_label};
use model::{Count, Fact, Text, Verbs, VerbsStatus};
use rules::Note;

use super::listing::Listing;

const ABI_MISMATCH: &str = "libibverbs: Warning: Driver ";
const LOW_MEMLOCK: &str = "libibverbs: Warning: RLIMIT_MEMLOCK is ";

const NO_DEVICE: &str = "applications see no device";
const OPEN_FAILED: &str = "open-failed: the text is incomplete";
const QUERY_FAILED: &str = "query-failed: the text is incomplete";

/// How the tools say that they have left devices or ports out, without their names: how the line
/// starts, what else it has, and what that means.
const OMISSIONS: [(&str, &str, &str); 9] = [
    ("No IB devices found", "", NO_DEVICE),
    ("Failed to get IB devices list", "", NO_DEVICE),
    ("libibverbs: Warning: no userspace", "", "no-provider: the text is incomplete"),
    ("libibverbs: Fatal: ", "", OPEN_FAILED),
    ("Failed to open device", "", OPEN_FAILED),
    ("Failed to query ", "device", QUERY_FAILED),
    ("Failed to query ", "port", QUERY_FAILED),
    ("ibpanic: ", "", QUERY_FAILED),
    ("ibwarn: ", "stat of IB device", QUERY_FAILED),
];

/// Adds what the line complains of, if it does. Markup may touch its start, but after other words
/// it is a quotation, or another program's message.
pub fn read_complaint(line: &str, listing: &mut Listing) -> bool {
    let first_word = &line[..line.find(' ').unwrap_or(0)];
    first_word.char_indices().any(|(at, _)| read_at_start(&line[at..], listing).is_some())
}

fn read_at_start(line: &str, listing: &mut Listing) -> Option<()> {
    let after =
        |start: &str| is_label(line.get(..start.len())?, start).then(|| &line[start.len()..]);
    if let Some(rest) = after(ABI_MISMATCH) {
        let (cause, path) = rest.split_once(" for device ")?;
        let verbs = Verbs::failed(VerbsStatus::AbiMismatch, format!("the provider {cause}"));
        listing.rejected.insert(first_word(path).rsplit('/').next()?.into(), verbs);
    } else if let Some(limit) = after(LOW_MEMLOCK) {
        listing.memlock = Fact::Known(Count(first_word(limit).parse().ok()?));
    } else {
        let mut omissions = OMISSIONS.iter();
        let (.., meaning) = omissions
            .find(|(start, part, _)| after(start).is_some_and(|rest| rest.contains(part)))?;
        let (said, remedy) = (Text::from(line), "run `devices` on the host to see why");
        listing.add_fault(format!("{meaning}: the tool said '{said}'; {remedy}"));
    }
    Some(())
}

const OUR_VIEW: &str = "a view of rdmascope for people, without --json";

/// What people send in place of our input: how a line of it starts, and what else that line has.
const OTHER_TOOLS: [(&str, &str, &str); 11] = [
    ("the output of `ibstatus`", "Infiniband device '", ""),
    ("the output of `ibdev2netdev`", "", " ==> "),
    ("the output of `show_gids`", "DEV", "IPv4"),
    ("the output of `rdma link`", "link ", " physical_state "),
    ("the output of `ibv_devices`", "device", "node GUID"),
    (OUR_VIEW, "DEVICE ", "  "),
    (OUR_VIEW, "HOST ", " DEVICE "),
    (OUR_VIEW, "verbs: ", "  "),
    (OUR_VIEW, "device index: ", ""),
    (OUR_VIEW, "NUMA node ", ""),
    (OUR_VIEW, "GPU ", " DEVICE "),
];

/// What to say if there is only the text that this line shows to be another tool's.
pub fn other_tool(line: &str, number: usize) -> Option<Note> {
    let (tool, ..) = OTHER_TOOLS
        .iter()
        .find(|(_, start, part)| line.starts_with(start) && line.contains(part))?;
    let note = Note::failure(format!("line {number}: this is {tool}, which --from does not read"));
    Some(note.remedy("ask for the output of `devinfo -v --json`, `ibv_devinfo -v` or `ibstat`"))
}
