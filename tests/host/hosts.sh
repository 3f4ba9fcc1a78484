# shellcheck shell=bash
# Builds a small copy of /sys in ./sys, laid out as the kernel does.
set -e
ib=sys/class/infiniband
mkdir -p $ib sys/class/net sys/bus/pci/{devices,drivers}

# put DIR FILE=TEXT...
put() {
    local file
    for file in "${@:2}"; do
        [[ -d $1/$(dirname "${file%%=*}") ]] || mkdir -p "$1/$(dirname "${file%%=*}")"
        echo "${file#*=}" >"$1/${file%%=*}"
    done
}

# slot N [FUNCTION]: the path of function 0000:N1:00.FUNCTION, below root port 0000:N0:01.0.
slot() { echo "pci0000:${1}0/0000:${1}0:01.0/0000:${1}1:00.${2:-0}"; }

# pci PATH VENDOR:DEVICE CLASS [DRIVER]: a function, and the bridges above it.
pci() {
    local at=sys/devices/${1%%/*} parts part
    IFS=/ read -ra parts <<<"${1#*/}"
    for part in "${parts[@]}"; do
        at=$at/$part
        [[ ! -d $at ]] || continue
        put "$at" vendor=0x8086 device=0x352a class=0x060400 numa_node=0
        ln -s "../../../../$at" "sys/bus/pci/devices/$part"
    done
    put "$at" "vendor=0x${2%:*}" "device=0x${2#*:}" "class=0x$3"
    [[ -z $4 ]] || bind_driver "$at" "$4"
}

# bind_driver DIR DRIVER
bind_driver() { mkdir -p "sys/bus/pci/drivers/$2" && ln -sfnr "sys/bus/pci/drivers/$2" "$1/driver"; }

# at BUS:SLOT.FUNCTION: the directory of a function in domain 0.
at() { realpath --relative-to=. "sys/bus/pci/devices/0000:$1"; }

# pcie PATH|DIR GT/S LANES [MAX_GT/S MAX_LANES]: a link as that end reports it, by default at its maximum.
pcie() {
    put "sys/devices/${1#sys/devices/}" "current_link_speed=$2 GT/s PCIe" "current_link_width=$3" \
        "max_link_speed=${4:-$2} GT/s PCIe" "max_link_width=${5:-$3}"
}

# netdev PATH NAME [MB/S]
netdev() {
    put "sys/devices/$1/net/$2" dev_port=0 "speed=${3:--1}"
    ln -sr "sys/devices/$1/net/$2" sys/class/net/
}

# port DEVICE FILE=TEXT...: files of its first port.
port() { put "$ib/$1/ports/1" "${@:2}"; }

# adapter NAME PATH ib|roce|efa RATE [VENDOR:DEVICE]: one active port. The Nth adapter has, on RoCE,
# the netdev eN and the address 198.18.N.1.
adapters=0
adapter() {
    local n=$((++adapters)) at=sys/devices/$2/infiniband/$1 guid address
    printf -v guid 0200:0000:0000:%04x $n
    printf -v address 0000:0000:0000:0000:0000:ffff:c612:%02x01 $n
    case $3 in
    ib) pci "$2" "${5:-15b3:1021}" 020700 mlx5_core ;;
    roce) pci "$2" "${5:-15b3:1021}" 020000 mlx5_core ;;
    efa) pci "$2" 1d0f:efa0 020000 efa ;;
    esac
    put "$at" 'node_type=1: CA' fw_ver=28.40.1000 "node_guid=$guid"
    ln -sr "$at" $ib/
    port "$1" 'state=4: ACTIVE' 'phys_state=5: LinkUp' "rate=$4" "gids/0=fe80:0000:0000:0000:$guid" \
        pkeys/0=0xffff lid=0x0 sm_lid=0x0 cap_mask=0x00010000
    case $3 in
    ib) port "$1" link_layer=InfiniBand "lid=$((n + 1))" sm_lid=0x1 cap_mask=0xa751e848 ;;
    efa)
        put "$at" 'node_type=7: unspecified' node_guid=0000:0000:0000:0000 fw_ver=
        port "$1" link_layer=Unknown
        ;;
    roce)
        port "$1" link_layer=Ethernet "gids/1=fe80:0000:0000:0000:$guid" gids/{2,3}="$address" \
            gid_attrs/types/{0,2}='IB/RoCE v1' gid_attrs/types/{1,3}='RoCE v2' gid_attrs/ndevs/{0..3}="e$n"
        netdev "$2" "e$n" $((${4%% *} * 1000))
        ;;
    esac
}

# shellcheck disable=SC2034  # for the tests
NDR='400 Gb/sec (4X NDR)' HDR='200 Gb/sec (4X HDR)' EDR='100 Gb/sec (4X EDR)' G25='25 Gb/sec (1X EDR)'

# bay N K [FUNCTION]: the path of a function below port K of PCIe switch N.
bay() { echo "$(slot "$1")/0000:${1}2:0$2.0/0000:$1$((3 + $2)):00.${3:-0}"; }

# gpu_server N ib|roce RATE: N switches, each with a GPU and one of rail1, rail2...
gpu_server() {
    local n
    for ((n = 1; n <= $1; n++)); do
        pci "$(bay $n 0)" 10de:2330 030200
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

# long_path SHORT: the PATH for one such as 10:01.0/11:00.0, which leaves out domain 0.
long_path() { echo "pci0000:${1%%:*}/0000:${1//\//\/0000:}"; }

# function_at SHORT NODE VENDOR:DEVICE CLASS: a function on that NUMA node, which has 8 CPUs.
function_at() {
    pci "$(long_path "$1")" "$3" "$4"
    put "$(at "${1##*/}")" "numa_node=$2" "local_cpulist=$(($2 * 8))-$(($2 * 8 + 7))"
}

# gpu SHORT NODE
gpu() { function_at "$1" "$2" 10de:ffff 030200; }

# nic SHORT NODE NAME: a 400 Gb/s InfiniBand adapter.
nic() {
    function_at "$1" "$2" 15b3:1021 020700
    adapter "$3" "$(long_path "$1")" ib "$NDR"
}

# bare_device SHORT NAME FILE=TEXT...: a device with no driver, no port and hardly any file.
bare_device() {
    pci "$(long_path "$1")" 15b3:1021 020700
    put "$(at "$1")/infiniband/$2" 'node_type=1: CA' "${@:3}"
    ln -sr "$(at "$1")/infiniband/$2" $ib/
}

# bare_port NAME N FILE=TEXT...: an active InfiniBand port with few files.
bare_port() {
    put "$ib/$1/ports/$2" 'state=4: ACTIVE' "rate=$NDR" link_layer=InfiniBand lid=0x1a cap_mask=0xa751e848 "${@:3}"
}

# vpd DIR KEY=VALUE...: sound product data, of a product named NIC.
vpd() {
    local body='' field sum=0 byte
    for field in "${@:2}"; do body+="${field:0:2}\\x$(printf %02x $((${#field} - 3)))${field:3}"; done
    printf %b "\x82\x03\x00NIC\x90\x$(printf %02x $(($(printf %b "$body" | wc -c) + 4)))\x00${body}RV\x01" >"$1/vpd"
    for byte in $(od -An -v -tu1 "$1/vpd"); do sum=$((sum + byte)); done
    printf %b "\x$(printf %02x $((-sum & 255)))\x78" >>"$1/vpd"
}
