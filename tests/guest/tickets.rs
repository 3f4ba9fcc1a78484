//! The stock tools' real output as a source.

use crate::lab::{Lab, rdma_core_65};

const VERBOSE: &str = "devices -H -o \
    device,port,state,link,rate,mtu,address,guid,port_guid,sm_lid,board_id,verbs";

#[test]
fn the_stock_text_gives_the_live_rows() {
    let lab = Lab::new("mixed; sim set ib0 port=1 speed=128; ibv_devinfo -v >text");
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
    let lab = Lab::new("sosreport");
    lab.ok("devices -H -o host,device,state,mtu --from report").prints(&["n7 ib0 active 4096"]);
    lab.run("devices --sysfs report/sys").exits(2).explains("--from report");
}
