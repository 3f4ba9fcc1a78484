//! The arguments of `ib_write_bw` and its kin.

use model::{Link, PkeyEntry, PortRef, list};

use super::{Settings, device_name};
use crate::gids::GidRef;
use crate::{Note, shell_quoted};

const LAST_GID_INDEX: u32 = 64;

/// `roce` has the GID to use, if the port is RoCE.
pub fn write(ports: &[PortRef], roce: &[GidRef], settings: &mut Settings) -> Result<(), Note> {
    let &[port] = ports else {
        let cause = format!("perftest takes one port, not {}", list(ports));
        return Err(Note::failure(cause).remedy("select one of them"));
    };
    let device = shell_quoted(device_name(port, &[])?);
    let mut arguments = format!("-d {device} -i {}", port.port.number);
    match (port.port.link, roce.first()) {
        (_, Some(gid)) if gid.entry.index > LAST_GID_INDEX => {
            let cause = format!("perftest takes no GID index above {LAST_GID_INDEX}");
            return Err(Note::failure(cause).about_port(port).remedy("use its -R option instead"));
        }
        (_, Some(gid)) => arguments += &format!(" -x {}", gid.entry.index),
        // iWARP connects only through the connection manager.
        (Some(Link::Iwarp), _) => arguments += " -R",
        // EFA has no LIDs and no reliable connections.
        (Some(Link::Efa), _) => arguments += " -c SRD -x 0",
        _ if port.port.requires_grh == Some(true) => arguments += " -x 0",
        _ => {}
    }
    match settings.partitions(ports)?[..] {
        [(_, PkeyEntry { index: index @ 1.., .. })] => {
            arguments += &format!(" --pkey_index={index}");
        }
        [] if settings.partition.is_some() => {
            let cause = "perftest takes a partition by its index, and the P_Key table is unknown";
            let remedy = "read the host itself, or a snapshot of it";
            return Err(Note::failure(cause).about_port(port).remedy(remedy));
        }
        _ => {}
    }
    settings.lines.push(arguments);
    Ok(())
}
