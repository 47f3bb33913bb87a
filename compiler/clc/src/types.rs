//! The types of OpenCL C: their layout, their names, and their types in the IR.

use std::cell::Cell;
use std::fmt;

pub use davit_builtins::Elem;
use davit_ir::{ImageAccess, ImageKind, Scalar};

use crate::symbol::{Symbol, Symbols};
use crate::tree::{FunctionId, GlobalId};

/// The scalar types by name, in the order of their ranks.
const ELEMS: [(&str, Elem); 12] = [
    ("bool", Elem::Bool),
    ("char", Elem::Char),
    ("uchar", Elem::UChar),
    ("short", Elem::Short),
    ("ushort", Elem::UShort),
    ("int", Elem::Int),
    ("uint", Elem::UInt),
    ("long", Elem::Long),
    ("ulong", Elem::ULong),
    ("half", Elem::Half),
    ("float", Elem::Float),
    ("double", Elem::Double),
];

const IMAGES: [(&str, ImageKind); 12] = [
    ("image1d_t", ImageKind::D1),
    ("image1d_buffer_t", ImageKind::D1Buffer),
    ("image1d_array_t", ImageKind::D1Array),
    ("image2d_t", ImageKind::D2),
    ("image2d_array_t", ImageKind::D2Array),
    ("image2d_depth_t", ImageKind::D2Depth),
    ("image2d_array_depth_t", ImageKind::D2ArrayDepth),
    ("image3d_t", ImageKind::D3),
    ("image2d_msaa_t", ImageKind::D2Msaa),
    ("image2d_array_msaa_t", ImageKind::D2ArrayMsaa),
    ("image2d_msaa_depth_t", ImageKind::D2MsaaDepth),
    ("image2d_array_msaa_depth_t", ImageKind::D2ArrayMsaaDepth),
];

/// What the front end asks of a scalar type.
pub trait ElemExt: Copy {
    /// Each type converts to those of greater rank, in the usual arithmetic conversions.
    fn rank(self) -> u8;
    fn name(self) -> &'static str;
    fn scalar(self) -> Scalar;
    fn is_floating(self) -> bool;
    /// Of an integer type.
    fn has_sign(self) -> bool;
    /// After the integer promotions.
    fn promoted(self) -> Self;
    /// The signed integer type of the same size.
    fn as_signed(self) -> Self;
    fn as_unsigned(self) -> Self;
}

impl ElemExt for Elem {
    fn rank(self) -> u8 {
        self as u8
    }

    fn name(self) -> &'static str {
        ELEMS[usize::from(self.rank())].0
    }

    fn scalar(self) -> Scalar {
        match self {
            Self::Bool => Scalar::Bool,
            Self::Char | Self::UChar => Scalar::I8,
            Self::Short | Self::UShort | Self::Half => Scalar::I16,
            Self::Int | Self::UInt => Scalar::I32,
            Self::Long | Self::ULong => Scalar::I64,
            Self::Float => Scalar::F32,
            Self::Double => Scalar::F64,
        }
    }

    fn is_floating(self) -> bool {
        matches!(self, Self::Half | Self::Float | Self::Double)
    }

    fn has_sign(self) -> bool {
        matches!(self, Self::Char | Self::Short | Self::Int | Self::Long)
    }

    fn promoted(self) -> Self {
        if self.rank() < Self::Int.rank() { Self::Int } else { self }
    }

    fn as_signed(self) -> Self {
        match self.scalar().bytes() {
            1 => Self::Char,
            2 => Self::Short,
            4 => Self::Int,
            _ => Self::Long,
        }
    }

    fn as_unsigned(self) -> Self {
        ELEMS[usize::from(self.as_signed().rank()) + 1].1
    }
}

/// An address space as a type names it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Space {
    /// None was written. What a pointer points to, and every place, has another.
    #[default]
    Unstated,
    Private,
    Local,
    Global,
    Constant,
    Generic,
}

impl Space {
    /// Whether a pointer into `other` converts to a pointer into this one.
    pub fn contains(self, other: Self) -> bool {
        self == other || self == Self::Generic && other != Self::Constant
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Unstated | Self::Private => "private",
            Self::Local => "local",
            Self::Global => "global",
            Self::Constant => "constant",
            Self::Generic => "generic",
        }
    }

    pub fn lower(self) -> davit_ir::Space {
        match self {
            Self::Local => davit_ir::Space::Local,
            Self::Global => davit_ir::Space::Global,
            Self::Constant => davit_ir::Space::Constant,
            Self::Unstated | Self::Private | Self::Generic => davit_ir::Space::Private,
        }
    }
}

