//! The lines of `ibv_devinfo` about a device.

use model::{
    AtomicCap, CompletionCounters, CountedOperations, Device, DeviceAttributes, DeviceCaps,
    ExtendedDeviceCaps, Fact, NodeType, OdpCaps, OdpOperations, OffloadQpTypes, PacingQpTypes,
    RawPacketCaps, TagMatchingCaps, Text,
};

use crate::line::{
    Line, first_word, read_code, read_flag, read_number, read_signed, write_code, write_flag,
    write_flags, write_named_flags, write_signed,
};
use crate::session::Session;

/// A line whose value stands at the usual tab stop.
const fn line(label: &'static str) -> Line<Device> {
    Line::new(1, label).at_stop(5)
}

const fn heading(label: &'static str) -> Line<Device> {
    Line::new(1, label)
}

/// A line that is only its label.
const fn remark(label: &'static str) -> Line<Device> {
    heading(label).separated_by("")
}

/// A line below a heading, with so many tabs before its value.
const fn nested(label: &'static str, gap: usize) -> Line<Device> {
    Line::new(2, label).gap(gap)
}

fn attr(device: &Device) -> &DeviceAttributes {
    device.attributes.as_ref().expect("only a device with attributes is laid out")
}

fn attr_mut(device: &mut Device) -> &mut DeviceAttributes {
    device.attributes.get_or_insert_default()
}

/// A line with an attribute, and the functions that print and read it.
macro_rules! attribute {
    ($line:expr, $($field:tt).+, $write:expr, $read:expr) => {
        $line.value(
            |device, out| $write(out, attr(device).$($field).+),
            |device, value| $read(value).map(|read| attr_mut(device).$($field).+ = read),
        )
    };
}

/// A line with an attribute in that format, and perhaps a unit and further text after it. Given
/// only a field, the line is labelled with the field's name.
macro_rules! number {
    ($field:ident) => {
        number!(line(stringify!($field)), $field, "{}")
    };
    ($line:expr, $($field:tt).+, $format:literal $(, $unit:literal $(, $end:literal)?)?) => {
        attribute!(
            $line,
            $($field).+,
            |out: &mut Session, n| write!(out, concat!($format, $($unit, $($end,)?)? "\n"), n),
            |value| read_number(value, concat!($($unit)?))
        )
    };
}

/// A heading with a list of flags, which `$write` prints.
macro_rules! flags {
    ($line:expr, $field:ident: $mask:ident, $write:ident) => {
        $line.flags(
            |device, out| $write(out, attr(device).$field),
            |device, flag| {
                attr_mut(device).$field.0 |= read_flag(flag, $mask)?;
                Some(())
            },
        )
    };
}

/// A line with the host's own bytes, or no line if they are not known. `$extent` says how much of
/// the rest of the line they are.
macro_rules! text {
    ($label:literal, $field:ident, $extent:path) => {
        line($label).when(|device| device.$field.known().is_some()).value(
            |device, out| write_text(out, &device.$field),
            |device, value| {
                device.$field = Fact::Known($extent(value).into());
                Some(())
            },
        )
    };
}

/// People blank GUIDs out before they post them, which leaves them unknown.
macro_rules! guid {
    ($field:ident) => {
        line(stringify!($field)).value(
            |device, out| writeln!(out, "{}", device.$field.unwrap_or_default()),
            |device, value| {
                device.$field = first_word(value).parse().ok();
                Some(())
            },
        )
    };
}

/// What is printed with or without `-v`.
pub const BRIEF: &[Line<Device>] = &[
    line("transport").value(
        |device, out| write_code(out, device.node_type.unwrap_or_default().transport()),
        |device, value| {
            let code = read_code(value)?;
            device.node_type =
                NodeType::ALL.iter().copied().find(|node| node.transport().0 == code);
            Some(())
        },
    ),
    text!("fw_ver", firmware, first_word),
    guid!(node_guid),
    guid!(sys_image_guid),
    number!(line("vendor_id"), vendor_id, "{:#06x}"),
    attribute!(line("vendor_part_id"), vendor_part_id, write_signed, read_signed),
    number!(line("hw_ver"), hw_ver, "{:#X}"),
    text!("board_id", board_id, str::trim),
    number!(phys_port_cnt),
];

