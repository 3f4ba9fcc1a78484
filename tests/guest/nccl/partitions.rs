//! NCCL uses the partition that the user has chosen, or else one that all ports share.

use fastrand::Rng;

use super::caller::Caller;
use super::check::warnings;
use super::{ByPort, Used, nccl, one_in, pick, run, seeded};
use crate::lab::Lab;

const HOSTS: usize = 80;
const FULL_MEMBER: u16 = 0x8000;
const DEFAULT_PARTITION: u16 = 0x7fff;
const TENANTS: [u16; 3] = [0x41, 0x42, 0x43];

/// A port's P_Key table, with 0 in an empty slot.
type Table = Vec<u16>;

#[derive(Debug, Clone, Copy)]
enum Choice {
    None,
    Partition(u16),
    Index(usize),
}

/// Two or three ports, each a full member of something. Their tables start alike, and then drift.
fn random_tables(rng: &mut Rng) -> Vec<Table> {
    let mut common = vec![pick(rng, &[DEFAULT_PARTITION, DEFAULT_PARTITION | FULL_MEMBER])];
    common.extend(TENANTS.map(|tenant| tenant | FULL_MEMBER));
    let table = |rng: &mut Rng| {
        let mut table = common.clone();
        let slot = rng.usize(1..table.len());
        match rng.u8(..6) {
            0 => table[slot] = 0,
            1 => table[slot] &= !FULL_MEMBER,
            2 => table.insert(slot, table[slot] & !FULL_MEMBER),
            3 => table[0] ^= FULL_MEMBER,
            _ => {}
        }
        if one_in(rng, 3) {
            rng.shuffle(&mut table[1..]);
        }
        table
    };
    (0..rng.usize(2..=3)).map(|_| table(rng)).collect()
}

fn script(tables: &[Table]) -> String {
    let mut script = String::from("remove_host; sim add mlx5_10 board=2 speed=32 width=1\n");
    for (rail, table) in tables.iter().enumerate() {
        let keys: Vec<_> = table.iter().map(|key| format!("{key:#06x}")).collect();
        script += &format!("sim add mlx5_{rail} pkeys={}\n", keys.join(","));
    }
    script
}

/// Shell commands that replace the guest's devices by those of a random InfiniBand host.
pub fn random_host(rng: &mut Rng) -> String {
    script(&random_tables(rng))
}

/// Names partitions in any of the three ways. Returns the flags of `gidinfo`, and which way wins.
fn choose(rng: &mut Rng, caller: &mut Caller) -> (String, Choice) {
    let key = |rng: &mut Rng| format!("{:#x}", pick(rng, &TENANTS) | pick(rng, &[0, FULL_MEMBER]));
    let flag = one_in(rng, 4).then(|| key(rng));
    if one_in(rng, 3) {
        let value = key(rng);
        caller.set_anywhere(rng, "NCCL_IB_PKEY_VALUE", &value);
    }
    if one_in(rng, 2) {
        let index = rng.usize(0..4).to_string();
        caller.set_anywhere(rng, "NCCL_IB_PKEY", &index);
    }
    let key = flag.as_deref().or(caller.value_of("NCCL_IB_PKEY_VALUE"));
    let choice = match (key, caller.value_of("NCCL_IB_PKEY")) {
        (Some(key), _) => Choice::Partition(u16::from_str_radix(&key[2..], 16).unwrap()),
        (None, None | Some("0")) => Choice::None,
        (None, Some(index)) => Choice::Index(index.parse().unwrap()),
    };
    (flag.map_or(String::new(), |key| format!("--pkey {key}")), choice)
}

/// The key that each port should use, unless no partition will do.
fn right_keys(tables: &[Table], choice: Choice) -> Option<ByPort<u16>> {
    let is_shared = |key: &u16| tables.iter().all(|table| table.contains(key));
    let key_in = |table: &Table| match choice {
        Choice::None => tables[0].iter().copied().filter(is_shared).find(|k| k & FULL_MEMBER != 0),
        Choice::Partition(key) => {
            [key | FULL_MEMBER, key & !FULL_MEMBER].into_iter().find(|key| table.contains(key))
        }
        Choice::Index(index) => Some(table[index]).filter(|&key| key != 0),
    };
    let keys: Vec<_> = tables.iter().map(key_in).collect::<Option<_>>()?;
    let is_one_partition = keys.iter().all(|key| key | FULL_MEMBER == keys[0] | FULL_MEMBER);
    is_one_partition.then(|| (0..).map(|rail| format!("mlx5_{rail}/1")).zip(keys).collect())
}

#[test]
#[ignore = "run ci/test-nccl"]
fn nccl_uses_the_right_partition_on_random_hosts() {
    let (lab, mut rng) = (Lab::new(""), seeded());
    let (mut impossible, mut refused, mut by_value) = (0, 0, 0);
    for _ in 0..HOSTS {
        let tables = random_tables(&mut rng);
        let mut caller = Caller::hostile(&mut rng);
        let (flags, choice) = choose(&mut rng, &mut caller);
        let (setup, caller) = (script(&tables), caller.script());

        let settings = run(&lab, &format!("{setup}{caller} gidinfo --for nccl {flags}"));
        let Some(right) = right_keys(&tables, choice) else {
            settings.exits(1).prints(&["false"]).explains("partition");
            impossible += 1;
            continue;
        };
        if settings.status != 0 {
            settings.prints(&["false"]).explains("NCCL takes one P_Key or one index");
            refused += 1;
            continue;
        }
        let caller = caller + &settings.stdout;
        let connected = run(&lab, &format!("{caller} {}", nccl())).exits(0);
        assert_eq!(Used::of(&connected).pkeys, right, "{choice:?}\n{settings}\n{connected}");
        assert_eq!(warnings(&lab, &caller), [], "{settings}");
        by_value += usize::from(settings.stderr.contains("only NCCL_IB_PKEY_VALUE selects"));
    }
    println!(
        "{HOSTS} hosts: {impossible} without such a partition, {refused} more refused, \
         {by_value} with differing indexes"
    );
    assert!(impossible <= HOSTS / 3 && refused <= HOSTS / 8 && by_value >= HOSTS / 8);
}
