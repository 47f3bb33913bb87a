//! The types of a module: their layout, which is OpenCL C's, their names there, and their types in the IR.

use std::rc::Rc;

use davit_clc::limits::TYPE_BYTES;
use davit_ir::{self as ir, ImageAccess, ImageKind, Scalar, Space};
use spirv::{AccessQualifier, Dim, Op, StorageClass};

use crate::unit::Unit;
use crate::words::Instruction;
use crate::{Id, Result};

/// How deeply types may hold each other. SPIR-V's own limit for structs is 255.
const NESTING: u32 = 1024;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Bool,
    Int,
    Float,
}

pub enum Shape {
    Void,
    /// A scalar or a vector. A vector of truth values has a byte for each, which is 0 or 1.
    Number(Kind, ir::Type),
    Array(Rc<Type>, u64),
    /// Each member after its offset.
    Struct(Vec<(u64, Rc<Type>)>),
    Opaque,
    /// The type that it points to may be declared later.
    Pointer(StorageClass, Id),
    Function(Rc<Type>, Vec<Rc<Type>>),
    Image(ImageKind, ImageAccess),
    Sampler,
    SampledImage,
    Event,
    Pipe(ImageAccess),
    Queue,
    /// An event of the device, or a reservation in a pipe.
    Handle,
}

pub struct Type {
    pub shape: Shape,
    /// `None` if it cannot lie in memory.
    size: Option<u64>,
    pub align: u64,
    /// Some member is decorated as volatile, at any depth.
    pub has_volatile: bool,
    /// The width of a scalar integer, if it is less than that of its type in the IR.
    pub odd_bits: Option<u32>,
    depth: u32,
}

/// Integers have no sign in SPIR-V, so each use of OpenCL C chooses one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sign {
    Signed,
    Unsigned,
}

impl Type {
    fn plain(shape: Shape) -> Rc<Self> {
        let mut ty = Self { shape, size: None, align: 1, has_volatile: false, odd_bits: None, depth: 0 };
        if !ty.lower().is_void() {
            // To LLVM a sampler is a pointer, and a block finds its captures by offsets in bytes.
            let stored = if matches!(ty.shape, Shape::Sampler) { ir::Type::PTR } else { ty.lower() };
            ty.align = stored.bytes().next_power_of_two().into();
            ty.size = Some(ty.align);
        }
        Rc::new(ty)
    }

    pub fn number(kind: Kind, ty: ir::Type) -> Rc<Self> {
        let elem = if kind == Kind::Bool { [Scalar::Bool, Scalar::I8][usize::from(ty.is_vector())] } else { ty.elem };
        Self::plain(Shape::Number(kind, ty.with_elem(elem)))
    }

    /// A lane with all its bits set.
    pub fn ones(&self) -> u64 {
        self.odd_bits.map_or(self.lower().elem.ones(), |bits| (1 << bits) - 1)
    }

    pub fn bytes(&self) -> Result<u64> {
        self.size.ok_or_else(|| "it needs the size of a type that has none".into())
    }

    pub fn is_aggregate(&self) -> bool {
        matches!(self.shape, Shape::Array(..) | Shape::Struct(_))
    }

    /// LLVM's translator converts these as it does pointers.
    pub fn is_handle(&self) -> bool {
        matches!(self.shape, Shape::Queue | Shape::Handle)
    }

    pub fn kind(&self) -> Option<Kind> {
        if let Shape::Number(kind, _) = self.shape { Some(kind) } else { None }
    }

    /// The type of a value in the IR. That of an aggregate is the address of bytes that do not change.
    pub fn lower(&self) -> ir::Type {
        match self.shape {
            Shape::Void | Shape::Opaque | Shape::Function(..) | Shape::SampledImage => ir::Type::VOID,
            Shape::Number(_, ty) => ty,
            Shape::Array(..) | Shape::Struct(_) | Shape::Pointer(..) | Shape::Image(..) => ir::Type::PTR,
            Shape::Pipe(_) => ir::Type::PTR,
            Shape::Sampler => ir::Type::I32,
            Shape::Event | Shape::Queue | Shape::Handle => ir::Type::I64,
        }
    }

