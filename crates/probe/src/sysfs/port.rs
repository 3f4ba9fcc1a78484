//! The files under `ports/N`. Each read of a status file runs a whole port query.

use std::cell::LazyCell;
use std::io;

use model::{
    Fact, Fault, Gid, GidEntry, GidType, Lid, Link, LinkLayer, Needs, Part, PhysState, Pkey,
    PkeyEntry, Port, PortCaps, PortState, Text,
};

use super::dir::{leading_code, number, parse};
use super::{Dir, Tree, is_missing};
use crate::PkeyChoice;

/// Reads what is needed of the port's status and is still unknown.
pub fn read_status(dir: &Dir, port: &mut Port, needs: Needs) {
    let mut file = StatusFiles { dir, needs, fault: None };
    file.fill(Needs::STATE, &mut port.state, "state", |t| leading_code(t).map(PortState));
    file.fill(Needs::LID, &mut port.lid, "lid", |t| number(t).map(Lid));

    let details = Needs::PORT_DETAILS;
    file.fill(details, &mut port.phys_state, "phys_state", |t| leading_code(t).map(PhysState));
    file.fill(details, &mut port.link_layer, "link_layer", |t| Some(link_layer(t)));
    file.fill(details, &mut port.lmc, "lid_mask_count", number);
    file.fill(details, &mut port.sm_lid, "sm_lid", |t| number(t).map(Lid));
    file.fill(details, &mut port.sm_sl, "sm_sl", number);
    let is_roce = port.link == Some(Link::Roce);
    file.fill(details, &mut port.caps, "cap_mask", |t| {
        Some(PortCaps::from_sysfs(number(t)?, is_roce))
    });

    if port.speed.is_none() && needs.contains(Needs::RATE) && file.fault.is_none() {
        read_rate(dir, port);
    }
    if let Some(fault) = file.fault {
        port.errors.push(fault);
    }
}

/// Reads a port's status files, and remembers what went wrong.
struct StatusFiles<'a> {
    dir: &'a Dir,
    needs: Needs,
    fault: Option<Fault>,
}

impl StatusFiles<'_> {
    /// Reads `file` into `field`, if that is needed and still unknown.
    fn fill<T>(
        &mut self,
        need: Needs,
        field: &mut Option<T>,
        file: &str,
        decode: impl FnOnce(&Text) -> Option<T>,
    ) {
        // When the driver refuses one query it refuses them all.
        let refused = self.fault.as_ref().is_some_and(|fault| fault.errno.is_some());
        if field.is_some() || !self.needs.contains(need) || refused {
            return;
        }
        match self.dir.read(file) {
            Ok(text) => {
                *field = decode(&text);
                if field.is_none() {
                    self.fault = Some(Fault::new(Part::Status, format!("{file} reads '{text}'")));
                }
            }
            Err(error) if is_missing(&error) => {}
            Err(error) => {
                self.fault = Some(Fault::io(Part::Status, "cannot query the port", &error))
            }
        }
    }
}

/// Unlike the other status files, this one runs no port query.
pub fn read_link_layer(dir: &Dir) -> Option<LinkLayer> {
    dir.read("link_layer").ok().as_ref().map(link_layer)
}

fn link_layer(text: &Text) -> LinkLayer {
    parse(text).unwrap_or(LinkLayer::UNSPECIFIED)
}

/// Fills in what the file `rate` says: `100 Gb/sec (4X EDR)`. An unknown width makes the read
/// fail, which is no fault of the port.
pub fn read_rate(dir: &Dir, port: &mut Port) -> Option<()> {
    let text = dir.read("rate").ok()?;
    let (total, lanes) = text.as_str()?.trim().strip_suffix(')')?.split_once('(')?;
    // Old kernels leave out `SDR`.
    let (width, speed) = lanes.split_once(' ').unwrap_or((lanes, "SDR"));
    port.rate = Fact::Known(total.parse().ok()?);
    port.width = width.parse().ok();
    port.speed = speed.parse().ok();
    Some(())
}

