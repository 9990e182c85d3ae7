//! Devices: finding and partitioning them, and their timers.

use runtime::Lazy;
use runtime::host::Domain;

use crate::platform::check_platform;
use crate::prelude::*;

pub struct Device {
    pub inner: Arc<runtime::Device>,
    pub parent: Option<Ref<Device>>,
    /// The properties that it was split off with.
    pub partition: Vec<cl_device_partition_property>,
}

impl Kind for Device {
    const INVALID: cl_int = CL_INVALID_DEVICE;

    fn context(&self) -> Option<&Context> {
        None
    }
}

static ROOT: Lazy<Ref<Device>> =
    Lazy::new(|| Object::new(Device { inner: runtime::Device::root().clone(), parent: None, partition: Vec::new() }));

/// From the widest to the narrowest.
const DOMAINS: [(cl_device_affinity_domain, Domain); 5] = [
    (CL_DEVICE_AFFINITY_DOMAIN_NUMA, Domain::Numa),
    (CL_DEVICE_AFFINITY_DOMAIN_L4_CACHE, Domain::Cache(4)),
    (CL_DEVICE_AFFINITY_DOMAIN_L3_CACHE, Domain::Cache(3)),
    (CL_DEVICE_AFFINITY_DOMAIN_L2_CACHE, Domain::Cache(2)),
    (CL_DEVICE_AFFINITY_DOMAIN_L1_CACHE, Domain::Cache(1)),
];

impl Device {
    pub fn of_type(device_type: cl_device_type) -> Result<&'static Ref<Device>> {
        let ours = CL_DEVICE_TYPE_DEFAULT | CL_DEVICE_TYPE_CPU;
        let known = ours | CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_ACCELERATOR | CL_DEVICE_TYPE_CUSTOM;
        let is_valid = device_type == CL_DEVICE_TYPE_ALL || (device_type != 0 && device_type & !known == 0);
        ensure(is_valid, CL_INVALID_DEVICE_TYPE, "the device type is unknown")?;
        ensure(device_type & ours != 0, CL_DEVICE_NOT_FOUND, "there is only a CPU")?;
        Ok(&ROOT)
    }

    /// The domains that split it into several parts, with those parts.
    fn splits(&self) -> impl Iterator<Item = (cl_device_affinity_domain, Vec<Arc<runtime::Device>>)> {
        let split = |(bit, domain)| (bit, self.inner.partition_by_domain(domain));
        DOMAINS.into_iter().map(split).filter(|(_, parts)| parts.len() > 1)
    }

    pub fn affinity_domains(&self) -> cl_device_affinity_domain {
        self.splits().fold(0, |bits, (bit, _)| bits | bit | CL_DEVICE_AFFINITY_DOMAIN_NEXT_PARTITIONABLE)
    }

    pub fn partition_schemes(&self) -> Vec<cl_device_partition_property> {
        if self.inner.compute_units() == 1 {
            return vec![0];
        }
        let by_domain = self.splits().next().map(|_| CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN);
        [CL_DEVICE_PARTITION_EQUALLY, CL_DEVICE_PARTITION_BY_COUNTS].into_iter().chain(by_domain).collect()
    }
}

#[entry_point(clGetDeviceIDs)]
fn get_device_ids(platform: Handle, device_type: cl_device_type, devices: Results<Handle>) -> Result<()> {
    check_platform(platform)?;
    devices.check_purpose()?;
    let found = Device::of_type(device_type);
    devices.give(found.iter().map(|device| device.handle()));
    found.map(drop)
}

#[entry_point(clCreateSubDevices)]
fn create_sub_devices(
    device: &Object<Device>,
    properties: *const cl_device_partition_property,
    devices: Results<Handle>,
) -> Result<()> {
    ensure(!properties.is_null(), CL_INVALID_VALUE, "there are no properties")?;
    // SAFETY: the application passes a scheme with its values, and ends them with a zero.
    let word = |index: usize| unsafe { *properties.add(index) };
    let (scheme, units) = (word(0), device.inner.compute_units());
    ensure(
        scheme != 0 && device.partition_schemes().contains(&scheme),
        CL_INVALID_VALUE,
        "the device lacks that scheme",
    )?;
    let (values, parts) = match scheme {
        CL_DEVICE_PARTITION_EQUALLY => {
            let each = usize::try_from(word(1)).ok().filter(|&each| each > 0);
            let each = each.or_fail(CL_INVALID_VALUE, "a sub-device needs a compute unit")?;
            ensure(each <= units, CL_INVALID_DEVICE_PARTITION_COUNT, "the device has too few compute units")?;
            ensure(each < units, CL_DEVICE_PARTITION_FAILED, "the one part would be the whole device")?;
            (vec![word(1)], device.inner.partition_by_counts(&vec![each; units / each]))
        }
        CL_DEVICE_PARTITION_BY_COUNTS => {
            let mut values: Vec<isize> = (1..).map(word).take_while(|&count| count != 0).collect();
            let counts: Vec<usize> = values.iter().map(|&count| count as usize).collect();
            let total = counts.iter().fold(0usize, |total, &count| total.saturating_add(count));
            ensure(
                (1..=units).contains(&total),
                CL_INVALID_DEVICE_PARTITION_COUNT,
                "the counts do not fit the device",
            )?;
            values.push(CL_DEVICE_PARTITION_BY_COUNTS_LIST_END);
            (values, device.inner.partition_by_counts(&counts))
        }
        _ => {
            let wanted = word(1) as cl_device_affinity_domain;
            let split =
                device.splits().find(|(bit, _)| [*bit, CL_DEVICE_AFFINITY_DOMAIN_NEXT_PARTITIONABLE].contains(&wanted));
            let (bit, parts) = split.or_fail(CL_INVALID_VALUE, "that domain does not divide the device")?;
            (vec![bit as isize], parts)
        }
    };
    let partition = [&[scheme], &values[..], &[0]].concat();
    let make =
        |inner| Object::new(Device { inner, parent: Some(device.to_ref()), partition: partition.clone() }).hand_over();
    devices.give_all(parts.into_iter().map(make))
}

#[entry_point(clRetainDevice)]
fn retain_device(device: &Object<Device>) -> Result<()> {
    if device.parent.is_some() { device.retain() } else { Ok(()) }
}

#[entry_point(clReleaseDevice)]
fn release_device(device: Handle) -> Result<()> {
    if device.get::<Device>()?.parent.is_some() { device.release::<Device>() } else { Ok(()) }
}

#[entry_point(clGetDeviceAndHostTimer)]
fn get_device_and_host_timer(
    device: &Object<Device>,
    on_device: Option<&mut u64>,
    on_host: Option<&mut u64>,
) -> Result<()> {
    let (on_device, on_host) = on_device.zip(on_host).or_fail(CL_INVALID_VALUE, "a timestamp's place is null")?;
    get_host_timer(device, Some(on_host))?;
    *on_device = *on_host;
    Ok(())
}

#[entry_point(clGetHostTimer)]
fn get_host_timer(_device: &Object<Device>, time: Option<&mut u64>) -> Result<()> {
    *time.or_fail(CL_INVALID_VALUE, "the timestamp's place is null")? = runtime::clock::now();
    Ok(())
}
