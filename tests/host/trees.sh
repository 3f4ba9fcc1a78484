# shellcheck shell=bash
# The copies of /sys that the tests look at, made with the builders in hosts.sh.
# shellcheck source=tests/host/hosts.sh
source "$(dirname "${BASH_SOURCE[0]}")/hosts.sh"

three_rails() { for n in 1 2 3; do adapter mlx5_$n "$(slot $n)" ib "$NDR"; done; }

ipoib_and_product_data() {
    adapter mlx5_0 11:00.0 ib "$NDR"; ln -sr "$(at 11:00.0)" $ib/mlx5_0/device
    address=00:00:10:49:fe:80:00:00:00:00:00:00:02:00:00:00:00:00:00:01
    netdev 11:00.0 a_child; put sys/class/net/a_child ifindex=8 carrier=0 address=$address
    netdev 11:00.0 ib0; put sys/class/net/ib0 ifindex=7 carrier=1 address=$address
    vpd 11:00.0 'PN=MCX75  '; chmod 600 "$(at 11:00.0)"/vpd; chmod 755 .
}

infiniband_and_a_front_end() {
    adapter fast "$(slot 1)" ib '100 Gb/sec (2X HDR)'
    adapter front "$(slot 2)" roce '25 Gb/sec (1X EDR)' 15b3:1015
}

rails_below_slower_uplinks() {
    for n in 1 2; do
        root=000$n:00:00.0; up=$root/000$n:01:00.0; down=$up/000$n:02:00.0; nic=$down/000$n:03:00.0
        adapter mlx5_$n $nic ib '800 Gb/sec (4X XDR)' 15b3:1023; adapter smi$n $nic ib "$NDR" 15b3:1023
        cp -r $ib/smi$n/ports/{1,2}; put "$(at $nic)" infiniband_verbs/uverbs$n/ibdev=mlx5_$n
        pcie $nic 64.0 16; pcie $down 64.0 16; pcie $up 32.0 16 64.0 16; pcie $root 32.0 16
        pci "$(slot $n)" 15b3:2100 080100
        adapter front$n "$(slot 8 $n)" roce "$NDR" 15b3:a2dc
    done
}

hardware_bond() {
    adapter mlx5_bond_0 "$(slot 1)" roce "$NDR"
    pci "$(slot 1 1)" 15b3:1021 020000 mlx5_core; netdev "$(slot 1 1)" second
}

hypervisor() {
    three_rails; pci "$(slot 4)" 15b3:1021 020700 vfio-pci
    pci "$(slot 1 1)" 15b3:1021 020700; ln -s ../0000:11:00.0 "$(at "$(slot 1 1)")"/physfn
}

degraded_uplink() {
    root=10:01.0; up=$root/11:00.0; down=$up/12:00.0
    adapter pf $down/13:00.0 ib "$NDR"; adapter vf $down/13:00.1 ib "$NDR" 15b3:101e
    ln -s ../0000:13:00.0 "$(at 13:00.1)"/physfn
    pcie $down/13:00.0 32.0 16; pcie $down 32.0 16; pcie $up 2.5 1 32.0 16; pcie $root 2.5 1 32.0 16
}

stuck_counter() {
    adapter ib0 "$(slot 1)" ib "$NDR"
    port ib0 counters/{VL15_dropped=0,link_downed=255,port_xmit_wait=9} hw_counters/a_novelty=2
}

stand_in_rates() {
    adapter re0 "$(slot 1)" roce "$EDR" 14e4:1760; put sys/class/net/e1 speed=400000
    adapter no_link "$(slot 2)" roce "$EDR"; put sys/class/net/e2 speed=-1
}

links_out_of_the_copy() {
    three_rails; cp -r $ib/mlx5_1/ports/1 outside; echo secret >outside/fw_ver
    ln -sf "$PWD"/outside/fw_ver $ib/mlx5_1/; ln -sf "$PWD"/outside/pkeys/0 $ib/mlx5_1/ports/1/pkeys/
    rm -r $ib/mlx5_3/ports/1; ln -sr outside $ib/mlx5_3/ports/1; rm -r "$(at "$(slot 2)")"
}

six_long_names_down() {
    for n in {1..7}; do adapter a_rather_long_name_"$n" "$(slot 1 "$n")" ib "$NDR"; done
    for n in {1..6}; do port a_rather_long_name_"$n" 'state=1: DOWN'; done
}

