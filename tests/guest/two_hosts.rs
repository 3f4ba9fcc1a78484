//! Pings between two guests that a socket of QEMU's joins, beside real connections.
//!
//! Two more guests take too long for `ci/test`, so `ci/test-slow` runs this.

use crate::lab::Guest;
use crate::support::code_blocks;

struct Pair {
    client: Guest,
    server: Guest,
}

impl Pair {
    fn boot(socket: &str) -> Self {
        let boot = |number: u8, listens| {
            let mut guest = Guest::boot(&format!(
                "-netdev stream,id=wire,server={listens},addr.type=unix,addr.path={socket} \
                -device virtio-net-pci,netdev=wire,romfile=,mac=02:00:00:00:00:0{number}"
            ));
            guest.run(&format!("host_on_the_wire {number}")).exits(0);
            guest
        };
        Self { server: boot(2, "on"), client: boot(1, "off") }
    }

    /// Whether `ibv_rc_pingpong` moves data to that address. Its handshake takes the plain network.
    fn pingpong_works(&mut self, subnet: &str) -> bool {
        let program =
            format!("timeout 20 ibv_rc_pingpong -n 5 -g $(gidinfo --pick --subnet {subnet})");
        self.server.run(&format!("pkill pingpong || true; {program} & sleep 3")).exits(0);
        self.client.run(&format!("{program} 10.0.0.2")).status == 0
    }

    /// Pings as nobody, and holds `--peer` and a real connection to the same answer.
    #[track_caller]
    fn assert_ping(&mut self, address: &str, subnet: &str, failure: Option<&str>) {
        let ping = self.client.run(&format!("nobody resolve-gid --ping {address}"));
        let gate = self.client.run(&format!("nobody devcheck --peer 10.0.0.1,{address}"));
        match failure {
            None => {
                ping.exits(0).shows(" ms");
                gate.exits(0).shows("peers reached through rxe0/1");
            }
            Some(cause) => {
                ping.exits(1).explains(cause);
                gate.exits(1).shows(cause);
            }
        }
        assert_eq!(self.pingpong_works(subnet), failure.is_none(), "{address}");
    }
}

#[test]
#[ignore = "run ci/test-slow"]
fn a_ping_agrees_with_a_real_connection() {
    let directory = tempfile::tempdir().unwrap();
    let mut pair = Pair::boot(&directory.path().join("wire").display().to_string());

    pair.server
        .run("rping -s -d -a :: &>heard & udaddy &>>heard & sleep 3; cp heard before")
        .exits(0);
    pair.assert_ping("10.0.0.2", "10.0.0.0/16", None);
    pair.assert_ping("fd00::2", "fd00::/64", None);
    pair.assert_ping("10.100.0.2", "10.100.0.0/24", None);
    pair.server.run("cmp heard before; (($(cm_ids) >= 2)); pkill rping; pkill udaddy").exits(0);

    recipes(&mut pair);
    many_destinations(&mut pair);

    pair.server.run("join_vlan 200 2").exits(0);
    pair.client.run("ip neighbour flush dev tagged").exits(0);
    let wrong_vlan = "no neighbour: 10.100.0.2 did not answer on tagged, in VLAN 100";
    pair.assert_ping("10.100.0.2", "10.100.0.0/24", Some(wrong_vlan));

    let filter = "tc qdisc add dev eth0 clsact
        tc filter add dev eth0 ingress protocol ip flower ip_proto udp dst_port 4791 action drop";
    pair.server.run(filter).exits(0);
    pair.assert_ping("10.0.0.2", "10.0.0.0/16", Some("RDMA packets got no answer"));

    let without_rdma = "tc qdisc delete dev eth0 clsact; pkill pingpong || true
        rdma link delete rxe0; eventually 'rmmod rdma_rxe'";
    pair.server.run(without_rdma).exits(0);
    pair.assert_ping("10.0.0.2", "10.0.0.0/16", Some("it has no RDMA device on that address"));
}

fn recipes(Pair { client, server }: &mut Pair) {
    let recipes = code_blocks("docs/recipes.md", "bash");
    let script =
        |number: usize, argument| format!("bash -s {argument} <<'END'\n{}END", recipes[number]);
    for guest in [&mut *client, &mut *server] {
        guest.run(&script(1, "10.0.0.1,10.0.0.2")).exits(0).shows("peers reached through rxe0/1");
    }
    // The guests have no ssh, so its answer is fetched beforehand.
    let remote = recipes[2].split_once(r#"ssh "$1" "#).unwrap().1.split_once(" |").unwrap().0;
    let ssh =
        format!("ssh() {{ echo {}; }}; export -f ssh", server.run(remote).exits(0).stdout.trim());
    client
        .run(&format!("{ssh}; {}", script(2, "n2")))
        .exits(0)
        .shows("peers reached through rxe0/1");
}

fn many_destinations(Pair { client, server }: &mut Pair) {
    server.run("a_hundred_live_and_a_hundred_silent").exits(0);
    let ping =
        "resolve-gid --ping -H -o dest,reply $(echo 10.0.{1,2}.{1..100} | xargs -n 1 | shuf)";
    client.run(&format!("most_cm_ids_during nobody {ping}")).prints(&["32"]);
    client
        .run(r"grep -cP '^10.0.1.\d+\t\d' out; grep -cP '^10.0.2.\d+\t\?' out")
        .prints(&["100"; 2]);
    client.run("cm_ids").prints(&["0"]);

    let killed = format!("{ping} & eventually '(($(cm_ids) > 16))'; kill -KILL $!");
    client.run(&format!("{killed}; eventually '(($(cm_ids) == 0))'")).exits(0);
}