    /// Whether a value of one may stand for the other, as far as the IR can tell.
    pub fn is_like(&self, other: &Self) -> bool {
        let key =
            |ty: &Self| (std::mem::discriminant(&ty.shape), ty.kind(), ty.lower(), ty.size, ty.parts(), ty.odd_bits);
        key(self) == key(other)
    }

    /// How many elements or members it has.
    pub fn parts(&self) -> u64 {
        match &self.shape {
            Shape::Number(_, ty) if ty.is_vector() => ty.lanes.into(),
            Shape::Array(_, length) => *length,
            Shape::Struct(members) => members.len() as u64,
            _ => 0,
        }
    }

    /// The offset and the type of an element or a member.
    pub fn part(&self, index: u64) -> Result<(u64, Rc<Self>)> {
        Ok(match &self.shape {
            Shape::Struct(members) if index < self.parts() => members[index as usize].clone(),
            _ if index < self.parts() => {
                let element = self.element()?;
                (index * element.bytes()?, element)
            }
            _ => bail!("index {index} is outside a type of {} parts", self.parts()),
        })
    }

    /// Of an array or a vector.
    pub fn element(&self) -> Result<Rc<Self>> {
        match self.shape {
            Shape::Number(kind, ty) if ty.is_vector() => Ok(Self::number(kind, ty.scalar())),
            Shape::Array(ref element, _) => Ok(element.clone()),
            _ => bail!("it indexes a type that has no elements"),
        }
    }

    /// The name in OpenCL C of a type that is neither a pointer nor an aggregate.
    pub fn name(&self, sign: Sign) -> Option<String> {
        let name = match self.shape {
            Shape::Number(kind, ty) => {
                let size = ty.elem.bytes().ilog2() as usize;
                let (prefix, elem) = match (kind, sign) {
                    (Kind::Float, _) => ("", ["", "half", "float", "double"][size]),
                    (Kind::Bool, _) if !ty.is_vector() => ("", "bool"),
                    (Kind::Int, Sign::Signed) => ("", ["char", "short", "int", "long"][size]),
                    _ => ("u", ["char", "short", "int", "long"][size]),
                };
                let lanes = if ty.is_vector() { ty.lanes.to_string() } else { String::new() };
                return Some(format!("{prefix}{elem}{lanes}"));
            }
            Shape::Void => "void",
            Shape::Sampler => "sampler_t",
            Shape::Event => "event_t",
            Shape::Image(kind, _) => match kind {
                ImageKind::D1 => "image1d_t",
                ImageKind::D1Buffer => "image1d_buffer_t",
                ImageKind::D1Array => "image1d_array_t",
                ImageKind::D2 => "image2d_t",
                ImageKind::D2Array => "image2d_array_t",
                ImageKind::D2Depth => "image2d_depth_t",
                ImageKind::D2ArrayDepth => "image2d_array_depth_t",
                ImageKind::D3 => "image3d_t",
                ImageKind::D2Msaa => "image2d_msaa_t",
                ImageKind::D2ArrayMsaa => "image2d_array_msaa_t",
                ImageKind::D2MsaaDepth => "image2d_msaa_depth_t",
                ImageKind::D2ArrayMsaaDepth => "image2d_array_msaa_depth_t",
            },
            _ => return None,
        };
        Some(name.into())
    }
}

/// The address space of a storage class that lies outside functions.
pub fn space(class: StorageClass) -> Option<Space> {
    match class {
        StorageClass::CrossWorkgroup | StorageClass::DeviceOnlyALTERA | StorageClass::HostOnlyALTERA => {
            Some(Space::Global)
        }
        StorageClass::Workgroup => Some(Space::Local),
        StorageClass::UniformConstant => Some(Space::Constant),
        _ => None,
    }
}

