//! The CPU as a device, and its partitions.

use std::sync::Arc;

use cranecl_compiler::ir::Target;

use crate::fork::PerProcess;
use crate::host::{self, Domain};
use crate::scheduler::Scheduler;
use crate::settings::SETTINGS;

pub struct Device {
    /// The CPU of each compute unit.
    units: Vec<usize>,
    /// Where its threads may run.
    cpus: Vec<usize>,
    is_root: bool,
    scheduler: PerProcess<Arc<Scheduler>>,
}

#[cfg(not(test))]
static ROOT: crate::Lazy<Arc<Device>> =
    crate::Lazy::new(|| Device::whole(|| std::thread::available_parallelism().map_or(1, usize::from)));

#[cfg(test)]
shuttle::lazy_static! {
    static ref ROOT: Arc<Device> = Device::whole(|| 3);
}

impl Device {
    /// The most work-items in a work-group.
    pub const MAX_GROUP_SIZE: usize = cranecl_compiler::builtins::MAX_WORK_GROUP_SIZE as usize;

    /// All the CPUs that the process may use.
    pub fn root() -> &'static Arc<Device> {
        &ROOT
    }

    pub fn target() -> Target {
        Target::host(SETTINGS.isa)
    }

    /// The most local memory that a kernel's arguments may ask for. By default it stays within any second-level cache.
    pub fn local_bytes() -> u64 {
        u64::from(SETTINGS.local_kibibytes.unwrap_or(256).max(32)) << 10
    }

    /// The size of the largest memory object.
    pub fn max_allocation() -> u64 {
        (*host::MEMORY / 4 * 3) & !0xfffff
    }

    pub fn compute_units(&self) -> usize {
        self.units.len()
    }

    /// Sub-devices with so many compute units each. Together they are no more than the device has.
    pub fn partition_by_counts(&self, counts: &[usize]) -> Vec<Arc<Device>> {
        let mut units = self.units.iter().copied();
        counts.iter().map(|&count| Device::part(units.by_ref().take(count).collect())).collect()
    }

    /// A sub-device for each instance of the domain; none if the machine has no such domain.
    pub fn partition_by_domain(&self, domain: Domain) -> Vec<Arc<Device>> {
        let mut groups: Vec<(String, Vec<usize>)> = Vec::new();
        for &cpu in &self.units {
            let Some(name) = host::domain_name(cpu, domain) else { return Vec::new() };
            match groups.iter_mut().find(|(known, _)| *known == name) {
                Some((_, units)) => units.push(cpu),
                None => groups.push((name, vec![cpu])),
            }
        }
        groups.into_iter().map(|(_, units)| Device::part(units)).collect()
    }

    fn whole(default_count: fn() -> usize) -> Arc<Device> {
        let count = SETTINGS.threads.map_or_else(default_count, |threads| threads.get().into());
        let cpus = host::allowed_cpus();
        let units = (0..count).map(|unit| if cpus.is_empty() { unit } else { cpus[unit % cpus.len()] }).collect();
        Arc::new(Device { units, cpus, is_root: true, scheduler: PerProcess::new() })
    }

    fn part(units: Vec<usize>) -> Arc<Device> {
        let cpus = units.iter().copied().filter(|cpu| ROOT.cpus.contains(cpu)).collect();
        Arc::new(Device { units, cpus, is_root: false, scheduler: PerProcess::new() })
    }

    /// Whether the application's threads may run its commands. A sub-device's work must stay on its own CPUs.
    pub(crate) fn borrows_callers(&self) -> bool {
        self.is_root
    }

    #[inline]
    pub(crate) fn scheduler(&self) -> &Arc<Scheduler> {
        self.scheduler.get(|| Scheduler::new(self.units.len(), self.cpus.clone(), self.borrows_callers()))
    }
}
