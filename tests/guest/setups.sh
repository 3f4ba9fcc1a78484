# shellcheck shell=bash
# The set-ups of the guest tests, made of the helpers in ci/lab/fixtures.
# shellcheck source=ci/lab/fixtures
source "$(dirname "${BASH_SOURCE[0]}")/../../ci/lab/fixtures"

ready_rxe() { rxe 0; has_gid rxe0 1; }
no_ipv6() { echo 1 >/proc/sys/net/ipv6/conf/default/disable_ipv6; }
routed() { wired_rxe; router 254; }

# InfiniBand with one port down, RoCE with v1 and v2 GIDs, iWARP, and soft-RoCE between them.
mixed() {
    sim add ib0 ports=2; sim set ib0 port=2 state=1 phys=2
    rxe 0
    addressed_netdev
    sim add roce0 link=roce netdev=eth0 speed=32
    ip link add eth1 address 02:00:00:00:01:01 up type dummy
    sim add iw0 link=iwarp netdev=eth1 speed=32 width=1
    has_gid roce0 3; has_gid rxe0 1
}

mixed_with_shortfalls() {
    mixed; sim set ib0 state=4; sim set ib0 port=2 speed=64 mtu=4 symbol_errors=3; sim add old fw=7
    ip -4 address flush dev d0; eventually '! gidinfo rxe0 --ipv4'
}

eight_adapters_with_baselines() {
    for name in same down slow small noisy reset gone better; do sim add $name symbol_errors=5; done
    sim set better speed=64; devinfo -v --json --counters >before; devinfo -v --json >uncounted
}

change_all_but_one() {
    sim set down state=1; sim set slow width=1; sim set small mtu=3; sim set noisy symbol_errors=6
    sim set reset symbol_errors=0; sim del gone; sim set better speed=128
}

mixed_with_ten_ports_and_many_gids() {
    mixed; sim add ib10 ports=10 gids=2; rm /dev/infiniband/uverbs0
    for n in 2 3 4 5; do ip address add 192.0.2.$n/24 dev eth0; done; has_gid roce0 11
}

# What the examples take for granted: two devices, a peer, a router, and four nodes to clush.
healthy_host() {
    sim add ib0 speed=256; wired_rxe; router 254; ip route add 203.0.113.0/24 via 192.0.2.254
    mkdir copy; ln -s /sys copy/sys
    printf '[task.default]\ndistant_workername: exec\n' >/etc/clustershell/defaults.conf
    echo 'all: node[1-4]' >/etc/clustershell/groups.d/local.cfg
}

troubled_host() {
    sim add ib0 ports=2 speed=256 "$@"; sim set ib0 port=2 state=1 phys=2
    wired_rxe; sim add ib1; rm /dev/infiniband/uverbs2
}

