mod fleets;

use model::{Device, Origin};
use proptest::prelude::*;

use super::*;

/// The hosts and the problems of a file called `in`.
pub fn read_all(text: &str) -> (Vec<Host>, Vec<Note>) {
    read_expecting(text.as_bytes(), &[])
}

fn read_expecting(input: impl Read, expected: &[Text]) -> (Vec<Host>, Vec<Note>) {
    let mut hosts = Vec::new();
    let mut each = |host| hosts.push(host);
    let mut outlet = Outlet::new(expected, &mut each);
    // As a file of a directory, it fails a host where it would else be refused.
    outlet.start_file("in".into(), Some("in".into()));
    read_file(Ok(input), &mut outlet).unwrap();
    let problems = outlet.into_problems().unwrap_or_else(|error| vec![Note::failure(error)]);
    (hosts, problems)
}

fn host(name: &str) -> Host {
    let device = Device { name: r#"odd: "}]\{["#.into(), ..Device::default() };
    Host { devices: vec![device], ..Host::new(name.into(), Origin::Live) }
}

fn json(name: &str, pretty: bool) -> String {
    let write = if pretty { serde_json::to_string_pretty } else { serde_json::to_string };
    write(&host(name)).unwrap()
}

/// Each host's name, `NAME! CAUSE` for a failure, and `? CAUSE` for a warning.
fn describe((hosts, problems): (Vec<Host>, Vec<Note>)) -> Vec<String> {
    let problems = problems.into_iter().map(|Note { host, cause, .. }| {
        let whose = host.map_or("?".into(), |host| format!("{host}!"));
        format!("{whose} {}", cause.trim_start_matches("in: "))
    });
    hosts.iter().map(|host| host.hostname.to_string()).chain(problems).collect()
}

/// The same, where each line that ends in `dev a` stands for the text of a device.
fn items(text: &str) -> Vec<String> {
    let expand = |line: &str| match line.strip_suffix("dev a\n") {
        Some(mark) => format!("{mark}CA 'a'\n{mark}Port 1:\n{mark}State: Active\n"),
        None => line.into(),
    };
    describe(read_all(&text.split_inclusive('\n').map(expand).collect::<String>()))
}

proptest! {
    #[test]
    fn any_layout_in_any_chunks(pretty: bool, crlf: bool, array: bool, chunk in 3..100usize) {
        let [a, b] = ["a", "b"].map(|name| json(name, pretty));
        let text = if array { format!("[{a},{b}]") } else { format!("\u{feff}{a}\n\n{b}") };
        let text = if crlf { text.replace('\n', "\r\n") } else { text };
        let (start, rest) = text.as_bytes().split_at(chunk);
        prop_assert_eq!(describe(read_expecting(start.chain(rest), &[])), ["a", "b"]);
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
        let items = items(&lines.join("\n"));
        prop_assert!(items.len() == 2 && items[0] == "a" && items[1].starts_with("? skipped line"));
    }

    #[test]
    fn any_input_gives_a_failure(text in r#"([\[\]{}":,\\ \na1é]|-{15}\n|clush: |\[pod/){0,40}"#) {
        prop_assert!(items(&text).iter().any(|item| item.contains("! line ")));
    }
}

#[test]
fn a_line_may_be_longer_than_a_piece() {
    let array = format!("n1: [{}]\n", vec![json("a", false); 500].join(","));
    assert!(array.len() > 128 << 10);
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
        format!("-{rule}\npdsh@login\n-{rule}\nn3: down\n-{rule}\nn[1-2]\n-{rule}\ndev a\n"),
        format!("{rule}\nn1\n{rule}\ndev a\nn2: dev a\nn3: down\n"),
        "n[1-2]: dev a\nclush: n[3] (1): down\n".into(),
        "[pod/n1/a] dev a\n[pod/n2/a] dev a\n[pod/n3/a] down\n".into(),
        "n1: dev a\nn2: dev a\npdsh@login: n3: down\n".into(),
        "n1: dev a\nn2: dev a\nsrun: error: n3: task 2: down\n".into(),
        "[1] 10:00:00 [SUCCESS] n1\ndev a\n[2] 10:00:00 [SUCCESS] n2\ndev a\n\
            [3] 10:00:01 [FAILURE] n3 down\nStderr: ssh: it is down\n"
            .into(),
    ];
    for text in cases {
        let items = items(&text);
        assert_eq!(items[..2], ["n1", "n2"], "{text}");
        assert!(items.len() == 3 && items[2].starts_with("n3! ") && items[2].ends_with("down'"));
    }
}

