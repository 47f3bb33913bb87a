//! The names of the passes, by which one can be switched off or have its result printed.

macro_rules! passes {
    ($($variant:ident $name:literal $need:ident $summary:literal;)*) => {
        /// In the order of the pipeline.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Pass { $(#[doc = $summary] $variant,)* }

        impl Pass {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            pub fn summary(self) -> &'static str {
                match self { $(Self::$variant => $summary,)* }
            }

            /// Whether every kernel is right without it.
            pub fn is_optional(self) -> bool {
                match self { $(Self::$variant => matches!(Need::$need, Need::Optional),)* }
            }
        }
    };
}

enum Need {
    Required,
    Optional,
}

passes! {
    Link "link" Required "Gives the whole program, as the front ends and the linker made it";
    Recursion "recursion" Required "Turns functions that call themselves into loops, with a stack in private memory";
    Inline "inline" Required "Takes the kernel out of its program, with its calls inlined and its ids spelt out";
    Aggregates "aggregates" Required "Turns copies and fills into loads and stores";
    Sroa "sroa" Optional "Turns private memory into values";
    Simplify "simplify" Optional "Folds instructions, and merges equal ones";
    DeadCode "dead_code" Optional "Removes what no effect depends on";
    SimplifyCfg "simplify_cfg" Optional "Joins blocks, and turns small branches into selects";
    Unroll "unroll" Optional "Unrolls loops that run a constant number of times";
    Rotate "rotate" Optional "Moves each loop's test to its end";
    Guard "guard" Required "Gives each access its bounds";
    Sanitise "sanitise" Required "Adds the calls of `DAVIT_CHECK`, if that is set";
    ReuseLoads "reuse_loads" Optional "Drops loads whose values are at hand";
    Licm "licm" Optional "Moves what does not change in a loop to before it";
    Unswitch "unswitch" Optional "Takes a test of the arguments out of a small loop";
    Accumulate "accumulate" Optional "Keeps in a value what a loop keeps updating in memory";
    FloatAtomics "float_atomics" Optional "Makes one addition of a compare-and-exchange loop";
    Prove "prove" Optional "Uses ranges to drop guards and narrow arithmetic";
    Privatise "privatise" Optional "Lets each thread count into a copy of a buffer";
    Direction "direction" Optional "Chooses the dimension that lanes run along";
    Counters "counters" Optional "Splits the counters of loops with barriers into a start and a distance";
    Barriers "barriers" Required "Splits the kernel into regions at its barriers";
    Saves "saves" Optional "Drops idle saves across barriers, and sinks their loads";
    Stores "stores" Optional "Forwards stored values to loads, and drops overwritten stores";
    Pauses "pauses" Required "Has each loop that may wait for another work-item let the others run";
    Plan "plan" Optional "Chooses how many work-items run in lockstep, which `--explain` shows";
    LoopVectorise "loop_vectorise" Optional "Puts the trips of a simple loop in lanes";
    LineUp "line_up" Optional "Lines up the trips of a loop whose start is clamped at an edge";
    Coalesce "coalesce" Optional "Joins accesses to neighbouring elements, and unrolls walks along rows for that";
    Private "private" Required "Lays out private memory";
    Trim "trim" Optional "Ends the loop over a group's work-items after the last that does anything";
    Trips "trips" Optional "Puts the trips of any independent loop in lanes, where work-items run one at a time";
    Branchless "branchless" Optional "Makes one store of two that a loop chooses between by its data, as a merge does";
    Scalarise "scalarise" Required "Splits the kernel's own vectors, where work-items fill the lanes";
    Speculate "speculate" Optional "Has a fast body assume that all lanes pass its tests of ids";
    Linearise "linearise" Required "Turns divergent branches into masks";
    Widen "widen" Required "Writes the body for many work-items, in loops over a box of them";
    Compares "compares" Optional "Makes one comparison of vectors from those of their lanes";
    Requirements "requirements" Optional "Merges and hoists the tests of a fast body's assumptions";
    LoopGuards "loop_guards" Optional "Tests once, before a loop, the ranges that each trip would";
    SpellOut "spell_out" Required "Turns fields of the context and tests of ranges into plain instructions";
    Prefetch "prefetch" Optional "Asks early for what a loop takes from down a column";
    Finish "finish" Required "Turns requirements into branches, and has loops poll for a stop and count up to a pause";
}

impl Pass {
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|pass| pass.name() == name)
    }
}

/// A set of optional passes, with a bit for each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PassSet(pub u64);

impl PassSet {
    /// Reads names with commas between. `all` adds every optional pass, and a `-` before a name takes it away.
    pub fn parse(text: &str) -> Option<Self> {
        let named = |name: &str| match name {
            "all" => Some(Pass::ALL.iter().copied().collect()),
            _ => Pass::from_name(name).filter(|pass| pass.is_optional()).map(|pass| Self::from_iter([pass])),
        };
        let mut set = 0;
        for word in text.split(',').map(str::trim) {
            match word.strip_prefix('-') {
                Some(name) => set &= !named(name)?.0,
                None => set |= named(word)?.0,
            }
        }
        Some(Self(set))
    }

    pub fn contains(self, pass: Pass) -> bool {
        self.0 >> pass as u32 & 1 != 0
    }
}

/// Passes that are required are left out.
impl FromIterator<Pass> for PassSet {
    fn from_iter<I: IntoIterator<Item = Pass>>(passes: I) -> Self {
        Self(passes.into_iter().filter(|pass| pass.is_optional()).fold(0, |set, pass| set | 1 << pass as u32))
    }
}
