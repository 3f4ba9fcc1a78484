//! The lines of `ibv_devinfo`, with all their irregularities.

use std::fmt::Display;

use crate::glibc;
use model::{
    Code, CompletionCounters, Count, Device, DeviceAttributes, Fact, Flags, GidEntry, GidType,
    LinkLayer, Mask, NodeType, OdpOperations, Port, Speed, Text, Transport, Width,
};

use crate::session::Session;

/// As many tabs as any line needs, to take slices of.
const TABS: &str = "\t\t\t\t\t\t";
const TAB_WIDTH: usize = 8;

/// Lines that start at one tab stop and have their values at another.
#[derive(Clone, Copy)]
struct TabStops {
    label: usize,
    value: usize,
}

const DEVICE: TabStops = TabStops { label: 1, value: 5 };
const PORT: TabStops = TabStops { label: 3, value: 6 };

impl TabStops {
    /// Starts a line, and leaves it at the value's tab stop.
    fn label(self, out: &mut Session, label: &str) {
        let reached = self.label + (label.len() + ":".len()) / TAB_WIDTH;
        out.push([&TABS[..self.label], label, ":", &TABS[reached..self.value]]);
    }

    fn line(self, out: &mut Session, label: &str, value: impl Display) {
        self.label(out, label);
        writeln!(out, "{value}");
    }

    /// A line such as `state: PORT_ACTIVE (4)`.
    fn code(self, out: &mut Session, label: &str, code: impl Code) {
        self.line(out, label, format_args!("{} ({})", code.classic(), code.raw()));
    }

    /// A line with the host's own bytes, or no line if they are not known.
    fn text(self, out: &mut Session, label: &str, text: &Fact<Text>) {
        if let Some(text) = text.known() {
            self.label(out, label);
            out.text(text, 0);
            writeln!(out);
        }
    }
}

/// A line for each field, labelled with the field's own name.
macro_rules! fields {
    ($out:expr, $stops:expr, $format:literal, $owner:ident: $($field:ident)+) => {{
        $($stops.label($out, stringify!($field));
        write!($out, concat!($format, "\n"), $owner.$field);)+
    }};
}

/// A line for each flag that is set and has a name.
fn flag_names(out: &mut Session, flags: impl Into<Flags>) {
    for name in flags.into().names() {
        out.push(["\t\t\t\t\t", name, "\n"]);
    }
}

fn flag_names_and_unknown_bits(out: &mut Session, flags: impl Into<Flags>) {
    let flags = flags.into();
    flag_names(out, flags);
    if flags.unnamed() != 0 {
        writeln!(out, "\t\t\t\t\tUnknown flags: {:#X}", flags.unnamed());
    }
}

/// The lines about a device that come before its ports.
pub fn device(out: &mut Session, device: &Device, attr: &DeviceAttributes, verbose: bool) {
    write!(out, "hca_id:\t");
    out.text(&device.name, 0);
    writeln!(out);
    DEVICE.code(out, "transport", device.node_type.unwrap_or_default().transport());
    DEVICE.text(out, "fw_ver", &device.firmware);
    DEVICE.line(out, "node_guid", device.node_guid.unwrap_or_default());
    DEVICE.line(out, "sys_image_guid", device.sys_image_guid.unwrap_or_default());
    fields!(out, DEVICE, "{:#06x}", attr: vendor_id);
    DEVICE.line(out, "vendor_part_id", attr.vendor_part_id.cast_signed());
    fields!(out, DEVICE, "{:#X}", attr: hw_ver);
    DEVICE.text(out, "board_id", &device.board_id);
    fields!(out, DEVICE, "{}", attr: phys_port_cnt);
    if verbose {
        limits(out, attr, device.completion_counters.known());
        paging_and_clock(out, attr);
        offloads(out, attr);
        queues_and_memory(out, attr);
    }
}

