use model::{Fact, Host, Origin, Part, Pci, Port};

use super::*;

/// Each device has an active InfiniBand port 1 and a down RoCE port 2, and its position as its
/// NUMA node.
fn host(names: &[&str]) -> Host {
    let port = |number, link, state| Port {
        link: Some(link),
        state: Some(state),
        ..Port::numbered(number)
    };
    let mut host = Host::new("lab".into(), Origin::Live);
    for (node, &name) in (0..).zip(names) {
        let address = format!("0{node}:00.0").parse().unwrap();
        host.devices.push(Device {
            name: name.into(),
            pci: Fact::Known(Pci { numa_node: Fact::Known(node), ..Pci::at(address) }),
            ports: vec![port(1, Link::Ib, PortState::ACTIVE), port(2, Link::Roce, PortState::DOWN)],
            ..Device::default()
        });
    }
    host
}

fn selecting(selectors: &str, excluded: &str) -> Selection {
    let parse = |words: &str| {
        let lists = words.split_whitespace().map(|word| Selector::parse_list(word.as_bytes()));
        lists.flat_map(Result::unwrap).collect()
    };
    Selection { selectors: parse(selectors), excluded: parse(excluded), ..Selection::default() }
}

/// The ports that are left, and then the errors.
fn outcome(selection: &Selection, mut host: Host) -> String {
    selection.apply(&mut host, &|_, _| None);
    let ports = host.ports().map(|port| port.to_string());
    let errors = host.errors.iter().map(|fault| fault.message.to_string());
    ports.chain(errors).collect::<Vec<_>>().join(" ")
}

#[test]
fn selectors_add_up_and_exclusions_overrule_them() {
    let cases = [
        ("", "", "a/1 a/2 b/1 b/2"),
        ("a:1,b/2", "", "a/1 b/2"),
        ("*", "a/2 01:00.0", "a/1"),
        ("a", "a", "--exclude leaves no port"),
        ("a,c", "", "a/1 a/2 no device matches 'c'; the host has a, b"),
        ("a:3", "", "no port matches 'a:3'; the device has a/1, a/2"),
    ];
    for (selectors, excluded, expected) in cases {
        assert_eq!(outcome(&selecting(selectors, excluded), host(&["a", "b"])), expected);
    }
}

#[test]
fn a_device_of_that_very_name_is_the_only_one_meant() {
    let odd = || host(&["a", "b", "a,b", "a:1"]);
    assert_eq!(outcome(&selecting("a,b", ""), odd()), "a,b/1 a,b/2");
    assert_eq!(outcome(&selecting("a:1", ""), odd()), "a:1/1 a:1/2");
}

#[test]
fn an_exclusion_that_matches_nothing_is_told_apart_from_a_selector() {
    let mut host = host(&["a"]);
    selecting("", "typo").apply(&mut host, &|_, _| None);
    assert_eq!((host.errors[0].part, host.ports().count()), (Part::Exclusion, 2));
}

#[test]
fn a_port_must_pass_every_filter() {
    let selection =
        Selection { links: vec![Link::Ib], numa_nodes: vec![1], ..Selection::default() };
    assert_eq!(outcome(&selection, host(&["a", "b"])), "b/1");
}

#[test]
fn what_a_filter_cannot_tell_is_an_error_unless_another_settles_it() {
    let by_driver = Selection { drivers: vec!["mlx5_core".into()], ..Selection::default() };
    let mut two = host(&["a", "b"]);
    two.devices[0].driver = Some("mlx5".into());
    let undecided = "cannot tell whether b passes the filters: what they test is unknown";
    assert_eq!(outcome(&by_driver, two.clone()), format!("a/1 a/2 {undecided}"));
    assert_eq!(outcome(&Selection { numa_nodes: vec![0], ..by_driver }, two), "a/1 a/2");
}

#[test]
fn the_host_records_each_selection_that_it_went_through() {
    let mut host = host(&["a", "b"]);
    Selection { states: vec![PortState::ACTIVE], ..selecting("", "") }
        .apply(&mut host, &|_, _| None);
    selecting("a,b", "b").apply(&mut host, &|_, _| None);
    let expected = ["--state active", "a", "b", "--exclude b"];
    assert_eq!(host.selected.unwrap(), expected.map(Text::from));
}

#[test]
fn only_a_name_names_a_port() {
    let host = host(&["a"]);
    let naming = |selectors| selecting(selectors, "").exact_pick(host.ports().next().unwrap());
    assert_eq!(naming("a a/1"), Some(Pick::Port(1)));
    assert_eq!(naming("a"), Some(Pick::Device));
    assert_eq!(naming("a* 00:00.0 a/2"), None);
}
