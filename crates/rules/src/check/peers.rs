//! Whether the peers of `--peer` have answered.

use itertools::Itertools;
use model::{Fact, PortRef};

use super::finding::Finding;
use super::recorder::Recorder;
use super::scope::HostUnderTest;
use crate::resolve::{Resolution, Step};

pub fn judge(HostUnderTest { host, expectations, .. }: &HostUnderTest, recorder: &mut Recorder) {
    if expectations.replies.is_empty() {
        let finding = Finding::fail("only this host's own")
            .expecting("the address of another host")
            .in_short("no peer to try")
            .with_remedy("give --peer the addresses of the job's other nodes too");
        recorder.about_host(host, Ok(finding));
    }
    for resolution in &expectations.replies {
        let (peer, sender) = (resolution.dest.ip(), sender(resolution));
        let finding = match (&resolution.error, resolution.reply) {
            (None, Fact::Known(time)) => Finding::pass(format!("one from {peer} in {time} ms")),
            (None, _) => Finding::fail(format!("none from {peer}")),
            (Some(failure), _) => {
                let finding = Finding::fail(format!("{peer}: {}", failure.message));
                let finding = Finding { remedy: failure.remedy.map(Into::into), ..finding };
                finding.standing_alone().in_short(match failure.step {
                    Step::Neighbour | Step::Reply => "peer unreachable",
                    Step::Route => "no route",
                    _ => "cannot ping",
                })
            }
        };
        let through = sender.as_ref().map(|port| format!(" from {port}")).unwrap_or_default();
        let port = host.ports().find(|port: &PortRef| Some(port.to_string()) == sender);
        recorder.record(Some(host), port, Ok(finding.blaming(format_args!("{peer}{through}"))));
    }
}

/// The ports that the peers were tried from, as `DEV/PORT`.
pub fn senders(replies: &[Resolution]) -> Vec<String> {
    replies.iter().filter_map(sender).unique().collect()
}

fn sender(resolution: &Resolution) -> Option<String> {
    Some(format!("{}/{}", resolution.device.known()?, resolution.port.known()?))
}