pub const CONST: u8 = 1;
pub const VOLATILE: u8 = 2;
pub const RESTRICT: u8 = 4;

/// A type without its qualifiers. An enumeration is its integer type.
#[derive(Clone, Copy)]
pub enum Shape<'a> {
    Void,
    /// A scalar (one lane) or a vector. Vectors of `bool` are the checker's own, for masks.
    Value(Elem, u8),
    Atomic(Elem),
    Pointer(&'a Type<'a>),
    Array(&'a Array<'a>),
    Record(&'a Record<'a>),
    Function(&'a Signature<'a>),
    Image(ImageKind, ImageAccess),
    Sampler,
    Event,
    /// With the type of its packets.
    Pipe(&'a Type<'a>, ImageAccess),
    Handle(Handle),
    /// A block as a declarator names it. A variable has the type of its initialiser instead, which is a [`Record`].
    Block(&'a Signature<'a>),
}

/// A number by which code names something of the runtime's.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Handle {
    Queue,
    Event,
    Reservation,
}

impl Handle {
    pub const ALL: [Self; 3] = [Self::Queue, Self::Event, Self::Reservation];

    pub fn name(self) -> &'static str {
        match self {
            Self::Queue => "queue_t",
            Self::Event => "clk_event_t",
            Self::Reservation => "reserve_id_t",
        }
    }
}

/// A block literal. Each has a type of its own, a struct of what it captures, so a call knows what it calls.
pub struct Closure<'a> {
    /// It takes the struct's address before the block's own parameters.
    pub function: FunctionId,
    pub signature: &'a Signature<'a>,
    /// The constant by whose address it is enqueued.
    pub tag: GlobalId,
}

/// The qualifiers of the elements are kept on the array's type.
pub struct Array<'a> {
    pub element: Type<'a>,
    pub length: Option<u64>,
    pub stride: u64,
    pub align: u64,
    /// What its size is rounded up to a multiple of.
    pub granule: u64,
}

/// A struct or a union.
pub struct Record<'a> {
    pub is_union: bool,
    pub tag: Symbol,
    /// Absent until the definition has ended.
    pub layout: Cell<Option<Layout<'a>>>,
    /// What the attributes of its declarations so far say.
    pub is_packed: Cell<bool>,
    pub aligned: Cell<u64>,
    pub closure: Option<Closure<'a>>,
}

impl Record<'_> {
    /// One that is not defined yet.
    pub fn new(is_union: bool, tag: Symbol) -> Self {
        let (layout, is_packed, aligned) = Default::default();
        Self { is_union, tag, layout, is_packed, aligned, closure: None }
    }
}

#[derive(Clone, Copy)]
pub struct Layout<'a> {
    pub fields: &'a [Field<'a>],
    pub bytes: u64,
    pub align: u64,
    /// Some member is volatile, at any depth.
    pub has_volatile: bool,
}

#[derive(Clone, Copy)]
pub struct Field<'a> {
    /// None for an anonymous struct or union.
    pub name: Symbol,
    pub ty: Type<'a>,
    pub offset: u64,
}

pub struct Signature<'a> {
    pub result: Type<'a>,
    pub parameters: &'a [Parameter<'a>],
    pub is_variadic: bool,
}

#[derive(Clone, Copy)]
pub struct Parameter<'a> {
    pub name: Symbol,
    pub ty: Type<'a>,
    pub span: davit_ir::Span,
}

impl Signature<'_> {
    pub fn has_parameters_of(&self, other: &Self) -> bool {
        self.parameters.len() == other.parameters.len()
            && self.parameters.iter().zip(other.parameters).all(|(a, b)| a.ty.is_like(b.ty))
    }
}

#[derive(Clone, Copy)]
pub struct Type<'a> {
    pub shape: Shape<'a>,
    pub qualifiers: u8,
    pub space: Space,
    /// One more than the logarithm of the alignment that a typedef asks for; else 0.
    pub aligned: u8,
    /// Likewise for the variable or member that has this type. Its value, and pointers to it, do not inherit that.
    pub place_aligned: u8,
    /// It is a vector made with `vector_size`, a cast to which keeps the bits.
    pub is_gnu_vector: bool,
    /// The name that it was written with: a typedef's, or `enum tag`.
    pub alias: Symbol,
}

