//! The checked form of a unit: typed trees in an arena, and the tables of functions and variables.

use cranelift_entity::{PrimaryMap, entity_impl};
use davit_ir::{Inlining, Linkage, Op, Span, Unroll};

use crate::symbol::Symbol;
use crate::types::{Signature, Type, VOLATILE};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct FunctionId(u32);
entity_impl!(FunctionId);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct GlobalId(u32);
entity_impl!(GlobalId);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct LocalId(u32);
entity_impl!(LocalId);

/// A target of `goto`, `case`, `break` or `continue`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Label(u32);
entity_impl!(Label);

pub type Expr<'a> = &'a Node<'a>;

#[derive(Clone, Copy)]
pub struct Node<'a> {
    pub kind: Kind<'a>,
    pub ty: Type<'a>,
    pub span: Span,
}

/// What an expression does. Operands are values unless they are said to be places.
#[derive(Clone, Copy)]
pub enum Kind<'a> {
    /// These bits in every lane.
    Const(u64),
    /// A scalar constant to which clang gives 128 bits and a sign. See `check/long_long.rs`.
    LongLong(u64),
    /// A constant vector.
    Lanes(&'a [u64]),
    /// An instruction of the IR.
    Op(Op, &'a [Expr<'a>]),
    /// The same, but the last operand is evaluated first.
    OpLastFirst(Op, &'a [Expr<'a>]),
    /// The lanes of scalars and vectors, in a row.
    Concat(&'a [Expr<'a>]),
    Call(FunctionId, &'a [Expr<'a>]),
    /// Calls a function of scalars for each lane.
    Map(FunctionId, &'a [Expr<'a>]),
    /// Of two `bool`s. The second is evaluated only if the first does not decide.
    And(Expr<'a>, Expr<'a>),
    Or(Expr<'a>, Expr<'a>),
    /// A `bool`, and the two values of which it chooses one to evaluate.
    Choice(Expr<'a>, Expr<'a>, Expr<'a>),
    Comma(Expr<'a>, Expr<'a>),
    /// A statement expression.
    After(&'a Stmt<'a>, Expr<'a>),
    /// Of a place.
    Load(Expr<'a>),
    /// Of a variable or a literal.
    Address(Expr<'a>),
    /// Stores a value in a place. The value may use `Current`, whose value is the result if `gives_old`.
    Assign {
        place: Expr<'a>,
        value: Expr<'a>,
        gives_old: bool,
    },
    /// What the place of the nearest enclosing assignment holds.
    Current,

    // Places.
    Local(LocalId),
    Global(GlobalId),
    /// A private object with no name.
    Literal(&'a Init<'a>),
    Deref(Expr<'a>),
    /// A part of a place or of an aggregate value, at an offset in bytes.
    Part(Expr<'a>, Expr<'a>),
    /// Lanes of a vector; a place if that is. Lane 3 of three reads as anything, and is not written.
    Swizzle(Expr<'a>, &'a [u8]),
}

impl<'a> Node<'a> {
    pub fn is_place(&self) -> bool {
        match self.kind {
            Kind::Local(_) | Kind::Global(_) | Kind::Literal(_) | Kind::Deref(_) | Kind::Part(..) => true,
            Kind::Swizzle(vector, _) => vector.is_place(),
            _ => false,
        }
    }

    /// The variable, pointer target or value of which a place is a part.
    pub fn root(&'a self) -> Expr<'a> {
        let mut root = self;
        while let Kind::Part(whole, _) | Kind::Swizzle(whole, _) = root.kind {
            root = whole;
        }
        root
    }

    /// Whether evaluating it twice might differ from evaluating it once.
    pub fn may_have_effects(&'a self) -> bool {
        let mut pending = vec![self];
        while let Some(expr) = pending.pop() {
            match expr.kind {
                Kind::Call(..) | Kind::Map(..) | Kind::After(..) | Kind::Assign { .. } | Kind::Current => return true,
                Kind::Load(place) if place.ty.has(VOLATILE) => return true,
                Kind::Op(op, _) | Kind::OpLastFirst(op, _) if !op.is_pure() => return true,
                Kind::Op(_, operands) | Kind::OpLastFirst(_, operands) | Kind::Concat(operands) => {
                    pending.extend(operands)
                }
                Kind::And(a, b) | Kind::Or(a, b) | Kind::Comma(a, b) | Kind::Part(a, b) => pending.extend([a, b]),
                Kind::Choice(condition, yes, no) => pending.extend([condition, yes, no]),
                Kind::Load(a) | Kind::Address(a) | Kind::Deref(a) | Kind::Swizzle(a, _) => pending.push(a),
                Kind::Literal(init) => pending.extend(init.entries.iter().map(|&(_, value)| value)),
                Kind::Const(_) | Kind::LongLong(_) | Kind::Lanes(_) | Kind::Local(_) | Kind::Global(_) => {}
            }
        }
        false
    }

    /// The bits of a constant that is the same in every lane.
    pub fn bits(&self) -> Option<u64> {
        if let Kind::Const(bits) | Kind::LongLong(bits) = self.kind { Some(bits) } else { None }
    }

    /// The bits of a lane of a constant.
    pub fn lane(&self, index: usize) -> Option<u64> {
        match self.kind {
            Kind::Const(bits) | Kind::LongLong(bits) => Some(bits),
            Kind::Lanes(lanes) => Some(lanes.get(index).copied().unwrap_or(0)),
            _ => None,
        }
    }

    pub fn is_constant(&self) -> bool {
        self.lane(0).is_some()
    }

    /// Writes a constant as memory holds it, and gives false for any other expression.
    pub fn write_constant(&self, memory: &mut Vec<u8>, offset: u64) -> bool {
        let (ty, offset) = (self.ty.lower(), offset as usize);
        if !self.is_constant() {
            return false;
        }
        let (size, end) = (ty.elem.bytes() as usize, offset + ty.bytes() as usize);
        memory.resize(memory.len().max(end), 0);
        for (index, bytes) in memory[offset..end].chunks_exact_mut(size).enumerate() {
            bytes.copy_from_slice(&self.lane(index).unwrap_or(0).to_le_bytes()[..size]);
        }
        true
    }
}

/// A value, and the offset of the part of an object that it initialises.
pub type Entry<'a> = (u64, Expr<'a>);

/// The initialiser of a private object.
pub struct Init<'a> {
    pub local: LocalId,
    pub entries: &'a [Entry<'a>],
    /// The entries leave gaps, which must read as zero.
    pub has_gaps: bool,
    pub span: Span,
}

#[derive(Clone, Copy)]
pub enum Stmt<'a> {
    Expr(Expr<'a>),
    Init(&'a Init<'a>),
    Block(&'a [Stmt<'a>]),
    /// The arms of a chain of `else if`, and the last `else`.
    If(&'a [(Expr<'a>, Stmt<'a>)], &'a Stmt<'a>),
    Loop(&'a Loop<'a>),
    Switch(&'a Switch<'a>),
    Label(Label),
    Goto(Label),
    Return(Option<Expr<'a>>),
    /// Instructions for some other machine. They are an error only in a function that is needed.
    Assembly(Span),
    /// Where a debugger may stop, in the scope of this number.
    Stop(u32, Span),
}

impl Stmt<'_> {
    pub const EMPTY: Self = Self::Block(&[]);
}

pub struct Loop<'a> {
    pub condition: Expr<'a>,
    /// False for `do`.
    pub tests_first: bool,
    pub body: Stmt<'a>,
    pub step: Stmt<'a>,
    pub next: Label,
    pub end: Label,
    pub unroll: Unroll,
}

/// The values from `low` to `high`, as numbers.
#[derive(Clone, Copy)]
pub struct Case {
    pub low: i128,
    pub high: i128,
    pub label: Label,
    pub span: Span,
}

pub struct Switch<'a> {
    pub value: Expr<'a>,
    /// In ascending order.
    pub cases: &'a [Case],
    pub default: Label,
    pub body: Stmt<'a>,
    pub end: Label,
}

