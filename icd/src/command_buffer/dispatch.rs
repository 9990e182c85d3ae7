//! Kernels in command buffers, and `cl_khr_command_buffer_mutable_dispatch`, which changes them between replays.

use runtime::{Command, Grid, Lock, Value};

use super::record::{Recorder, SyncPoints};
use super::{CommandBuffer, Step, parse_asserts};
use crate::kernel::{Kernel, check_exec_info};
use crate::launch::{Sizes, command, grid};
use crate::prelude::*;

pub const ALL_FIELDS: cl_mutable_dispatch_fields_khr = CL_MUTABLE_DISPATCH_GLOBAL_OFFSET_KHR
    | CL_MUTABLE_DISPATCH_GLOBAL_SIZE_KHR
    | CL_MUTABLE_DISPATCH_LOCAL_SIZE_KHR
    | CL_MUTABLE_DISPATCH_ARGUMENTS_KHR
    | CL_MUTABLE_DISPATCH_EXEC_INFO_KHR;

/// A recorded kernel. Its command buffer owns it.
pub struct Dispatch {
    buffer: Handle,
    pub(super) settings: Settings,
    /// There is no command while an argument is not set.
    current: Lock<(Launch, Option<Arc<Command>>)>,
}

/// What never changes.
#[derive(Clone)]
pub(super) struct Settings {
    pub queue: Ref<Queue>,
    pub kernel: Ref<Kernel>,
    pub properties: Vec<u64>,
    pub updatable: cl_mutable_dispatch_fields_khr,
}

/// What an update may change.
#[derive(Clone)]
pub(super) struct Launch {
    grid: Grid,
    values: Vec<Value>,
}

impl Kind for Dispatch {
    const INVALID: cl_int = CL_INVALID_MUTABLE_COMMAND_KHR;

    fn context(&self) -> Option<&Context> {
        Some(&self.settings.queue.context)
    }
}

impl Settings {
    fn prepare(&self, launch: &Launch) -> Result<Option<Arc<Command>>> {
        Ok(Some(Arc::new(command(&self.queue, &self.kernel, &launch.grid, &launch.values)?)))
    }

    /// Leaves a launch for later if an update may yet set its missing arguments.
    fn prepare_if_whole(&self, buffer: &CommandBuffer, launch: &Launch) -> Result<Option<Arc<Command>>> {
        let may_wait = buffer.is_mutable && self.updatable & CL_MUTABLE_DISPATCH_ARGUMENTS_KHR != 0;
        if may_wait && launch.values.iter().any(|value| matches!(value, Value::Unset)) {
            self.kernel.code_in(&self.queue)?.local_size(&self.queue.device.inner, &launch.grid)?;
            return Ok(None);
        }
        self.prepare(launch)
    }
}

impl Dispatch {
    pub(super) fn new(buffer: &Object<CommandBuffer>, settings: Settings, launch: Launch) -> Result<Ref<Dispatch>> {
        let command = settings.prepare_if_whole(buffer, &launch)?;
        Ok(Object::new(Dispatch { buffer: buffer.handle(), settings, current: Lock::new((launch, command)) }))
    }

    pub(super) fn launch(&self) -> Launch {
        self.current.lock().0.clone()
    }

    pub(super) fn command(&self) -> Option<Arc<Command>> {
        self.current.lock().1.clone()
    }

    /// Makes the command anew. The old one serves on if that fails.
    pub(super) fn refresh(&self) {
        let mut current = self.current.lock();
        if let Ok(command) = self.settings.prepare(&current.0) {
            current.1 = command;
        }
    }

    fn apply(&self, config: &cl_mutable_dispatch_config_khr, launch: &mut Launch) -> Result<()> {
        let Launch { grid, values } = launch;
        let same_dimensions = [0, grid.dimensions.into()].contains(&config.work_dim);
        ensure(same_dimensions, CL_INVALID_OPERATION, "the number of dimensions can't change")?;
        let changes = [
            (CL_MUTABLE_DISPATCH_GLOBAL_OFFSET_KHR, !config.global_work_offset.is_null()),
            (CL_MUTABLE_DISPATCH_GLOBAL_SIZE_KHR, !config.global_work_size.is_null()),
            (CL_MUTABLE_DISPATCH_LOCAL_SIZE_KHR, !config.local_work_size.is_null()),
            (CL_MUTABLE_DISPATCH_ARGUMENTS_KHR, config.num_args | config.num_svm_args != 0),
            (CL_MUTABLE_DISPATCH_EXEC_INFO_KHR, config.num_exec_infos != 0),
        ];
        let are_allowed = changes.iter().all(|&(field, changes)| !changes || self.settings.updatable & field != 0);
        ensure(are_allowed, CL_INVALID_OPERATION, "a field was not recorded as updatable")?;

        let kernel = &self.settings.kernel;
        // SAFETY: the application fills in the structure as it would pass the same things to other calls.
        unsafe {
            grid.offset = Sizes::new(config.global_work_offset).read(grid.dimensions, 0).unwrap_or(grid.offset);
            grid.global = Sizes::new(config.global_work_size).read(grid.dimensions, 1).unwrap_or(grid.global);
            grid.local = Sizes::new(config.local_work_size).read(grid.dimensions, 1).or(grid.local);
            for argument in list(config.num_args, config.arg_list)? {
                let bytes = Bytes::from_c((argument.arg_size, argument.arg_value.cast_mut()))?;
                values[argument.arg_index as usize] = kernel.parse_argument(argument.arg_index, &bytes)?;
            }
            for argument in list(config.num_svm_args, config.arg_svm_list)? {
                let address = argument.arg_value.expose_provenance();
                values[argument.arg_index as usize] = kernel.parse_address(argument.arg_index, address)?;
            }
            for info in list(config.num_exec_infos, config.exec_info_list)? {
                check_exec_info(
                    info.param_name,
                    &Bytes::from_c((info.param_value_size, info.param_value.cast_mut()))?,
                )?;
            }
        }
        Ok(())
    }
}