impl<'a> Type<'a> {
    pub const VOID: Self = Self::of(Shape::Void);
    pub const BOOL: Self = Self::value(Elem::Bool, 1);
    pub const CHAR: Self = Self::value(Elem::Char, 1);
    pub const INT: Self = Self::value(Elem::Int, 1);
    pub const UINT: Self = Self::value(Elem::UInt, 1);
    pub const LONG: Self = Self::value(Elem::Long, 1);
    pub const ULONG: Self = Self::value(Elem::ULong, 1);
    pub const QUEUE: Self = Self::of(Shape::Handle(Handle::Queue));
    pub const EVENT: Self = Self::of(Shape::Handle(Handle::Event));
    pub const RESERVATION: Self = Self::of(Shape::Handle(Handle::Reservation));

    pub const fn of(shape: Shape<'a>) -> Self {
        let (space, alias) = (Space::Unstated, Symbol::NONE);
        Self { shape, qualifiers: 0, space, aligned: 0, place_aligned: 0, is_gnu_vector: false, alias }
    }

    pub const fn value(elem: Elem, lanes: u8) -> Self {
        Self::of(Shape::Value(elem, lanes))
    }

    /// The type for which a predefined name of the language stands, such as `uint`, `float4` or `image2d_t`.
    pub fn named(name: &str) -> Option<Self> {
        let stem = name.trim_end_matches(|letter: char| letter.is_ascii_digit());
        if let Some(&(_, elem)) = ELEMS[1..].iter().find(|it| it.0 == stem) {
            let lanes = ["", "2", "3", "4", "8", "16"].iter().position(|&it| it == &name[stem.len()..])?;
            return Some(Self::value(elem, [1, 2, 3, 4, 8, 16][lanes]));
        }
        Some(Self::of(match name {
            "size_t" | "uintptr_t" => Shape::Value(Elem::ULong, 1),
            "ptrdiff_t" | "intptr_t" => Shape::Value(Elem::Long, 1),
            "sampler_t" => Shape::Sampler,
            "event_t" => Shape::Event,
            "atomic_size_t" | "atomic_uintptr_t" => Shape::Atomic(Elem::ULong),
            "atomic_ptrdiff_t" | "atomic_intptr_t" => Shape::Atomic(Elem::Long),
            _ => match name.strip_prefix("atomic_") {
                Some(stem) => Shape::Atomic(ELEMS[Elem::Int.rank().into()..].iter().find(|it| it.0 == stem)?.1),
                None => Shape::Image(IMAGES.iter().find(|it| it.0 == name)?.1, ImageAccess::ReadOnly),
            },
        }))
    }

    pub fn unqualified(self) -> Self {
        Self { qualifiers: 0, space: Space::Unstated, place_aligned: 0, ..self }
    }

    /// As a typedef aligns it. 0 leaves it as it is.
    pub fn aligned_to(self, bytes: u64) -> Self {
        Self { aligned: bytes.checked_ilog2().map_or(self.aligned, |power| power as u8 + 1), ..self }
    }

    /// As the declaration of a variable or a member aligns it. 0 leaves it as it is.
    pub fn placed_at(self, bytes: u64) -> Self {
        Self { place_aligned: bytes.checked_ilog2().map_or(self.place_aligned, |power| power as u8 + 1), ..self }
    }

    pub fn in_space(self, space: Space) -> Self {
        Self { space, ..self }
    }

    /// The type of a part of a place of type `whole`.
    pub fn within(self, whole: Self) -> Self {
        Self { qualifiers: self.qualifiers | whole.qualifiers, space: whole.space, ..self }
    }

    pub fn has(self, qualifier: u8) -> bool {
        self.qualifiers & qualifier != 0
    }

    /// The element type and the lanes of a scalar or a vector.
    pub fn arithmetic(self) -> Option<(Elem, u8)> {
        if let Shape::Value(elem, lanes) = self.shape { Some((elem, lanes)) } else { None }
    }

    pub fn vector(self) -> Option<(Elem, u8)> {
        self.arithmetic().filter(|&(_, lanes)| lanes > 1)
    }

    /// A scalar integer type.
    pub fn integer(self) -> Option<Elem> {
        self.arithmetic().filter(|&(elem, lanes)| lanes == 1 && !elem.is_floating()).map(|(elem, _)| elem)
    }