/// Whether an Ethernet port has no GID table. A copy may just have lost the files, so there the
/// port must also lack a connection manager.
pub fn lacks_roce(tree: &Tree, dir: &Dir) -> bool {
    if dir.join("gids/0").exists() {
        false
    } else if tree.is_live() {
        dir.exists()
    } else {
        dir.number("cap_mask").is_some_and(|mask| !PortCaps(mask).has(PortCaps::CM))
    }
}

/// Fills in the GID table and its length.
pub fn read_gids(tree: &Tree, dir: &Dir, port: &mut Port) -> io::Result<()> {
    if port.link == Some(Link::Roce) && lacks_roce(tree, dir) {
        port.gid_table_len = Some(0);
        port.gids = Some(Vec::new());
        return Ok(());
    }
    let types = dir.join("gid_attrs/types").held_open();
    let mut entries = Vec::new();
    let mut length = 0;
    for (index, text) in dir.join("gids").numbered_files()? {
        length = index.saturating_add(1);
        let text = match text {
            // Vendor kernels refuse the slots of other namespaces.
            Err(error) if error.kind() == io::ErrorKind::InvalidInput => continue,
            result => result?,
        };
        let Some(gid) = parse(&text).filter(|gid: &Gid| !gid.is_empty()) else { continue };
        if let Some(kind) = read_gid_type(tree, &types, port, index)? {
            entries.push(GidEntry::new(index, gid, kind));
        }
    }
    port.gid_table_len = Some(length);
    port.gids = Some(entries);
    Ok(())
}

/// `None` if the slot has been emptied since its GID was read.
fn read_gid_type(tree: &Tree, types: &Dir, port: &Port, index: u32) -> io::Result<Option<GidType>> {
    if !port.may_be_roce() {
        return Ok(Some(GidType::Ib));
    }
    if port.link.is_none() {
        // The file says `IB/RoCE v1` for both, so only the link can tell them apart.
        return Err(io::ErrorKind::NotFound.into());
    }
    match types.read(index.to_string()) {
        Ok(kind) if kind.as_bytes() == b"RoCE v2" => Ok(Some(GidType::RoceV2)),
        Ok(_) => Ok(Some(GidType::RoceV1)),
        Err(error) if !is_missing(&error) => Ok(None),
        // A kernel without the file has only v1, but a copy may just have lost it.
        Err(_) if tree.is_live() => Ok(Some(GidType::RoceV1)),
        Err(error) => Err(error),
    }
}

/// The GID in slot 0, from the table if that has been read.
pub fn first_gid(dir: &Dir, port: &Port) -> Option<Gid> {
    port.first_gid_entry().map(|entry| entry.gid).or_else(|| dir.parse("gids/0"))
}

/// Reads the names of the GIDs' netdevs by their index, in whichever namespace those are.
pub fn gid_netdevs(dir: &Dir) -> impl Fn(u32) -> Option<Text> {
    let names = LazyCell::new(|| dir.join("gid_attrs/ndevs").held_open());
    move |index| names.read(index.to_string()).ok()
}

/// The netdev of the GID in slot 0, which is the port's own.
pub fn first_gid_netdev(dir: &Dir) -> Option<Text> {
    dir.read("gid_attrs/ndevs/0").ok()
}

/// The slots of the P_Key table that are in use.
pub fn read_pkeys(dir: &Dir, choice: PkeyChoice) -> io::Result<Vec<PkeyEntry>> {
    let mut entries = Vec::new();
    for (index, text) in dir.join("pkeys").numbered_files()? {
        let Some(pkey) = number(&text?).map(Pkey).filter(|pkey| pkey.is_valid()) else { continue };
        entries.push(PkeyEntry { index, pkey });
        if choice == PkeyChoice::UpToFirstFull && pkey.is_full_member() {
            break;
        }
    }
    Ok(entries)
}
