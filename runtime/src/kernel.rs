//! Kernels, their arguments, and turning both into a command.

use std::any::Any;
use std::sync::{Arc, Weak};

use cranecl_compiler::builtins::PipeEnd;
use cranecl_compiler::{Argument, DefaultFloatState, KernelFacts, Launch, NdRange, ir};
use smallvec::SmallVec;

use crate::family::Surroundings;
use crate::pipe::End;
use crate::{Command, Device, DeviceQueue, Executable, Image, KernelRun, Memory, Pipe, trace};

/// One kernel of an executable.
#[derive(Clone)]
pub struct Kernel {
    executable: Arc<Executable>,
    index: usize,
}

/// What an argument is set to. It keeps no object alive; the commands that are made from it do.
#[derive(Clone, Default)]
pub enum Value {
    #[default]
    Unset,
    /// A scalar, a vector, a struct or a sampler's flags.
    Bytes(SmallVec<[u8; 16]>),
    Buffer {
        memory: Weak<Memory>,
        is_read_only: bool,
    },
    /// Null, or any pointer into the process.
    Address(u64),
    /// So many bytes of local memory.
    Local(u64),
    Image(Weak<Image>),
    Pipe {
        pipe: Weak<Pipe>,
        is_written: bool,
    },
    /// With the bytes of its handle.
    Queue(Weak<DeviceQueue>, [u8; 8]),
}

impl Value {
    pub fn queue(queue: &Arc<DeviceQueue>) -> Value {
        Value::Queue(Arc::downgrade(queue), queue.handle().to_ne_bytes())
    }
}

/// The work-items that the application asks for. Unused dimensions have offset 0 and size 1.
#[derive(Clone, Copy, Debug)]
pub struct Grid {
    pub dimensions: u8,
    pub offset: [u64; 3],
    pub global: [u64; 3],
    pub local: Option<[u64; 3]>,
}

impl Grid {
    pub const SINGLE: Grid = Grid { dimensions: 1, offset: [0; 3], global: [1; 3], local: Some([1; 3]) };
}

