//! What a front end needs to know of a built-in function: its types, and how to lower a call.

/// A scalar type of OpenCL C. `size_t` is `ULong`, and `ptrdiff_t` is `Long`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Elem {
    Bool,
    Char,
    UChar,
    Short,
    UShort,
    Int,
    UInt,
    Long,
    ULong,
    Half,
    Float,
    Double,
}

/// The address spaces that a pointer parameter accepts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Spaces {
    Global,
    Local,
    Constant,
    Private,
    /// Global, local, private or generic.
    Writable,
    /// Those and constant.
    Any,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Image {
    D1,
    D1Buffer,
    D1Array,
    D2,
    D2Array,
    D2Depth,
    D2ArrayDepth,
    D3,
    D2Msaa,
    D2ArrayMsaa,
    D2MsaaDepth,
    D2ArrayMsaaDepth,
}

/// The access qualifiers that an image parameter accepts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Accesses {
    ReadOnly,
    /// `read_only` or `read_write`.
    Readable,
    /// `write_only` or `read_write`.
    Writable,
    Any,
}

/// The type of a parameter or a result.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Ty {
    Void,
    /// A scalar (one lane) or a vector.
    Value(Elem, u8),
    /// `atomic_int` and its kin.
    Atomic(Elem),
    /// A pointer to a `volatile` type is always accepted, and one to a `const` type if `is_const`.
    Pointer {
        to: Box<Ty>,
        spaces: Spaces,
        is_const: bool,
    },
    Image(Image, Accesses),
    Sampler,
    Event,
}

/// How a call is lowered once its arguments have been converted to the parameters' types.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Body {
    /// One operation of the IR, by its name there, on the arguments as they are, giving the result's type:
    /// - a binary or unary operation or a cast (`min_s`, `sqrt`, `to_half`), `fma` or `shuffle`;
    /// - `atomic.OP`, `explicit_atomic.OP`, `query.WHAT`, `image.FIELD`, `in_space.SPACE` (a `bool`);
    /// - `barrier` (the first argument has the flags; any others are ignored), `fence.ORDER`, `group_fence`, `trap.REASON`;
    /// - `sub_group_shuffle`, `sub_group_ballot` and `sub_group_ballot_high` (of a `bool`), `sub_group_barrier`;
    /// - `identity`: the first argument, under the result's type. It turns a sampler into its bits, for instance.
    Primitive(&'static str),
    /// The helper of this index in [`crate::native::NATIVES`].
    Native(usize),
    /// Calls, for each lane, the overload of the same name whose parameters are the scalars of these.
    PerLane,
    /// Calls the function that [`Overload::source`] defines. The number is private to the library.
    Source(u32),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Overload {
    pub params: Vec<Ty>,
    pub result: Ty,
    /// The first version of OpenCL C that has it, such as 120.
    pub since: u16,
    pub body: Body,
}

impl Overload {
    /// For a [`Body::Source`], the definition of one function with this signature, under any name.
    ///
    /// It is OpenCL C 3.0 with no directives, whose only macros are the library's [`crate::constant`]s and
    /// `__FAST_RELAXED_MATH__` (here always defined, as 0 or 1). Unqualified pointers are generic, access qualifiers
    /// are not checked, `a * b + c` is never contracted, `constant` and `local` variables may be declared in any
    /// block, and the user's own functions and macros are out of sight.
    pub fn source(&self, _name: &str) -> String {
        let Body::Source(row) = self.body else { return String::new() };
        crate::index::source(row).unwrap_or_default()
    }
}