smi_device() {
    device mlx5_0 03:00.0; device smi0 03:00.0; bind_driver 03:00.0 mlx5_core
    gid=gids/0=fe80:0000:0000:0000:0002:c903:0000:0001
    add_port mlx5_0 1 'rate=800 Gb/sec (4X XDR)' $gid gids/1=fe80:0000:0000:0000:0000:0000:0000:0000
    add_port smi0 1 $gid; add_port smi0 2 'state=1: DOWN'
    ipoib=00:00:10:27:fe:80:00:00:00:00:00:00:00:02:c9:03:00:00:00:01
    put "$(at 03:00.0)" infiniband_verbs/uverbs0/ibdev=mlx5_0 'current_link_speed=64.0 GT/s PCIe' current_link_width=16 \
        net/ibp3s0/{address=$ipoib,ifindex=4} net/a-child/{address=$ipoib,ifindex=9} net/other/address=00:02
    put sys/devices/pci0000:03 'current_link_speed=32.0 GT/s PCIe' current_link_width=16
}

representors_and_vfs() {
    device rail0 03:00.0; for n in 1 2 10; do add_port rail0 $n link_layer=Ethernet cap_mask=0x0; done
    device vf0 03:00.4; ln -s ../0000:03:00.0 "$(at 03:00.4)"/physfn
    add_port vf0 1 link_layer=Ethernet cap_mask=0x10000 gids/3=0000:0000:0000:0000:0000:ffff:c000:0201 \
        'gid_attrs/types/3=RoCE v2' gid_attrs/ndevs/3=eth4
    device guest0 04:00.0; put "$(at 04:00.0)" device=0x101e; add_port guest0 1 'state=1: DOWN'
}

other_links() {
    device a 01:00.0 'node_type=7: unspecified' node_guid=0000:0000:0000:0000 fw_ver=; bind_driver 01:00.0 efa
    add_port a 1 link_layer=Unknown lid=0x0
    device b 02:00.0 'node_type=4: RNIC'; bind_driver 02:00.0 ice; add_port b 1 link_layer=Ethernet 'rate=10 Gb/sec (4X)'
    device c 03:00.0; bind_driver 03:00.0 hfi1; add_port c 1
    device d 04:00.0 'node_type=6: usNIC UDP'; bind_driver 04:00.0 enic; add_port d 1 link_layer=Ethernet
}

odd_and_missing_files() {
    add_port bare 1; rm $ib/bare/ports/1/{lid,cap_mask}; printf '4: ACTIVE' >$ib/bare/ports/1/state
    add_port odd 1 'phys_state=12: ???' 'rate=1600 Gb/sec (4X GDR)' $'link_layer=InfiniBand\r\n' \
        'counters/symbol_error=N/A (no PMA)' counters/port_xmit_data=1024 hw_counters/lifespan=10 gids/0=garbage
    mkfifo $ib/odd/fw_ver
}

doubtful_gids() {
    add_port ib 1 gids/0=fec0:0000:0000:0001:0002:c903:0000:0001 gids/1=fec0:0000:0000:0001:0000:0000:0000:0000
    add_port untyped 1 link_layer=Ethernet gids/2=0000:0000:0000:0000:0000:ffff:c000:0201
}

adapters_without_devices() {
    for n in 1 2 3; do pci 0$n:00.0 15b3:1021 020700; done
    bind_driver 02:00.0 mlx5_core; bind_driver 03:00.0 vfio-pci
}

