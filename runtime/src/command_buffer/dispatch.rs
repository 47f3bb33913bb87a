//! A recorded launch, and the changes that it allows.

use std::sync::Arc;

use super::CommandBuffer;
use crate::cl::*;
use crate::device::Device;
use crate::memory::Memory;
use crate::program::{Kernel, Range};
use crate::schedule::Work;
use crate::{Result, check, ensure};

pub const UPDATABLE_FIELDS: cl_mutable_dispatch_fields_khr = CL_MUTABLE_DISPATCH_GLOBAL_OFFSET_KHR
    | CL_MUTABLE_DISPATCH_GLOBAL_SIZE_KHR
    | CL_MUTABLE_DISPATCH_LOCAL_SIZE_KHR
    | CL_MUTABLE_DISPATCH_ARGUMENTS_KHR
    | CL_MUTABLE_DISPATCH_EXEC_INFO_KHR;

/// What the properties of a recorded launch ask for.
pub struct Mutability {
    /// The list as it was given, if any.
    pub list: Vec<cl_command_properties_khr>,
    pub fields: cl_mutable_dispatch_fields_khr,
    /// No update will give it more groups than it was recorded with.
    pub asserts_no_more_groups: bool,
}

/// What no update changes.
struct Origin {
    kernel: Arc<Kernel>,
    mutability: Mutability,
    /// The groups that the application has promised not to exceed.
    most_groups: Option<u64>,
}

#[derive(Clone)]
pub struct Dispatch {
    origin: Arc<Origin>,
    /// A copy of the application's, with arguments of its own. Only a [`Dispatch::draft`] may change it.
    kernel: Arc<Kernel>,
    pub range: Range,
    /// Keeps them alive.
    arguments: Vec<Arc<Memory>>,
    has_all_arguments: bool,
}

impl Dispatch {
    /// Checks a launch, and makes its code. Arguments may be left for an update, if one could set them.
    pub fn new(
        buffer: &CommandBuffer,
        device: &Device,
        kernel: Arc<Kernel>,
        range: Range,
        mutability: Mutability,
    ) -> Result<Self> {
        let asserts = mutability.asserts_no_more_groups || buffer.properties.asserts_no_more_groups;
        ensure!(
            !asserts || range.local.is_some(),
            CL_INVALID_VALUE,
            "local_work_size is null, but CL_MUTABLE_DISPATCH_ASSERT_NO_ADDITIONAL_WORK_GROUPS_KHR needs one"
        );
        let copy = kernel.duplicate()?;
        if !buffer.properties.is_mutable || mutability.fields & CL_MUTABLE_DISPATCH_ARGUMENTS_KHR == 0 {
            copy.check_arguments_set()?;
        }
        let origin = Arc::new(Origin { kernel, mutability, most_groups: groups(&range).filter(|_| asserts) });
        let mut dispatch = Self { origin, kernel: copy, range, arguments: Vec::new(), has_all_arguments: false };
        dispatch.take_arguments();
        dispatch.prepare(device).map(|()| dispatch)
    }

    /// The kernel that the application recorded.
    pub fn original(&self) -> &Arc<Kernel> {
        &self.origin.kernel
    }

    pub fn properties(&self) -> &[cl_command_properties_khr] {
        &self.origin.mutability.list
    }

    fn take_arguments(&mut self) {
        self.arguments = self.kernel.memory_objects();
        self.has_all_arguments = self.kernel.check_arguments_set().is_ok();
    }

    /// Checks all that is known of the launch against a device, and makes its code if that is all.
    pub(super) fn prepare(&self, device: &Device) -> Result {
        if self.has_all_arguments {
            self.kernel.launch(device, &self.range).map(drop)
        } else {
            self.kernel.on(device)?.local_size(&self.range).map(drop)
        }
    }

    pub(super) fn check_arguments_set(&self) -> Result {
        if self.has_all_arguments {
            return Ok(());
        }
        self.kernel.check_arguments_set().map_err(|error| error.with_code(CL_INVALID_OPERATION))
    }

    pub(super) fn work(&self, device: &Device) -> Result<Work> {
        self.kernel.check_acquired()?;
        self.kernel.launch(device, &self.range)
    }

    /// A copy to make changes in.
    pub(super) fn draft(&self) -> Result<Self> {
        Ok(Self { kernel: self.kernel.duplicate()?, ..self.clone() })
    }

    /// Refuses a change, by the member of this `name`, to a field that was not recorded as updatable.
    pub fn check_updatable(&self, field: cl_mutable_dispatch_fields_khr, name: &str) -> Result {
        let fields = self.origin.mutability.fields;
        ensure!(
            fields & field != 0,
            CL_INVALID_OPERATION,
            "{name} is given, but the command's CL_MUTABLE_DISPATCH_UPDATABLE_FIELDS_KHR, {fields:#x}, lack {field:#x}"
        );
        Ok(())
    }

    /// The kernel of a draft, whose arguments are to be set.
    pub fn kernel_to_change(&mut self) -> &Kernel {
        &self.kernel
    }

    /// Checks a draft that is to replace `earlier`, and makes its code.
    pub(super) fn complete(&mut self, earlier: &Self, device: &Device) -> Result {
        self.take_arguments();
        self.prepare(device)?;
        let (was_uniform, global) = (earlier.is_uniform(device)?, self.range.global);
        ensure!(
            self.is_uniform(device)? == was_uniform,
            CL_INVALID_OPERATION,
            "the groups of global size {global:?} would {} uniform, which an update must not change",
            if was_uniform { "cease to be" } else { "become" }
        );
        Ok(())
    }

    fn is_uniform(&self, device: &Device) -> Result<bool> {
        let local = self.kernel.on(device)?.local_size(&self.range)?;
        Ok(self.range.global.into_iter().zip(local).all(|(global, local)| global.is_multiple_of(local)))
    }

    /// Nothing here relies on the assertion, so only the checks mind if it is false.
    pub(super) fn note_false_assertion(&self) {
        if let (Some(most), Some(now)) = (self.origin.most_groups, groups(&self.range))
            && now > most
        {
            let name = &self.kernel.signature().name;
            let message = format!(
                "clUpdateMutableCommandsKHR gives kernel \"{name}\" {now} work-groups, though it was recorded with {most} \
                 and CL_MUTABLE_DISPATCH_ASSERT_NO_ADDITIONAL_WORK_GROUPS_KHR"
            );
            check::undefined_use(&self.kernel.program.context, format!("groups of {name}"), message);
        }
    }
}

/// How many groups a range has, if it has a local size.
fn groups(range: &Range) -> Option<u64> {
    let counts = range.global.into_iter().zip(range.local?).map(|(global, local)| global.div_ceil(local.max(1)));
    Some(counts.fold(1, u64::saturating_mul))
}
