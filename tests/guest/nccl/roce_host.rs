//! Random RoCE hosts: two or three rails, and a slow front end that is not for the job.

use fastrand::Rng;

use super::{one_in, pick};

/// NCCL matches names by prefix, so `mlx5_1` would also select this.
const FRONT_END: &str = "mlx5_10";

/// Where a port has an address. Each rail has a subnet of its own in it.
#[derive(Clone, Copy, PartialEq)]
enum Network {
    Fabric,
    FabricIpv6,
    Storage,
    StorageIpv6,
    SelfAssigned,
    /// The address is removed again, which leaves a gap in the GID table.
    Former,
}

impl Network {
    fn address(self, subnet: usize, node: u8) -> String {
        match self {
            Self::Fabric => format!("10.1.{subnet}.{node}/24"),
            Self::FabricIpv6 => format!("fd00:1:{subnet}::{node}/64 nodad"),
            Self::Storage => format!("192.168.{subnet}.{node}/24"),
            Self::StorageIpv6 => format!("fd00:2:{subnet}::{node}/64 nodad"),
            Self::SelfAssigned => format!("169.254.{subnet}.{node}/16"),
            Self::Former => format!("172.16.{subnet}.{node}/24"),
        }
    }
}

#[derive(Clone)]
struct Address {
    network: Network,
    is_on_vlan: bool,
}

pub struct RoceHost {
    /// The addresses of each rail, in the order in which they fill its GID table.
    rails: Vec<Vec<Address>>,
    /// Flags of `gidinfo` that some GID of each rail passes.
    pub filter: &'static str,
}

impl RoceHost {
    pub fn random(rng: &mut Rng) -> Self {
        use Network::{Fabric, FabricIpv6, Former, SelfAssigned, Storage, StorageIpv6};

        let (fabric, filters) = if one_in(rng, 3) {
            (FabricIpv6, ["", "--ipv6", "--subnet fd00:1::/32", "--subnet fd00:1::/32 --roce 1"])
        } else {
            (Fabric, ["", "", "--subnet 10.1.0.0/16", "--subnet 10.1.0.0/16 --roce 1"])
        };
        let rail = |rng: &mut Rng| {
            let mut networks = vec![Fabric, FabricIpv6, Storage, StorageIpv6, SelfAssigned, Former];
            networks.retain(|&network| network == fabric || one_in(rng, 3));
            rng.shuffle(&mut networks);
            networks
                .iter()
                .map(|&network| Address { network, is_on_vlan: one_in(rng, 4) })
                .collect()
        };
        let mut rails: Vec<Vec<_>> = (0..rng.usize(2..=3)).map(|_| rail(rng)).collect();
        // Most sites set all rails up alike, so that one index serves.
        if one_in(rng, 4) {
            rails = vec![rails[0].clone(); rails.len()];
        }
        Self { rails, filter: pick(rng, &filters) }
    }

    /// The rails' device names.
    pub fn rails(&self) -> Vec<String> {
        (0..self.rails.len()).map(|rail| format!("mlx5_{rail}")).collect()
    }

    /// The front end has only its link-local GIDs.
    pub fn has_routable_gid(port: &str) -> bool {
        !port.starts_with(FRONT_END)
    }

    /// Shell commands that replace the guest's devices by this host's, as that node of each subnet.
    pub fn script(&self, node: u8) -> String {
        let mut netdevs = vec!["link add front group 2 up type dummy".to_string()];
        let mut adapters =
            vec![format!("sim add {FRONT_END} link=roce netdev=front board=2 speed=32 width=1")];
        let (mut additions, mut removals) = (Vec::new(), Vec::new());
        for (rail, addresses) in self.rails.iter().enumerate() {
            netdevs.push(format!("link add eth{rail} group 2 up type dummy"));
            adapters.push(format!("sim add mlx5_{rail} link=roce netdev=eth{rail}"));
            for (n, Address { network, is_on_vlan }) in addresses.iter().enumerate() {
                let mut netdev = format!("eth{rail}");
                if *is_on_vlan {
                    netdev = format!("eth{rail}.10{n}");
                    // Its own link-local address would come late, and land in any free slot.
                    additions.push(format!("link add {netdev} link eth{rail} type vlan id 10{n}"));
                    additions.push(format!("link set {netdev} addrgenmode none"));
                    additions.push(format!("link set {netdev} up"));
                }
                let address = format!("dev {netdev} {}", network.address(rail, node));
                additions.push(format!("address add {address}"));
                if *network == Network::Former {
                    removals.push(format!("address delete {address}"));
                }
            }
        }
        let ip = |lines: &[String]| format!("ip -batch - <<END\n{}\nEND", lines.join("\n"));
        let (netdevs, addresses) = (ip(&netdevs), ip(&[additions, removals].concat()));
        format!("remove_host\n{netdevs}\n{}\n{addresses}\nsettle_gids", adapters.join("\n"))
    }
}
