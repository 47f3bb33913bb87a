//! The table of generators.

use crate::features::Feature::*;
use crate::features::Wishes;
use crate::grammar::{self, Profile};
use crate::specimen::Specimen;
use crate::{atomics, edges, evaluated, exchange, meetings, recursion, wild};

pub struct Generator {
    pub name: &'static str,
    pub about: &'static str,
    /// Its weight, which is about its kernels among a thousand.
    pub share: u32,
    /// Without the [`crate::features::UNPORTABLE`] features, any driver must give its results.
    pub is_portable: bool,
    pub make: fn(u64, Wishes) -> Box<dyn Specimen>,
}

pub const GENERATORS: &[Generator] = &[
    Generator {
        name: "evaluated",
        about: "All types and all control flow, mostly in small launches, against an evaluator",
        share: 40,
        is_portable: false,
        make: evaluated::generate,
    },
    Generator {
        name: "wild",
        about: "Indices and pointers that go anywhere, between canaries",
        share: 20,
        is_portable: false,
        make: wild::generate,
    },
    Generator {
        name: "exchange",
        about: "Values that pass through memory between barriers and sub-group barriers, against a model",
        share: 50,
        is_portable: true,
        make: exchange::generate,
    },
    Generator {
        name: "meetings",
        about: "Barriers and sub-group functions among branches and loops that part ways, against a model",
        share: 30,
        is_portable: false,
        make: meetings::generate,
    },
    Generator {
        name: "atomics",
        about: "Compare-and-swap loops, tickets, locks, messages and relays, against a model",
        share: 80,
        is_portable: true,
        make: atomics::generate,
    },
    Generator {
        name: "edges",
        about: "Accesses that straddle the ends of a buffer, against a model",
        share: 20,
        is_portable: false,
        make: edges::generate,
    },
    Generator {
        name: "recursion",
        about: "Functions that call each other in cycles, against a model",
        share: 20,
        is_portable: false,
        make: recursion::generate,
    },
    Generator {
        name: "rows",
        about: "Tall launches, whose rows share loads and take different branches",
        share: 70,
        is_portable: true,
        make: |seed, wishes| grammar::generate(seed, wishes, &ROWS),
    },
    Generator {
        name: "uniform",
        about: "Branches and loops that hang on uniform values, under masks",
        share: 80,
        is_portable: true,
        make: |seed, wishes| grammar::generate(seed, wishes, &UNIFORM),
    },
    Generator {
        name: "differences",
        about: "Branches and loops that hang on differences of indices, under range tests",
        share: 130,
        is_portable: true,
        make: |seed, wishes| grammar::generate(seed, wishes, &DIFFERENCES),
    },
    Generator {
        name: "records",
        about: "Updates of the fields of structs",
        share: 130,
        is_portable: true,
        make: |seed, wishes| grammar::generate(seed, wishes, &RECORDS),
    },
    Generator {
        name: "indices",
        about: "Indices with strides, divisions, clamps and overruns",
        share: 80,
        is_portable: true,
        make: |seed, wishes| grammar::generate(seed, wishes, &INDICES),
    },
    Generator {
        name: "walks",
        about: "Loops along rows and down columns",
        share: 55,
        is_portable: true,
        make: |seed, wishes| grammar::generate(seed, wishes, &WALKS),
    },
    Generator {
        name: "arithmetic",
        about: "Operators and exact built-ins on every type, in large launches",
        share: 65,
        is_portable: true,
        make: |seed, wishes| grammar::generate(seed, wishes, &ARITHMETIC),
    },
    Generator {
        name: "maths",
        about: "Maths built-ins, on halves too",
        share: 20,
        is_portable: false,
        make: |seed, wishes| grammar::generate(seed, wishes, &MATHS),
    },
    Generator {
        name: "groups",
        about: "Barriers, local memory, and the functions of work-groups and sub-groups",
        share: 45,
        is_portable: true,
        make: |seed, wishes| grammar::generate(seed, wishes, &GROUPS),
    },
    Generator {
        name: "pointers",
        about: "Pointers with several origins or from memory, aliases, private arrays and atomics",
        share: 50,
        is_portable: true,
        make: |seed, wishes| grammar::generate(seed, wishes, &POINTERS),
    },
    Generator {
        name: "images",
        about: "Images of many kinds and formats",
        share: 25,
        is_portable: true,
        make: |seed, wishes| grammar::generate(seed, wishes, &IMAGES),
    },
    Generator {
        name: "calls",
        about: "Functions that are not inlined, by attribute or past the budget",
        share: 35,
        is_portable: true,
        make: |seed, wishes| grammar::generate(seed, wishes, &CALLS),
    },
    Generator {
        name: "children",
        about: "Kernels that another enqueues, against the same launch by the host",
        share: 15,
        is_portable: false,
        make: |seed, wishes| grammar::generate(seed, wishes, &CHILDREN),
    },
    Generator {
        name: "spirv",
        about: "SPIR-V from clang and llvm-spirv, against the source",
        share: 5,
        is_portable: true,
        make: |seed, wishes| grammar::generate(seed, wishes, &SPIRV),
    },
];

const USUAL: Profile = Profile { focus: &[], chances: &[], statements: 2..=6, goes_through_spirv: false };

const ROWS: Profile = Profile {
    focus: &[Rows, Volatile, Pointers, Arrays],
    chances: &[
        (Rows, 100.0),
        (EarlyStore, 70.0),
        (Large, 100.0),
        (Branches, 100.0),
        (Loops, 90.0),
        (Walks, 30.0),
        (Volatile, 55.0),
        (Pointers, 45.0),
        (Arrays, 25.0),
        (Floats, 30.0),
        (Jumps, 20.0),
        (Maths, 5.0),
    ],
    statements: 1..=2,
    ..USUAL
};

