use std::io::BufReader;

use model::{Device, Origin};
use proptest::prelude::*;

use super::*;

/// Takes each line `dev NAME` for a device.
#[derive(Default)]
struct Devices(Vec<Device>);

impl TextReader for Devices {
    fn read_line(&mut self, line: &str) -> Option<usize> {
        let name = line.trim_start_matches("> ").trim().strip_prefix("dev ")?;
        self.0.push(Device { name: name.into(), ..Device::default() });
        Some(1)
    }

    fn host_count(&self) -> usize {
        self.0.len().min(1)
    }

    fn into_hosts(self) -> Vec<Host> {
        if self.0.is_empty() {
            return Vec::new();
        }
        vec![Host { devices: self.0, ..Host::new(Text::default(), Origin::Text) }]
    }
}

fn host(name: &str) -> Host {
    let device = Device { name: r#"odd: "}]\{["#.into(), ..Device::default() };
    Host { devices: vec![device], ..Host::new(name.into(), Origin::Live) }
}

fn json(name: &str, pretty: bool) -> String {
    let write = if pretty { serde_json::to_string_pretty } else { serde_json::to_string };
    write(&host(name)).unwrap()
}

/// Each host's name, `NAME! FLAW` for one that is unreadable, and `COUNT skipped` for noise.
fn items_in_chunks(text: &str, chunk: usize) -> Vec<String> {
    let mut items = Vec::new();
    let input = BufReader::with_capacity(chunk, text.as_bytes());
    let describe = |item| match item {
        Item::Host(host) => host.hostname.to_string(),
        Item::Unreadable { name, flaw } => format!("{}! {flaw}", name.unwrap_or_default()),
        Item::Noise { count, .. } => format!("{count} skipped"),
    };
    read::<Devices>(input, &mut Budget::default(), |item| items.push(describe(item))).unwrap();
    items
}

fn items(text: &str) -> Vec<String> {
    items_in_chunks(text, 4096)
}

proptest! {
    #[test]
    fn any_layout_in_any_chunks(pretty: bool, crlf: bool, array: bool, chunk in 1..200usize) {
        let [a, b] = ["a", "b"].map(|name| json(name, pretty));
        let text = if array { format!("[{a},{b}]") } else { format!("\u{feff}{a}\n\n{b}") };
        let text = if crlf { text.replace('\n', "\r\n") } else { text };
        prop_assert_eq!(items_in_chunks(&text, chunk), ["a", "b"]);
    }

    #[test]
    fn interleaved_lines_are_sorted_out(turns: [bool; 64]) {
        let json = json("lab", true);
        let mut streams = ["fd00::2: ", "[pod/n1.example/main] "]
            .map(|prefix| json.lines().map(move |line| format!("{prefix}{line}\n")));
        let mut text: String = turns.iter().filter_map(|&turn| streams[turn as usize].next()).collect();
        text.extend(streams.into_iter().flatten());
        let mut names = items(&text);
        names.sort();
        prop_assert_eq!(names, ["fd00::2", "n1.example"]);
    }

    #[test]
    fn a_cut_anywhere_fails_and_spares_the_next(cut: prop::sample::Index, pretty: [bool; 2]) {
        let first = json("a", pretty[0]);
        let first = &first[..1 + cut.index(first.len() - 1)];
        let items = items(&format!("{first}\n{}\n", json("b", pretty[1])));
        prop_assert_eq!(items.iter().filter(|item| *item == "b").count(), 1, "{:?}", items);
        prop_assert!(items.iter().any(|item| item.ends_with("! line 1: the snapshot is cut off")));
    }

    #[test]
    fn a_cut_array_is_never_whole(cut: prop::sample::Index) {
        let text = serde_json::to_string_pretty(&[host("a"), host("b")]).unwrap();
        let items = items(&text[..1 + cut.index(text.len() - 1)]);
        prop_assert!(items.iter().any(|item| item.ends_with("cut off")), "{:?}", items);
    }

    #[test]
    fn noise_on_any_line_leaves_a_record_whole(at: prop::sample::Index) {
        let json = json("a", true);
        let mut lines: Vec<_> = json.lines().collect();
        lines.insert(at.index(lines.len() + 1), "Warning: added \"a\" {ED25519}");
        prop_assert_eq!(items(&lines.join("\n")), ["a", "1 skipped"]);
    }

    #[test]
    fn any_input_gives_a_failure(text in r#"([\[\]{}":,\\ \na1é]|-{15}\n|clush: |\[pod/){0,40}"#) {
        prop_assert!(items(&text).iter().any(|item| item.contains("! line ")));
    }
}

#[test]
fn a_line_may_be_longer_than_a_piece() {
    let array = format!("n1: [{}]\n", vec![json("a", false); 500].join(","));
    assert!(array.len() as u64 > 2 * LONGEST_PIECE);
    assert_eq!(items(&array), ["n1"; 500]);
}

#[test]
fn a_task_number_renames_only_a_host_without_a_name() {
    assert_eq!(items(&format!("  3: {}\n 10: dev a\n", json("n7", false))), ["n7", "task10"]);
}

#[test]
fn each_collector_names_its_hosts_and_those_that_failed() {
    let rule = "---------------";
    let cases = [
        format!("{rule}\nn[1-2] (2)\n{rule}\ndev a\nmax_x: 1\nclush: n3: down\n"),
        format!("> {rule}\n> n[1-2] (2)\n> {rule}\n> dev a\n> clush: n3: down\n"),
        format!("-{rule}\nn[1-2]\n-{rule}\ndev a\n-{rule}\nn3\n-{rule}\ndown\n"),
        "n[1-2]: dev a\nclush: n[2-3] (2): down\n".into(),
        "n1: dev a\nn2: dev a\npdsh@login: n3: down\n".into(),
        "n1: dev a\nn2: dev a\nsrun: error: n3: task 2: down\nsrun: error: timeout: 5\n".into(),
        "[1] 10:00:00 [SUCCESS] n1\ndev a\n[2] 10:00:00 [SUCCESS] n2\ndev a\n\
            [3] 10:00:01 [FAILURE] n3 down\nStderr: ssh: no route\n"
            .into(),
    ];
    for text in cases {
        let items = items(&text);
        assert_eq!(items[..2], ["n1", "n2"], "{text}");
        assert!(items.len() == 3 && items[2].starts_with("n3! ") && items[2].ends_with("down'"));
    }
}

#[test]
fn a_complaint_about_a_host_with_a_whole_record_is_noise() {
    let text = format!("0: {}\nsrun: error: n7: task 0: Exited\n", json("n7", false));
    assert_eq!(items(&text), ["n7", "1 skipped"]);
}

#[test]
fn a_word_before_a_colon_is_not_always_a_host() {
    assert_eq!(items("Subject: help\nmlx5_core: error\n{\n\"a\" }\ndev a\n{\n"), [""]);
    assert_eq!(items("Note: see below\nn1: dev a\nssh: no route\n"), ["n1"]);
    assert_eq!(items("perl: warning: no locale\nn1: dev a\n"), ["n1"]);
    assert!(items("GPUB: dev a\nGPUA: not found\n")[1].starts_with("GPUA! "));
    assert!(items("dev a\nn2: dev a\nn3: not found\n")[2].starts_with("n3! "));
    assert_eq!(items("From: me\nGPU01: dev a\n"), ["GPU01"]);
    assert_eq!(items("dev a\neth0: link up\nthanks: all\nn2: dev a\n"), ["", "n2"]);
    let silent = "login! line 2: not a snapshot: 'login: no route'";
    assert_eq!(items("n1: dev a\nlogin: no route\n"), ["n1", silent]);
}

#[test]
fn flaws_give_the_line_in_the_file() {
    let newer = items("\n{\"rdmascope\": 2, \"hostname\": \"n1\"}");
    assert!(newer[0].starts_with("n1! line 2: the snapshot has format 2"));
    let damaged = items("a: {\nb: {\na: \"rdmascope\": 1,\na: \"hostname\": 5,\na: \"x\": 1}");
    assert!(damaged[0].starts_with("a! line 4: damaged snapshot: invalid type"));
    assert_eq!(damaged[1], "b! line 2: the snapshot is cut off");
}
