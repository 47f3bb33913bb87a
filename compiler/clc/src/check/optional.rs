//! The optional parts of the language, which the GPU that the device stands in for may lack.

use std::fmt::Display;

use davit_builtins::needs::{self, Need};
use davit_builtins::{Overload, Ty};
use davit_ir::{ImageAccess, ImageKind, Order, Ordering, Scope, Span};

use super::Checker;
use crate::Gpu;
use crate::symbol::Symbol;
use crate::tree::Expr;
use crate::types::{Elem, Handle, Shape, Space, Type};

const SEQUENTIAL: Need = &["__opencl_c_atomic_order_seq_cst"];
const DEVICE_SCOPE: Need = &["__opencl_c_atomic_scope_device"];

/// What a device needs for the name of a predefined type. A scalar `half` may always be named, and pointed to.
fn needs_of_type(ty: Type) -> &'static [Need] {
    use ImageKind::*;
    match ty.shape {
        Shape::Value(Elem::Double, _) => &[needs::DOUBLES],
        Shape::Value(Elem::Half, 2..) => &[needs::HALVES],
        Shape::Atomic(Elem::Double) => &[needs::DOUBLES, needs::LONG_ATOMICS, needs::EXTENDED_LONG_ATOMICS],
        Shape::Atomic(Elem::Long | Elem::ULong) => &[needs::LONG_ATOMICS, needs::EXTENDED_LONG_ATOMICS],
        Shape::Image(kind, _) if kind.is_multisampled() => &[&["cl_khr_gl_msaa_sharing"]],
        Shape::Image(D2Depth | D2ArrayDepth, _) => &[&["cl_khr_depth_images"]],
        Shape::Image(..) | Shape::Sampler => &[&["__opencl_c_images"]],
        Shape::Handle(Handle::Reservation) => &[needs::PIPES],
        Shape::Handle(_) => &[needs::DEVICE_ENQUEUE],
        _ => &[],
    }
}

/// Where a function's memory orders start among its arguments, and how many it has. A scope may follow them.
fn orders_of(name: &str) -> Option<(usize, usize)> {
    let starts_with = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
    match name {
        "work_group_barrier" | "sub_group_barrier" => Some((1, 0)),
        _ if starts_with(&["atomic_load", "atomic_flag_", "atomic_work_item_fence"]) => Some((1, 1)),
        _ if starts_with(&["atomic_store", "atomic_exchange", "atomic_fetch_"]) => Some((2, 1)),
        _ if starts_with(&["atomic_compare_exchange_"]) => Some((3, 2)),
        _ => None,
    }
}

