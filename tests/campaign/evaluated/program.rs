//! A generated program, with its launch and its inputs. Variables and views are numbered through the whole program.

use davit_tests::case::{Argument, Buffer, Launch};

use crate::evaluated::value::Ty;

#[derive(Clone, Debug, PartialEq)]
pub enum Op {
    /// These bits in every lane.
    Const(u64),
    Var(usize),
    /// A work-item function, and its dimension.
    Query(&'static str, usize),
    /// `[index]`. Under another type than the view's, it is a `vload` or goes through a cast pointer.
    Load(usize),
    /// An operator or a function of [`Elem::apply`].
    Apply(&'static str),
    Compare(&'static str),
    /// `&&` or `||` of two scalars, or `!` of one.
    Logical(&'static str),
    /// `[condition, yes, no]`.
    Choice,
    Convert {
        saturates: bool,
    },
    Reinterpret,
    Swizzle(Vec<usize>),
    /// A vector of the operands' lanes, or of one scalar in all.
    Build,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Expr {
    pub op: Op,
    pub ty: Ty,
    pub operands: Vec<Expr>,
}

impl Expr {
    pub fn new<const N: usize>(op: Op, ty: Ty, operands: [Self; N]) -> Self {
        Self { op, ty, operands: operands.into() }
    }

    pub fn number(ty: Ty, number: impl TryInto<i128>) -> Self {
        Self::new(Op::Const(ty.elem.of_integer(number.try_into().unwrap_or(0))), ty, [])
    }

    /// C promotes narrow scalars, and the tree says so.
    pub fn apply(self, name: &'static str, other: Self) -> Self {
        let ty = self.ty;
        let wide = if ty.lanes == 1 && ty.bytes() < 4 { Ty::INT } else { ty };
        Self::new(Op::Apply(name), wide, [self.to(wide), other.to(wide)]).to(ty)
    }

    pub fn with(self, name: &'static str, number: impl TryInto<i128>) -> Self {
        let number = Self::number(self.ty, number);
        self.apply(name, number)
    }

    pub fn compare(self, operator: &'static str, other: Self) -> Self {
        let ty = self.ty;
        Self::new(Op::Compare(operator), ty.truth(), [self, other.to(ty)])
    }

    pub fn to(self, ty: Ty) -> Self {
        let saturates = self.ty.elem.is_float() && !ty.elem.is_float();
        if self.ty == ty { self } else { Self::new(Op::Convert { saturates }, ty, [self]) }
    }
}

/// What a statement does. Square brackets list its expressions, and braces its blocks.
#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    /// `[value]` to a variable, or to one of its lanes.
    Assign(usize, Option<usize>),
    /// `[index, value]`.
    Store(usize),
    /// `[index, value]`, with an operation whose order does not matter.
    Atomic(usize, &'static str),
    /// `[condition, offset, offset]`: points the first view into the second, or else the third.
    Point([usize; 3]),
    /// Assigns the struct around the second view to that around the first.
    Copy([usize; 2]),
    /// `[arguments..]`.
    Call {
        function: usize,
        result: usize,
        views: Vec<usize>,
    },
    /// `[condition] {yes, no}`.
    If,
    /// `[first value, condition, next value] {body}`.
    Loop {
        counter: usize,
        tests_first: bool,
        pragma: &'static str,
    },
    /// `[value] {arms..}`, with the case of each arm; none for the default.
    Switch(Vec<Option<i32>>),
    Break,
    Continue,
    Goto(usize),
    Label(usize),
    /// `[value]`, or in the kernel `[]`.
    Return,
    Barrier,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Stmt {
    pub kind: Kind,
    pub exprs: Vec<Expr>,
    pub blocks: Vec<Vec<Stmt>>,
}

impl Stmt {
    pub fn new<const N: usize>(kind: Kind, exprs: [Expr; N]) -> Self {
        Self { kind, exprs: exprs.into(), blocks: Vec::new() }
    }

    pub fn around<const N: usize>(self, blocks: [Vec<Self>; N]) -> Self {
        Self { blocks: blocks.into(), ..self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Private,
    Local,
    Global,
    Constant,
}

/// Where a view's memory is.
#[derive(Clone, Debug, PartialEq)]
pub enum Home {
    /// A kernel's argument: the buffer of this index.
    Buffer(usize),
    /// Local memory, which the kernel declares or is given.
    Local { is_argument: bool },
    /// A table at program scope.
    Table(Vec<u8>),
    /// A private array, perhaps in a struct, which starts as zeros or as a copy of an argument.
    Array { is_boxed: bool },
    /// A pointer variable or parameter. A variable first points at this view.
    Pointer(usize),
}

/// A name that can be subscripted.
#[derive(Clone, Debug)]
pub struct View {
    pub ty: Ty,
    pub space: Space,
    /// How many elements it has at least.
    pub length: usize,
    pub home: Home,
}

#[derive(Clone, Debug, Default)]
pub struct Function {
    pub parameters: Vec<usize>,
    pub view_parameters: Vec<usize>,
    /// Its other variables, which start as zero, and its other views.
    pub variables: Vec<usize>,
    pub views: Vec<usize>,
    pub result: Option<Ty>,
    pub is_noinline: bool,
    pub body: Vec<Stmt>,
}

#[derive(Clone, Debug, Default)]
pub struct Program {
    pub variables: Vec<Ty>,
    pub views: Vec<View>,
    /// The first is the kernel, whose views outside private memory are known in all of them.
    pub functions: Vec<Function>,
    pub buffers: Vec<Buffer>,
    /// The values of the kernel's `parameters`.
    pub scalars: Vec<u64>,
    pub launch: Launch,
}

impl Program {
    /// The kernel's views, then its scalars.
    pub fn arguments(&self) -> Vec<Argument> {
        let kernel = &self.functions[0];
        let views = kernel.view_parameters.iter().map(|&view| &self.views[view]).map(|view| match view.home {
            Home::Buffer(index) => Argument::Buffer(index),
            _ => Argument::Local(view.length * view.ty.bytes()),
        });
        let scalars = kernel.parameters.iter().zip(&self.scalars);
        let scalars =
            scalars.map(|(&it, bits)| Argument::Value(bits.to_le_bytes()[..self.variables[it].bytes()].into()));
        views.chain(scalars).collect()
    }
}
