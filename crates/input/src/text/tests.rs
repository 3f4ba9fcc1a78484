use classic::{Session, layout};
use model::{
    CompletionCounters, Count, CountedOperations, Device, DeviceAttributes, Fact, Gid, GidEntry,
    GidType, Guid, Host, Lid, Link, LinkLayer, Mtu, NodeType, PhysState, Port, PortAttributes,
    PortCaps, PortCaps2, PortState, Rate, Role, Speed, Text, VerbsStatus, Width,
};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::tests::read_all;

fn print(devices: &[Device], verbose: bool) -> String {
    let mut out = Session::new("test");
    for device in devices {
        layout::device(&mut out, device, verbose);
        for port in &device.ports {
            layout::port(&mut out, device, port, verbose);
            writeln!(out);
        }
    }
    String::from_utf8(out.pending().into()).unwrap()
}

fn read(text: &str) -> Vec<Host> {
    read_all(text).0
}

#[track_caller]
fn read_whole(text: &str) -> Vec<Device> {
    let (hosts, problems) = read_all(text);
    let [host] = <[Host; 1]>::try_from(hosts).unwrap();
    assert_eq!((host.errors, problems), (vec![], vec![]), "{text}");
    host.devices
}

/// A struct with every field drawn from the numbers, so that a new field is covered unasked.
fn scrambled<T: Default + serde::Serialize + DeserializeOwned>(numbers: &[u64]) -> T {
    let mut whole = json!(T::default());
    let keys: Vec<_> = whole.as_object().unwrap().keys().cloned().collect();
    for (key, &number) in keys.iter().zip(numbers) {
        let blank = whole[key].clone();
        // The widest number that the field can hold.
        for number in [number, number >> 32, number >> 48, number >> 56] {
            whole[key] = match &blank {
                Value::String(_) => json!(format!("{number:#x}")),
                Value::Number(_) => json!(number),
                _ => json!({ "code": number as i32 % 8, "bits": format!("{number:#x}") }),
            };
            if T::deserialize(&whole).is_ok() {
                break;
            }
        }
    }
    T::deserialize(whole).unwrap()
}

/// Zero is common, since it switches lines on and off.
fn numbers() -> impl Strategy<Value = Vec<u64>> {
    prop::collection::vec(prop_oneof![1 => Just(0), 2 => any::<u64>()], 80)
}

prop_compose! {
    fn ports()(
        numbers in numbers(),
        codes: [u8; 6],
        layer in select(LinkLayer::ALL),
        effective in prop::option::of(0..9000u64),
        gids in prop::collection::vec((1..u128::MAX, any::<bool>()), 1..4),
    ) -> Port {
        let entry = |(index, &(bits, is_v2)): (u32, &(u128, bool))| {
            let kind = if is_v2 { GidType::RoceV2 } else { GidType::RoceV1 };
            GidEntry::new(index * 600, Gid((bits | 1).to_be_bytes()), kind)
        };
        let [state, phys, mtu, width, speed, small] = codes;
        Port {
            state: Some(PortState((state % 7).into())),
            phys_state: Some(PhysState((phys % 12).into())),
            max_mtu: Some(Mtu((mtu % 7).into())),
            active_mtu: Some(Mtu((mtu / 40).into())),
            width: Some(Width(1 << (width % 6))),
            speed: Some(Speed(1 << (speed % 10))),
            link_layer: Some(layer),
            lid: Some(Lid(numbers[10] as u32)),
            sm_lid: Some(Lid(numbers[11] as u32)),
            lmc: Some(small),
            sm_sl: Some(small / 2),
            caps: Some(PortCaps(numbers[12] >> 32)),
            caps2: Some(PortCaps2(numbers[13] >> 48)),
            gid_table_len: Some(2048),
            effective_rate: Fact::or_absent(effective.map(|tenths| Rate::from_mbps(tenths * 100))),
            attributes: Some(scrambled::<PortAttributes>(&numbers)),
            gids: Some((0..).zip(&gids).map(entry).collect()),
            ..Port::default()
        }
    }
}