fn storage_class(it: &Instruction) -> Result<StorageClass> {
    use StorageClass::*;
    let class = it.named(1, "storage class", StorageClass::from_u32)?;
    ensure!(
        space(class).is_some() || matches!(class, Function | Generic | Input),
        "OpenCL has no storage class {class:?}"
    );
    Ok(class)
}

fn image(it: &Instruction) -> Result<Shape> {
    let dim = it.named(2, "dimensionality", Dim::from_u32)?;
    let kind = match (dim, it.word(3)? == 1, it.word(4)?, it.word(5)?) {
        (Dim::Dim1D, false, 0, 0) => ImageKind::D1,
        (Dim::Dim1D, false, 1, 0) => ImageKind::D1Array,
        (Dim::DimBuffer, false, 0, 0) => ImageKind::D1Buffer,
        (Dim::Dim2D, false, 0, 0) => ImageKind::D2,
        (Dim::Dim2D, false, 1, 0) => ImageKind::D2Array,
        (Dim::Dim2D, true, 0, 0) => ImageKind::D2Depth,
        (Dim::Dim2D, true, 1, 0) => ImageKind::D2ArrayDepth,
        (Dim::Dim3D, false, 0, 0) => ImageKind::D3,
        (Dim::Dim2D, false, 0, 1) => ImageKind::D2Msaa,
        (Dim::Dim2D, false, 1, 1) => ImageKind::D2ArrayMsaa,
        (Dim::Dim2D, true, 0, 1) => ImageKind::D2MsaaDepth,
        (Dim::Dim2D, true, 1, 1) => ImageKind::D2ArrayMsaaDepth,
        _ => bail!("the device has no such type of image"),
    };
    Ok(Shape::Image(kind, access(it, 8)?))
}

fn access(it: &Instruction, position: usize) -> Result<ImageAccess> {
    Ok(match it.named(position, "access qualifier", AccessQualifier::from_u32)? {
        AccessQualifier::ReadOnly => ImageAccess::ReadOnly,
        AccessQualifier::WriteOnly => ImageAccess::WriteOnly,
        AccessQualifier::ReadWrite => ImageAccess::ReadWrite,
    })
}