# The README's picture. QEMU emulates no GPU, so another function gets the ids of one.
tour() {
    for id in vendor=0x10de device=0x2330 class=0x030200; do
        echo ${id#*=} >$id; mount --bind $id /sys/bus/pci/devices/0000:43:00.0/${id%=*}
    done
    for command in devices 'topoinfo ib0' 'gidinfo rxe0' 'devcheck ib0 rxe0 --skip pcie'; do
        printf '\e[2m$\e[0m \e[1m%s\e[0m\n' "$command"; $command
    done
}

four_rails_and_storage() {
    for name in mlx5_{0..3}; do sim add "$name"; done; sim add storage board=2
    ln -sf "$(command -v devcheck)" /usr/bin/devcheck
}

pod_without_an_address() {
    rxe 0; ip netns add pod; ip link add net1 link d0 type macvlan; ip link set net1 netns pod
    ip -n pod link set net1 up
}

gids_in_two_namespaces() {
    ip link add eth0 address 02:00:00:00:00:01 up type dummy
    rdma link add rxe0 type rxe netdev eth0; ip address add 192.0.2.1/24 dev eth0; has_gid rxe0 1
    ip netns add job
    ip link add net1 index 50 link eth0 address 02:00:00:00:00:50 type macvlan mode bridge
    ip link set net1 netns job; ip -n job link set net1 up; has_gid rxe0 2
    ip -n job address add 198.51.100.5/24 dev net1; has_gid rxe0 3
    ip link add net1 index 50 address 02:00:00:00:0d:ec up type dummy
}

two_vlans_back_to_back() {
    no_ipv6; back_to_back
    for n in 0 1; do for id in 100 200; do ip link add eth$n.$id link eth$n up type vlan id $id; done; done
    ip address add 192.0.2.1/24 dev eth0.100; has_gid rxe0 1
    ip address add 198.51.100.1/24 dev eth0.200; has_gid rxe0 2
    ip address add 198.51.100.2/24 dev eth1.200; has_gid rxe1 1
}

thousands_of_gids() {
    ip link add eth0 up type dummy
    for n in {1..1099}; do echo address add 198.18.$((n / 200)).$((n % 200 + 1))/32 dev eth0; done | ip -batch -
    sim add roce0 link=roce netdev=eth0 gids=2300; has_gid roce0 2199
}

odd_names() {
    sim add a; sim add b; sim add c; long=$(printf 'x%.0s' {1..63}); rdma dev set a name "$long"
    rdma dev set b name $'e\e[31m "q"\n\xff'; rdma dev set c name 'sl/ash'
    ip link add $'n\e\xfe' up type dummy; rdma link add rxe0 type rxe netdev $'n\e\xfe'; has_gid rxe0 0
    printf 'd\e[2J"\n\xff' >description; cat description >/sys/class/infiniband/rxe0/node_desc
}

mixed_with_faults_and_a_snapshot() {
    mixed; sim add slot pci=81:00.0; sim add shut open_errno=5; sim add mute query_errno=5
    ip link add eth0.7 link eth0 up type vlan id 7; ip address add 198.51.100.1/24 dev eth0.7; has_gid roce0 7
    devinfo -v --json --counters >snapshot || [[ $? == 1 ]]
}

representors() {
    ip link add e0 up type dummy; sim add ib0
    sim add sw provider=siw link=roce netdev=e0 ports=256 gids=0
}

pod_on_the_front_end() {
    ip netns add pod; for n in 0 1 2; do ip link add e$n up type dummy; done
    for n in 0 1; do ip address add 198.18.$n.1/24 dev e$n; sim add rail$n link=roce netdev=e$n; done
    sim add front link=roce netdev=e2 board=2 speed=32 width=1
    ip link add net1 link e2 netns pod type macvlan
    ip -n pod address add 192.0.2.7/24 dev net1; ip -n pod link set net1 up
    has_gid rail0 3; has_gid rail1 3; eventually 'ip netns exec pod gidinfo front -4 --pick'
}

ethernet_that_was_never_up() {
    sim add ib0; ip link add e0 type veth peer name switch
    sim add eth link=roce netdev=e0 board=2 state=1 phys=3
}

bond_with_a_member_down() {
    ip link add bond0 up type bond mode active-backup miimon 10
    for n in 0 1; do ip link add m$n master bond0 type veth peer name p$n; done; ip link set p0 up
    rdma link add rxe0 type rxe netdev bond0; eventually 'devices --state active'
}

# watch_perftest INTERVAL OPTION...: what linkinfo shows from before such traffic until after it.
watch_perftest() {
    back_to_back; ip address add 192.0.2.1/24 dev eth0; ip address add 192.0.2.2/24 dev eth1
    has_gid rxe0 1; has_gid rxe1 1
    linkinfo rxe0 --watch="$1" >out &
    ib_write_bw -d rxe1 -F -x 1 -t 4 "${@:2}" >&2 &
    listening 18515; eventually 'grep tx out'
    ib_write_bw -d rxe0 -F -x 1 -t 4 "${@:2}" 127.0.0.1 >&2
    eventually "sed -n $(($(wc -l <out) + 2))p out | grep tx"; cat out
}

watch_through_faults() {
    linkinfo --watch=100ms >out 2>&1 &
    said() { eventually "grep '$1' out"; }
    said tx; sim set ib0 query_errno=5; said 'now unknown'
    sim set ib0 symbol_errors=900 width=1; sim set ib0 query_errno=0; said 'to 900'
    sim set ib0 state=1; said 'to down'; sim set ib0 speed=32 state=4; said 'to active'
    kill $!; grep -o 'ib0/1: .*' out
}

suspend_a_listing() {
    set -m; devices --timeout 2s -H -o verbs &
    was_opened ib0
    kill -STOP -- -$!; sim set ib0 open_us=0; sleep 2.5; kill -CONT $!; sleep 0.2; kill -CONT -- -$!; wait -f $!
}

addressed_netdev() {
    ip link add eth0 address 02:00:00:00:01:00 up type dummy
    ip address add 192.0.2.1/24 dev eth0
}

gateways() {
    routed; ip route add 203.0.113.0/24 via 192.0.2.254; ip route add fd00:9::/64 via fe80::fe dev eth0
    ip route add 198.51.100.0/24 via inet6 fe80::fe dev eth0
}

local_addresses() {
    wired_rxe; ip address add 192.0.2.11/24 dev eth0
    ip link add other address 02:00:00:00:07:07 up type dummy
    ip address add 198.51.100.1/24 dev other; ip address add fd00:7::1/64 dev other nodad
    ip route add 203.0.113.0/24 via 198.51.100.254; ip route add fd00:9::/64 via fd00:7::fe
    ip route add unreachable 198.18.1.0/24
}

default_route_on_another_rail() {
    wired_rxe; ip netns add router
    ip link add eth2 address 02:00:00:00:07:01 up type veth peer name eth3 address 02:00:00:00:07:fe netns router
    ip -n router link set eth3 up
    ip address add 198.51.100.1/24 dev eth2; ip address add fd00:7::1/64 dev eth2 nodad
    ip -n router address add 198.51.100.254/24 dev eth3; ip -n router address add fd00:7::fe/64 dev eth3 nodad
    ip route add default via 198.51.100.254; ip -6 route add default via fd00:7::fe
    eventually 'ip address show eth2 -tentative | grep fe80'
}

routed_roce_v1() {
    wire; sim add roce0 link=roce netdev=eth0; has_gid roce0 5; router 254
    ip -n peer address add fe80::211:22ff:fe33:4455/64 dev eth1 nodad; ip route add 203.0.113.0/24 via 192.0.2.254
}

stacked_vlans() {
    wired_rxe
    ip link add eth0.100 link eth0 up type vlan id 100; ip address add 198.51.100.1/24 dev eth0.100
    ip -n peer link add eth1.100 link eth1 address 02:00:00:00:01:02 up type vlan id 100
    ip -n peer address add 198.51.100.2/24 dev eth1.100; ip -n peer address add fe80::99/64 dev eth1.100 nodad
    ip link add mv0 link eth0.100 address 02:00:00:00:01:11 up type macvlan mode bridge
    ip address add 198.51.100.11/24 dev mv0
    ip link add qinq link eth0.100 up type vlan id 200; ip address add 203.0.113.1/24 dev qinq
    ip -n peer link add qinq link eth1.100 address 02:00:00:00:02:02 up type vlan id 200
    ip -n peer address add 203.0.113.2/24 dev qinq; has_gid rxe0 8
}

policy_routes() {
    routed; router 253; ip address add 192.0.2.11/24 dev eth0; has_gid rxe0 3
    ip route add 203.0.113.0/24 via 192.0.2.254; ip route add 203.0.113.0/24 via 192.0.2.253 table 7
    ip rule add pref 100 from 192.0.2.11 table 7; ip rule add pref 100 uidrange 65534-65534 table 7
}

gateway_in_a_vrf() {
    wire; router 254; ip link add red up type vrf table 9; ip link set eth0 master red
    rdma link add rxe0 type rxe netdev eth0; has_gid rxe0 1; ip route add default via 192.0.2.254 vrf red
    ip link add other up type dummy; ip route add 203.0.113.0/24 dev other
}

vrf_route_through_lo() {
    wire; ip link add red up type vrf table 9; ip link set eth0 master red
    ip address add fd00:1::1/64 dev eth0 nodad; rdma link add rxe0 type rxe netdev eth0; has_gid rxe0 2
    ip link add other up type dummy; ip address add fd00:7::1/64 dev other nodad
    ip route add fd00:7::/64 dev lo table 9
}

vlan_on_a_bond() {
    wire; ip address flush dev eth0; ip link set eth0 down
    ip link add bond0 up type bond mode active-backup; ip link set eth0 master bond0
    ip link add bond0.5 link bond0 up type vlan id 5; ip address add 198.51.100.1/24 dev bond0.5
    ip -n peer link add eth1.5 link eth1 address 02:00:00:00:05:02 up type vlan id 5
    ip -n peer address add 198.51.100.2/24 dev eth1.5
    rdma link add rxe0 type rxe netdev bond0; eventually 'gidinfo --ipv4 --pick'
}

multipath_route() {
    routed; ip link add other up type dummy; ip address add 198.51.100.1/24 dev other
    ip route add 203.0.113.0/24 nexthop via 198.51.100.254 weight 99 nexthop via 192.0.2.254
}

# roce0 to roce2 on rail0 to rail2, each lossless on priority 3.
lossless_rails() {
    for n in 0 1 2; do
        ip link add rail$n up mtu 9000 type simnic; ip address add 10.$n.0.1/24 dev rail$n
        dcb pfc set dev rail$n prio-pfc 3:on; dcb app add dev rail$n dscp-prio 26:3
        sim add roce$n link=roce netdev=rail$n
    done
    for n in 0 1 2; do has_gid roce$n 3; done
}

change_every_setting() {
    ip link set eth0 mtu 4200; dcb pfc set dev eth0 prio-pfc 0:on 7:on
    dcb app add dev eth0 dscp-prio 26:3; ethtool -A eth0 rx on
}

lossless_bond_under_a_vlan() {
    ip link add bond0 mtu 9000 type bond mode balance-xor
    for n in 0 1; do
        ip link add eth$n master bond0 type simnic
        dcb pfc set dev eth$n prio-pfc 3:on 4:on; dcb app add dev eth$n dscp-prio 26:3
    done
    ip link set bond0 up; ip link add vlan7 link bond0 up mtu 4200 type vlan id 7
    sim add roce0 link=roce netdev=vlan7
}

unreadable_settings() {
    rxe 0; sim add ib0; ip link add eth0 up type simnic; sim add roce0 link=roce netdev=eth0
    ip netns add pod; ip -n pod link add eth0 up type simnic; has_gid roce0 0
}

nvidias_files() {
    ip link add eth0 up type simnic; sim add roce0 link=roce netdev=eth0; has_gid roce0 0
    mkdir -p eth0/ecn/roce_{n,r}p/enable roce0/tc/1 real
    cp /sys/class/net/eth0/{address,ifindex,mtu} eth0
    echo 0 | tee eth0/ecn/roce_{n,r}p/enable/{0..7}; echo 1 | tee eth0/ecn/roce_{n,r}p/enable/3
    ln -s "$PWD"/real/ports roce0; echo 'Global tclass=106' >roce0/tc/1/traffic_class
}

linkinfo_on_nvidias_files() {
    unshare -m sh -c 'mount --bind eth0 /sys/class/net/eth0
    mount --bind /sys/class/infiniband/roce0 real; mount --bind roce0 /sys/class/infiniband/roce0
    linkinfo'
}

hung_and_good_devices() {
    for n in {0..5}; do sim add "hung$n" open_us="$forever"; done
    for n in {6..10}; do sim add "hung$n" query_us="$forever"; done
    sim add good0; sim add good1; ready_rxe; devices good0
}

list_during_churn() {
    for ((n = 1000; ; n++)); do
        sim del early$((n - 999)) 2>/dev/null || true
        sim add new$n fw=$n lid=$n; rdma dev set new$n name moved$n; sim del moved$((n - 2)) 2>/dev/null || true
    done &
    for n in {1..200}; do devinfo -H -o device,firmware,address,verbs 2>/dev/null || true; done; kill $!
}

every_kind_of_device() {
    mixed; sim add ib10 speed=8; sim add ib2 speed=1 width=1 state=5 phys=9 guid=0
    sim add ib3 ports=3 speed=256 state=2 phys=4; sim set ib3 port=3 state=3 phys=7 speed=2 width=1
}

hung_roce_beside_rxe() {
    ip link add e0 up type dummy; sim add a_hung link=roce netdev=e0; rxe 0
    sim set a_hung query_us="$forever"
}

ethernet_devices() {
    ip link add e0 up type dummy; ip link add e1 type dummy; for n in 0 2 10; do rxe $n; done
    for n in 0 1; do sim add mlx5_$n link=roce netdev=e$n pci=81:00.$n; done
    sim set mlx5_1 state=1; sim add without_netdev
}

# QEMU emulates no GPU. So disguise FUNCTION FILE=TEXT... covers a function's ids, in a mount
# namespace that ends with the case, and ./in COMMAND runs there.
allow_disguises() {
    unshare --mount sh -c ': >unshared; exec sleep 600' &>/dev/null &
    printf '#!/bin/bash\nexec nsenter --mount --wd --target %s "$@"\n' $! >in; chmod +x in
    eventually 'test -e unshared'
}

disguise() {
    for file in "${@:2}"; do
        echo "${file#*=}" >"$1.${file%=*}"
        echo "$PWD/$1.${file%=*} /sys/bus/pci/devices/0000:$1/${file%=*} none bind" >>fstab
    done
}

disguised_gpus() {
    allow_disguises
    disguise 43:00.0 vendor=0x10de class=0x030200
    disguise 85:00.0 vendor=0x1002 class=0x120000
    disguise 81:00.0 vendor=0x1a03 class=0x030000
    disguise 81:00.1 vendor=0x10de class=0x040300
    disguise 82:00.0 vendor=0x10de class=0x068000
    disguise 87:00.0 vendor=0x15b3 device=0x2100
    for card in 44:00.0 80:01.0; do disguise $card vendor=0x15b3 device=0x1021; done
    ./in mount --all --fstab fstab
    sim add ib0 pci=44:00.0; sim add ib1 pci=86:00.0 speed=256; sim add ib2 pci=80:01.0
}

address_vlan_and_capture() {
    ip address add 198.51.100.1/24 dev vlan7; eventually 'gidinfo | grep 198.51.100.1'
    tcpdump -nU --immediate-mode -i eth0 -w seen 'udp port 4791 or (vlan and udp port 4791)' 2>log &
    eventually 'grep listening log'
}

rdma_cgroup() {
    mkdir -p /run/limits; mount -t cgroup2 none /run/limits
    echo +rdma >/run/limits/cgroup.subtree_control; mkdir /run/limits/job
}

# limit_to KEY=N...: moves this shell into that cgroup, with these limits on rxe0.
limit_to() { echo rxe0 "$@" >/run/limits/job/rdma.max; echo 0 >/run/limits/job/cgroup.procs; }

# The kernel cannot remove a device that still has a limit in a cgroup that is gone.
remove_rdma_cgroup() {
    echo rxe0 hca_handle=max hca_object=max >/run/limits/job/rdma.max
    eventually 'rmdir /run/limits/job'; umount /run/limits
}

links_that_carry_no_traffic() {
    ready_rxe; sim add ib0; sim add limited0 pkeys=0x7fff; sim add efa0 link=efa
    sim add iw0 link=iwarp netdev=d0
}

# held NAME COMMAND...: starts a holder, and leaves its pid in the file NAME.
held() { "${@:2}" >"$1.log" & echo $! >"$1"; eventually "grep ready $1.log"; }

every_kind_of_user() {
    nobody ibv_rc_pingpong -d rxe0 -g 1 -p 7000 >/dev/null &
    rping -s -a 198.18.0.1 -p 7001 & echo $! >listener
    ib_write_bw -d rxe0 -x 1 -q 3 -s 4096 -p 7002 -F --run_infinitely &>/dev/null &
    listening 7000; listening 7002
    ib_write_bw -d rxe0 -x 1 -q 3 -s 4096 -p 7002 -F --run_infinitely -t 1 127.0.0.1 &>/dev/null &
    eventually 'rdma resource show qp | grep -c RT[RS].*ib_write_bw | grep -x 6'; echo $! >client
    eventually 'rdma resource show cm_id | grep LISTEN'; modprobe rds_rdma
}

connected_rping_and_threads() {
    rping -s -a 198.18.0.1 -p 7001 & eventually 'rdma resource show cm_id | grep LISTEN'
    rping -c -a 198.18.0.1 -p 7001 &
    eventually 'rdma resource show qp | grep -c RTS.*rping | grep -x 2'; echo $! >client
    held threads ./hold rxe0 5
}

# Two RoCE rails, each in a subnet of its own.
two_rails() {
    for n in 0 1; do
        ip link add e$n up type simnic; ip address add 198.18.$n.1/24 dev e$n; sim add r$n link=roce netdev=e$n
    done; has_gid r0 3; has_gid r1 3
}

# A namespace with a macvlan on the first rail only.
pod_on_the_first_rail() {
    ip netns add pod; ip link add net1 link e0 type macvlan; ip link set net1 netns pod
    ip -n pod address add 198.18.0.20/24 dev net1; ip -n pod link set net1 up; has_gid r0 7
}

iwarp_without_rdma_cm() {
    sim add ib0; ip link add e0 up type dummy; sim add iw0 link=iwarp netdev=e0
    rm /dev/infiniband/rdma_cm
}

bond_with_a_standby() {
    ip link add bond0 up type bond mode active-backup miimon 10
    for n in 0 1; do
        ip link add m$n type veth peer name p$n; ip link set p$n up
        sim add r$n link=roce netdev=m$n; ip link set m$n master bond0
    done
    ip address add 198.18.0.1/24 dev bond0; eventually 'gidinfo r0 --ipv4 --pick'
}

bond_in_a_pod() {
    two_rails; ip netns add pod; ip link set e1 netns pod
    ip -n pod link add bond0 up type bond mode active-backup miimon 10; ip -n pod link set e1 master bond0
    ip -n pod link add idle master bond0 type veth peer name its_peer
    ip -n pod address add 198.18.7.1/24 dev bond0; eventually 'ip netns exec pod gidinfo r1 --ipv4 --pick'
}

rxe_beside_unready_hardware() {
    wired_rxe; for n in 0 1 2; do ip link add e$n up type dummy; done
    rdma link add spare type rxe netdev e1; sim add iw0 link=iwarp netdev=e2 state=2 phys=4
    sim add ib0 state=1 phys=2; sim add front link=roce netdev=e0; has_gid front 1
}

sosreport() {
    sim add ib0; mkdir -p report/{sys/class,sos_commands/infiniband}; echo n7 >report/hostname
    saved=report/sos_commands/infiniband; ibstat >$saved/ibstat; ibv_devinfo -v >$saved/ibv_devinfo_-v
}

# The kernel updates GID tables from one ordered queue, and a netdev cannot go until that queue has
# dealt with it. So when this returns, the tables hold all earlier changes.
settle_gids() { ip -batch - <<<$'link add barrier type dummy\nlink delete barrier'; }

# Packets between two addresses of one host never leave it, unless a rule comes before the table of
# local addresses. The rule outlasts the case, but table 10 empties when the netdevs go.
route_by_table_10_first() {
    [[ -z $(ip "$1" rule show pref 1) ]] || return 0
    ip "$1" -batch - <<END
rule add pref 1 lookup local
rule delete pref 0
rule add pref 0 iif lo lookup 10
END
}

# rxe0 on eth0 and rxe1 on eth1, still without addresses, each wired to a router.
either_side_of_a_router() {
    ip netns add router
    ip netns exec router sysctl -qw net.ipv4.ip_forward=1 net.ipv6.conf.all.forwarding=1 \
        net.ipv6.conf.default.accept_dad=0
    echo 1 >/proc/sys/net/ipv4/conf/all/accept_local
    for n in 0 1; do
        ip link add eth$n up type veth peer name side$n netns router
        ip -n router -batch - <<END
link set side$n up
address add 10.0.$n.254/24 dev side$n
address add fd00:$n::fe/64 dev side$n
END
        rdma link add rxe$n type rxe netdev eth$n
        eventually "ip address show eth$n -tentative | grep fe80"
    done
}

routed_ipv4() {
    route_by_table_10_first -4
    for n in 0 1; do ip address add 10.0.$n.1/24 dev eth$n; done
    for n in 0 1; do ip route add 10.0.$((1 - n)).1 via 10.0.$n.254 table 10; done
    settle_gids
}

routed_ipv6() {
    route_by_table_10_first -6
    for n in 0 1; do ip address add fd00:$n::1/64 dev eth$n nodad; done
    for n in 0 1; do ip route add fd00:$((1 - n))::1 via fd00:$n::fe table 10; done
    settle_gids
}

# A rule of the router's that drops RoCE, and lets all else through.
drop_roce() { ip -n router rule add ipproto udp dport 4791 blackhole; }

# lose_the_first_request COMMAND...: the router drops RoCE until rxe0 has sent something.
lose_the_first_request() {
    local sent=/sys/class/infiniband/rxe0/ports/1/hw_counters/sent_pkts before
    before=$(<$sent)
    drop_roce
    "$@" &
    eventually "((\$(<$sent) > $before))"
    sleep 0.1
    ip -n router rule delete ipproto udp dport 4791
    wait $!
}

# other_host NAME ADDRESS [VLAN [GATEWAY]]: the file NAME, with a snapshot of a host on that network.
other_host() {
    ip link add e up type dummy; ip link add e.v link e up type vlan id "${3:-100}"
    ip address add "$2" dev e.v
    [[ -z $4 ]] || ip route add 10.0.0.0/8 via "$4" table 7
    sim add r0 link=roce netdev=e guid="${1#n}"; settle_gids
    devinfo -v --json | sed "s/^/$1: /" >"$1"
    sim clear; ip link delete e
}

address_on_a_small_vlan() {
    ip link add e mtu 9000 up type dummy; ip link add e.7 link e mtu 1500 up type vlan id 7
    ip address add 10.7.0.1/24 dev e.7; sim add r0 link=roce netdev=e; settle_gids
    ip link set e carrier off; ip link set e carrier on
}

# host_on_the_wire N: rxe0 on the guest's one network card, as host N of an untagged network and of
# VLAN 100.
host_on_the_wire() {
    modprobe virtio_net; eventually 'ip link show eth0'
    ip link set eth0 up; rdma link add rxe0 type rxe netdev eth0
    ip address add "10.0.0.$1/16" dev eth0; ip address add "fd00::$1/64" dev eth0 nodad
    join_vlan 100 "$1"
}

# join_vlan ID N: moves the address 10.100.0.N to that VLAN.
join_vlan() {
    ip link delete tagged 2>/dev/null || true
    ip link add tagged link eth0 up type vlan id "$1"; ip address add "10.100.0.$2/24" dev tagged
    settle_gids
}

# The host answers ARP for 10.0.2.x as for 10.0.1.x, but has no GID for them.
a_hundred_live_and_a_hundred_silent() {
    ip link add elsewhere up type dummy
    for n in {1..100}; do
        echo "address add 10.0.1.$n/32 dev eth0"; echo "address add 10.0.2.$n/32 dev elsewhere"
    done | ip -batch -
    settle_gids
}

cm_ids() { rdma resource show rxe0 | grep -oP 'cm_id \K\d+'; }

# most_cm_ids_during COMMAND...: runs it into the file out, and prints the most that it had at once.
most_cm_ids_during() {
    "$@" >out 2>err &
    while kill -0 $! 2>/dev/null; do cm_ids; done | sort -n | tail -n 1
}

without_gids() {
    ip link add e0 up type dummy; sim add ib0
    sim add lacking link=roce netdev=e0 gids=0 caps=0x10000
    sim add off link=roce netdev=e0 gids=0 caps=0
}

pod_on_a_lossless_rail() {
    lossless_rails; ip netns add pod; ip link add net1 link rail1 netns pod mtu 1500 type macvlan
    ip -n pod address add 10.1.0.7/24 dev net1; ip -n pod link set net1 up; has_gid roce1 7
}

# The siw provider asks nothing of its own, so every call is the command's.
one_port_of_each_link() {
    ip link add eth0 up type simnic; ip address add 192.0.2.1/24 dev eth0
    sim add ib0 provider=siw speed=64; sim add roce0 link=roce netdev=eth0 board=2; has_gid roce0 3
}

# The opens and the queries of ib0 that a command makes, and its DCB requests.
firmware_commands() {
    local calls=/sys/class/infiniband/ib0/calls requests=/sys/module/simnic/parameters/dcb_requests
    cat $calls >/dev/null; echo 0 >$requests
    "$@" &>/dev/null || (($? == 1))
    echo "$(<$calls) $(<$requests)"
}