prop_compose! {
    fn devices()(
        numbers in numbers(),
        node_type in select(NodeType::ALL),
        firmware in prop::option::of("[0-9a-z.()-]{1,9}"),
        board_id in prop::option::of("[A-Z]([ 0-9A-Z_:é]{0,9}[0-9])?"),
        guids: [u64; 2],
        counters in prop::option::of((any::<u32>(), 0..64u64)),
        mut ports in prop::collection::vec(ports(), 1..3),
    ) -> Device {
        for (number, port) in (1..).zip(&mut ports) {
            port.number = number;
            let is_roce = node_type.transport().0 == 0 && port.link_layer == Some(LinkLayer::ETHERNET);
            for entry in port.gids.iter_mut().flatten().filter(|_| !is_roce) {
                entry.kind = GidType::Ib;
            }
        }
        let mut attributes: DeviceAttributes = scrambled(&numbers);
        attributes.phys_port_cnt = ports.len() as u8;
        // Of this mask the tool prints only the bits that have names.
        attributes.raw_packet_caps.0 &= 0xf;
        let [firmware, board_id] = [firmware, board_id].map(|text| Fact::or_absent(text.map(Text::from)));
        Device {
            node_type: Some(node_type),
            node_guid: Some(Guid(guids[0])),
            sys_image_guid: Some(Guid(guids[1])),
            firmware,
            board_id,
            attributes: Some(Box::new(attributes)),
            completion_counters: Fact::or_absent(counters.map(|(max_comp_cntr, bits)| {
                CompletionCounters { max_comp_cntr, comp_cntr_caps: CountedOperations(bits) }
            })),
            ports,
            ..Device::default()
        }
    }
}

prop_compose! {
    fn hosts()(mut devices in prop::collection::vec(devices(), 1..4)) -> Vec<Device> {
        for (number, device) in devices.iter_mut().enumerate() {
            device.name = format!("dev:{number}").into();
        }
        devices
    }
}

proptest! {
    #[test]
    fn what_is_printed_reads_back_and_prints_the_same(devices in hosts()) {
        let text = print(&devices, true);
        prop_assert_eq!(print(&read_whole(&text), true), text);
    }

    #[test]
    fn the_brief_text_reads_back_but_for_the_attributes(devices in hosts()) {
        let text = print(&devices, false);
        let mut read = read_whole(&text);
        for (device, original) in read.iter_mut().zip(devices) {
            prop_assert!(device.attributes.is_none() && device.ports[0].gids.is_none());
            device.attributes = original.attributes;
        }
        prop_assert_eq!(print(&read, false), text);
    }

    #[test]
    fn pasting_changes_nothing(
        mut devices in hosts(),
        tab in select(&["\t", " ", "        ", "\u{a0}"][..]),
        quote in select(&["", "> ", ">> ", "    "][..]),
        end in select(&["\n", "\r\n", " \n\n"][..]),
        shouted: bool,
    ) {
        for device in &mut devices {
            device.name = device.name.to_string().replace("dev", "").into();
            device.firmware = Fact::Known("1.2".into());
            device.board_id = Fact::Absent;
        }
        let text = print(&devices, true);
        let mut pasted = "Hi: see below\n$ ibv_devinfo -v\n".to_owned();
        for line in text.lines() {
            pasted += &format!("{quote}{}{end}", line.replace('\t', tab));
        }
        pasted += "Thanks.\nport: 22\nstate: unhappy\nmax_mtu: 256 (1)\n";
        let pasted = if shouted { pasted.to_uppercase() } else { pasted };
        prop_assert_eq!(print(&read_whole(&pasted), true), text);
    }

    /// A cut in the only port, or between two devices, leaves no trace, but must falsify nothing.
    #[test]
    fn a_cut_is_a_fault_or_leaves_whole_lines(devices in hosts(), verbose: bool, cut: Index) {
        let text = print(&devices, verbose);
        let Some(kept) = text.get(..cut.index(text.len())) else { return Ok(()) };
        for host in read(kept).iter().filter(|host| host.errors.is_empty()) {
            let originals = &devices[..host.devices.len()];
            for (device, original) in host.devices.iter().zip(originals) {
                prop_assert_eq!(device.ports.len(), original.ports.len());
                for (port, original) in device.ports.iter().zip(&original.ports) {
                    prop_assert_eq!(port.state, original.state);
                    prop_assert!(port.link_layer.is_none() || port.link_layer == original.link_layer);
                    prop_assert!(port.speed.is_none() || port.speed == original.speed);
                    for (entry, original) in port.gid_entries().iter().zip(original.gid_entries()) {
                        prop_assert_eq!((entry.gid, entry.kind), (original.gid, original.kind));
                    }
                }
            }
        }
    }

    #[test]
    fn no_order_of_lines_panics(devices in hosts(), picks: Vec<Index>) {
        let text = print(&devices, true) + IBSTAT;
        let lines: Vec<_> = text.lines().collect();
        let shuffled: Vec<_> = picks.iter().map(|pick| *pick.get(&lines)).collect();
        for host in read(&format!("hca_id: a\n{}", shuffled.join("\n"))) {
            prop_assert!(!host.errors.is_empty() || host.ports().all(|port| port.port.state.is_some()));
        }
    }
}