/// Why a kernel can't be launched.
#[derive(Debug)]
pub enum Refusal {
    Offset(&'static str),
    GlobalSize(&'static str),
    /// The work-group as a whole.
    GroupSize(&'static str),
    /// One of the work-group's dimensions.
    ItemSize(&'static str),
    Arguments(String),
    Resources(String),
}

impl Kernel {
    /// `index` is a place among the program's kernels.
    pub(crate) fn new(executable: Arc<Executable>, index: usize) -> Kernel {
        Kernel { executable, index }
    }

    #[inline]
    pub fn signature(&self) -> &ir::Kernel {
        &self.executable.program.kernels()[self.index]
    }

    /// Has a spare thread do the part of the compiling that no launch changes, while the application sets one up.
    pub fn anticipate_launch(&self) {
        if self.executable.program.needs_survey(self.index) {
            let (executable, index) = (Arc::downgrade(&self.executable), self.index);
            // A launch would report the failure.
            Device::root().scheduler().run_if_idle(move || _ = executable.upgrade().map(|it| it.program.facts(index)));
        }
    }

    /// None if the kernel's code can't be made.
    pub fn facts(&self) -> Option<KernelFacts> {
        self.executable.facts(self.index)
    }

    /// The local size that a launch of `grid` would have.
    pub fn local_size(&self, device: &Device, grid: &Grid) -> Result<[u32; 3], Refusal> {
        if (0..3).any(|axis| grid.global[axis].checked_add(grid.offset[axis]).is_none()) {
            return Err(Refusal::Offset("the offset plus the global size overflows"));
        }
        let is_empty = grid.global.contains(&0);
        if !is_empty && grid.global.into_iter().try_fold(1, u64::checked_mul).is_none() {
            return Err(Refusal::GlobalSize("the number of work-items overflows"));
        }
        let signature = self.signature();
        let required = signature.required_group_size.map(|size| size.map(u64::from));
        let Some(local) = grid.local.or(required).filter(|local| !(is_empty && local.contains(&0))) else {
            let _state = DefaultFloatState::enter();
            let global = grid.global.map(|size| size.max(1));
            return Ok(self.executable.program.suggest_local_size(self.index, global, device.compute_units()));
        };
        let most = Device::MAX_GROUP_SIZE as u64;
        if local.iter().any(|&size| size > most) {
            Err(Refusal::ItemSize("a local size is above the device's limit"))
        } else if !(1..=most).contains(&local.iter().product()) {
            Err(Refusal::GroupSize("the work-group is empty or above the device's limit"))
        } else if required.is_some_and(|required| required != local) {
            Err(Refusal::GroupSize("the local size is not the kernel's reqd_work_group_size"))
        } else if signature.needs_uniform_groups && (0..3).any(|axis| !grid.global[axis].is_multiple_of(local[axis])) {
            Err(Refusal::GroupSize("the local size does not divide the global size, and the kernel needs that"))
        } else {
            Ok(local.map(|size| size as u32))
        }
    }

    /// `values` has one that suits each of the kernel's parameters.
    pub fn command(
        &self,
        device: &Arc<Device>,
        default_queue: Option<Arc<DeviceQueue>>,
        grid: &Grid,
        values: &[Value],
    ) -> Result<Command, Refusal> {
        let mut keep = SmallVec::<[Arc<dyn Any + Send + Sync>; 4]>::new();
        let mut arguments = SmallVec::<[Argument<'_>; 16]>::new();
        let (mut pipes, mut queues) = (Vec::new(), Vec::new());
        for (index, value) in values.iter().enumerate() {
            let released = || Refusal::Arguments(format!("the object in argument {index} has been released"));
            arguments.push(match value {
                Value::Unset => return Err(Refusal::Arguments(format!("argument {index} is not set"))),
                Value::Bytes(bytes) => Argument::Bytes(bytes),
                &Value::Address(address) => Argument::Memory { address, size: None, is_read_only: false },
                &Value::Local(size) => Argument::Local(size),
                &Value::Buffer { ref memory, is_read_only } => {
                    let memory = memory.upgrade().ok_or_else(released)?;
                    let (address, size) = (memory.start().expose_provenance() as u64, Some(memory.size() as u64));
                    keep.push(memory);
                    Argument::Memory { address, size, is_read_only }
                }
                Value::Image(image) => {
                    keep.push(image.upgrade().ok_or_else(released)?);
                    // SAFETY: `keep` now holds the image, for longer than `arguments` lives.
                    Argument::Image(unsafe { &*image.as_ptr() }.descriptor().as_bytes())
                }
                &Value::Pipe { ref pipe, is_written } => {
                    let end = End { pipe: pipe.upgrade().ok_or_else(released)?, is_written };
                    let address = end.address();
                    pipes.push(end);
                    Argument::Memory { address, size: Some(size_of::<PipeEnd>() as u64), is_read_only: false }
                }
                Value::Queue(queue, handle) => {
                    queues.push(queue.upgrade().ok_or_else(released)?);
                    Argument::Bytes(handle)
                }
            });
        }
        let Some(mut run) = self.prepare(device, grid, &arguments, None)? else { return Ok(Command::Nothing) };
        run.keep = keep;
        if default_queue.is_some() || !pipes.is_empty() || !queues.is_empty() {
            pipes.sort_by_key(End::address);
            pipes.dedup_by_key(|end| end.address());
            let (executable, device) = (self.executable.clone(), device.clone());
            run.surroundings = Some(Box::new(Surroundings { executable, device, default_queue, queues, pipes }));
        }
        Ok(Command::Kernel(run))
    }

    /// A launch that holds none of its arguments' objects. An empty grid has none. `earlier` is another of this kernel's,
    /// whose code may serve again.
    #[inline]
    pub(crate) fn prepare(
        &self,
        device: &Device,
        grid: &Grid,
        arguments: &[Argument<'_>],
        earlier: Option<&KernelRun>,
    ) -> Result<Option<KernelRun>, Refusal> {
        let local = self.local_size(device, grid)?;
        let local_sizes = arguments.iter().map(|it| if let Argument::Local(size) = it { *size } else { 0 });
        let local_bytes = local_sizes.fold(0, u64::saturating_add);
        if local_bytes > Device::local_bytes() {
            return Err(Refusal::Resources(format!("the arguments ask for {local_bytes} bytes of local memory")));
        }
        if grid.global.contains(&0) {
            return Ok(None);
        }
        let range = NdRange { dimensions: grid.dimensions, offset: grid.offset, global: grid.global, local };
        let _state = DefaultFloatState::enter();
        let _span = trace::span("launch", || format!("prepare {}", self.signature().name));
        let program = &self.executable.program;
        let launch = earlier.and_then(|it| program.prepare_like(&it.launch, self.index, &range, arguments));
        let launch = launch.map_or_else(|| program.prepare(self.index, &range, arguments, device.compute_units()), Ok);
        let launch = launch.map_err(|error| Refusal::Resources(error.0))?;
        Ok(Some(KernelRun::new(self, launch, device.compute_units())))
    }

    pub(crate) fn renew(&self, launch: &Launch, threads: usize) -> Option<Launch> {
        let _state = DefaultFloatState::enter();
        let _span = trace::span("launch", || format!("renew {}", self.signature().name));
        self.executable.program.renew(self.index, launch, threads)
    }
}
