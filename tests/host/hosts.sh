# shellcheck shell=bash
# Builds a small copy of /sys in ./sys, laid out as the kernel does.
set -e
ib=sys/class/infiniband
mkdir -p $ib sys/class/net sys/bus/pci/{devices,drivers}

# shellcheck disable=SC2034  # for the tests
NDR='400 Gb/sec (4X NDR)' HDR='200 Gb/sec (4X HDR)' EDR='100 Gb/sec (4X EDR)' G25='25 Gb/sec (1X EDR)'

# put DIR FILE=TEXT...
put() {
    local file path
    for file in "${@:2}"; do
        path=$1/${file%%=*}
        [[ -d ${path%/*} ]] || mkdir -p "${path%/*}"
        echo "${file#*=}" >"$path"
    done
}

# A PATH is a PCI function with the bridges above it, such as 10:01.0/11:00.0. Domain 0 is left out.
# slot N [FUNCTION]: a PATH below a root port. bay N K [FUNCTION]: one below port K of a switch there.
slot() { echo "${1}0:01.0/${1}1:00.${2:-0}"; }
bay() { echo "$(slot "$1")/${1}2:0$2.0/$1$((3 + $2)):00.${3:-0}"; }

# at PATH: the directory of a function that exists. The last part of its PATH is enough.
# Bash ignores the status of an argument, so a slip gives a path that nothing can use.
at() { realpath -e --relative-to=. sys/bus/pci/devices/*"${1##*/}" || echo /dev/null/missing; }

# [node=N] pci PATH VENDOR:DEVICE CLASS [DRIVER]: a function and its bridges. A NUMA node has 8 CPUs.
pci() {
    local at='' parts part node=${node:-0}
    IFS=/ read -ra parts <<<"$1"
    for part in "${parts[@]}"; do
        [[ $part == *:*:* ]] || part=0000:$part
        at=${at:-sys/devices/pci${part%:*}}/$part
        [[ ! -d $at ]] || continue
        put "$at" vendor=0x8086 device=0x352a class=0x060400 numa_node=0
        ln -s "../../../../$at" "sys/bus/pci/devices/$part"
    done
    put "$at" "vendor=0x${2%:*}" "device=0x${2#*:}" "class=0x$3" \
        "numa_node=$node" "local_cpulist=$((node * 8))-$((node * 8 + 7))"
    [[ -z $4 ]] || bind_driver "$1" "$4"
}

# gpu PATH: of a model that no pci.ids names.
gpu() { pci "$1" 10de:ffff 030200; }

# bind_driver PATH DRIVER
bind_driver() { mkdir -p "sys/bus/pci/drivers/$2" && ln -sfnr "sys/bus/pci/drivers/$2" "$(at "$1")/driver"; }

# pcie PATH GT/S LANES [MAX_GT/S MAX_LANES]: a link as that end reports it, by default at its maximum.
pcie() {
    put "$(at "$1")" "current_link_speed=$2 GT/s PCIe" "current_link_width=$3" \
        "max_link_speed=${4:-$2} GT/s PCIe" "max_link_width=${5:-$3}"
}

# netdev PATH NAME [MB/S]
netdev() {
    put "$(at "$1")/net/$2" dev_port=0 "speed=${3:--1}"
    ln -sr "$(at "$1")/net/$2" sys/class/net/
}

# device NAME PATH FILE=TEXT...: an RDMA device with no driver, no port and hardly any file.
device() {
    pci "$2" 15b3:1021 020700
    put "$(at "$2")/infiniband/$1" 'node_type=1: CA' "${@:3}"
    ln -sr "$(at "$2")/infiniband/$1" $ib/
}

# add_port DEVICE N FILE=TEXT...: an active InfiniBand port with few files.
add_port() {
    put "$ib/$1/ports/$2" 'state=4: ACTIVE' "rate=$NDR" link_layer=InfiniBand lid=0x1a cap_mask=0xa751e848 "${@:3}"
}

# port DEVICE FILE=TEXT...: changes its first port.
port() { put "$ib/$1/ports/1" "${@:2}"; }

# adapter NAME PATH ib|roce|efa RATE [VENDOR:DEVICE]: one active port. The Nth adapter has, on RoCE,
# the netdev eN and the address 198.18.N.1.
adapters=0
adapter() {
    local n=$((++adapters)) guid address
    printf -v guid 0200:0000:0000:%04x $n
    printf -v address 0000:0000:0000:0000:0000:ffff:c612:%02x01 $n
    device "$1" "$2" fw_ver=28.40.1000 "node_guid=$guid"
    add_port "$1" 1 'phys_state=5: LinkUp' "rate=$4" "gids/0=fe80:0000:0000:0000:$guid" \
        pkeys/0=0xffff lid=0x0 sm_lid=0x0 cap_mask=0x00010000
    case $3 in
    ib)
        pci "$2" "${5:-15b3:1021}" 020700 mlx5_core
        port "$1" "lid=$((n + 1))" sm_lid=0x1 cap_mask=0xa751e848
        ;;
    efa)
        pci "$2" 1d0f:efa0 020000 efa
        put "$ib/$1" 'node_type=7: unspecified' node_guid=0000:0000:0000:0000 fw_ver=
        port "$1" link_layer=Unknown
        ;;
    roce)
        pci "$2" "${5:-15b3:1021}" 020000 mlx5_core
        port "$1" link_layer=Ethernet "gids/1=fe80:0000:0000:0000:$guid" gids/{2,3}="$address" \
            gid_attrs/types/{0,2}='IB/RoCE v1' gid_attrs/types/{1,3}='RoCE v2' gid_attrs/ndevs/{0..3}="e$n"
        netdev "$2" "e$n" $((${4%% *} * 1000))
        ;;
    esac
}

