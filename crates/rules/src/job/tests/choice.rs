//! The ports that `gidinfo --for` takes, on hosts that are described in a few words.

use model::{Fact, Host, Link, Pci, PortState, Verbs, VerbsStatus};

use crate::gids::{Consumer, PortQuery};
use crate::testing::{host, make_infiniband, port_of};
use crate::{Selection, Selector, Severity};

/// A host from words such as `ib:400:cx7 roce:25:cx4`: each port's link, rate and board.
fn mixed(words: &str) -> Host {
    let words: Vec<Vec<_>> = words.split(' ').map(|word| word.split(':').collect()).collect();
    let mut host = host(&vec!["fe80::1 10.0.0.1"; words.len()]);
    for (device, word) in host.devices.iter_mut().zip(words) {
        let rate: f64 = word[1].parse().unwrap();
        let port = &mut device.ports[0];
        if word[0] != "roce" {
            make_infiniband(port, rate);
        }
        port.link = word[0].parse().ok();
        port.rate = Fact::Known(rate.into());
        device.board_id = Fact::Known(word[2].into());
    }
    host
}

/// The numbers of the devices that NCCL is to use, or the first cause of the failure.
fn chosen(host: &Host, selectors: &str) -> Result<String, String> {
    let selectors = Selector::parse_list(selectors.as_bytes()).unwrap();
    let selection = Selection { selectors, ..Selection::default() };
    let mut host = host.clone();
    selection.apply(&mut host, &|_, _| None);
    let query = PortQuery {
        program: Consumer::Nccl,
        selection: &selection,
        has_target: false,
        strict: false,
    };
    let (ports, notes) = query.usable_ports(&host);
    match notes.into_iter().find(|note| note.severity == Severity::Failure) {
        None => Ok(ports.iter().map(|p| p.device.name.to_string().replace("dev", "")).collect()),
        Some(failure) => Err(failure.cause),
    }
}

#[test]
fn the_kinds_with_the_bandwidth_are_the_jobs() {
    let cases = [
        ("ib:800:a ib:800:a roce:400:b roce:400:b", Ok("01")),
        ("ib:100:a roce:400:b roce:400:b", Ok("12")),
        // The same model serves the front end.
        ("ib:400:a ib:400:a roce:100:a", Ok("01")),
        // Two boards of one fabric, and a third that is exactly half.
        ("roce:400:a roce:300:b roce:200:c", Ok("01")),
        ("ib:200:a roce:200:b", Ok("0")),
        ("ib:400:a ib:400:a ib:25:a", Ok("012")),
        ("roce:25:a iwarp:100:b", Ok("0")),
        ("ib:300:a roce:400:b", Err("more than one link could be the job's: ib has 300 Gb/s")),
        ("roce:100:a opa:100:b", Err("more than one link")),
        ("iwarp:100:b", Err("NCCL cannot use iwarp ports")),
    ];
    for (ports, expected) in cases {
        match (chosen(&mixed(ports), "*"), expected) {
            (Err(cause), Err(start)) => assert!(cause.starts_with(start), "{cause}"),
            (found, _) => assert_eq!(found.as_deref().ok(), expected.ok(), "{ports}"),
        }
    }
}

#[test]
fn virtual_functions_add_no_bandwidth_to_their_port() {
    let mut host = mixed("ib:200:a roce:100:b roce:100:b roce:100:b roce:100:b");
    assert_eq!(chosen(&host, "*").unwrap(), "1234");
    for (function, device) in host.devices.iter_mut().enumerate().skip(1) {
        let physical_function = Fact::Known("01:00.0".parse().unwrap());
        let address = format!("01:00.{function}").parse().unwrap();
        device.pci = Fact::Known(Pci { physical_function, ..Pci::at(address) });
    }
    assert_eq!(chosen(&host, "*").unwrap(), "0");
}

#[test]
fn what_cannot_be_used_is_left_out_unless_it_is_named() {
    let changes: [(fn(&mut Host), _); 5] = [
        (|host| port_of(host, 1).state = Some(PortState::DOWN), "the port is down"),
        (|host| port_of(host, 1).gids = Some(Vec::new()), "its GID table is empty"),
        (|host| port_of(host, 1).link = Some(Link::Iwarp), "NCCL cannot use iwarp ports"),
        (
            |host| port_of(host, 1).gids = Some(crate::testing::table("10.0.0.2,foreign")),
            "its GIDs belong to other network namespaces",
        ),
        (
            |host| host.devices[1].verbs = Some(Verbs::failed(VerbsStatus::NoNode, "missing")),
            "no-node: missing",
        ),
    ];
    for (change, cause) in changes {
        let mut host = mixed("roce:100:a roce:100:a");
        change(&mut host);
        assert_eq!(chosen(&host, "*").unwrap(), "0");
        for selectors in ["dev0,dev1", "dev0,dev1/1", "dev[1]"] {
            assert_eq!(chosen(&host, selectors).unwrap_err(), cause);
        }
    }
}

#[test]
fn what_is_named_stays_whatever_its_bandwidth_or_scope() {
    let mut host = mixed("ib:400:a roce:25:b roce:25:b");
    port_of(&mut host, 2).gids = Some(crate::testing::table("fe80::1"));
    assert_eq!(chosen(&host, "*").unwrap(), "0");
    assert_eq!(chosen(&host, "*,dev1").unwrap(), "01");
    assert_eq!(chosen(&host, "dev[12]").unwrap(), "1");
    assert_eq!(chosen(&host, "dev1,dev2").unwrap(), "12");
    assert_eq!(chosen(&host, "dev[2]").unwrap(), "2");
}

#[test]
fn no_choice_is_made_beside_a_port_that_might_be_better() {
    let mut hung = mixed("roce:25:a ib:400:b");
    hung.devices[1].verbs = Some(Verbs::failed(VerbsStatus::Timeout, "no answer"));
    assert_eq!(chosen(&hung, "*").unwrap_err(), "timeout: no answer");

    let mut partial = mixed("roce:25:a ib:400:b");
    port_of(&mut partial, 1).rate = Fact::Unknown;
    assert!(chosen(&partial, "*").unwrap_err().starts_with("its rate is unknown"));
    port_of(&mut partial, 1).state = None;
    assert!(chosen(&partial, "*").unwrap_err().starts_with("its state"));
}

#[test]
fn software_serves_until_hardware_is_set_up() {
    let changes: [(fn(&mut Host), _); 4] = [
        (|_| {}, Ok("1")),
        (|host| port_of(host, 1).state = Some(PortState::INIT), Err("the port is init")),
        (|host| port_of(host, 1).state = Some(PortState::DOWN), Ok("0")),
        (|host| port_of(host, 1).link = Some(Link::Roce), Ok("0")),
    ];
    for (change, expected) in changes {
        let mut host = mixed("roce:100:none ib:10:a");
        host.devices[0].driver = Some("rxe".into());
        change(&mut host);
        assert_eq!(chosen(&host, "*").as_deref().map_err(String::as_str), expected);
    }
}
