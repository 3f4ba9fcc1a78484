//! NCCL uses the ports and GIDs that `gidinfo` chooses, whatever else it is told.

use super::caller::Caller;
use super::check::warnings;
use super::roce_host::RoceHost;
use super::{ByPort, Gid, Used, nccl, run, seeded};
use crate::lab::Lab;

const HOSTS: usize = 50;

fn best_gids(lab: &Lab, host: &RoceHost) -> ByPort<Gid> {
    let (rails, filter) = (host.rails().join(" "), host.filter);
    let rows = lab.ok(&format!("gidinfo {rails} {filter} --best -H -o device,index,address"));
    let gid = |row: &str| match row.split('\t').collect::<Vec<_>>()[..] {
        [device, index, address] => (format!("{device}/1"), Gid::parse(index, address)),
        _ => panic!("{rows}"),
    };
    rows.stdout.lines().map(gid).collect()
}

#[test]
#[ignore = "run ci/test-nccl"]
fn nccl_uses_our_gids_on_random_hosts_and_their_neighbours() {
    let (lab, mut rng) = (Lab::new(""), seeded());
    let (mut refused, mut by_address, mut unlike_the_default) = (0, 0, 0);
    for _ in 0..HOSTS {
        let host = RoceHost::random(&mut rng);
        let mut caller = Caller::hostile(&mut rng);
        caller.set_anywhere(&mut rng, "NCCL_IB_PKEY", "1");
        caller.set_anywhere(&mut rng, "NCCL_IB_PKEY_VALUE", "0x8042");
        let caller = caller.script();

        let setup = run(&lab, &host.script(1)).exits(0).command;
        let settings = run(&lab, &format!("{caller} gidinfo --for nccl {}", host.filter));
        if settings.status != 0 {
            settings.prints(&["false"]).explains("no address range makes NCCL choose");
            refused += 1;
            continue;
        }
        let caller = caller + &settings.stdout;
        let assert_uses_the_best = || {
            let connected = run(&lab, &format!("{caller} {}", nccl())).exits(0);
            let (used, best) = (Used::of(&connected), best_gids(&lab, &host));
            assert_eq!(used.gids, best, "{setup}\n{connected}");
            assert!(used.pkeys.values().all(|&key| key == 0xffff), "{connected}");
            best
        };
        let best = assert_uses_the_best();
        assert_eq!(warnings(&lab, &caller), [], "{setup}\n{caller}");

        let default = Used::of(&run(&lab, &nccl()).exits(0)).gids;
        unlike_the_default += usize::from(best.iter().any(|(port, gid)| default[port] != *gid));
        by_address += usize::from(settings.stdout.contains("NCCL_IB_ADDR_RANGE"));

        // A launcher hands the first node's environment to all the others.
        run(&lab, &host.script(rng.u8(2..255))).exits(0);
        assert_uses_the_best();
    }
    println!(
        "{HOSTS} hosts: {refused} refused, {by_address} selected by address, \
         {unlike_the_default} where NCCL alone takes another GID"
    );
    assert!(refused <= HOSTS / 4 && by_address >= HOSTS / 4 && unlike_the_default >= HOSTS / 4);
}
