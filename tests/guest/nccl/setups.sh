# shellcheck shell=bash
# The set-ups of the tests against NCCL, beside those of ../setups.sh.

# Its handshake runs over TCP. The rest makes a connection that leads nowhere fail in seconds.
export NCCL_SOCKET_IFNAME=lo NCCL_IB_TIMEOUT=16 NCCL_IB_RETRY_CNT=7 NCCL_IB_MQP_RETRY_CNT=0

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

# self_assigned N: the address that ethN would give itself while no DHCP server answers.
self_assigned() { ip address add "169.254.$1.1/16" dev "eth$1"; }

bytes_from_the_router() { cat /sys/class/net/eth1/statistics/rx_bytes; }

empty_nccl_files_on_exit() { trap ': >named.conf >~/.nccl.conf >/etc/nccl.conf' EXIT; }

# Takes the simulated adapters and their netdevs away, faster than a whole reset.
remove_host() {
    sim clear
    [[ ! -d /sys/class/net/eth0 ]] || ip link delete group 2
}
