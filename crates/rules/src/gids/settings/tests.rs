use model::{Fact, Host, Pkey, PkeyEntry};

use super::*;
use crate::testing::{host, infiniband, make_infiniband, port_of};

/// The settings for all the host's ports, as a shell reads them, without the word `export`.
fn lines(consumer: Consumer, host: &Host) -> Result<String, String> {
    lines_for(consumer, host, &Caller::default())
}

fn lines_for(consumer: Consumer, host: &Host, caller: &Caller) -> Result<String, String> {
    let ports: Vec<_> = host.ports().collect();
    let settings = consumer.settings(&ports, caller).map_err(|note| note.cause)?;
    let words = settings.lines.iter().flat_map(|line| shlex::split(line).unwrap());
    Ok(words.filter(|word| word != "export").collect::<Vec<_>>().join(" "))
}

fn caller_with(file: &str) -> Caller {
    let mut caller = Caller::default();
    caller.variables.add_nccl_file(file.as_bytes(), &"nccl.conf".into());
    caller
}

fn with_pkeys(tables: &[&[u16]]) -> Host {
    let mut host = infiniband(&vec![400.0; tables.len()]);
    for (port, keys) in host.ports_mut().zip(tables) {
        let entries = (0..).zip(*keys).map(|(index, &key)| PkeyEntry { index, pkey: Pkey(key) });
        port.pkeys = Fact::Known(entries.collect());
    }
    host
}

#[test]
fn nccl_gets_exact_names_and_an_index_even_on_ipv6_only_ports() {
    let ipv6_only = host(&["fe80::1 fd00::1", "fe80::2 fd00::2"]);
    let expected = "NCCL_IB_HCA==dev0:1,dev1:1 NCCL_IB_DISABLE=0 NCCL_IB_GID_INDEX=1 NCCL_IB_PKEY=0 NCCL_IB_PKEY_VALUE=-1";
    assert_eq!(lines(Consumer::Nccl, &ipv6_only).unwrap(), expected);
}

#[test]
fn nccl_gets_a_range_where_the_indexes_differ() {
    let cases = [
        (["fe80::1 10.1.0.1", "fe80::2 10.9.9.9,foreign 10.1.3.1"], "AF_INET", "10.1.0.0/22"),
        (["fe80::1 fd00::1", "fe80::2,v1 fe80::2 fd00::2,v1 fd00::2"], "AF_INET6", "fd00::/64"),
    ];
    for (tables, family, range) in cases {
        let expected = format!(
            "NCCL_IB_HCA==dev0:1,dev1:1 NCCL_IB_DISABLE=0 NCCL_IB_GID_INDEX=-1 NCCL_IB_ADDR_FAMILY={family} \
            NCCL_IB_ADDR_RANGE={range} NCCL_IB_ROCE_VERSION_NUM=2 NCCL_IB_PKEY=0 NCCL_IB_PKEY_VALUE=-1"
        );
        assert_eq!(lines(Consumer::Nccl, &host(&tables)).unwrap(), expected);
    }
}

#[test]
fn settings_that_would_choose_another_gid_are_refused() {
    let another_pod_first = ["fe80::1 10.0.0.1", "fe80::2 10.0.0.2,foreign 10.0.0.7"];
    let mixed_families = ["fe80::1 10.0.0.1", "fe80::2 - fd00::2"];
    for tables in [another_pod_first, mixed_families] {
        assert!(lines(Consumer::Nccl, &host(&tables)).unwrap_err().contains("choose index 2"));
        assert!(lines(Consumer::Ucx, &host(&tables)).unwrap().contains("SUBNETS=10.0.0."));
    }
    let twins = host(&["fe80::1 10.0.0.1", "fe80::2 10.0.0.2,foreign 10.0.0.2"]);
    assert!(lines(Consumer::Ucx, &twins).unwrap_err().contains("makes UCX choose index 2"));
}

#[test]
fn the_pkey_is_the_first_full_membership() {
    let limited_first = with_pkeys(&[&[0x7fff, 0x8042]]);
    assert!(lines(Consumer::Nccl, &limited_first).unwrap().contains("NCCL_IB_PKEY=1 "));
    assert_eq!(lines(Consumer::Perftest, &limited_first).unwrap(), "-d dev0 -i 1 --pkey_index=1");

    // Nothing better is known than what the user has set.
    assert!(!lines(Consumer::Nccl, &with_pkeys(&[&[0x7fff]])).unwrap().contains("PKEY"));
}