    pub fn pointee(self) -> Option<Self> {
        if let Shape::Pointer(pointee) = self.shape { Some(*pointee) } else { None }
    }

    pub fn array(self) -> Option<&'a Array<'a>> {
        if let Shape::Array(array) = self.shape { Some(array) } else { None }
    }

    pub fn closure(self) -> Option<&'a Closure<'a>> {
        if let Shape::Record(record) = self.shape { record.closure.as_ref() } else { None }
    }

    /// Whether only a parameter, or for a sampler a variable, can have it.
    pub fn is_resource(self) -> bool {
        matches!(self.shape, Shape::Image(..) | Shape::Sampler | Shape::Pipe(..))
    }

    pub fn is_void(self) -> bool {
        matches!(self.shape, Shape::Void)
    }

    pub fn is_bool(self) -> bool {
        matches!(self.shape, Shape::Value(Elem::Bool, _))
    }

    pub fn is_aggregate(self) -> bool {
        matches!(self.shape, Shape::Array(_) | Shape::Record(_))
    }

    /// Whether it is volatile, or any part of it is.
    pub fn has_volatile(mut self) -> bool {
        while let Shape::Array(array) = self.shape {
            self = array.element.within(self);
        }
        let Shape::Record(record) = self.shape else { return self.has(VOLATILE) };
        self.has(VOLATILE) || record.layout.get().is_some_and(|layout| layout.has_volatile)
    }

    /// `None` for an incomplete type or a function.
    pub fn size(self) -> Option<u64> {
        match self.shape {
            Shape::Void | Shape::Function(_) | Shape::Block(_) => None,
            Shape::Array(array) => array.length.map(|length| (length * array.stride).next_multiple_of(array.granule)),
            Shape::Record(record) => record.layout.get().map(|layout| layout.bytes),
            _ => Some(u64::from(self.lower().bytes().next_power_of_two())),
        }
    }

    pub fn align(self) -> u64 {
        match self.shape {
            _ if self.aligned != 0 => 1 << (self.aligned - 1),
            Shape::Array(array) => array.align,
            Shape::Record(record) => record.layout.get().map_or(1, |layout| layout.align),
            _ => self.size().unwrap_or(1),
        }
    }

    /// What the declaration of the variable or member that has this type asks for, or else the type's own.
    pub fn place_align(self) -> u64 {
        if self.place_aligned == 0 { self.align() } else { 1 << (self.place_aligned - 1) }
    }

    /// The alignment to give an object, which suits every name of its type.
    pub fn storage_align(self) -> u32 {
        self.place_align().max(self.align()).max(Self::of(self.shape).align()) as u32
    }

    /// The type of a value in the IR. That of an aggregate is its address.
    pub fn lower(self) -> davit_ir::Type {
        match self.shape {
            Shape::Void => davit_ir::Type::VOID,
            Shape::Value(elem, lanes) => davit_ir::Type::new(elem.scalar(), lanes),
            Shape::Atomic(elem) => elem.scalar().into(),
            Shape::Sampler => davit_ir::Type::I32,
            Shape::Event | Shape::Handle(_) => davit_ir::Type::I64,
            _ => davit_ir::Type::PTR,
        }
    }

    /// Whether the types are compatible, their own qualifiers aside.
    pub fn is_like(mut self, mut other: Self) -> bool {
        loop {
            (self, other) = match (self.shape, other.shape) {
                (Shape::Value(a, m), Shape::Value(b, n)) => return a == b && m == n,
                (Shape::Pointer(a), Shape::Pointer(b)) if std::ptr::eq(a, b) => return true,
                (Shape::Pointer(a), Shape::Pointer(b)) if a.is_qualified_like(*b) => (*a, *b),
                (Shape::Array(a), Shape::Array(b)) if a.length.zip(b.length).is_none_or(|(m, n)| m == n) => {
                    (a.element, b.element)
                }
                (Shape::Record(a), Shape::Record(b)) => return std::ptr::eq(a, b),
                (Shape::Function(a), Shape::Function(b)) | (Shape::Block(a), Shape::Block(b))
                    if a.has_parameters_of(b) =>
                {
                    (a.result, b.result)
                }
                (Shape::Pipe(a, m), Shape::Pipe(b, n)) if m == n => (*a, *b),
                (Shape::Handle(a), Shape::Handle(b)) => return a == b,
                (Shape::Atomic(a), Shape::Atomic(b)) => return a == b,
                (Shape::Image(a, m), Shape::Image(b, n)) => return a == b && m == n,
                (Shape::Void, Shape::Void) | (Shape::Sampler, Shape::Sampler) | (Shape::Event, Shape::Event) => {
                    return true;
                }
                _ => return false,
            };
        }
    }