impl Unit<'_> {
    pub fn ty(&self, id: Id) -> Result<Rc<Type>> {
        self.types.get(&id).cloned().ok_or_else(|| format!("%{id} is not a type that has been declared"))
    }

    /// The type that a pointer points to.
    pub fn pointee(&self, pointer: &Type) -> Result<Rc<Type>> {
        let Shape::Pointer(_, id) = pointer.shape else { bail!("it needs a pointer, and has another type") };
        self.ty(id)
    }

    /// Reads an instruction that declares a type; `None` for any other.
    pub fn read_type(&self, it: &Instruction) -> Result<Option<Rc<Type>>> {
        let plain = |shape| Ok(Some(Type::plain(shape)));
        let (shape, size, align, depth) = match it.op {
            Op::TypeVoid => return plain(Shape::Void),
            Op::TypeBool | Op::TypeInt | Op::TypeFloat | Op::TypeVector => return self.read_number(it).map(Some),
            Op::TypeOpaque => return plain(Shape::Opaque),
            Op::TypePointer => return plain(Shape::Pointer(storage_class(it)?, it.word(2)?)),
            Op::TypeImage => return plain(image(it)?),
            Op::TypeSampler => return plain(Shape::Sampler),
            Op::TypeSampledImage => return plain(Shape::SampledImage),
            Op::TypeEvent => return plain(Shape::Event),
            Op::TypePipe => {
                ensure!(access(it, 1)? != ImageAccess::ReadWrite, "a pipe is either read or written");
                return plain(Shape::Pipe(access(it, 1)?));
            }
            Op::TypeQueue => return plain(Shape::Queue),
            Op::TypeDeviceEvent | Op::TypeReserveId => return plain(Shape::Handle),
            Op::TypeFunction => {
                let result = self.ty(it.word(1)?)?;
                let parameters = it.rest(2).iter().map(|&id| self.ty(id)).collect::<Result<Vec<_>>>()?;
                ensure!(parameters.iter().all(|ty| ty.size.is_some()), "a parameter's type has no values");
                ensure!(
                    result.size.is_some() || matches!(result.shape, Shape::Void),
                    "its result's type has no values"
                );
                return plain(Shape::Function(result, parameters));
            }
            Op::TypeArray => {
                let (element, length) = (self.ty(it.word(1)?)?, self.integer(it.word(2)?)?);
                let (size, align, depth) = (element.bytes()?.saturating_mul(length), element.align, element.depth);
                (Shape::Array(element, length), size, align, depth)
            }
            Op::TypeStruct => {
                let is_packed = self.notes.of(it.word(0)?).is_packed;
                let (mut members, mut size, mut align, mut depth) = (Vec::new(), 0u64, 1, 0);
                for &id in it.rest(1) {
                    let member = self.ty(id)?;
                    let member_align = if is_packed { 1 } else { member.align };
                    let offset = size.next_multiple_of(member_align);
                    (size, align, depth) = (offset + member.bytes()?, align.max(member_align), depth.max(member.depth));
                    members.push((offset, member));
                }
                (Shape::Struct(members), size.next_multiple_of(align), align, depth)
            }
            _ => return Ok(None),
        };
        ensure!(size <= TYPE_BYTES, "the size of the type exceeds the limit of {TYPE_BYTES} bytes");
        ensure!(depth < NESTING, "the depth of nesting exceeds the limit of {NESTING}");
        let has_volatile = match &shape {
            Shape::Struct(members) => members.iter().any(|(_, member)| member.has_volatile),
            Shape::Array(element, _) => element.has_volatile,
            _ => false,
        };
        let has_volatile = has_volatile || self.notes.of(it.word(0)?).is_volatile;
        Ok(Some(Rc::new(Type { shape, size: Some(size), align, has_volatile, odd_bits: None, depth: depth + 1 })))
    }

    /// The type that `OpTypeForwardPointer` promises, which serves until `OpTypePointer` replaces it.
    pub fn forward_pointer(it: &Instruction, pointee: Id) -> Result<Rc<Type>> {
        Ok(Type::plain(Shape::Pointer(storage_class(it)?, pointee)))
    }

    fn read_number(&self, it: &Instruction) -> Result<Rc<Type>> {
        Ok(match (it.op, it.rest(1)) {
            (Op::TypeBool, _) => Type::number(Kind::Bool, ir::Type::BOOL),
            (Op::TypeInt, &[bits @ (8 | 16 | 32 | 64), _]) => Type::number(Kind::Int, Scalar::int(bits / 8).into()),
            (Op::TypeInt, &[bits @ 1..64, _]) => {
                let holder = Scalar::int(bits.div_ceil(8).next_power_of_two());
                let (shape, align) = (Shape::Number(Kind::Int, holder.into()), holder.bytes().into());
                Rc::new(Type { shape, size: Some(align), align, has_volatile: false, odd_bits: Some(bits), depth: 0 })
            }
            (Op::TypeFloat, [16]) => Type::number(Kind::Float, ir::Type::I16),
            (Op::TypeFloat, [32]) => Type::number(Kind::Float, ir::Type::F32),
            (Op::TypeFloat, [64]) => Type::number(Kind::Float, ir::Type::F64),
            (Op::TypeVector, &[element, lanes]) => {
                ensure!(matches!(lanes, 2..=4 | 8 | 16), "a vector has 2, 3, 4, 8 or 16 components, not {lanes}");
                let element = self.ty(element)?;
                ensure!(element.odd_bits.is_none(), "the integers of a vector have 8, 16, 32 or 64 bits");
                match element.shape {
                    Shape::Number(kind, ty) if !ty.is_vector() => Type::number(kind, ty.with_lanes(lanes as u8)),
                    _ => bail!("the components of a vector must be scalars"),
                }
            }
            _ => bail!("OpenCL has no such type of {} bits", it.word(1)?),
        })
    }
}