/// # Safety
/// Unless it is null, `items` points to so many, which outlive the result.
unsafe fn list<'a, T>(count: cl_uint, items: *const T) -> Result<&'a [T]> {
    // SAFETY: passed on from the caller.
    unsafe { List::from_c((count, items.cast_mut().cast())) }?.optional(CL_INVALID_VALUE)
}

#[entry_point(clCommandNDRangeKernelKHR)]
fn command_nd_range_kernel(
    recorder: Recorder,
    kernel: &Object<Kernel>,
    dimensions: cl_uint,
    offset: Sizes,
    global: Sizes,
    local: Sizes,
    points: SyncPoints,
) -> Result<()> {
    let names = [CL_MUTABLE_DISPATCH_UPDATABLE_FIELDS_KHR, CL_MUTABLE_DISPATCH_ASSERTS_KHR];
    let [updatable, asserts] = recorder.properties.values(names, CL_INVALID_VALUE)?;
    let updatable = updatable.unwrap_or(ALL_FIELDS);
    ensure(updatable & !ALL_FIELDS == 0, CL_INVALID_VALUE, "an updatable field is unknown")?;
    let grid = grid(dimensions, offset, global, local)?;
    let counts_groups = parse_asserts(asserts)? || recorder.buffer.asserts_groups;
    ensure(!counts_groups || grid.local.is_some(), CL_INVALID_VALUE, "the assertion needs a local size")?;

    let properties = recorder.properties.words.to_vec();
    let settings = Settings { queue: recorder.queue.clone(), kernel: kernel.to_ref(), properties, updatable };
    let values = kernel.arguments.lock().clone();
    let dispatch = Dispatch::new(recorder.buffer, settings, Launch { grid, values })?;
    let handle = dispatch.handle();
    recorder.add(&points, Step::Kernel(dispatch))?;
    if let Some(place) = points.handle {
        *place = handle;
    }
    Ok(())
}

#[entry_point(clUpdateMutableCommandsKHR)]
fn update_mutable_commands(
    buffer: &Object<CommandBuffer>,
    count: cl_uint,
    types: *const cl_command_buffer_update_type_khr,
    configs: *const Option<&cl_mutable_dispatch_config_khr>,
) -> Result<()> {
    let mut state = buffer.state.lock();
    ensure(state.is_finalised && buffer.is_mutable, CL_INVALID_OPERATION, "the buffer is not finalised and mutable")?;
    // SAFETY: the application passes so many of each.
    let (types, configs) = unsafe { (list(count, types)?, list(count, configs)?) };
    let are_known = types.iter().all(|&kind| kind == CL_STRUCTURE_TYPE_MUTABLE_DISPATCH_CONFIG_KHR);
    ensure(are_known, CL_INVALID_VALUE, "a type of update is unknown")?;

    // Nothing changes before all updates have proved valid.
    let mut updated = std::collections::BTreeMap::new();
    for config in configs {
        let config = config.or_fail(CL_INVALID_VALUE, "an update is null")?;
        // SAFETY: the application passes null or an object.
        let handle = unsafe { Handle::new(config.command) };
        let dispatch = handle.get::<Dispatch>()?;
        ensure(dispatch.buffer == buffer.handle(), Dispatch::INVALID, "the command is in another buffer")?;
        let (_, launch) = updated.entry(handle.address()).or_insert_with(|| (dispatch.to_ref(), dispatch.launch()));
        dispatch.apply(config, launch)?;
    }
    let prepare = |(dispatch, launch): (Ref<Dispatch>, Launch)| {
        dispatch.settings.prepare_if_whole(buffer, &launch).map(|command| (dispatch, (launch, command)))
    };
    for (dispatch, current) in updated.into_values().map(prepare).collect::<Result<Vec<_>>>()? {
        *dispatch.current.lock() = current;
    }
    state.recording = None;
    Ok(())
}

#[entry_point(clGetMutableCommandInfoKHR)]
fn get_mutable_command_info(dispatch: &Object<Dispatch>, name: cl_uint, answer: Answer) -> Result<()> {
    let grid = dispatch.current.lock().0.grid;
    let used = ..usize::from(grid.dimensions);
    match name {
        CL_MUTABLE_COMMAND_COMMAND_QUEUE_KHR => answer.handle(dispatch.settings.queue.handle()),
        CL_MUTABLE_COMMAND_COMMAND_BUFFER_KHR => answer.handle(dispatch.buffer),
        CL_MUTABLE_COMMAND_COMMAND_TYPE_KHR => answer.uint(CL_COMMAND_NDRANGE_KERNEL),
        CL_MUTABLE_COMMAND_PROPERTIES_ARRAY_KHR => answer.list(&dispatch.settings.properties),
        CL_MUTABLE_DISPATCH_KERNEL_KHR => answer.handle(dispatch.settings.kernel.handle()),
        CL_MUTABLE_DISPATCH_DIMENSIONS_KHR => answer.uint(grid.dimensions.into()),
        CL_MUTABLE_DISPATCH_GLOBAL_WORK_OFFSET_KHR => answer.list(&grid.offset[used]),
        CL_MUTABLE_DISPATCH_GLOBAL_WORK_SIZE_KHR => answer.list(&grid.global[used]),
        CL_MUTABLE_DISPATCH_LOCAL_WORK_SIZE_KHR => answer.list(&grid.local.unwrap_or_default()[used]),
        _ => answer.unknown(name),
    }
}
