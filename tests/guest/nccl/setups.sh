# shellcheck shell=bash
# The set-ups of the tests against NCCL, beside those of ../setups.sh.

# Its handshake runs over TCP. The rest makes a connection that leads nowhere fail in seconds.
export NCCL_SOCKET_IFNAME=lo NCCL_IB_TIMEOUT=16 NCCL_IB_RETRY_CNT=7 NCCL_IB_MQP_RETRY_CNT=0

# self_assigned N: the address that ethN would give itself while no DHCP server answers.
self_assigned() { ip address add "169.254.$1.1/16" dev "eth$1"; }

bytes_from_the_router() { cat /sys/class/net/eth1/statistics/rx_bytes; }

empty_nccl_files_on_exit() { trap ': >named.conf >~/.nccl.conf >/etc/nccl.conf' EXIT; }

# Takes the simulated adapters and their netdevs away, faster than a whole reset.
remove_host() {
    sim clear
    [[ ! -d /sys/class/net/eth0 ]] || ip link delete group 2
}