/// A parameter, or a variable in private memory.
#[derive(Clone, Copy)]
pub struct Local<'a> {
    pub name: Symbol,
    pub ty: Type<'a>,
    /// Its address is taken, or a part's.
    pub is_addressed: bool,
    /// It, or a part, is assigned to.
    pub is_assigned: bool,
    /// The value of a `const` variable with a constant initialiser.
    pub constant: Option<Expr<'a>>,
    /// The number of its scope, if a debugger is to see it.
    pub scope: u32,
}

pub struct Body<'a> {
    /// The parameters come first.
    pub locals: PrimaryMap<LocalId, Local<'a>>,
    pub statement: Stmt<'a>,
}

/// A variable in global, constant or local memory, or a string literal.
pub struct Global<'a> {
    pub name: Symbol,
    pub ty: Type<'a>,
    /// `Import` until it is defined.
    pub linkage: Linkage,
    pub data: Option<Data>,
}

/// An initial value, as in [`davit_ir::Object`].
#[derive(Default)]
pub struct Data {
    pub bytes: Vec<u8>,
    pub relocations: Vec<(u64, GlobalId)>,
}

/// What the attributes of a kernel say.
#[derive(Clone, Default)]
pub struct KernelAttributes {
    pub required_group: Option<[u64; 3]>,
    pub sub_group_size: Option<u8>,
    pub hinted_vector_bytes: u32,
    /// Each as `CL_KERNEL_ATTRIBUTES` shows it.
    pub written: Vec<String>,
}

pub struct Function<'a> {
    pub name: Symbol,
    pub signature: &'a Signature<'a>,
    pub span: Span,
    /// What it will be once it is defined.
    pub linkage: Linkage,
    pub inlining: Inlining,
    pub is_overloadable: bool,
    pub kernel: Option<KernelAttributes>,
    pub body: Option<Body<'a>>,
    /// The definition of a built-in function, which is parsed only if it is needed.
    pub library: Option<Library>,
}

pub enum Library {
    Overload(davit_builtins::Overload),
    Text(String),
}