#[test]
fn the_partition_is_the_users_or_else_the_first_that_all_share() {
    let cases: [([&[u16]; 2], _, _); 12] = [
        ([&[0x8041, 0x8042], &[0x8043, 0x8042]], "", Ok("PKEY=1 NCCL_IB_PKEY_VALUE=0x8042")),
        ([&[0x7fff, 0x8042], &[0x8042]], "", Ok("PKEY=1 NCCL_IB_PKEY_VALUE=0x8042")),
        ([&[0x7fff, 0x8041], &[0x7fff, 0x8042]], "", Err("full members of no one partition")),
        ([&[0x0042, 0x8042], &[0x8042]], "", Err("one P_Key or one index")),
        ([&[0xffff, 0x8042]; 2], "NCCL_IB_PKEY=1", Ok("PKEY=1 NCCL_IB_PKEY_VALUE=0x8042")),
        ([&[0xffff, 0x8042]; 2], "NCCL_IB_PKEY_VALUE=66", Ok("PKEY=1 NCCL_IB_PKEY_VALUE=0x8042")),
        ([&[0xffff, 0x8042], &[0xffff]], "NCCL_IB_PKEY=1", Err("lacks the partition of NCCL")),
        ([&[0xffff, 0x8041], &[0xffff, 0x8042]], "NCCL_IB_PKEY=1", Err("not the same partition")),
        ([&[0x7fff, 0x8042], &[0x7fff]], "", Err("lacks the partition of the other ports, 0x8042")),
        ([&[0x7fff, 0x8042], &[0x0042]], "", Ok("PKEY=1 NCCL_IB_PKEY_VALUE=0x8042")),
        ([&[0xffff, 0x8042]; 2], "NCCL_IB_PKEY_VALUE='0x8042'", Err("names no partition")),
        ([&[0xffff, 0x8042]; 2], "NCCL_IB_PKEY_VALUE=0x18042", Err("names no partition")),
    ];
    for (tables, file, expected) in cases {
        match (lines_for(Consumer::Nccl, &with_pkeys(&tables), &caller_with(file)), expected) {
            (Ok(lines), Ok(end)) => assert!(lines.ends_with(end), "{lines}"),
            (Err(cause), Err(part)) => assert!(cause.contains(part), "{cause}"),
            (found, _) => panic!("{tables:x?} with '{file}' give {found:?}"),
        }
    }
    let second_in_common = with_pkeys(cases[0].0.as_slice());
    assert!(lines(Consumer::Ucx, &second_in_common).unwrap().contains("UCX_IB_PKEY=0x0042 "));
    let roce = lines_for(Consumer::Nccl, &host(&["10.0.0.1"]), &caller_with("NCCL_IB_PKEY=1"));
    assert!(roce.unwrap().contains("NCCL_IB_PKEY=0 "));
}

#[test]
fn a_range_is_as_wide_as_the_subnets_unless_that_takes_another_gid() {
    let settings = |tables: [&str; 2]| {
        [Consumer::Nccl, Consumer::Ucx].map(|program| lines(program, &host(&tables)).unwrap())
    };
    let [nccl, ucx] = settings(["fe80::1 10.0.0.1", "fe80::2 - 10.0.1.1"]);
    assert!(nccl.contains("RANGE=10.0.0.0/23 "), "{nccl}");
    assert!(ucx.ends_with("SUBNETS=10.0.0.0/24,10.0.1.0/24"), "{ucx}");
    let [nccl, ucx] = settings(["fe80::1 10.0.0.1", "fe80::2 10.0.0.130,foreign 10.0.0.2"]);
    assert!(nccl.contains("RANGE=10.0.0.0/25 "), "{nccl}");
    assert!(ucx.ends_with("SUBNETS=10.0.0.1/32,10.0.0.2/32"), "{ucx}");
}

#[test]
fn ucx_does_not_give_infiniband_the_index_of_roce() {
    let mut both = host(&["", "fe80::1 10.0.0.1"]);
    make_infiniband(port_of(&mut both, 0), 100.0);
    let settings = lines(Consumer::Ucx, &both).unwrap();
    assert!(settings.contains("GID_INDEX=auto UCX_IB_ROCE_SUBNETS=10.0.0.0/24"), "{settings}");
}

#[test]
fn perftest_gets_what_the_link_requires() {
    let cases = [
        (Link::Ib, false, ""),
        (Link::Ib, true, " -x 0"),
        (Link::Efa, false, " -c SRD -x 0"),
        (Link::Iwarp, false, " -R"),
    ];
    for (link, requires_grh, extra) in cases {
        let mut host = infiniband(&[100.0]);
        port_of(&mut host, 0).link = Some(link);
        port_of(&mut host, 0).requires_grh = Some(requires_grh);
        assert_eq!(lines(Consumer::Perftest, &host).unwrap(), format!("-d dev0 -i 1{extra}"));
    }
}

#[test]
fn the_limits_of_each_program_are_kept() {
    let refusal = |consumer, host| lines(consumer, &host).unwrap_err();
    assert!(refusal(Consumer::Nccl, host(&["10.0.0.1"; 33])).contains("at most 32"));
    assert!(refusal(Consumer::Perftest, host(&["10.0.0.1"; 2])).contains("one port"));
    let far = format!("{}10.0.0.1", "- ".repeat(65));
    assert!(refusal(Consumer::Perftest, host(&[&far])).contains("above 64"));
    let mut odd = host(&["10.0.0.1"]);
    odd.devices[0].name = "a,b".into();
    assert!(refusal(Consumer::Nccl, odd).contains("cannot be written"));
}