#[test]
fn a_collectors_report_of_failure_fails_a_host_with_a_whole_record() {
    let text = format!("0: {}\nsrun: error: n7: task 0: Exited\n", json("n7", false));
    assert_eq!(items(&text), ["n7", "n7! line 2: the collector said 'task 0: Exited'"]);
    assert_eq!(items("n1: dev a\nclush: n1: x\n"), ["n1", "n1! line 4: the collector said 'x'"]);
    let lost = items("0: dev a\nsrun: error: Node failure on n3\nsrun: error: timeout: 5\n");
    assert_eq!(lost[1], "n3! line 4: the collector said 'Node failure on n3'");
    assert_eq!(lost[2], "? skipped what belongs to no host: line 5: 'srun: error: timeout: 5'");
    let timed_out = items("[1] 10:00:00 [FAILURE] n1 Timed out\ndev a\n");
    assert_eq!(timed_out, ["n1", "n1! line 1: the collector said 'Timed out'"]);
}

#[test]
fn a_word_before_a_colon_is_not_always_a_host() {
    assert_eq!(items("Subject: help\nmlx5_core: error\n{\n\"a\" }\ndev a\n{\n"), ["in"]);
    assert_eq!(items("Note: see below\nn1: dev a\nssh: no route\n"), ["n1"]);
    assert_eq!(items("perl: warning: no locale\nsalloc: Granted\nn1: dev a\n"), ["n1"]);
    assert_eq!(items("root@n1:~# clush\n12:00:00: started\nn1: dev a\n"), ["n1"]);
    assert!(items("dev a\nn2: dev a\nn3: not found\n")[2].starts_with("n3! "));
    assert_eq!(items("From: me\nGPU01: dev a\n"), ["GPU01"]);
    let plain = items("alpha: dev a\nbeta: not found\n");
    assert!(plain[0] == "alpha" && plain[1].ends_with("'beta: not found'"), "{plain:?}");
    assert_eq!(items("dev a\neth0: link up\nthanks: all\n"), ["in"]);
}

#[test]
fn a_name_without_a_digit_or_a_record_is_a_host_if_something_else_says_so() {
    let text = format!("n1: {}\nlogin: no route\n", json("a", false));
    let cause = "line 2: not a snapshot: 'login: no route'";
    assert_eq!(items(&text), ["n1", &format!("? skipped {cause}")]);
    let failed = ["n1", &format!("login! {cause}")];
    assert_eq!(describe(read_expecting(text.as_bytes(), &["login".into()])), failed);
    assert_eq!(items(&format!("{text}clush: login: exited\n")), failed);
}

#[test]
fn terminals_and_logs_change_nothing() {
    for mark in [
        "\x1b[94mn1: \x1b[0m",
        "\x1b[?2004l\rn1: ",
        "2026-05-01T12:00:00.1234567Z n1: ",
        "[2026-05-01 12:00:00+02:00] n1: ",
        "[pod/n1/main] 2026-05-01T12:00:00Z ",
    ] {
        assert_eq!(items(&format!("{mark}dev a\n")), ["n1"], "{mark}");
        assert_eq!(items(&format!("{mark}{}\n", json("a", false))), ["n1"], "{mark}");
    }
}

#[test]
fn data_that_belongs_to_no_host_is_a_warning() {
    let snapshot = format!("n2 | {}\n", json("n2", false));
    for stray in [&snapshot, "n2 | dev a\n", "No IB devices found\n", "Re: Failed to open device\n"]
    {
        let items = items(&format!("n1: dev a\n{stray}"));
        assert!(
            items.len() == 2 && items[1].starts_with("? skipped what belongs to no"),
            "{items:?}"
        );
    }
}

#[test]
fn flaws_give_the_line_in_the_file() {
    let newer = items("\n{\"rdmascope\": 2, \"hostname\": \"n1\"}");
    assert!(newer[0].starts_with("n1! line 2: the snapshot has format 2"));
    let damaged = items("a: {\nb: {\na: \"rdmascope\": 1,\na: \"hostname\": 5,\na: \"x\": 1}");
    assert!(damaged[0].starts_with("a! line 4: damaged snapshot: invalid type"));
    assert_eq!(damaged[1], "b! line 2: the snapshot is cut off");
}