const IBSTAT: &str = "CA 'ib0'
    Number of ports: 1
    Firmware version: 1.2
    Node GUID: 0x0000000000000001
    Port 1:
        State: Active
        Physical state: LinkUp
        Rate: 40 (FDR10)
        Base lid: 7
        Capability mask: 0x00010000
        Link layer: InfiniBand
";

const BRIEF: &str = "hca_id: ib0
    transport: InfiniBand (0)
    node_guid: 0000:0000:0000:0001
    phys_port_cnt: 1
    Device ports:
    port: 1
        state: PORT_ACTIVE (4)
        active_mtu: 4096 (5)
        port_lid: 7
        link_layer: InfiniBand
";

#[test]
fn two_tools_on_one_host_complete_each_other() {
    for text in [[IBSTAT, BRIEF], [BRIEF, IBSTAT]] {
        let devices = read_whole(&text.concat());
        let [Device { ports, .. }] = &devices[..] else { panic!("{devices:?}") };
        assert_eq!(ports[0].rate, Fact::Known(Rate::from_mbps(40_000)));
        assert_eq!((ports[0].active_mtu, ports[0].link), (Some(Mtu::BYTES_4096), Some(Link::Ib)));
    }
}

#[test]
fn a_device_that_is_described_anew_starts_another_host() {
    for other in [BRIEF.into(), IBSTAT.replace("01\n", "02\n")] {
        assert_eq!(read(&format!("{BRIEF}{other}")).len(), 2, "{other}");
    }
}

#[test]
fn a_link_that_changed_between_two_tools_shows_its_worse_state() {
    let down = IBSTAT.replace("Active", "Down");
    for text in [format!("{BRIEF}{down}"), format!("{down}{BRIEF}")] {
        assert_eq!(read_whole(&text)[0].ports[0].state, Some(PortState::DOWN), "{text}");
    }
}

#[test]
fn what_is_missing_is_a_fault() {
    let cases = [
        (BRIEF.replace("cnt: 1", "cnt: 2"), "it shows 1 of its 2 ports"),
        (IBSTAT.replace("Active", "Act"), "port 1 has no state"),
        (
            IBSTAT.replace("Rate", "") + &IBSTAT.replace("ib0", "ib1"),
            "ib0 is cut off: it lacks the line 'Rate'",
        ),
        (
            IBSTAT.replace("Rate", "Rate: 400\nRate"),
            "the lines of something else stand among its own",
        ),
        (format!("{BRIEF}hca_id: ib1"), "ib1 is cut off: it shows no port"),
        (format!("state: PORT_DOWN (1)\n{BRIEF}"), "a port without its device"),
        (format!("{IBSTAT}{}", IBSTAT.replace("CA 'ib0'", "...")), "a port without its device"),
        (format!("{BRIEF}Failed to open device"), "the tool said 'Failed to open device'"),
    ];
    for (text, message) in cases {
        let errors = &read(&text)[0].errors;
        assert!(errors.iter().any(|fault| fault.message.to_string().contains(message)), "{text}");
    }
}

#[test]
fn an_smi_device_is_known_by_its_parent() {
    let smi = IBSTAT.replace("ib0", "other").replace("0x00010000", "0x00000000");
    let roles = |text: &str| read_whole(text).iter().map(|d| d.ports[0].role).collect::<Vec<_>>();
    assert_eq!(roles(&format!("{IBSTAT}{smi}")), [None, Some(Role::Management)]);
    assert_eq!(roles(&smi), [None]);
}

/// An Ethernet device as `-v` prints it, with a RoCE v2 GID.
fn verbose_text() -> String {
    let gid = GidEntry::new(0, "192.0.2.1".parse().unwrap(), GidType::RoceV2);
    let port = Port {
        state: Some(PortState::ACTIVE),
        link_layer: Some(LinkLayer::ETHERNET),
        attributes: Some(PortAttributes::default()),
        gids: Some(vec![gid]),
        ..Port::numbered(1)
    };
    let device = Device {
        node_type: Some(NodeType::CHANNEL_ADAPTER),
        name: "roce0".into(),
        attributes: Some(Box::default()),
        ports: vec![port],
        ..Device::default()
    };
    print(&[device], true)
}