/// What `-v` adds.
#[rustfmt::skip]
pub const VERBOSE: &[Line<Device>] = &[
    number!(line("max_mr_size"), max_mr_size.0, "{:#x}"),
    number!(line("page_size_cap"), page_size_cap.0, "{:#x}"),
    number!(max_qp),
    number!(max_qp_wr),
    attribute!(line("device_cap_flags"), device_cap_flags.0, write_caps, |v| read_number(v, "")),
    number!(max_sge),
    number!(max_sge_rd),
    number!(max_cq),
    number!(max_cqe),
    number!(max_mr),
    number!(max_pd),
    number!(max_qp_rd_atom),
    number!(max_ee_rd_atom),
    number!(max_res_rd_atom),
    number!(max_qp_init_rd_atom),
    number!(max_ee_init_rd_atom),
    attribute!(line("atomic_cap"), atomic_cap, write_code, |v| read_code(v).map(AtomicCap)),
    number!(max_ee),
    number!(max_rdd),
    number!(max_mw),
    number!(max_raw_ipv6_qp),
    number!(max_raw_ethy_qp),
    number!(max_mcast_grp),
    number!(max_mcast_qp_attach),
    number!(max_total_mcast_qp_attach),
    number!(max_ah),
    number!(max_fmr),
    number!(max_map_per_fmr).when(|d| attr(d).max_fmr != 0),
    number!(max_srq),
    number!(max_srq_wr).when(|d| attr(d).max_srq != 0),
    number!(max_srq_sge).when(|d| attr(d).max_srq != 0),
    number!(max_pkeys),
    line("max_comp_cntr").when(has_counters).value(
        |device, out| write_signed(out, counters(device).max_comp_cntr),
        |device, value| {
            let max_comp_cntr = read_signed(value)?;
            device.completion_counters = Fact::Known(CompletionCounters { max_comp_cntr, ..counters(device) });
            Some(())
        },
    ),
    heading("comp_cntr_caps").when(has_counters).flags(
        |device, out| write_named_flags(out, counters(device).comp_cntr_caps),
        |device, flag| {
            let Fact::Known(counters) = &mut device.completion_counters else { return None };
            counters.comp_cntr_caps.0 |= read_flag(flag, CountedOperations)?;
            Some(())
        },
    ),
    number!(local_ca_ack_delay),

    flags!(heading("general_odp_caps"), general_odp_caps: OdpCaps, write_flags),
    flags!(heading("rc_odp_caps"), rc_odp_caps: OdpOperations, write_operations),
    flags!(heading("uc_odp_caps"), uc_odp_caps: OdpOperations, write_operations),
    flags!(heading("ud_odp_caps"), ud_odp_caps: OdpOperations, write_operations),
    flags!(heading("xrc_odp_caps"), xrc_odp_caps: OdpOperations, write_operations),
    remark("completion_timestamp_mask not supported").when(|d| attr(d).completion_timestamp_mask.0 == 0),
    number!(heading("completion timestamp_mask").gap(3), completion_timestamp_mask.0, "{:#018x}")
        .when(|d| attr(d).completion_timestamp_mask.0 != 0),
    remark("core clock not supported").when(|d| attr(d).hca_core_clock_khz.0 == 0),
    number!(line("hca_core_clock"), hca_core_clock_khz.0, "{}", "kHZ")
        .when(|d| attr(d).hca_core_clock_khz.0 != 0),

    flags!(heading("raw packet caps"), raw_packet_caps: RawPacketCaps, write_named_flags)
        .when(|d| attr(d).raw_packet_caps.0 != 0),
    attribute!(line("device_cap_flags_ex"), device_cap_flags_ex.0, write_caps_ex, |v| read_number(v, "")),
    heading("tso_caps"),
    attribute!(nested("max_tso", 3), max_tso, write_signed, read_signed),
    flags!(SUPPORTED_QP, tso_qp_types: OffloadQpTypes, write_flags).when(|d| attr(d).max_tso != 0),
    heading("rss_caps"),
    number!(nested("max_rwq_indirection_tables", 3), max_rwq_indirection_tables, "{}"),
    number!(nested("max_rwq_indirection_table_size", 3), max_rwq_indirection_table_size, "{}"),
    number!(nested("rx_hash_function", 4), rx_hash_function, "{:#x}"),
    number!(nested("rx_hash_fields_mask", 4), rx_hash_fields_mask.0, "{:#X}"),
    flags!(SUPPORTED_QP, rss_qp_types: OffloadQpTypes, write_flags)
        .when(|d| attr(d).rss_qp_types.0 != 0),
    number!(max_wq_type_rq),
    heading("packet_pacing_caps"),
    number!(nested("qp_rate_limit_min", 1), qp_rate_limit_min_kbps, "{}", "kbps"),
    number!(nested("qp_rate_limit_max", 1), qp_rate_limit_max_kbps, "{}", "kbps"),
    flags!(SUPPORTED_QP, pacing_qp_types: PacingQpTypes, write_flags)
        .when(|d| attr(d).qp_rate_limit_max_kbps != 0),

    remark("tag matching not supported").when(|d| !matches_tags(d)),
    number!(line("max_rndv_hdr_size"), tm_max_rndv_hdr_size, "{}").when(matches_tags),
    number!(line("max_num_tags"), tm_max_num_tags, "{}").when(matches_tags),
    number!(line("max_ops"), tm_max_ops, "{}").when(matches_tags),
    number!(line("max_sge"), tm_max_sge, "{}").when(matches_tags),
    flags!(heading("flags"), tm_flags: TagMatchingCaps, write_named_flags).when(matches_tags),
    heading("cq moderation caps").after("\n\t").when(moderates),
    number!(nested("max_cq_count", 1), max_cq_count, "{}").when(moderates),
    number!(nested("max_cq_period", 1), max_cq_period_us, "{} ", "us", "\n").when(moderates),
    number!(heading("maximum available device memory").gap(1), max_dm_size.0, "{}", "Bytes", "\n")
        .when(|d| attr(d).max_dm_size.0 != 0),
    number!(num_comp_vectors),
];

const SUPPORTED_QP: Line<Device> = nested("supported_qp", 0);

fn has_counters(device: &Device) -> bool {
    device.completion_counters.known().is_some()
}

fn counters(device: &Device) -> CompletionCounters {
    device.completion_counters.known().cloned().unwrap_or_default()
}

fn matches_tags(device: &Device) -> bool {
    attr(device).tm_max_num_tags != 0
}

fn moderates(device: &Device) -> bool {
    attr(device).max_cq_count != 0 && attr(device).max_cq_period_us != 0
}

fn write_text(out: &mut Session, text: &Fact<Text>) {
    out.text_or(text.known(), "");
    writeln!(out);
}

fn write_caps(out: &mut Session, mask: u64) {
    write!(out, "{mask:#010x}");
    write_flags(out, DeviceCaps(mask));
}

fn write_caps_ex(out: &mut Session, mask: u64) {
    write!(out, "{mask:#X}");
    write_flags(out, ExtendedDeviceCaps(mask).high_half());
}

fn write_operations(out: &mut Session, operations: OdpOperations) {
    write_flags(out, operations);
    if operations.0 == 0 {
        write_flag(out, "NO SUPPORT");
    }
}
