//! From the library's structs to the model.

use model::{
    AtomicCap, Count, Device, DeviceAttributes, DeviceCaps, ExtendedDeviceCaps, Fact, Guid, Lid,
    LinkLayer, Mask, Mtu, OdpCaps, OdpOperations, OffloadQpTypes, PacingQpTypes, PhysState, Port,
    PortAttributes, PortCaps, PortCaps2, PortState, RawPacketCaps, Speed, TagMatchingCaps,
    VirtualLanes, Width,
};
use rdma_sys::ibv_device_attr_ex;

use crate::ffi::{self, PortAttr};

/// `IBV_QPF_GRH_REQUIRED`, among a port's flags.
const GRH_REQUIRED: u8 = 1;

/// A struct literal in which the fields after `from` are copied under their own names.
macro_rules! build {
    ($type:ident { from $source:ident: $($same:ident)+; $($rest:tt)* }) => {
        $type { $($same: $source.$same,)+ $($rest)* }
    };
}

/// Copies all that a device query tells.
pub fn fill_device(device: &mut Device, attr: &ibv_device_attr_ex, num_comp_vectors: i32) {
    let plain = &attr.orig_attr;
    let odp = &attr.odp_caps.per_transport_caps;
    let rss = &attr.rss_caps;
    let pacing = &attr.packet_pacing_caps;
    let firmware = ffi::text(&plain.fw_ver);

    device.firmware = if firmware.is_empty() { Fact::Absent } else { Fact::Known(firmware) };
    device.node_guid = Some(Guid(u64::from_be(plain.node_guid)));
    device.sys_image_guid = Some(Guid(u64::from_be(plain.sys_image_guid)));
    device.attributes = Some(Box::new(build!(DeviceAttributes {
        from plain:
            vendor_id vendor_part_id hw_ver phys_port_cnt max_qp max_qp_wr max_sge max_sge_rd
            max_cq max_cqe max_mr max_pd max_ah max_qp_rd_atom max_ee_rd_atom max_res_rd_atom
            max_qp_init_rd_atom max_ee_init_rd_atom max_ee max_rdd max_mw max_raw_ipv6_qp
            max_raw_ethy_qp max_mcast_grp max_mcast_qp_attach max_total_mcast_qp_attach max_fmr
            max_map_per_fmr max_srq max_srq_wr max_srq_sge max_pkeys local_ca_ack_delay;
        num_comp_vectors,
        max_mr_size: Mask(plain.max_mr_size),
        page_size_cap: Mask(plain.page_size_cap),
        atomic_cap: AtomicCap(plain.atomic_cap.cast_signed()),
        device_cap_flags: DeviceCaps(plain.device_cap_flags.into()),
        device_cap_flags_ex: ExtendedDeviceCaps(attr.device_cap_flags_ex),
        general_odp_caps: OdpCaps(attr.odp_caps.general_caps),
        rc_odp_caps: OdpOperations(odp.rc_odp_caps.into()),
        uc_odp_caps: OdpOperations(odp.uc_odp_caps.into()),
        ud_odp_caps: OdpOperations(odp.ud_odp_caps.into()),
        xrc_odp_caps: OdpOperations(attr.xrc_odp_caps.into()),
        completion_timestamp_mask: Mask(attr.completion_timestamp_mask),
        hca_core_clock_khz: Count(attr.hca_core_clock),
        raw_packet_caps: RawPacketCaps(attr.raw_packet_caps.into()),
        max_tso: attr.tso_caps.max_tso,
        tso_qp_types: OffloadQpTypes(attr.tso_caps.supported_qpts.into()),
        max_rwq_indirection_tables: rss.max_rwq_indirection_tables,
        max_rwq_indirection_table_size: rss.max_rwq_indirection_table_size,
        rx_hash_function: rss.rx_hash_function,
        rx_hash_fields_mask: Mask(rss.rx_hash_fields_mask),
        rss_qp_types: OffloadQpTypes(rss.supported_qpts.into()),
        max_wq_type_rq: attr.max_wq_type_rq,
        qp_rate_limit_min_kbps: pacing.qp_rate_limit_min,
        qp_rate_limit_max_kbps: pacing.qp_rate_limit_max,
        pacing_qp_types: PacingQpTypes(pacing.supported_qpts.into()),
        tm_max_rndv_hdr_size: attr.tm_caps.max_rndv_hdr_size,
        tm_max_num_tags: attr.tm_caps.max_num_tags,
        tm_max_ops: attr.tm_caps.max_ops,
        tm_max_sge: attr.tm_caps.max_sge,
        tm_flags: TagMatchingCaps(attr.tm_caps.flags.into()),
        max_cq_count: attr.cq_mod_caps.max_cq_count,
        max_cq_period_us: attr.cq_mod_caps.max_cq_period,
        max_dm_size: Count(attr.max_dm_size),
        pci_atomic_fetch_add: attr.pci_atomic_caps.fetch_add,
        pci_atomic_swap: attr.pci_atomic_caps.swap,
        pci_atomic_compare_swap: attr.pci_atomic_caps.compare_swap,
    })));
}

/// Copies all that a port query tells.
pub fn fill_port(port: &mut Port, attr: &PortAttr) {
    port.state = Some(PortState(attr.state));
    port.phys_state = Some(PhysState(attr.phys_state.into()));
    port.link_layer = Some(LinkLayer(attr.link_layer.into()));
    port.width = Some(Width(attr.active_width.into()));
    // The kernel clamps active_speed to NDR, so XDR shows only in the extended field.
    port.speed = match (attr.active_speed_ex, Speed(attr.active_speed.into())) {
        (0, Speed::NDR) => None,
        (0, speed) => Some(speed),
        (extended, _) => Some(Speed(extended)),
    };
    port.active_mtu = Some(Mtu(attr.active_mtu));
    port.max_mtu = Some(Mtu(attr.max_mtu));
    port.lid = Some(Lid(attr.lid.into()));
    port.lmc = Some(attr.lmc);
    port.sm_lid = Some(Lid(attr.sm_lid.into()));
    port.sm_sl = Some(attr.sm_sl);
    port.caps = Some(PortCaps(attr.port_cap_flags.into()));
    port.caps2 = Some(PortCaps2(attr.port_cap_flags2.into()));
    port.requires_grh = Some(attr.flags & GRH_REQUIRED != 0);
    port.gid_table_len = Some(attr.gid_tbl_len);
    port.attributes = Some(build!(PortAttributes {
        from attr:
            max_msg_sz bad_pkey_cntr qkey_viol_cntr pkey_tbl_len subnet_timeout init_type_reply;
        max_vl_num: VirtualLanes(attr.max_vl_num.into()),
    }));
}