#[test]
fn what_an_older_release_does_not_print_is_unknown() {
    let text = verbose_text().replace("num_comp_vectors", "");
    let text = text.replace("::ffff:192.0.2.1, RoCE v2", "0000:0000:0000:0000:0000:ffff:c000:0201");
    let device = &read_whole(&text)[0];
    assert!(device.attributes.is_none() && device.ports[0].gids.is_none());
    assert!(device.ports[0].attributes.is_some());
}

#[test]
fn the_flags_of_an_unknown_list_are_not_taken_for_ours() {
    let lists = "FUTURE\nSUPPORT_RECV\ndc_odp_caps:\nSUPPORT_SEND\nxrc_odp_caps";
    let device = &read_whole(&verbose_text().replace("xrc_odp_caps", lists))[0];
    assert_eq!(device.attributes.as_ref().unwrap().ud_odp_caps.0, 0b10);
}

#[test]
fn a_line_that_no_port_has_is_unknown() {
    let text = [IBSTAT, &IBSTAT.replace("ib0", "ib1")].concat().replace("Link layer", "");
    assert!(read_whole(&text).iter().all(|device| device.ports[0].link.is_none()));
    let blanked = [IBSTAT, &IBSTAT.replace("ib0", "ib1").replace("lid: 7", "lid: XX")].concat();
    assert_eq!(read_whole(&blanked)[1].ports[0].lid, None);
}

#[test]
fn words_after_a_value_or_before_a_heading_are_prose() {
    for text in [IBSTAT, BRIEF, &verbose_text()] {
        let clean = json!(read_whole(text));
        for remark in ["  <-- here", " (was 4) so far", " # so", "{code}", "`"] {
            let remarked = |line: &str| {
                format!(
                    "{line}{}\n",
                    if line.contains(": ") || line.contains(":\t") { remark } else { "" }
                )
            };
            let pasted: String = text.lines().map(remarked).collect();
            for opening in ["{code}", "It says ", "<pre>"] {
                assert_eq!(json!(read_whole(&format!("{opening}{pasted}"))), clean, "{pasted}");
            }
        }
    }
}

#[test]
fn a_label_counts_only_under_the_heading_of_its_own_tool() {
    let clean = json!(read_whole(IBSTAT));
    for other in [
        "State          : Down\nPhysical state : Polling\n",
        "Infiniband device 'ib1' port 1 status:\nbase lid: 0x9\nrate: 10 Gb/sec\n",
        "Why is CA 'ib0' slow? Under hca_id: ib0 it says\nstate: PORT_ACTIVE (4)\n",
    ] {
        assert_eq!(json!(read_whole(&format!("{other}{IBSTAT}{other}"))), clean, "{other}");
    }
}

#[test]
fn a_device_that_a_provider_has_rejected_gets_its_verdict() {
    let verdicts = |name: &str, text: &str| {
        let warning =
            "libibverbs: Warning: Driver x does not support the kernel ABI of 6 for device";
        let devices = read_whole(&format!("{warning} /sys/class/infiniband/{name}\n{text}"));
        devices.iter().map(Device::verbs_status).collect::<Vec<_>>()
    };
    assert_eq!(verdicts("re0", IBSTAT), [None, Some(VerbsStatus::AbiMismatch)]);
    assert_eq!(verdicts("ib0", IBSTAT), [Some(VerbsStatus::AbiMismatch)]);
    assert_eq!(verdicts("ib0", BRIEF), [Some(VerbsStatus::Ok)]);
}

#[test]
fn a_complaint_is_evidence_unless_it_is_quoted_or_of_another_program() {
    let host = |line: &str| read(&format!("{IBSTAT}{line}\n")).remove(0);
    for (line, verdict) in [
        ("No IB devices found", "applications see no device"),
        ("{code}No IB devices found{code}", "applications see no device"),
        ("Failed to get IB devices list: Function not implemented", "applications see no device"),
        ("libibverbs: Warning: no userspace device-specific driver found", "no-provider"),
        ("Failed to query port 2 props", "query-failed"),
    ] {
        assert!(host(line).errors[0].message.to_string().starts_with(verdict), "{line}");
    }
    for line in ["It once said No IB devices found", "UCX ERROR Failed to open device"] {
        assert_eq!(host(line).errors, [], "{line}");
    }
    let memlock = host("libibverbs: Warning: RLIMIT_MEMLOCK is 32768 bytes.").memlock;
    assert_eq!(memlock, Fact::Known(Count(32768)));
}
