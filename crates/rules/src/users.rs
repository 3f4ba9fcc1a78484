//! Who counts as using a device, and why that may be unknown.

use model::{Device, DeviceUser, Holder, Host, Part};

use crate::Note;

/// The users of a device, or `None` if they are unknown. What an idle device has too counts only
/// with `all`.
pub fn users_of(device: &Device, all: bool) -> Option<Vec<&DeviceUser>> {
    let users = device.users.as_ref()?;
    // The RDMA core makes the objects for management datagrams, and a driver has some of its own.
    let own_modules = [Some("ib_core"), device.known_driver().map(|driver| driver.module)];
    let is_own = |user: &DeviceUser| match &user.holder {
        Holder::Kernel { module } => own_modules.contains(&Some(&module.to_string())),
        _ => false,
    };
    Some(users.iter().filter(|user| all || !is_own(user)).collect())
}

/// Why the users of some devices are unknown, where the device's verdict does not already say.
pub fn unknown_users(hosts: &[Host]) -> Vec<Note> {
    let mut notes = Vec::new();
    for host in hosts {
        for device in &host.devices {
            let fault = device.errors.iter().find(|fault| fault.part == Part::Users);
            let note = match (fault, &device.users) {
                _ if device.verbs_status().is_some_and(|status| status.left_it_unread()) => {
                    continue;
                }
                (None, Some(_)) => continue,
                (Some(fault), Some(_)) => Note::warning(&fault.message),
                (Some(fault), None) => Note::failure(&fault.message),
                (None, None) => Note::failure("this record does not say who uses it")
                    .remedy("run `devusers` on the host itself, or save `devusers --json` there"),
            };
            notes.push(note.on(host).about(&device.name));
        }
    }
    notes
}

#[cfg(test)]
mod tests {
    use model::{Count, Holder};

    use super::*;

    #[test]
    fn the_core_and_the_devices_own_driver_count_only_with_all() {
        let user = |module: &str| DeviceUser {
            holder: Holder::Kernel { module: module.into() },
            qps: Some(1),
            cqs: 1,
            mrs: 0,
            registered: Count(0),
            peers: None,
        };
        let users = Some(["ib_core", "mlx5_ib", "ib_ipoib"].map(user).into());
        let device = Device { driver: Some("mlx5".into()), users, ..Device::default() };
        assert_eq!(users_of(&device, false).unwrap(), [&user("ib_ipoib")]);
        assert_eq!(users_of(&device, true).unwrap().len(), 3);
    }
}
