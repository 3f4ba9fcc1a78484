//! The settings of an Ethernet link, as respects in which twins and hosts are compared.

use model::{Fact, Needs, PortRef};

use super::aspects::Aspect;

/// The MTU of an IPoIB interface does not touch RDMA, so only Ethernet has a vote.
pub(super) const NETDEV_MTU: Aspect = Aspect {
    name: "netdev MTU",
    group: Needs::NETDEV_MTU,
    value: |p| vote(p, Needs::NETDEV_MTU, p.port.netdev_mtu.map(ToString::to_string)),
};

pub(super) const PFC: Aspect = Aspect {
    name: "PFC",
    group: Needs::DCB,
    value: |p| {
        let words = p.port.pfc.map(|lossless| {
            if lossless.is_empty() { "off".into() } else { format!("on {lossless}") }
        });
        vote(p, Needs::DCB, words)
    },
};

pub(super) const TRUST: Aspect = Aspect {
    name: "trust",
    group: Needs::DCB,
    value: |p| vote(p, Needs::DCB, p.port.trust.map(ToString::to_string)),
};

pub(super) const PAUSE: Aspect =
    Aspect { name: "pause", group: Needs::PAUSE, value: |p| if_shown(&p.port.pause) };

pub(super) const ECN: Aspect =
    Aspect { name: "ECN", group: Needs::CONGESTION_CONTROL, value: |p| if_shown(&p.port.ecn) };

pub(super) const TRAFFIC_CLASS: Aspect = Aspect {
    name: "forced traffic class",
    group: Needs::CONGESTION_CONTROL,
    value: |p| if_shown(&p.port.traffic_class_setting()),
};

/// A source that could never have told, such as a snapshot of an earlier release, has no vote.
fn vote(port: PortRef, group: Needs, value: Fact<String>) -> Fact<String> {
    let could_tell = port.host.could_tell(group);
    if !port.port.is_ethernet() || (value == Fact::Unknown && !could_tell) {
        Fact::Absent
    } else {
        value
    }
}

/// For what only some kernels and driver stacks show, so that not to know it is no fault.
fn if_shown(setting: &Fact<impl ToString>) -> Fact<String> {
    Fact::or_absent(setting.known().map(ToString::to_string))
}

#[cfg(test)]
mod tests {
    use model::{Host, Priorities};

    use super::*;
    use crate::check::{Expectations, Verdict};
    use crate::testing::host;

    /// A host with a port for each PFC mask; `None` is unknown.
    fn with_pfc(name: &str, masks: &[Option<u8>]) -> Host {
        let mut host = Host { hostname: name.into(), ..host(&vec!["fe80::1"; masks.len()]) };
        for (device, mask) in host.devices.iter_mut().zip(masks) {
            device.driver = Some("mlx5".into());
            device.ports[0].pfc = Fact::or_unknown(mask.map(Priorities::from_mask));
        }
        host
    }

    fn complaints(check: &str, hosts: &[Host]) -> Vec<String> {
        let report = Expectations { alike: true, ..Expectations::default() }.check(hosts, &[]);
        let mut complaints = Vec::new();
        for found in report.findings {
            if found.check == check && found.verdict <= Verdict::Warn {
                let (host, port) = (found.host.unwrap(), found.port.unwrap());
                complaints.push(format!("{host} {port}: {}: {}", found.expected, found.found));
            }
        }
        complaints
    }

    #[test]
    fn the_twin_without_pfc_is_named_and_an_unknown_one_is_not() {
        let host = with_pfc("a", &[Some(8), Some(0), Some(8), None]);
        assert_eq!(complaints("twins", &[host]), ["a dev1/1: PFC on 3, as on 2 twins: off"]);
    }

    #[test]
    fn the_host_without_pfc_is_named_and_one_of_an_earlier_release_is_not() {
        let fleet = [("a", Some(8)), ("b", Some(0)), ("c", Some(8)), ("old", None)];
        let mut hosts = fleet.map(|(name, mask)| with_pfc(name, &[mask]));
        hosts[3].gathered -= Needs::SETTINGS;
        assert_eq!(complaints("compare", &hosts), ["b dev0/1: PFC on 3, as on 2 hosts: off"]);
    }
}