const UNIFORM: Profile = Profile {
    focus: &[Branches, Loops, Volatile, Pointers, Maths],
    chances: &[
        (Branches, 100.0),
        (Loops, 90.0),
        (EarlyStore, 30.0),
        (Jumps, 40.0),
        (Volatile, 40.0),
        (Pointers, 30.0),
        (Maths, 25.0),
        (Floats, 50.0),
        (Walks, 40.0),
        (Ranges, 20.0),
    ],
    statements: 1..=5,
    ..USUAL
};

const DIFFERENCES: Profile = Profile {
    focus: &[Differences, Ranges, Jumps],
    chances: &[
        (Differences, 100.0),
        (EarlyStore, 60.0),
        (Branches, 100.0),
        (Loops, 85.0),
        (Ranges, 60.0),
        (Jumps, 60.0),
        (Strides, 15.0),
    ],
    statements: 2..=4,
    ..USUAL
};

const RECORDS: Profile = Profile {
    focus: &[Records],
    chances: &[
        (Records, 100.0),
        (OneLine, 70.0),
        (Branches, 30.0),
        (Loops, 20.0),
        (Atomics, 25.0),
        (Volatile, 10.0),
        (Pointers, 10.0),
        (Barriers, 8.0),
    ],
    statements: 1..=3,
    ..USUAL
};

const INDICES: Profile = Profile {
    focus: &[Strides, Ranges],
    chances: &[(Strides, 100.0), (Ranges, 50.0), (Branches, 60.0), (Loops, 25.0), (Jumps, 30.0), (Differences, 20.0)],
    statements: 1..=4,
    ..USUAL
};

const WALKS: Profile = Profile {
    focus: &[Walks],
    chances: &[
        (Walks, 100.0),
        (Tiny, 30.0),
        (Floats, 40.0),
        (Branches, 30.0),
        (OneLine, 40.0),
        (Volatile, 10.0),
        (Jumps, 15.0),
    ],
    statements: 1..=2,
    ..USUAL
};

const ARITHMETIC: Profile = Profile {
    focus: &[Words, Reals],
    chances: &[(Words, 75.0), (Reals, 50.0), (Vectors, 30.0), (Halves, 25.0), (Branches, 25.0), (Loops, 30.0)],
    statements: 1..=4,
    ..USUAL
};

const MATHS: Profile = Profile {
    focus: &[Maths, Reals],
    chances: &[(Maths, 100.0), (Reals, 100.0), (Vectors, 10.0), (Halves, 25.0), (Branches, 50.0), (Loops, 25.0)],
    statements: 1..=3,
    ..USUAL
};

const GROUPS: Profile = Profile {
    focus: &[Barriers, SubGroups],
    chances: &[
        (Groups, 100.0),
        (Barriers, 70.0),
        (SubGroups, 50.0),
        (Branches, 60.0),
        (Loops, 50.0),
        (Jumps, 20.0),
        (Atomics, 25.0),
        (Arrays, 20.0),
        (Differences, 20.0),
        (Volatile, 10.0),
    ],
    statements: 2..=5,
    ..USUAL
};

const POINTERS: Profile = Profile {
    focus: &[Pointers, Arrays, Atomics],
    chances: &[
        (Pointers, 70.0),
        (Arrays, 40.0),
        (Atomics, 35.0),
        (Aliases, 50.0),
        (Volatile, 25.0),
        (Branches, 60.0),
        (Loops, 40.0),
        (Jumps, 20.0),
    ],
    statements: 1..=5,
    ..USUAL
};

const IMAGES: Profile = Profile {
    focus: &[Images],
    chances: &[(Images, 100.0), (Branches, 40.0), (Loops, 20.0), (Strides, 30.0), (Maths, 10.0)],
    statements: 1..=3,
    ..USUAL
};

const CALLS: Profile = Profile {
    focus: &[Calls],
    chances: &[
        (Calls, 100.0),
        (ManyCalls, 15.0),
        (Branches, 70.0),
        (Loops, 40.0),
        (Jumps, 40.0),
        (Arrays, 25.0),
        (Records, 15.0),
        (Pointers, 20.0),
        (Differences, 20.0),
        (Floats, 20.0),
        (Atomics, 10.0),
    ],
    ..USUAL
};

const CHILDREN: Profile = Profile {
    focus: &[Pointers, Records],
    chances: &[
        (Children, 100.0),
        (Aliases, 40.0),
        (SubBuffers, 30.0),
        (Branches, 60.0),
        (Loops, 40.0),
        (Pointers, 40.0),
        (Records, 25.0),
        (Atomics, 20.0),
        (Barriers, 25.0),
        (SubGroups, 10.0),
        (Images, 15.0),
    ],
    ..USUAL
};

const SPIRV: Profile = Profile {
    focus: &[],
    chances: &[
        (Branches, 80.0),
        (Loops, 60.0),
        (Jumps, 50.0),
        (Strides, 30.0),
        (Records, 25.0),
        (Words, 35.0),
        (Reals, 25.0),
        (Vectors, 40.0),
        (Halves, 15.0),
        (Maths, 10.0),
        (Arrays, 25.0),
        (Pointers, 25.0),
        (Atomics, 20.0),
        (Barriers, 15.0),
        (SubGroups, 10.0),
        (Images, 10.0),
        (Calls, 25.0),
    ],
    statements: 4..=10,
    goes_through_spirv: true,
};