impl<'a> Checker<'a> {
    /// The GPU that this code is held to. The library is held to none.
    pub fn gpu(&self) -> Option<&'static Gpu> {
        self.settings.gpu.filter(|_| !self.in_library)
    }

    /// Reports `what`, unless the device meets the need.
    pub fn require(&mut self, span: Span, what: impl Display, need: Need) {
        if let Some(Err(refusal)) = self.gpu().map(|gpu| gpu.require(what, need)) {
            self.log.error(span, refusal);
        }
    }

    /// Whether a pointer that names no address space is a generic one.
    pub fn has_generic_space(&self) -> bool {
        self.in_library || self.settings.has_generic_space()
    }

    pub(super) fn lacks_type(&self, ty: Type) -> bool {
        self.gpu().is_some_and(|gpu| !needs_of_type(ty).iter().all(|need| gpu.meets(need)))
    }

    /// For a keyword or a predefined name that stands for `ty`.
    pub fn require_type(&mut self, ty: Type<'a>, span: Span) {
        if self.lacks_type(ty) {
            let what = self.describe("use of type {}", &[ty]);
            needs_of_type(ty).iter().for_each(|need| self.require(span, &what, need));
        }
    }

    /// For a value or a variable of type `ty`.
    pub fn require_value(&mut self, mut ty: Type<'a>, span: Span) {
        if self.gpu().is_none() {
            return;
        }
        while let Shape::Array(array) = ty.shape {
            ty = array.element;
        }
        if matches!(ty.shape, Shape::Value(Elem::Half, 1)) {
            self.require(span, "a value of type 'half'", needs::HALVES);
        }
    }

    pub fn require_access(&mut self, kind: ImageKind, access: ImageAccess, span: Span) {
        if access == ImageAccess::ReadWrite {
            self.require(span, "a 'read_write' image", &["__opencl_c_read_write_images"]);
        }
        if access != ImageAccess::ReadOnly && kind == ImageKind::D3 {
            self.require(span, "writing to a 3D image", &["cl_khr_3d_image_writes", "__opencl_c_3d_image_writes"]);
        }
    }

    /// What the device lacks for an overload of the library, if anything.
    pub(super) fn lacking(&self, name: Symbol, overload: &Overload) -> Option<Need> {
        let gpu = self.gpu()?;
        let is_met = |need: Need| if need == needs::GENERIC_SPACE { self.has_generic_space() } else { gpu.meets(need) };
        needs::of_function(&self.symbols[name], overload).into_iter().find(|&need| !is_met(need))
    }

    pub(super) fn require_function(&mut self, name: Symbol, need: Need, span: Span) {
        if self.gpu().is_some() {
            self.require(span, format!("this call to '{}'", &self.symbols[name]), need);
        }
    }

    /// What a call of the library needs for its arguments' sake.
    pub(super) fn require_arguments(&mut self, name: Symbol, overload: &Overload, given: &[Expr<'a>], span: Span) {
        let Some(gpu) = self.gpu() else { return };
        let text = &self.symbols[name];
        let features = float_atomic_features(text, overload, given);
        if let Some(feature) = features.iter().find(|feature| !gpu.has(feature)) {
            self.log.error(span, gpu.refusal(format_args!("this call to '{text}'"), feature));
        }
        // Every order and scope is part of OpenCL C 2.0.
        let Some((first, count)) = orders_of(text).filter(|_| self.settings.version >= 300) else { return };
        let (is_fence, mut all) = (!text.starts_with("atomic_") || text.ends_with("fence"), Vec::new());
        for index in first..first + count {
            let Some(order) = given.get(index) else {
                all.push(SEQUENTIAL);
                break;
            };
            match order.bits().map(|bits| Ordering::from_numbers(Some(bits), None).order) {
                Some(Order::SeqCst) => all.push(SEQUENTIAL),
                Some(Order::Relaxed) | None => {}
                Some(_) if is_fence => {}
                Some(_) => all.push(&["__opencl_c_atomic_order_acq_rel"]),
            }
        }
        match given.get(first + count).map(|scope| scope.bits().map(|it| Ordering::from_numbers(None, Some(it)).scope))
        {
            None if !is_fence => all.push(DEVICE_SCOPE),
            Some(Some(Scope::Device)) => all.push(DEVICE_SCOPE),
            Some(Some(Scope::SubGroup)) => all.push(needs::SUB_GROUPS),
            Some(Some(scope)) if scope > Scope::Device => all.push(&["__opencl_c_atomic_scope_all_devices"]),
            _ => {}
        }
        all.dedup();
        all.into_iter().for_each(|need| self.require_function(name, need, span));
    }
}

/// `cl_ext_float_atomics` has a feature for each type, address space and kind of operation.
fn float_atomic_features(name: &str, overload: &Overload, given: &[Expr]) -> Vec<String> {
    let (Some(operation), Some(Ty::Pointer { to, .. })) = (name.strip_prefix("atomic_fetch_"), overload.params.first())
    else {
        return Vec::new();
    };
    let bits = match **to {
        Ty::Atomic(Elem::Float) => 32,
        Ty::Atomic(Elem::Double) => 64,
        _ => return Vec::new(),
    };
    let kind = if operation.starts_with('m') { "min_max" } else { "add" };
    let spaces: &[&str] = match given[0].ty.pointee().map(|target| target.space) {
        Some(Space::Global) => &["global"],
        Some(Space::Local) => &["local"],
        _ => &["global", "local"],
    };
    spaces.iter().map(|space| format!("__opencl_c_ext_fp{bits}_{space}_atomic_{kind}")).collect()
}
