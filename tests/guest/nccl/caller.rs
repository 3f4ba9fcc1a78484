//! The settings that a user or a site has made before our commands run.

use fastrand::Rng;

use super::{one_in, pick};

/// Where NCCL may find a setting, in the order in which it looks.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    Environment,
    /// The file in `NCCL_CONF_FILE`, which hides the one in the home directory.
    NamedFile,
    HomeFile,
    SiteFile,
}

/// Values that would lead NCCL astray on some host, in forms that it reads and forms that it does
/// not. The hosts' devices are `mlx5_0`, `mlx5_1`, `mlx5_2` and `mlx5_10`.
#[rustfmt::skip]
const PORT_AND_GID_SETTINGS: [(&str, &[&str]); 6] = [
    ("NCCL_IB_HCA", &[
        "mlx5", "mlx5_1", "=mlx5_1", "mlx5_0:1,mlx5_2:1", "mlx5_0:2", "mlx5_7", "=mlx5", "^mlx5_1",
        "^=mlx5_1", "=^mlx5_1", "^mlx5", "^", "MLX5_0", "\"mlx5_0\"", "mlx5_7, mlx5_1", "mlx5_0 ",
        "mlx5_0:1\r", "mlx5_0\r", "mlx5_0:", "mlx5_0:x", "mlx5_0:1:0", ":1", "mlx5_0/1", "",
    ]),
    ("NCCL_IB_DISABLE", &["0", "0", "0", "1", "2", "true", ""]),
    ("NCCL_IB_GID_INDEX", &["-1", "-2", "0", "1", "3", "5", "7", "0x3", "3\r", "40", "300", "auto"]),
    ("NCCL_IB_ADDR_FAMILY", &["AF_INET", "AF_INET6", "AF_INET6", "af_inet6", "AF_INET6\r", ""]),
    ("NCCL_IB_ADDR_RANGE", &[
        "10.1.0.0/16", "10.1.0.77/24", "10.1.1.0/24\r", "192.168.0.0/16", "203.0.113.0/24",
        "169.254.0.0/16", "0.0.0.0/0", "10.1.0.0", "10.1.0.0/33", "10.1.0.0/", " 10.1.0.0/16",
        "10.1.0.0/16,192.168.0.0/16", "10.1.0.0/255.255.0.0", "fd00:1::/32", "fd00:2::/32",
        "fe80::/10", "::/0",
    ]),
    ("NCCL_IB_ROCE_VERSION_NUM", &["1", "1", "2", "3", "v1"]),
];

#[derive(Default)]
pub struct Caller(Vec<(Place, String)>);

impl Caller {
    /// Has about a third of the settings for ports and GIDs, and a few of those in two places.
    pub fn random(rng: &mut Rng) -> Self {
        let mut caller = Self::default();
        for (name, values) in PORT_AND_GID_SETTINGS.repeat(2) {
            if one_in(rng, 5) {
                let value = pick(rng, values);
                caller.set_anywhere(rng, name, value);
            }
        }
        caller
    }

    /// Has random settings over a site's file, each line of which alone would ruin a job.
    pub fn hostile(rng: &mut Rng) -> Self {
        let mut caller = Self::random(rng);
        let site = [
            "NCCL_IB_HCA=mlx5_7",
            "NCCL_IB_DISABLE=1",
            "NCCL_IB_GID_INDEX=40",
            "NCCL_IB_ADDR_FAMILY=AF_INET6",
            "NCCL_IB_ADDR_RANGE=203.0.113.0/24",
            "NCCL_IB_ROCE_VERSION_NUM=1",
        ];
        caller.0.extend(site.map(|line| (Place::SiteFile, line.into())));
        caller
    }

    pub fn set_anywhere(&mut self, rng: &mut Rng, name: &str, value: &str) {
        let places = [Place::Environment, Place::NamedFile, Place::HomeFile, Place::SiteFile];
        self.0.push((pick(rng, &places), format!("{name}={value}")));
    }

    /// The value that NCCL will read, if there is one.
    pub fn value_of(&self, name: &str) -> Option<&str> {
        let is_read = |place| place != Place::HomeFile || !self.names_a_file();
        let read = self.0.iter().filter(|(place, _)| is_read(*place));
        let values = read
            .filter_map(|(place, line)| Some((place, line.strip_prefix(name)?.strip_prefix('=')?)));
        values.min_by_key(|(place, _)| *place).map(|(_, value)| value).filter(|v| !v.is_empty())
    }

    /// Whether NCCL will read any setting for ports or GIDs.
    pub fn has_settings(&self) -> bool {
        PORT_AND_GID_SETTINGS.iter().any(|(name, _)| self.value_of(name).is_some())
    }

    fn names_a_file(&self) -> bool {
        self.0.iter().any(|(place, _)| *place == Place::NamedFile)
    }

    /// Shell commands that make the settings, until that shell exits.
    pub fn script(&self) -> String {
        let mut script = String::from("empty_nccl_files_on_exit\n");
        if self.names_a_file() {
            script += "export NCCL_CONF_FILE=named.conf\n";
        }
        // The first of two in one place wins: a file's first line, and the last export.
        let (exports, lines): (Vec<_>, Vec<_>) =
            self.0.iter().partition(|(place, _)| *place == Place::Environment);
        for (place, line) in exports.into_iter().rev().chain(lines) {
            script += &match place {
                Place::Environment => format!("export '{line}'\n"),
                Place::NamedFile => format!("echo '{line}' >>named.conf\n"),
                Place::HomeFile => format!("echo '{line}' >>~/.nccl.conf\n"),
                Place::SiteFile => format!("echo '{line}' >>/etc/nccl.conf\n"),
            };
        }
        script
    }
}