    pub fn is_qualified_like(self, other: Self) -> bool {
        (self.qualifiers ^ other.qualifiers) & !RESTRICT == 0 && self.space == other.space
    }

    pub fn display(self, symbols: &Symbols, style: Style) -> String {
        Written { ty: self, symbols, style, depth: 0 }.to_string()
    }
}

/// How a type is written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    /// For diagnostics: with qualifiers, and typedef names.
    Message,
    /// For `CL_KERNEL_ARG_TYPE_NAME`: with typedef names alone.
    Argument,
    /// To tell overloads apart between units: with qualifiers alone.
    Link,
}

struct Written<'a, 's> {
    ty: Type<'a>,
    symbols: &'s Symbols,
    style: Style,
    depth: u32,
}

fn qualifier(access: ImageAccess) -> &'static str {
    match access {
        ImageAccess::ReadOnly => "__read_only",
        ImageAccess::WriteOnly => "__write_only",
        ImageAccess::ReadWrite => "__read_write",
    }
}

impl fmt::Display for Written<'_, '_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { ty, symbols, style, depth } = *self;
        let inner = |ty| Self { ty, symbols, style, depth: depth + 1 };
        let is_plain = style == Style::Argument;
        let mut qualifiers = String::new();
        if !is_plain && !matches!(ty.space, Space::Unstated | Space::Private) {
            qualifiers = format!("__{} ", ty.space.name());
        }
        for (bit, word) in [(CONST, "const "), (VOLATILE, "volatile ")] {
            qualifiers += if ty.has(bit) && !is_plain { word } else { "" };
        }
        match ty.shape {
            _ if depth > 32 => write!(f, "..."),
            Shape::Image(kind, access) if !is_plain => write!(f, "{} {}", qualifier(access), IMAGES[kind as usize].0),
            Shape::Pipe(&packet, _) if is_plain => write!(f, "{}", inner(packet)),
            Shape::Pipe(&packet, access) => write!(f, "{} pipe {}", qualifier(access), inner(packet)),
            _ if !ty.alias.is_none() && style != Style::Link => write!(f, "{qualifiers}{}", &symbols[ty.alias]),
            Shape::Pointer(&to) if is_plain => write!(f, "{}*", inner(to)),
            Shape::Pointer(&to) => write!(f, "{} *{}", inner(to), qualifiers.trim_end()),
            Shape::Array(array) => {
                let length = array.length.map(|length| length.to_string()).unwrap_or_default();
                write!(f, "{}[{length}]", inner(array.element.within(ty)))
            }
            Shape::Function(signature)
            | Shape::Block(signature)
            | Shape::Record(&Record { closure: Some(Closure { signature, .. }), .. }) => {
                let parameters: Vec<_> = signature.parameters.iter().map(|it| inner(it.ty).to_string()).collect();
                let caret = if let Shape::Function(_) = ty.shape { "" } else { "(^)" };
                write!(f, "{} {caret}({})", inner(signature.result), parameters.join(", "))
            }
            Shape::Record(record) => {
                let tag = if record.tag.is_none() { "(unnamed)" } else { &symbols[record.tag] };
                write!(f, "{qualifiers}{} {tag}", if record.is_union { "union" } else { "struct" })
            }
            Shape::Value(elem, 1) => write!(f, "{qualifiers}{}", elem.name()),
            Shape::Value(elem, lanes) => write!(f, "{qualifiers}{}{lanes}", elem.name()),
            Shape::Atomic(elem) => write!(f, "{qualifiers}atomic_{}", elem.name()),
            Shape::Image(kind, _) => write!(f, "{}", IMAGES[kind as usize].0),
            Shape::Void => write!(f, "{qualifiers}void"),
            Shape::Sampler => write!(f, "sampler_t"),
            Shape::Event => write!(f, "event_t"),
            Shape::Handle(handle) => write!(f, "{qualifiers}{}", handle.name()),
        }
    }
}
