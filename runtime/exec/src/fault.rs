//! What went wrong in a kernel, and the sentence that says so.

use davit_abi::{Blob, Site};
use davit_ir::{Origin, Span};

/// In order of gravity.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FaultKind {
    /// A read through a stored pointer hit no allocation, and gave zeros. The command still completes.
    StrayRead,
    /// A built-in function was given what it cannot take, and did nothing. The command still completes.
    Misuse,
    /// A write out of range was dropped. The command still completes; the graver kinds fail it.
    StrayWrite,
    NullPointer,
    DivergentBarrier,
    /// `__builtin_trap`, a failed assertion, or recursion past its limit.
    Trap,
    OutOfMemory,
    Stopped,
}

/// Something that went wrong in a kernel.
#[derive(Clone, Debug)]
pub struct Fault {
    pub kind: FaultKind,
    /// A sentence that names the kernel, the place, the work-item, the object and the offset.
    pub message: String,
    pub file: String,
    pub line: u32,
    pub column: u32,
    pub global_id: [u64; 3],
}

impl Fault {
    /// A fault of the launch as a whole.
    pub(crate) fn of_launch(kind: FaultKind, blob: &Blob, what: &str) -> Self {
        let message = format!("kernel \"{}\" {what}", blob.kernel);
        Self { kind, message, file: String::new(), line: 0, column: 0, global_id: [0; 3] }
    }

    /// A fault of one work-item, of which `what` says what it did.
    pub(crate) fn of_item(kind: FaultKind, blob: &Blob, span: Span, global_id: [u64; 3], what: &str) -> Self {
        let file = blob.files.get(usize::from(span.file)).cloned().unwrap_or_default();
        Self::at(kind, blob, (file, span.line, span.column.into()), global_id, what)
    }

    /// Likewise, at a file's line and column.
    pub(crate) fn at(kind: FaultKind, blob: &Blob, place: (String, u32, u32), global_id: [u64; 3], what: &str) -> Self {
        let ((file, line, column), [x, y, z]) = (place, global_id);
        let message =
            format!("{file}:{line}:{column}: in kernel \"{}\", work-item ({x}, {y}, {z}) {what}", blob.kernel);
        Self { kind, message, file, line, column, global_id }
    }
}

/// An access that a guard refused.
pub(crate) struct Stray<'a> {
    pub site: &'a Site,
    pub base: u64,
    /// From `base`.
    pub offset: u64,
    pub limit: u64,
}

impl Stray<'_> {
    /// What it is reported as; nothing for a read just outside a known object, which gives zero.
    pub fn kind(&self) -> Option<FaultKind> {
        /// How far from address 0 a looked-up address is taken for a null pointer and an offset.
        const NEAR_NULL: u64 = 1 << 20;
        let is_null = self.base == 0 && (self.site.origin != Origin::Unknown || self.offset < NEAR_NULL);
        if is_null {
            Some(FaultKind::NullPointer)
        } else if self.site.writes {
            Some(FaultKind::StrayWrite)
        } else {
            (self.base == 0).then_some(FaultKind::StrayRead)
        }
    }

    pub fn describe(&self) -> String {
        let Site { origin, variable, copies, element_bytes, elements, writes, .. } = self.site;
        let (copies, element) = (i64::from(*copies), i64::from(*element_bytes));
        let offset =
            if copies > 1 { (self.offset as i64).div_euclid(copies * element) * element } else { self.offset as i64 };
        let access = format!("{} {} bytes", if *writes { "wrote" } else { "read" }, element * i64::from(*elements));
        let object = match origin {
            Origin::Argument(index) | Origin::LocalArgument(index) => format!("argument {index} (\"{variable}\")"),
            Origin::Object(_) => format!("\"{variable}\""),
            Origin::LocalObject(_) => format!("local variable \"{variable}\""),
            Origin::Slot(_) => format!("private variable \"{variable}\""),
            _ => "the object that its pointer came from".into(),
        };
        let is_misaligned =
            self.site.atomic.is_some() && !self.base.wrapping_add(self.offset).is_multiple_of(element as u64);
        match (self.kind(), self.base, self.limit as i64 / copies) {
            (Some(FaultKind::NullPointer), ..) if variable.is_empty() => {
                format!("{access} at offset {offset} of a null pointer")
            }
            (Some(FaultKind::NullPointer), ..) => {
                format!("{access} at offset {offset} of {object}, which is a null pointer")
            }
            (Some(FaultKind::StrayRead), ..) => {
                format!("{access} at address {offset:#x}, which is in no live allocation; the read gave zeros")
            }
            (_, 0, _) => {
                format!("{access} at address {offset:#x}, which is in nothing that it may write; the write was dropped")
            }
            (_, _, 0) => {
                format!("{access} at offset {offset} of {object}, which it may only read; the write was dropped")
            }
            (_, _, bytes) if (0..bytes).contains(&offset) && is_misaligned => {
                format!(
                    "{access} atomically at offset {offset} of {object}, which is misaligned; the write was dropped"
                )
            }
            (_, _, bytes) if !is_misaligned && offset < bytes && offset + element * i64::from(*elements) > 0 => {
                format!(
                    "{access} at offset {offset} of {object}, which has {bytes} bytes; the bytes outside were dropped"
                )
            }
            (_, _, bytes) => {
                format!("{access} at offset {offset} of {object}, which has {bytes} bytes; the write was dropped")
            }
        }
    }
}
