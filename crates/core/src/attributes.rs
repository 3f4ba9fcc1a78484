//! The answer to a device query.

use model::{
    AtomicCap, Count, DeviceAttributes, DeviceCaps, ExtendedDeviceCaps, Guid, Mask, OdpCaps,
    OdpOperations, OffloadQpTypes, PacingQpTypes, RawPacketCaps, TagMatchingCaps, Text,
};
use rdma_sys::ibv_device_attr_ex;

use crate::ffi;

/// What `ibv_query_device_ex` reports.
pub struct DeviceInfo {
    /// The firmware version, unless the provider leaves it empty.
    pub firmware: Option<Text>,
    /// The node GUID.
    pub node_guid: Guid,
    /// The GUID that all functions of a board share.
    pub sys_image_guid: Guid,
    /// The limits and capabilities.
    pub attributes: Box<DeviceAttributes>,
}

/// A struct literal in which the fields after `from` are copied under their own names.
macro_rules! build {
    ($type:ident { from $source:ident: $($same:ident)+; $($rest:tt)* }) => {
        $type { $($same: $source.$same,)+ $($rest)* }
    };
}

pub(crate) fn device_info(attr: &ibv_device_attr_ex, num_comp_vectors: i32) -> DeviceInfo {
    let plain = &attr.orig_attr;
    let odp = &attr.odp_caps.per_transport_caps;
    let rss = &attr.rss_caps;
    let pacing = &attr.packet_pacing_caps;
    let attributes = Box::new(build!(DeviceAttributes {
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
    }));
    DeviceInfo {
        firmware: Some(ffi::text(&plain.fw_ver)).filter(|firmware| !firmware.is_empty()),
        node_guid: Guid(u64::from_be(plain.node_guid)),
        sys_image_guid: Guid(u64::from_be(plain.sys_image_guid)),
        attributes,
    }
}