fn limits(out: &mut Session, attr: &DeviceAttributes, counters: Option<&CompletionCounters>) {
    fields!(out, DEVICE, "{}", attr: max_mr_size page_size_cap max_qp max_qp_wr);
    DEVICE.line(out, "device_cap_flags", format_args!("{:#010x}", attr.device_cap_flags.0));
    flag_names_and_unknown_bits(out, attr.device_cap_flags);
    fields!(out, DEVICE, "{}", attr: max_sge max_sge_rd max_cq max_cqe max_mr max_pd max_qp_rd_atom
        max_ee_rd_atom max_res_rd_atom max_qp_init_rd_atom max_ee_init_rd_atom);
    DEVICE.code(out, "atomic_cap", attr.atomic_cap);
    fields!(out, DEVICE, "{}", attr: max_ee max_rdd max_mw max_raw_ipv6_qp max_raw_ethy_qp
        max_mcast_grp max_mcast_qp_attach max_total_mcast_qp_attach max_ah max_fmr);
    if attr.max_fmr != 0 {
        fields!(out, DEVICE, "{}", attr: max_map_per_fmr);
    }
    fields!(out, DEVICE, "{}", attr: max_srq);
    if attr.max_srq != 0 {
        fields!(out, DEVICE, "{}", attr: max_srq_wr max_srq_sge);
    }
    fields!(out, DEVICE, "{}", attr: max_pkeys);
    if let Some(counters) = counters {
        DEVICE.line(out, "max_comp_cntr", counters.max_comp_cntr.cast_signed());
        writeln!(out, "\tcomp_cntr_caps:");
        flag_names(out, counters.comp_cntr_caps);
    }
    fields!(out, DEVICE, "{}", attr: local_ca_ack_delay);
}

fn paging_and_clock(out: &mut Session, attr: &DeviceAttributes) {
    writeln!(out, "\tgeneral_odp_caps:");
    flag_names_and_unknown_bits(out, attr.general_odp_caps);
    let transports = [
        ("rc", attr.rc_odp_caps),
        ("uc", attr.uc_odp_caps),
        ("ud", attr.ud_odp_caps),
        ("xrc", attr.xrc_odp_caps),
    ];
    for (transport, operations) in transports {
        writeln!(out, "\t{transport}_odp_caps:");
        match operations {
            OdpOperations(0) => writeln!(out, "\t\t\t\t\tNO SUPPORT"),
            _ => flag_names_and_unknown_bits(out, operations),
        }
    }
    match attr.completion_timestamp_mask {
        Mask(0) => writeln!(out, "\tcompletion_timestamp_mask not supported"),
        Mask(mask) => writeln!(out, "\tcompletion timestamp_mask:\t\t\t{mask:#018x}"),
    }
    match attr.hca_core_clock_khz {
        Count(0) => writeln!(out, "\tcore clock not supported"),
        Count(khz) => writeln!(out, "\thca_core_clock:\t\t\t{khz}kHZ"),
    }
}

fn offloads(out: &mut Session, attr: &DeviceAttributes) {
    fn qp_types(out: &mut Session, supported: bool, types: impl Into<Flags>) {
        if supported {
            writeln!(out, "\t\tsupported_qp:");
            flag_names_and_unknown_bits(out, types);
        }
    }

    if attr.raw_packet_caps.0 != 0 {
        writeln!(out, "\traw packet caps:");
        flag_names(out, attr.raw_packet_caps);
    }
    DEVICE.line(out, "device_cap_flags_ex", format_args!("{:#X}", attr.device_cap_flags_ex.0));
    flag_names_and_unknown_bits(out, attr.device_cap_flags_ex.high_half());

    writeln!(out, "\ttso_caps:\n\t\tmax_tso:\t\t\t{}", attr.max_tso.cast_signed());
    qp_types(out, attr.max_tso != 0, attr.tso_qp_types);

    writeln!(out, "\trss_caps:");
    writeln!(out, "\t\tmax_rwq_indirection_tables:\t\t\t{}", attr.max_rwq_indirection_tables);
    writeln!(
        out,
        "\t\tmax_rwq_indirection_table_size:\t\t\t{}",
        attr.max_rwq_indirection_table_size
    );
    writeln!(out, "\t\trx_hash_function:\t\t\t\t{:#x}", attr.rx_hash_function);
    writeln!(out, "\t\trx_hash_fields_mask:\t\t\t\t{:#X}", attr.rx_hash_fields_mask.0);
    qp_types(out, attr.rss_qp_types.0 != 0, attr.rss_qp_types);
    fields!(out, DEVICE, "{}", attr: max_wq_type_rq);

    writeln!(out, "\tpacket_pacing_caps:");
    writeln!(out, "\t\tqp_rate_limit_min:\t{}kbps", attr.qp_rate_limit_min_kbps);
    writeln!(out, "\t\tqp_rate_limit_max:\t{}kbps", attr.qp_rate_limit_max_kbps);
    qp_types(out, attr.qp_rate_limit_max_kbps != 0, attr.pacing_qp_types);
}

