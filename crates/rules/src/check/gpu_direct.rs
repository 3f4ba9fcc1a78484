//! Whether the adapters can reach the GPUs' memory without the processor.

use itertools::Itertools;
use model::{Fact, GpuMemory, Host, Link, PortRef, list};

use super::finding::{Finding, Judged, NoVerdict, if_present, only_if};
use super::recorder::Recorder;
use super::scope::HostUnderTest;
use crate::job::{JobPorts, Pairing};
use crate::topology::Gpu;

/// dma-buf reached RDMA in this release of Linux. Some distributions have backported it.
const FIRST_KERNEL_WITH_DMA_BUF: (u32, u32) = (5, 12);

pub fn judge(subject: &HostUnderTest, recorder: &mut Recorder) {
    let host = subject.host;
    let adapters: Vec<_> = subject.scope.active().filter(|p| !p.device.is_software()).collect();
    recorder.about_host(host, Err(NoVerdict::DoesNotApply));
    if adapters.iter().all(|port| port.device.pci.is_absent()) {
        return;
    }
    let Some(gpus) = Gpu::all(host) else {
        return recorder.about_host(host, Err(NoVerdict::Unknown("whether there are GPUs")));
    };
    let is_beside_a_gpu = |port: &PortRef| {
        let pci = port.device.pci.known();
        pci.is_some_and(|pci| gpus.iter().any(|gpu| pci.parting_bridges(gpu.pci).is_some()))
    };
    let beside: Vec<_> = adapters.into_iter().filter(is_beside_a_gpu).collect();
    if beside.is_empty() {
        return;
    }
    judge_acs(subject, &gpus, recorder);
    // EFA's driver has its own way to a GPU's memory.
    if is_gpu_server(&gpus) && beside.iter().any(|port| port.port.link != Some(Link::Efa)) {
        recorder.about_host(host, judge_driver(host));
    }
}

fn judge_acs(subject: &HostUnderTest, gpus: &[Gpu], recorder: &mut Recorder) {
    let host = subject.host;
    let redirects = match &host.bus.acs_redirects {
        Fact::Known(redirects) => redirects,
        Fact::Absent => return,
        Fact::Unknown => {
            return recorder
                .about_host(host, Err(NoVerdict::Unknown("ACS, which only root reads,")));
        }
    };
    let mut pairs = Vec::new();
    if !redirects.is_empty() {
        pairs = Pairing::of(&JobPorts::of(host, &subject.expectations.selection), gpus).pairs;
    }
    let redirected = pairs.iter().filter_map(|pair| {
        let mut bridges = pair.port.device.pci.known()?.parting_bridges(pair.gpu.pci)?.to_vec();
        bridges.retain(|bridge| redirects.contains(bridge));
        (!bridges.is_empty()).then_some((pair, bridges))
    });
    let mut is_direct = true;
    for (pair, bridges) in redirected.unique_by(|(pair, _)| pair.port.key()) {
        let (bridges, gpu) = (list(bridges), pair.gpu.number);
        let found =
            format!("ACS on {bridges} sends its traffic with GPU {gpu} through the processor");
        let finding = Finding::warn(found).standing_alone().with_remedy(
            "unless guests get these devices, switch ACS off in the BIOS, or after each boot with \
            `setpci -s ADDRESS ECAP_ACS+6.w=0` as root",
        );
        recorder.about_port(pair.port, Ok(finding));
        is_direct = false;
    }
    if is_direct {
        recorder.about_host(host, Ok(Finding::pass("no ACS in the way")));
    }
}

/// A workstation has little use for GPUDirect, and seldom has the module.
fn is_gpu_server(gpus: &[Gpu]) -> bool {
    let top_switch = |gpu: &Gpu| gpu.pci.upstream.as_ref()?.bridges.get(1).copied();
    !gpus.iter().filter_map(top_switch).all_equal()
}

fn judge_driver(host: &Host) -> Judged {
    let way = *if_present(&host.bus.gpu_memory, "NVIDIA's driver")?;
    only_if(!matches!(way, GpuMemory::Later(_)))?;
    if way == GpuMemory::DmaBuf && kernel(host).is_some_and(|own| own < FIRST_KERNEL_WITH_DMA_BUF) {
        return Err(NoVerdict::Unknown("whether this kernel has dma-buf for RDMA"));
    } else if way != GpuMemory::Neither {
        return Ok(Finding::pass(format!("access to GPU memory by {way}")));
    }
    let found = "NVIDIA's closed driver is loaded without nvidia_peermem, so all data goes through \
        host memory";
    let remedy = "run `modprobe nvidia_peermem` as root, or install NVIDIA's open driver";
    Ok(Finding::warn(found).standing_alone().with_remedy(remedy))
}

/// The first two numbers of the kernel's release.
fn kernel(host: &Host) -> Option<(u32, u32)> {
    let parts = host.kernel.as_ref()?.as_str()?.split(['.', '-']);
    parts.map_while(|part| part.parse().ok()).next_tuple()
}
