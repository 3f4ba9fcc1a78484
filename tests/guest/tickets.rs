//! The stock tools' real output as a source, through the real collectors.

use crate::lab::{Lab, MIXED, rdma_core_65};

const VERBOSE: &str = "devices -H -o \
    device,port,state,link,rate,mtu,address,guid,port_guid,sm_lid,board_id,verbs";

#[test]
fn the_stock_text_gives_the_live_rows() {
    let lab = Lab::new(&format!("{MIXED}; sim set ib0 port=1 speed=128; ibv_devinfo -v >text"));
    let live = lab.ok(VERBOSE).shows("roce0 1 active roce 100 4096 192.0.2.1");
    for paste in [
        "cat",
        "expand",
        r"tr -s '\t' ' '",
        r"sed 's/$/\r/'",
        "sed 's/^/> /'",
        r"sed -e '1i Subject: help\n$ ibv_devinfo -v' -e '$a Any idea? Note: port 1 is up.'",
    ] {
        lab.run(&format!("{paste} <text | {VERBOSE} --from -")).is_same_as(&live);
    }
    if let Some(prefix) = rdma_core_65() {
        lab.run(&format!("{prefix}/bin/ibv_devinfo -v | {VERBOSE} --from -")).is_same_as(&live);
    }

    let brief = "devices -H -o device,port,state,link,mtu,guid,sm_lid,board_id";
    lab.run(&format!("ibv_devinfo | {brief} --from -")).is_same_as(&lab.ok(brief));
    // Other providers spell the firmware in their own way, and `ibstat` lists no iWARP.
    let status =
        "devices -H ib0 roce0 -o device,port,state,rate,guid,port_guid,sm_lid,phys,firmware";
    let live = lab.ok(status);
    for tool in ["cat text", "ibstat"] {
        lab.run(&format!("{tool} | {status} --from -")).is_same_as(&live);
    }
}

#[test]
fn an_sosreport_opens_through_its_saved_commands() {
    let lab = Lab::new(
        "sim add ib0; mkdir -p report/{sys/class,sos_commands/infiniband}; echo n7 >report/hostname
        cd report/sos_commands/infiniband; ibstat >ibstat; ibv_devinfo -v >ibv_devinfo_-v",
    );
    lab.ok("devices -H -o host,device,state,mtu --from report").prints(&["n7 ib0 active 4096"]);
    lab.run("devices --sysfs report/sys").exits(2).explains("--from report");
}

#[test]
fn collectors_compare_the_text_of_hosts_of_which_one_is_odd_one_dead_and_one_failing() {
    // Stands in for ssh: n3 has other firmware, n4 does not answer, and n5 fails at its end.
    let lab = Lab::new(
        r#"sim add ib0; ibv_devinfo -v >text; mkdir bin; cat >bin/ssh <<'END'
#!/bin/sh
case " $* " in
*" n3 "*) sed '/fw_ver/s/$/1/' text ;;
*" n4 "*) echo 'ssh: connect to host n4 port 22: No route to host' >&2; exit 255 ;;
*" n5 "*) cat text; exit 1 ;;
*) cat text ;;
esac
END
        chmod +x bin/ssh"#,
    );
    let collectors = [
        "clush -R ssh -b -w 'n[1-5]' -- ibv_devinfo -v 2>&1",
        "clush -R ssh -bL --color=always -w 'n[1-5]' -- ibv_devinfo -v 2>&1",
        "pdsh -R exec -w 'n[1-5]' ssh %h ibv_devinfo -v 2>&1",
        "parallel-ssh -i -H 'n1 n2 n3 n4 n5' -- ibv_devinfo -v 2>&1",
        "pdsh -R exec -w 'n[1-5]' ssh %h ibv_devinfo -v 2>&1 | dshbak -c",
    ];
    for collector in collectors {
        lab.run(&format!("PATH=$PWD/bin:$PATH {collector} | devcheck --from - --compare"))
            .exits(1)
            .shows("n3: ib0/1: compare: expected firmware")
            .shows("n4: hosts: standard input: line")
            .shows("the collector said")
            .shows("ok 2 hosts: n[1-2] FAIL 3 of 5 hosts: n[3-5]");
    }
}
