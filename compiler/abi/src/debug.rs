//! What a debugger or a profiler is told of some code. None of it is made unless it is asked for, or kept in the cache.

use davit_ir::notes::{NoteId, Point, ScopeId};
use davit_ir::{Native, Op, Span};

/// `(copy, stop)`: the work-item that has this copy of private memory has come to the [`Stop`] of this constant index.
/// It looks like the call of a helper, so work-items in lockstep make it in turn. The back end makes no call.
pub const STOP: Op = Op::Native(Native { index: 0x8000, pure: false });
/// `(bits)`: likewise, the function is about to return these, which a debugger expects in a register.
pub const RESULT: Op = Op::Native(Native { index: 0x8001, pure: false });

/// How much is told.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Detail {
    #[default]
    Nothing,
    /// The source line of each instruction, and how to unwind. The code is the same.
    Lines,
    /// Statements, calls and variables too. The code is not optimised.
    Steps,
}

/// A place at which a work-item starts a statement, or goes on with one.
#[derive(Clone, Copy, Debug)]
pub struct Stop {
    /// An index of [`Steps::calls`].
    pub call: usize,
    pub point: Point,
    pub kind: StopKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StopKind {
    /// The first statement of a function.
    First,
    Statement,
    /// After a call or a barrier.
    Resume,
}

/// One copy of a function of the source: on its own, or inlined.
#[derive(Clone, Debug)]
pub struct SourceCall {
    pub function: ScopeId,
    /// If it was inlined: the index of the caller, and the place there.
    pub caller: Option<(usize, Point)>,
    pub variables: Vec<(NoteId, Location)>,
}

/// Where a variable lies.
#[derive(Clone, Copy, Debug, Default)]
pub struct Location {
    pub area: Area,
    pub offset: i64,
    /// What lies there is the variable's address.
    pub is_indirect: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub enum Area {
    /// From the launch context, with this many bytes from one copy of private memory to the next.
    Private(u64),
    /// From the launch context.
    #[default]
    Context,
    /// From the program's data.
    Data,
}

/// How code that can be stepped through follows its source.
#[derive(Clone, Debug, Default)]
pub struct Steps {
    pub stops: Vec<Stop>,
    pub calls: Vec<SourceCall>,
    /// Of an `I32` that holds the work-item's linear local id.
    pub position: Location,
    /// How many copies of private memory there are.
    pub copies: u32,
    /// Whether functions leave their results where a debugger looks.
    pub shows_results: bool,
}

/// What some instructions belong to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    /// In optimised code.
    Line(Span),
    /// They are the [`Stop`] of this index.
    Stop(usize),
    /// They follow it.
    After(usize),
}

/// How to find the caller, from some instruction on. Registers have DWARF's numbers.
#[derive(Clone, Copy, Debug)]
pub enum Unwinding {
    /// The caller's stack pointer is this register plus so many bytes.
    Frame(u16, u32),
    /// It is the word at `at` on the stack, plus so many bytes.
    FrameInMemory { at: u32, plus: u32 },
    /// A register is saved this far below it.
    Saved(u16, u32),
    /// The frame is gone, and the next instruction returns.
    Returning,
    /// The rules from before that hold again.
    AsBefore,
}

/// What is told of one function's instructions. Offsets are from its start, in ascending order.
#[derive(Clone, Debug, Default)]
pub struct FunctionMap {
    pub rows: Vec<(u32, Owner)>,
    pub unwinding: Vec<(u32, Unwinding)>,
    /// With [`Detail::Steps`], the function keeps the launch context, and after it the copy of private memory that it
    /// last stopped with, this far below its frame pointer.
    pub anchor: u32,
}