# On each of two NUMA nodes, a switch with a GPU and its rail. A slower port is for the front end.
two_nodes() {
    gpu 10:01.0/11:00.0/12:00.0/13:00.0; adapter mlx5_0 10:01.0/11:00.0/12:01.0/14:00.0 ib "$NDR"
    node=1 gpu 80:01.0/81:00.0/82:00.0/83:00.0; node=1 adapter mlx5_1 80:01.0/81:00.0/82:01.0/84:00.0 ib "$NDR"
    adapter mlx5_2 20:01.0/21:00.0 ib "$NDR"; put "$(at 21:00.0)" device=0x101b
    port mlx5_2 'rate=100 Gb/sec (4X EDR)'
    for function in sys/bus/pci/devices/*; do pcie "$function" 32.0 16; done
}

# Two adapters that are tied by the tree, each with a second function beside the other's GPU.
data_direct() {
    adapter mlx5_0 00:00.0/01:00.0 ib "$NDR"; adapter mlx5_1 10:00.0/11:00.0 ib "$NDR"
    for n in 2 3; do
        pci ${n}0:00.0/${n}1:00.0/${n}2:00.0/${n}3:00.0 15b3:2100 080100
        gpu ${n}0:00.0/${n}1:00.0/${n}2:01.0/${n}4:00.0
    done
    vpd 01:00.0 'PN=P-1  ' SN=S0 V3=a; vpd 33:00.0 V3=a
    vpd 11:00.0 $'PN=P\e[2J' V3=b; vpd 23:00.0 V3=b
}

nvswitch_bridge() {
    for bus in 05 06; do for n in 0 1 2 3; do
        adapter dev$bus$n $bus:00.$n ib "$NDR"; vpd $bus:00.$n VA=MLX:SMDL=NIC
    done; done; vpd 05:00.1 VA=MLX:SMDL=SW_MNG
}

slow_links() {
    two_nodes; pcie 13:00.0 2.5 16 32.0 16; pcie 14:00.0 16.0 16 32.0 16
    pcie 83:00.0 32.0 8 32.0 16; pcie 81:00.0 32.0 4 32.0 16
}

# socket_direct ib|roce
socket_direct() {
    for n in 1 2; do
        adapter half$n "$(slot $n)" "$1" "$NDR"; put $ib/half$n sys_image_guid=0200:0000:0000:00aa
        pcie ${n}1:00.0 16.0 16 32.0 16; pcie ${n}0:01.0 16.0 16
    done
}

rails_and_storage() {
    gpu_server 3 roce "$HDR"; for n in 8 9; do adapter store$n "$(slot $n)" ib "$NDR" 15b3:1023; done
    gpu "$(bay 4 0)"; adapter replacement "$(bay 4 1)" roce "$HDR" 15b3:101d
}

spare_ethernet_ports() {
    gpu_server 2 ib "$NDR"
    for n in 8 9; do for f in 0 1; do adapter e$n$f "$(slot $n $f)" roce "$G25" 15b3:101f; done; done
    uncabled e81 e91
}

vf_beside_a_dead_rail() {
    for n in 1 2; do adapter e$n "$(slot $n)" roce "$NDR"; done; down e2
    adapter vf "$(slot 1 2)" roce "$NDR" 15b3:101e
    ln -s ../0000:11:00.0 "$(at 11:00.2)"/physfn
}

guest_that_lost_a_vf() {
    for n in 1 2; do adapter vf$n "$(slot $n)" roce "$NDR" 15b3:101e; done
    lose vf2; rm -r sys/class/net/e2 "$(at 21:00.0)"/net
}

bonded_rail() {
    gpu "$(bay 1 0)"; adapter bond "$(bay 1 1)" roce "$HDR"
    pci "$(bay 1 1 1)" 15b3:1021 020000 mlx5_core; netdev "$(bay 1 1 1)" second 200000
    port bond gid_attrs/ndevs/{0..3}=bond0; put sys/class/net/bond0 'bonding/slaves=e1 second'
    put sys/class/net {e1,second}/bonding_slave/{mii_status=up,state=active}
    adapter front "$(slot 9)" roce "$HDR" 15b3:101d
}

idle_vf() {
    adapter pf "$(slot 1)" ib "$NDR"
    for f in 1 2; do
        adapter vf$f "$(slot 1 $f)" ib "$NDR" 15b3:101e; ln -s ../0000:11:00.0 "$(at 11:00.$f)"/physfn
    done; port vf2 'state=1: DOWN'
}

rail_in_the_wrong_mode() {
    for n in 1 2 3; do adapter rail$n "$(slot $n)" roce "$NDR"; done
    uncabled rail3; port rail3 link_layer=InfiniBand
}

nvswitch_boards() {
    adapter a "$(slot 1)" ib "$EDR"; adapter b "$(slot 2)" ib "$EDR"
    put $ib a/board_id=MT_0000001121 b/board_id=NVD0000000079
    netdev "$(slot 1)" ib0; put sys/class/net/ib0 address=00:02:00:00:00:00:00:00:01
}

gpu_server_without_acs() {
    gpu_server 2 ib "$NDR"
    for n in 1 2; do acs ${n}2:00.0 00; acs ${n}2:01.0 00; done
    put sys/module/nvidia taint=OE
}

two_omni_path_cards() {
    for n in 1 2; do
        adapter hfi1_$n "$(slot $n)" ib "$EDR" 8086:24f0; bind_driver ${n}1:00.0 hfi1
        put $ib/hfi1_$n sys_image_guid=0200:0000:0000:0001
    done
}