fn queues_and_memory(out: &mut Session, attr: &DeviceAttributes) {
    if attr.tm_max_num_tags == 0 {
        writeln!(out, "\ttag matching not supported");
    } else {
        DEVICE.line(out, "max_rndv_hdr_size", attr.tm_max_rndv_hdr_size);
        DEVICE.line(out, "max_num_tags", attr.tm_max_num_tags);
        DEVICE.line(out, "max_ops", attr.tm_max_ops);
        DEVICE.line(out, "max_sge", attr.tm_max_sge);
        writeln!(out, "\tflags:");
        flag_names(out, attr.tm_flags);
    }
    if attr.max_cq_count != 0 && attr.max_cq_period_us != 0 {
        writeln!(out, "\n\tcq moderation caps:\n\t\tmax_cq_count:\t{}", attr.max_cq_count);
        writeln!(out, "\t\tmax_cq_period:\t{} us\n", attr.max_cq_period_us);
    }
    if attr.max_dm_size.0 != 0 {
        writeln!(out, "\tmaximum available device memory:\t{}Bytes\n", attr.max_dm_size.0);
    }
    fields!(out, DEVICE, "{}", attr: num_comp_vectors);
}

/// The lines of a port. Its query must have succeeded, so that all these values are known.
pub fn port(out: &mut Session, device: &Device, port: &Port, verbose: bool) {
    writeln!(out, "\t\tport:\t{}", port.number);
    PORT.code(out, "state", port.state.unwrap_or_default());
    PORT.code(out, "max_mtu", port.max_mtu.unwrap_or_default());
    PORT.code(out, "active_mtu", port.active_mtu.unwrap_or_default());
    PORT.line(out, "sm_lid", port.sm_lid.unwrap_or_default());
    PORT.line(out, "port_lid", port.lid.unwrap_or_default());
    PORT.line(out, "port_lmc", format_args!("{:#04x}", port.lmc.unwrap_or_default()));
    PORT.line(out, "link_layer", port.link_layer.unwrap_or_default().classic());
    if !verbose {
        return;
    }
    let Some(attr) = &port.attributes else { return };

    fields!(out, PORT, "{:#x}", attr: max_msg_sz);
    PORT.line(out, "port_cap_flags", format_args!("{:#010x}", port.caps.unwrap_or_default().0));
    PORT.line(out, "port_cap_flags2", format_args!("{:#06x}", port.caps2.unwrap_or_default().0));
    PORT.code(out, "max_vl_num", attr.max_vl_num);
    fields!(out, PORT, "{:#x}", attr: bad_pkey_cntr qkey_viol_cntr);
    PORT.line(out, "sm_sl", port.sm_sl.unwrap_or_default());
    fields!(out, PORT, "{}", attr: pkey_tbl_len);
    PORT.line(out, "gid_tbl_len", port.gid_table_len.unwrap_or_default().cast_signed());
    fields!(out, PORT, "{}", attr: subnet_timeout init_type_reply);
    let width = port.width.unwrap_or_default();
    let lanes = match width.lanes() {
        Some(lanes) => lanes.to_string(),
        None => Width::CLASSIC_FALLBACK.into(),
    };
    PORT.line(out, "active_width", format_args!("{lanes}X ({})", width.raw()));
    // The speed is unknown only where the library said NDR and sysfs could not confirm that.
    let speed = port.speed.unwrap_or(Speed::NDR);
    let lane_rate = match speed.lane_rate() {
        Some(rate) => format!("{:.1} Gbps", rate.gbps()),
        None => Speed::CLASSIC_FALLBACK.into(),
    };
    PORT.line(out, "active_speed", format_args!("{lane_rate} ({})", speed.raw()));
    if let Some(rate) = port.effective_rate.known() {
        PORT.line(out, "effective_speed", format_args!("{:.1} Gbps", rate.gbps()));
    }
    if device.node_type.map(NodeType::transport) == Some(Transport::INFINIBAND) {
        PORT.code(out, "phys_state", port.phys_state.unwrap_or_default());
    }
    gids(out, port);
}

fn gids(out: &mut Session, port: &Port) {
    for GidEntry { index, gid, kind, .. } in port.gid_entries() {
        // The original takes a GID whose lower half is zero for an empty slot.
        if gid.guid().0 == 0 {
            continue;
        }
        write!(out, "\t\t\tGID[{index:3}]:\t\t");
        match kind {
            GidType::RoceV2 => write!(out, "{}", glibc::ipv6_text(*gid)),
            _ => write!(out, "{gid}"),
        }
        match (port.link_layer, kind) {
            (Some(LinkLayer::ETHERNET), GidType::RoceV2) => writeln!(out, ", RoCE v2"),
            (Some(LinkLayer::ETHERNET), _) => writeln!(out, ", RoCE v1"),
            _ => writeln!(out),
        }
    }
}
