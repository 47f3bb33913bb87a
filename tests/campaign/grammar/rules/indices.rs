//! Uniform values, indices with strides, and conditions on them.

use super::{Symbol, choice};
use crate::features::Feature::*;
use crate::marked::Class;

#[rustfmt::skip]
pub const SYMBOLS: &[Symbol] = &[
    choice("small", &[(3, &[], "1"), (3, &[], "2"), (2, &[], "3"), (1, &[], "0"), (1, &[], "4"), (1, &[], "5"), (1, &[], "7")]),
    choice("factor", &[(3, &[], "2"), (2, &[], "3"), (2, &[], "4"), (1, &[], "5"), (1, &[], "8"), (1, &[], "(-1)"), (1, &[], "(-2)")]),
    choice("divisor", &[
        (2, &[], "2"), (1, &[], "3"), (1, &[], "7"), (2, &[], "8"), (2, &[], "16"), (1, &[], "32"), (2, &[], "64"),
        (1, &[], "100"), (1, &[], "128"), (1, &[], "513"), (2, &[], "width"), (2, &[], "((m & 255) + 1)"),
        (2, &[], "(1 << (n & 7))"), (1, &[Undefined], "n"), (1, &[Undefined], "(-4)"),
    ]),
    choice("edge", &[
        (1, &[], "INT_MAX"), (1, &[], "(INT_MAX - 20)"), (1, &[], "INT_MIN"), (1, &[], "(INT_MIN + 9)"),
        (1, &[], "(1 << 30)"), (1, &[], "32760"), (1, &[], "120"), (1, &[], "(-70)"),
    ]),
    choice("Integer", &[
        (2, &[], "int"), (2, &[], "uint"), (2, &[], "long"), (2, &[], "size_t"), (1, &[], "short"), (1, &[], "ushort"),
        (1, &[], "char"), (1, &[], "uchar"),
    ]),
    choice("relation", &[(4, &[], "<"), (2, &[], ">"), (2, &[], "<="), (2, &[], ">="), (1, &[], "=="), (1, &[], "!=")]),
    choice("scalar", &[(3, &[], "n"), (1, &[], "m")]),
    choice("u", &[(2, &[], "u0"), (1, &[], "u1")]),
    choice("c", &[(2, &[], "c0"), (1, &[], "c1")]),
    choice("firstUniform", &[(2, &[], "$small"), (1, &[], "$scalar"), (1, &[], "in[$small]")]),
    choice("firstCursor", &[(3, &[], "i"), (2, &[], "i + $small"), (1, &[], "x"), (1, &[], "i + (n & 7)")]),
    // What the whole group agrees on.
    choice("G", &[(3, &[], "$scalar"), (1, &[], "$small"), (2, &[], "group"), (1, &[], "in[group]"), (1, &[], "(group + (n & 3))")]),
    // An index into an input, which is the same for all who get here together.
    choice("shared", &[(3, &[], "$small"), (1, &[], "(n & 63)"), (2, &[], "$counter"), (1, &[], "(u0 & 63)"), (1, &[], "$row")]),
    // An `int` that is the same for all who get here together, or for all in a row.
    Symbol {
        name: "U",
        class: Some(Class::Int),
        leaves: &[
            (6, &[], "$scalar"), (4, &[], "$small"), (3, &[], "$u"), (3, &[Loops], "$counter"), (3, &[], "in[$shared]"),
            (1, &[], "fixed[$shared & 63]"), (1, &[], "table[$shared & 7]"), (1, &[], "$row"), (1, &[Groups], "group"),
            (4, &[Volatile], "((volatile global const int *)in)[$shared]"),
            (3, &[Pointers], "($scalar $relation $small ? in : other)[$shared]"),
            (1, &[Pointers], "reader[$shared]"),
            (1, &[Pointers], "readers[n & 1][$shared]"),
            (3, &[Maths], "(convert_int_sat(3 * $uniformMaths) % 16)"),
            (1, &[Overruns], "brief[$shared]"),
            (1, &[SubGroups], "(int)get_sub_group_id()"),
        ],
        branches: &[
            (3, &[], "($U + $U)"), (2, &[], "($U - $U)"), (1, &[], "($U * $small)"), (1, &[], "($U & $small)"),
            (1, &[], "($U / $divisor)"), (1, &[], "min($U, $U)"), (1, &[], "max($U, $U)"), (1, &[], "($UC ? $U : $U)"),
            (1, &[], "in[$U & 63]"), (1, &[Undefined], "($U * $U)"), (1, &[Undefined], "($U % $U)"),
            (1, &[Floats], "(convert_int_sat($UF) % 64)"),
            (3, &[Differences], "((int)$gap$bounded)"),
        ],
    },
    // An index that grows by one from each work-item to the next.
    Symbol {
        name: "near",
        class: Some(Class::Index),
        leaves: &[
            (3, &[], "i"), (2, &[], "x"), (1, &[], "g"), (4, &[], "$c"), (2, &[], "(x - $scalar)"), (2, &[], "(i - $scalar)"),
            (1, &[], "(x + $scalar)"), (1, &[], "(i + $small)"), (1, &[], "(x + $u)"), (1, &[Groups], "l"),
            (1, &[Undefined], "(int)get_global_id(0)"),
        ],
        branches: &[
            (2, &[], "($near + $U)"), (2, &[], "($near - $U)"), (1, &[], "($UC ? $near : $near)"),
            (1, &[Strides], "($Integer)$near"), (1, &[Strides], "min((int)$near, $U)"), (1, &[Strides], "($near % $divisor)"),
            (1, &[Undefined, Strides], "($near + $edge)"),
        ],
    },
    // A difference in which the strides cancel, or nearly do.
    Symbol {
        name: "gap",
        class: Some(Class::Index),
        leaves: &[
            (6, &[], "(($Wide)$near - ($Wide)$near)"), (4, &[Jumps], "($c - i)"), (1, &[], "(c0 - c1)"), (1, &[], "($near - $near)"),
            (3, &[], "(($Wide)$near#1 - ($Wide)($near#1 - $scalar))"), (1, &[], "(($Wide)($near#1 + $scalar) - ($Wide)$near#1)"),
            (3, &[Ranges], "(($Wide)x - ($Wide)(x - $scalar))"), (2, &[Ranges], "(($Wide)(x + $scalar) - ($Wide)x)"),
            (1, &[], "(($Wide)(2 * $near) - 2 * ($Wide)$near)"), (1, &[Pointers], "(&in[i + $small] - &in[x])"),
            (1, &[Undefined], "((($Wide)x << $shift) - ($Wide)(x << $shift) >> 32)"),
        ],
        branches: &[],
    },
    // Any index.
    Symbol {
        name: "S",
        class: Some(Class::Index),
        leaves: &[
            (5, &[], "g"), (3, &[], "i"), (2, &[], "x"), (1, &[], "y"), (2, &[], "(i + $small)"), (1, &[], "(g - $small)"),
            (1, &[], "(y * width + x)"), (1, &[], "(x * $HEIGHT + y)"), (2, &[Loops], "(i + $counter)"), (1, &[], "$shared"),
            (2, &[Groups], "l"), (1, &[Groups], "(group * size + l)"), (2, &[Differences], "$c"),
            (1, &[SubGroups], "get_sub_group_local_id()"), (1, &[Undefined, Offsets], "get_global_id(0)"),
        ],
        branches: &[
            (4, &[], "($S + $U)"), (2, &[], "($S - $U)"), (2, &[], "($S * $factor)"), (1, &[], "in[$at]"),
            (1, &[Strides], "($U - $S)"), (1, &[Strides], "($S + $S)"), (1, &[Strides], "($S * $factor + $small)"),
            (2, &[Strides], "($S / $divisor)"), (2, &[Strides], "($S % $divisor)"), (1, &[Strides], "($S >> $small)"),
            (1, &[Strides], "($S >> (n & 7))"), (1, &[Strides], "($S & ($divisor - 1))"), (1, &[Strides], "($S & -$divisor)"),
            (1, &[Strides], "($S ^ $small)"), (1, &[Strides], "($S | $U)"), (1, &[Strides], "(~$S)"),
            (2, &[Strides], "($Integer)$S"), (1, &[Strides], "($C ? $S : $S)"),
            (1, &[Strides], "min((int)$S, $U)"), (1, &[Strides], "max((int)$S, $U)"), (1, &[Strides], "min((uint)$S, (uint)$U)"),
            (1, &[Strides], "clamp((int)$S, 0, width - 1)"), (1, &[Strides], "abs((short)$S)"),
            (1, &[Strides], "($S#1 / $divisor#1 * $divisor#1 + $S#1 % $divisor#1)"),
            (1, &[Strides], "(($S#1 / $divisor#1) * 2 * $divisor#1 + $S#1 % $divisor#1)"),
            (1, &[Strides, Undefined], "($S + $edge)"), (1, &[Strides, Undefined], "($S * $U)"),
            (1, &[Strides, Undefined], "($S << $U)"), (1, &[Strides, Undefined], "($S + $edge#1 - (long)$edge#1)"),
            (1, &[Strides, Undefined], "($S << (25 + $small))"), (1, &[Strides, Undefined], "mad24(y, width, (int)$S)"),
        ],
    },
    // An index that is in range for the inputs.
    Symbol {
        name: "safe",
        class: Some(Class::Int),
        leaves: &[
            (4, &[], "i"), (3, &[], "(int)(g + $small)"), (1, &[], "(2 * i + $small)"), (1, &[], "(3 * i + $small)"),
            (1, &[], "(4 * i + $small)"), (1, &[], "x"), (1, &[], "(x * $HEIGHT + y)"), (1, &[], "($ITEMS - i)"),
            (2, &[Loops], "(i + $counter)"), (1, &[], "$shared"),
        ],
        branches: &[(2, &[], "(int)((uint)$S % $INPUT)"), (1, &[], "(int)($S & 255)"), (2, &[], "clamp((int)$S, 0, $INPUT - 1)")],
    },
    choice("idTest", &[(8, &[], "x >= $scalar"), (4, &[], "g < m"), (4, &[], "$near $relation $scalar"), (2, &[], "$C")]),
    // A test that whole rows fail.
    choice("rowTest", &[
        (2, &[], "$row & 1"), (1, &[], "$row % 4 > 0"), (1, &[], "$row > $small"), (1, &[], "x $relation y"),
        (1, &[], "in[$row] > 20"), (1, &[], "in[g] > 53"),
    ]),
    // A test that bounds a value.
    choice("range", &[
        (8, &[], "$scalar#1 >= 0 && $scalar#1 < 100"), (2, &[], "(uint)$scalar < 64"), (1, &[], "$scalar#1 > -9 && $scalar#1 <= 4096"),
        (1, &[], "$u#1 >= 0 && $u#1 < 50"), (1, &[], "$near#1 >= 0 && $near#1 < m"), (1, &[], "(uint)$near < (uint)m"),
        (1, &[], "x > 0 && x < width - 1 && y < $HEIGHT - 1"), (1, &[], "$scalar > 0"),
        (1, &[Undefined], "x << $shift >= 0 && x << $shift < 20"),
    ]),
    // A condition that all who get here together agree on, or nearly.
    Symbol {
        name: "UC",
        class: Some(Class::Condition),
        leaves: &[
            (4, &[], "($scalar $relation $small)"), (3, &[Loops], "($counter $relation $scalar)"), (2, &[], "(in[$shared] > 20)"),
            (1, &[], "($u & 1)"), (1, &[Floats], "(t > 1)"), (2, &[Maths], "($uniformMaths > 0.25f)"),
            (3, &[Volatile], "(((volatile global const int *)in)[$shared] > 3)"),
            (3, &[Pointers], "((n & 1 ? in : other)[$shared] > 3)"),
        ],
        branches: &[
            (6, &[], "($U $relation $U)"), (1, &[], "($U & 1)"), (1, &[], "($UC && $UC)"), (1, &[], "($UC || $UC)"),
            (1, &[Floats], "($UF $relation $UF)"),
        ],
    },
    // Any condition.
    Symbol {
        name: "C",
        class: Some(Class::Condition),
        leaves: &[
            (3, &[], "(in[g] > 10)"), (2, &[], "(g < m)"), (1, &[], "(i >= $scalar)"), (1, &[], "(x % 3 == 0)"), (1, &[], "($v & 1)"),
            (4, &[], "($rowTest)"), (5, &[], "$UC"),
            (1, &[Groups], "(l $relation $small)"),
            (3, &[Ranges], "($range)"),
            (3, &[Differences], "($gap $relation $small)"), (1, &[Differences], "($gap & 1)"),
        ],
        branches: &[
            (3, &[], "($S $relation $U)"), (1, &[], "($S $relation $S)"), (2, &[], "($V $relation $V)"),
            (1, &[], "((int)$V $relation $U)"), (2, &[], "($C && $C)"), (1, &[], "($C || $C)"), (1, &[], "(!$C)"),
            (1, &[], "(!$C ^ !$C)"), (4, &[], "$UC"),
            (1, &[Floats], "($F $relation $F)"), (1, &[Reals], "($R$lane $relation $R$lane)"), (1, &[Reals], "isnan($R$lane)"),
            (1, &[Words], "($W$lane $relation $W$lane)"), (1, &[Words, Vectors], "any($W $relation $W)"),
            (1, &[Words, Vectors], "all($W $relation $W)"),
            (2, &[Ranges], "($range && $C)"), (1, &[Ranges], "($C && $range)"),
            (3, &[Differences], "($gap $relation $U)"),
        ],
    },
    // How many trips a loop makes: fewer than 10.
    choice("trips", &[
        (3, &[], "min($U, 9)"), (2, &[], "($U & 7)"), (1, &[], "($U % 6)"), (2, &[], "$small"), (2, &[], "(int)($V & 3)"),
        (1, &[], "(int)($S & 3)"), (2, &[Differences], "(int)($gap & 7)"),
    ]),
    choice("step", &[(3, &[], "$small"), (1, &[], "(n & 7)"), (1, &[], "$counter"), (1, &[], "($U & 3)")]),
    choice("across", &[(4, &[], "x"), (2, &[], "(x + $small)"), (2, &[], "(x - $small)"), (1, &[], "(int)$S"), (1, &[], "$U")]),
    choice("down", &[(4, &[], "y"), (1, &[], "(y + $small)"), (1, &[], "(y - $small)"), (1, &[], "(int)$S"), (1, &[], "$U")]),
];