# gpu_server N ib|roce RATE: N switches, each with a GPU and one of rail1, rail2...
gpu_server() {
    local n
    for ((n = 1; n <= $1; n++)); do
        gpu "$(bay $n 0)"
        adapter rail$n "$(bay $n 1)" "$2" "$3"
    done
}

# down DEVICE...: the link is gone, and the addresses stay.
down() {
    local device
    for device; do port "$device" 'state=1: DOWN' 'phys_state=2: Polling' 'rate=10 Gb/sec (4X SDR)'; done
}

# uncabled DEVICE...: the link has never been there.
uncabled() {
    local device
    down "$@"
    for device; do rm -f "$ib/$device"/ports/1/{gids,gid_attrs/*}/{2,3}; done
}

# lose DEVICE...: the RDMA device goes. Its function and any netdev stay.
lose() {
    local device
    for device; do rm -r "$(dirname "$(realpath "$ib/$device")")" "${ib:?}/$device"; done
}

# vpd PATH KEY=VALUE...: sound product data, of a product named NIC.
vpd() {
    local body='' field sum=0 byte file
    file=$(at "$1")/vpd
    for field in "${@:2}"; do body+="${field:0:2}\\x$(printf %02x $((${#field} - 3)))${field:3}"; done
    printf %b "\x82\x03\x00NIC\x90\x$(printf %02x $(($(printf %b "$body" | wc -c) + 4)))\x00${body}RV\x01" >"$file"
    for byte in $(od -An -v -tu1 "$file"); do sum=$((sum + byte)); done
    printf %b "\x$(printf %02x $((-sum & 255)))\x78" >>"$file"
}

# acs PATH CONTROL: a bridge's configuration space as root reads it, with that low byte of the ACS
# control word. Another capability comes first.
acs() {
    { head -c 256 /dev/zero; printf %b "\x01\x00\x81\x10\0\0\0\0\x0d\x00\x01\x00\x5f\x00\x$2\x00"; } >"$(at "$1")/config"
}
