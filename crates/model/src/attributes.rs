//! The limits and capabilities that only verbs report, under the names of `ibv_devinfo`.

use macros::saved;

use crate::{
    AtomicCap, Code, Count, CountedOperations, DeviceCaps, ExtendedDeviceCaps, Flags, Mask,
    OdpCaps, OdpOperations, OffloadQpTypes, PacingQpTypes, RawPacketCaps, TagMatchingCaps,
    VirtualLanes,
};

/// An attribute as a view needs it, whatever its type in the model.
#[derive(Debug, Clone)]
pub enum Value {
    /// A plain number.
    Count(i128),
    /// A size.
    Bytes(u64),
    /// An identifier or a mask without names.
    Hex(u64),
    /// A mask whose bits have names.
    Flags(Flags),
    /// The name of a code.
    Name(String),
}

/// A struct whose fields can also be walked by name, so that views need no line per field.
macro_rules! attributes {
    ($($(#[$doc:meta])* $type:ident { $($field:ident: $field_type:ty => $show:ident,)+ })+) => {$(
        $(#[$doc])*
        #[saved]
        #[derive(Debug, Clone, Default)]
        #[allow(missing_docs, reason = "the fields are those of libibverbs, under its names")]
        pub struct $type {
            $(pub $field: $field_type,)+
        }

        impl $type {
            /// Each field with its name, in the order for people.
            pub fn entries(&self) -> Vec<(&'static str, Value)> {
                vec![$((stringify!($field), $show(self.$field))),+]
            }
        }
    )+};
}

fn count(value: impl Into<i128>) -> Value {
    Value::Count(value.into())
}

fn bytes(value: impl Into<u64>) -> Value {
    Value::Bytes(value.into())
}

fn hex(value: impl Into<u64>) -> Value {
    Value::Hex(value.into())
}

fn flags(value: impl Into<Flags>) -> Value {
    Value::Flags(value.into())
}

fn high_flags(value: ExtendedDeviceCaps) -> Value {
    flags(value.high_half())
}

fn name(value: impl Code) -> Value {
    Value::Name(value.to_string())
}

attributes! {
    /// What `ibv_query_device_ex` reports. Zero means that the device lacks the feature.
    DeviceAttributes {
        vendor_id: u32 => hex,
        vendor_part_id: u32 => count,
        hw_ver: u32 => hex,
        phys_port_cnt: u8 => count,
        max_qp: i32 => count,
        max_cq: i32 => count,
        max_pd: i32 => count,
        max_mr: i32 => count,
        max_ah: i32 => count,
        max_mr_size: Mask => bytes,
        page_size_cap: Mask => hex,
        max_qp_wr: i32 => count,
        max_sge: i32 => count,
        max_sge_rd: i32 => count,
        max_cqe: i32 => count,
        max_qp_rd_atom: i32 => count,
        max_ee_rd_atom: i32 => count,
        max_res_rd_atom: i32 => count,
        max_qp_init_rd_atom: i32 => count,
        max_ee_init_rd_atom: i32 => count,
        atomic_cap: AtomicCap => name,
        max_ee: i32 => count,
        max_rdd: i32 => count,
        max_mw: i32 => count,
        max_raw_ipv6_qp: i32 => count,
        max_raw_ethy_qp: i32 => count,
        max_mcast_grp: i32 => count,
        max_mcast_qp_attach: i32 => count,
        max_total_mcast_qp_attach: i32 => count,
        max_fmr: i32 => count,
        max_map_per_fmr: i32 => count,
        max_srq: i32 => count,
        max_srq_wr: i32 => count,
        max_srq_sge: i32 => count,
        max_pkeys: u16 => count,
        local_ca_ack_delay: u8 => count,
        num_comp_vectors: i32 => count,
        device_cap_flags: DeviceCaps => flags,
        device_cap_flags_ex: ExtendedDeviceCaps => high_flags,
        general_odp_caps: OdpCaps => flags,
        rc_odp_caps: OdpOperations => flags,
        uc_odp_caps: OdpOperations => flags,
        ud_odp_caps: OdpOperations => flags,
        xrc_odp_caps: OdpOperations => flags,
        completion_timestamp_mask: Mask => hex,
        hca_core_clock_khz: Count => count,
        raw_packet_caps: RawPacketCaps => flags,
        max_tso: u32 => bytes,
        tso_qp_types: OffloadQpTypes => flags,
        max_rwq_indirection_tables: u32 => count,
        max_rwq_indirection_table_size: u32 => count,
        rx_hash_function: u8 => hex,
        rx_hash_fields_mask: Mask => hex,
        rss_qp_types: OffloadQpTypes => flags,
        max_wq_type_rq: u32 => count,
        qp_rate_limit_min_kbps: u32 => count,
        qp_rate_limit_max_kbps: u32 => count,
        pacing_qp_types: PacingQpTypes => flags,
        tm_max_rndv_hdr_size: u32 => bytes,
        tm_max_num_tags: u32 => count,
        tm_max_ops: u32 => count,
        tm_max_sge: u32 => count,
        tm_flags: TagMatchingCaps => flags,
        max_cq_count: u16 => count,
        max_cq_period_us: u16 => count,
        max_dm_size: Count => bytes,
        pci_atomic_fetch_add: u16 => hex,
        pci_atomic_swap: u16 => hex,
        pci_atomic_compare_swap: u16 => hex,
    }

    /// What `ibv_query_comp_cntr_caps` reports.
    CompletionCounters {
        max_comp_cntr: u32 => count,
        comp_cntr_caps: CountedOperations => flags,
    }

    /// What only `ibv_query_port` reports.
    PortAttributes {
        max_msg_sz: u32 => bytes,
        max_vl_num: VirtualLanes => name,
        bad_pkey_cntr: u32 => count,
        qkey_viol_cntr: u32 => count,
        pkey_tbl_len: u16 => count,
        subnet_timeout: u8 => count,
        init_type_reply: u8 => count,
    }
}
