//! Statements. `$block` is what only some work-items may run, and `$body` is the same in a loop whose counter is `$j`.

use super::{Rule, Symbol, choice};
use crate::features::Feature::*;

#[rustfmt::skip]
pub const SIMPLE: &[Rule] = &[
    (6, &[], "$v += $V;"), (3, &[], "$v = $V;"), (2, &[], "$v#1 = $v#1 * 3 + $V;"), (6, &[], "$output = $V;"),
    (2, &[], "$output $operator= $V;"), (2, &[], "$u = $U$bounded;"), (1, &[], "$u += $step;"), (1, &[], "byte_results[$home] = $V;"),
    (1, &[Overruns], "spill[$spilt] = $V;"),
    (3, &[Differences], "$c += $step;"), (1, &[Differences], "$c = i + $step;"), (1, &[Differences], "c1 = c0;"),
    (3, &[Floats], "f0 $arithmetic= $F;"), (1, &[Floats], "f0 = f0 * $F + $F;"),
    (1, &[Halves], "vstore_half$rounding($F, $home, half_results);"),
    (5, &[Words], "$w = $W;"), (3, &[Words], "$w $operator= $W;"), (1, &[Words, Vectors], "$w$lane = $V;"),
    (1, &[Words, Vectors, Undefined], "$w[$V % $N] = $V;"),
    (1, &[Reals, Maths], "{ Real part; r0 = $withPart($R, &part); r0 += part; }"),
    (1, &[Reals, Maths], "{ int$N power; r0 = frexp($R, &power); if (isnormal(r0$lane)) $v += power$lane; }"),
    (1, &[Strides], "vstore$lanes#1((uint$lanes#1)($V), 0, rows + g * $ROW);"),
    (1, &[Arrays], "{ Box box = given; box.cells[$V % 3] = $V; $v += box.cells[$small % 3]; }"),
    (1, &[Atomics, Undefined], "atomic_fetch_add((global atomic_float *)sums + ($V & 3), (float)($V & 1));"),
    (5, &[Reals], "r0 = $R;"), (3, &[Reals], "r0 $arithmetic= $R;"),
    (20, &[Records], "{ $fieldSteps}"), (2, &[Records], "$fieldStep"),
    (3, &[Arrays], "$private = $V;"), (2, &[Arrays], "$private += $V;"),
    (1, &[Pointers], "reader = $C ? in : other;"), (1, &[Pointers], "reader = other;"), (1, &[Pointers], "writer = twin + $TWIN;"),
    (1, &[Pointers], "readers[g & 1] = reader;"), (1, &[Pointers], "writer = writers[$V & 1];"),
    (2, &[Atomics], "atomic_$commute(&counts[$V & 15], $V);"), (2, &[Atomics], "atomic_$commute(&counts[$shared & 15], $V);"),
    (1, &[Atomics], "atomic_$commute(&counts[$shared & 15], (uint)$U);"),
    (2, &[Atomics], "$v += atomic_$atomic(&out[$home], $V);"), (1, &[Atomics], "$v = atomic_cmpxchg(&out[$home], $V, $V);"),
    (2, &[Atomics, Barriers], "atomic_$commute(&bins[$V & 7], $V);"), (1, &[Atomics], "mem_fence(CLK_GLOBAL_MEM_FENCE);"),
    (1, &[Atomics, Undefined], "atomic_fetch_$commute_explicit((global atomic_uint *)counts + ($V & 15), $V, $order, $memoryScope);"),
    (1, &[Atomics, Undefined], "$v += atomic_exchange_explicit((global atomic_uint *)&out[$home], $V, $order);"),
    (1, &[Atomics, Undefined], "atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, $order, $memoryScope);"),
    (3, &[Images], "$write(canvas, (int2)(x, z * $HEIGHT + y), $mipLevel($Texel)($channel, $channel, 1, $channel));"),
    (2, &[Images], "if ($C) $v#1 = $fromTexel$read(picture, sampler, $spot).x); else $v#1 = $fromTexel$read(mural, sampler, $spot).x);"),
    (6, &[Calls], "$v = $call;"),
    // A function with one caller is inlined whatever the budget.
    (9, &[Calls, ManyCalls], "{ $v += $call#1; if ($C) $v += $call#1; }"),
];

#[rustfmt::skip]
pub const CONTROL: &[Rule] = &[
    (8, &[Branches], "if ($C) {\n$block}"), (4, &[Branches], "if ($C) {\n$block} else {\n$block}"),
    (3, &[Branches], "if ($UC) {\n$block}"), (4, &[Branches, Loops], "if ($C) {\n$loop}"),
    (6, &[Branches, Rows], "if ($rowTest) {\n$loop}"),
    (6, &[Branches, Rows], "if ($rowTest) {\nif ($UC) {\n$block}\n}\n$loop"),
    // The array is first used in a loop, and then after it.
    (20, &[Branches, Rows, Arrays], "for (int turn = 0; turn < (n & 3); turn++) for (int at = 0; at < (m & 7); at++) v0 += (uint)in[x + at + turn] * other[y + at];\nif ($rowTest) {\nuint late[2]; int turn = 0; do late[turn & 1] = $v; while (++turn < 2 + ($row & 3));\n$lateUse\n$v += late[n & 1];\n}"),
    (2, &[Branches, Ranges, Loops], "if ($range && $C) {\n$loop}"),
    (8, &[Branches, Ranges, Differences], "if ($range && $idTest) {\n$measure}"),
    (4, &[Branches, Loops, Differences], "$loop$measure"),
    (3, &[Branches, Ranges], "if ($range && $C) {\n$block}"), (1, &[Branches, Ranges], "if ($range) {\n$block}"),
    (1, &[Branches, Jumps], "if ($C) $leave"), (1, &[Ranges, Jumps], "if (!($range)) $leave"),
    (1, &[Jumps], "{\n$blockWithExit}"),
    (1, &[Jumps], "switch ($selector) {\ncase 0: {\n$block} break;\ncase 1: {\n$block}\ndefault: {\n$block}\n}"),
];

#[rustfmt::skip]
pub const LOOPS: &[Rule] = &[
    (6, &[Loops], "for (int $j = 0; $j < $trips; $j++) {\n$body}"),
    (1, &[Loops], "for (int $j = $trips; $j > 0; $j--) {\n$body}"),
    (1, &[Loops], "for (int $j = x & 3; $j <= $trips; $j += 2) {\n$body}"),
    (1, &[Loops], "for (uint $j = 0; $j < 6 && $C; $j++) {\n$body}"),
    (1, &[Loops], "{ int $j = 0; do {\n$body} while (++$j < $trips); }"),
    (1, &[Loops], "_Pragma(\"unroll\") for (int $j = 0; $j < $small; $j++) {\n$body}"),
    (1, &[Loops, Jumps], "for (int $j = 0; $j < $trips; $j++) {\n$body if ($C) break;\n$body}"),
    (1, &[Loops, Jumps, Undefined], "{ int $j = 0; if ($C) goto $label#1;\nfor (; $j < $trips; $j++) {\n$body$label#1:;\n$body} }"),
    (1, &[Loops, Branches], "{ int $j = 0; for (;;) if (width > 0) { if (++$j > $small) break;\n$block} else $output = $V; }"),
    (2, &[Loops, Differences], "$gapLoop"),
    (4, &[Loops, Differences, Jumps], "for (int $j = 0; $j < $trips; $j++) {\n$c += $step;\nif ($UC) break;\n$body}"),
    (3, &[Loops], "for (int $j = 0, trips = $trips; $j < trips; $j++) {\n$body}"),
    (2, &[Loops, Rows], "for (int $j = 0; $j < $trips; $j++) {\n$v += (uint)in[x + $j] * other[y + $j];\n$body}"),
    (4, &[Loops, Rows], "for (int $j = 0, trips = $trips; $j < trips; $j++) $v#1 = $v#1 * 3 + in[x + $j];"),
    (1, &[Loops, Differences], "for (int $j = 0; $j < $trips; $j++, $c += $step) {\n$body}"),
    (6, &[Walks], "for ($Counter $j = $start; $j < $end; $j++) {\n$walk}"),
    (1, &[Walks], "for ($Counter $j = $start; $j < $end; $j += 2) {\n$walk}"),
    (1, &[Walks], "for (int $j = $start; $j <= $end - 1; $j += $small + 1) {\n$walk}"),
    (1, &[Walks], "for (int $j = $end - 1; $j >= 0; $j--) {\n$walk}"),
    (1, &[Walks], "for ($Counter $j = 0; $j != $end#1; $j++) {\n$walk}"), (1, &[Walks], "for ($Counter $j = $end; $j != 0; $j--) {\n$walk}"),
    (2, &[Walks], "for ($Counter $j = $start; $j < $end; $j += (n & 3) + 1) {\n$walk}"),
    (1, &[Walks], "for (int $j = $end; $j > $start; $j -= (m & 3) + 1) {\n$walk}"),
    // Their starts are clamped at an edge, or nearly so.
    (5, &[Walks], "for (int $j = $clamped, last = $trimmed; $j < last; $j++) {\n$walk}"),
    (1, &[Walks], "for (int $j = $clamped; $j <= $end - 1; $j += $small + 1) {\n$walk}"),
    (3, &[Loops], "for (int $j = max(x - $small#1, 0); $j < min(x + $small#1 + 1, width); $j++) {\n$v += (uint)in[$j] * other[$j - x + $small#1];\n$body}"),
    // All that they carry is a sequence or a sum, or nearly so.
    (8, &[Walks, Tiny], "{ uint state = $V, last = 0; float a = $small, b = -0.0f; float4 all = 1; double wide = 0;\nfor (int $j = $start; $j < $end; $j++) {\n$trip$trip$trip}\n$v += state + last; f0 += a + b + all.x + all.w + (float)wide; }"),
    // The counter steps over its bound, and meets it only after it has wrapped.
    (1, &[Walks, Overruns], "for (uint $j = $small << 28; $j != $small << 28; $j += 3 << 28) $v += brief[$j + $small] + in[$j >> 26];"),
    (1, &[Walks, Overruns], "for (uint $j = 0; $j <= $end; $j++) $v += brief[$j * ((uint)n << 26) + $small];"),
];

/// Within a loop.
#[rustfmt::skip]
pub const JUMPS: &[Rule] = &[
    (3, &[Jumps], "if ($UC) break;"), (2, &[Jumps], "if ($C) break;"), (1, &[Jumps], "if ($C) continue;"),
    (1, &[Jumps], "if ($C) { $v += $V; break; }"), (1, &[Jumps, Differences], "if ($UC) { $c += $step; break; }"),
    (1, &[Jumps], "if ($C) $leave"),
];

/// Where the whole group is together. Any value may read any element of `tile`, so those that go with a write to it
/// are worked out before the barrier.
#[rustfmt::skip]
pub const CONVERGED: &[Rule] = &[
    (5, &[Barriers], "{ uint held = $V; $barrier tile[l] = held; $barrier }"),
    (1, &[Barriers], "{ uint held = $V; int is_due = $C; $barrier if (is_due) tile[size - 1 - l] += held; $barrier }"),
    (1, &[Barriers], "{ $barrier event_t copy = async_work_group_copy(tile, (global const uint *)in + group, size, 0); wait_group_events(1, &copy); $barrier }"),
    (3, &[Barriers], "{ $barrier for (int $j = size / 2; $j > 0; $j /= 2) { if (l < $j) tile[l] += tile[l + $j]; $barrier } }"),
    (3, &[Barriers], "{ uint held = $V; $barrier if ($few) { tile[l] += $small; $output = held; } $barrier }"),
    (1, &[Barriers], "{ uint held = $V; $barrier if ($few) tile[l] += 3; if ($few) $output = held; $barrier }"),
    (3, &[Barriers], "$barrier"),
    (2, &[Barriers], "for (int $j = 0; $j < ($G & 3); $j++) {\n$round}"),
    (1, &[Barriers], "if ($G $relation $small) {\n$together} else {\n$together}"),
    (1, &[Barriers], "$v += work_group_$collective($V);"), (1, &[Barriers], "$u = work_group_$vote($C) != 0;"),
    (1, &[Barriers], "$v += work_group_broadcast($V, 0, 0, 0);"),
    (3, &[SubGroups], "$v += sub_group_$collective($V);"), (1, &[SubGroups], "$u = sub_group_$vote($C) != 0;"),
    (1, &[SubGroups], "$v += sub_group_broadcast($V, 0);"), (1, &[SubGroups], "$v ^= sub_group_ballot($C).x;"),
    (1, &[SubGroups], "$v += sub_group_shuffle($V, $V % get_sub_group_size());"),
    (1, &[SubGroups], "$v += sub_group_ballot($C).y + sub_group_ballot_bit_count(sub_group_ballot($C));"),
    (1, &[SubGroups], "{ uint held = sub_group_shuffle_down($V, 1); if (get_sub_group_local_id() + 1 < get_sub_group_size()) $v += held; }"),
    (1, &[SubGroups], "if ($v & 2) $v += sub_group_non_uniform_$collective((uint)in[g]);"),
    (1, &[SubGroups], "if (in[g] > 9) $v += sub_group_broadcast_first((uint)g) + sub_group_elect();"),
    (1, &[SubGroups], "sub_group_barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);"),
    (1, &[SubGroups], "for (int $j = 0; $j < ($G & 3); $j++) {\n$round}"),
    (1, &[SubGroups], "for (uint $j = 0; $j < get_sub_group_id() % 3; $j++) $v += sub_group_$collective($V);"),
];

#[rustfmt::skip]
pub const SYMBOLS: &[Symbol] = &[
    choice("gapLoop", &[
        (1, &[], "for ($Wide $j = 0; $j < $gap && $j < 9; $j++) {\n$body}"),
        (1, &[], "for (long $j = 0; $j < min((long)$gap, 9L); $j++) {\n$body}"),
    ]),
    choice("measure", &[
        (8, &[], "if ($gap $relation $small) {\n$output = $V;\n$block}\n"), (2, &[], "if ($gap & 1) $output = $V;\n"),
        (8, &[], "$loop"),
    ]),
    choice("lateUse", &[(3, &[], "late[m & 1] = $V;"), (2, &[], "if ($C) late[m & 1] = $V;"), (1, &[], "late[$V & 1] += $V;"), (1, &[], "")]),
    choice("clamped", &[
        (4, &[], "max(0, $small - x)"), (4, &[], "clamp(x + $small + 1 - width, 0, length)"), (2, &[], "min(x, length)"),
        (2, &[], "(x + $small#1 >= width ? min(x + $small#1 - width, length) : 0)"), (1, &[], "max(in[x] & 3, 1)"),
        (1, &[], "(x < $small ? 1 : 0)"), (1, &[], "clamp(i - m, 0, length)"),
    ]),
    choice("trimmed", &[(3, &[], "min(length, x + $small)"), (2, &[], "length"), (1, &[], "min(length, width - x)")]),
    // A statement in a loop that carries `state`, `last` and the sums.
    choice("trip", &[
        (4, &[], "a $addition= $term;\n"), (4, &[], "if ($tripTest) b $addition= $term;\n"), (2, &[], "a += $term * floats[$j];\n"),
        (2, &[], "if ($tripTest) b += $term * t; else if ($tripTest) { b -= $term; a *= 1.25f; }\n"),
        (2, &[], "b = $tripTest ? b + $term : b;\n"), (2, &[], "all.xyz -= (float3)($term, t, $j) * $term;\n"),
        (1, &[], "if ($tripTest) all += vload4(0, floats + $j) * $term;\n"), (1, &[], "wide += $term;\n"),
        (2, &[], "state = state * 1664525 + n;\n"), (2, &[], "state >>= 1;\n"), (2, &[], "last = convert_int_sat($term);\n"),
        (2, &[], "if ($tripTest) $v $operator= convert_int_sat($term);\n"), (3, &[], "rows[g * $ROW + $j] += convert_int_sat($term);\n"),
        (2, &[], "if ($tripTest) rows[g * $ROW + $j] = convert_int_sat($term);\n"), (1, &[Overruns], "rows[in[$j] > 20 ? -1 - $j : g * $ROW + $j] = convert_int_sat($term);\n"),
        (3, &[], "{ float sum = 0; for (int k = 0; k < $tripBound; k++) sum += sqrt(fabs(floats[k] - floats[$j])); a += sum; }\n"),
        (2, &[], "if (in[$j] < other[$j + 1]) { rows[g * $ROW + $j] = in[$j]; state++; } else { rows[g * $ROW + $j] = state; last += 2; }\n"),
        (1, &[Overruns], "{ long k = in[$j] > 20 ? -1 - $j : g * $ROW + $j; if (in[$j] < other[$j]) { rows[k] = in[$j]; state++; } else rows[k] = state; }\n"),
        (1, &[], "if (in[$j] & 1) rows[g * $ROW + $j] = state; else rows[g * $ROW + $j + 1] = last;\n"),
        (1, &[], "if (g & 1) last += in[$j]; else rows[g * $ROW + $j] = last;\n"),
        (1, &[], "rows[g * $ROW + $j + 1] = rows[g * $ROW + $j] + convert_int_sat($term);\n"), (1, &[], "rows[g * $ROW + $j] = convert_int_sat(a);\n"),
        (1, &[], "a = $term - a;\n"), (1, &[], "if (a < 9) b += $term;\n"), (1, &[], "b += a;\n"), (1, &[], "last = convert_int_sat(a);\n"),
    ]),
    choice("addition", &[(3, &[], "+"), (1, &[], "-")]),
    choice("tripTest", &[(3, &[], "in[$j] > $small"), (2, &[], "state & 1"), (1, &[], "$j != n"), (1, &[], "n > 100"), (1, &[], "g & 1")]),
    choice("tripBound", &[(3, &[], "length"), (1, &[], "(in[$j] & 7)"), (1, &[], "$j")]),
    choice("term", &[
        (3, &[], "sqrt(fabs(floats[$j] * t) + 2) / (fabs(floats[$j + 1]) + 3)"), (2, &[], "(floats[3 * $j] * floats[3 * $j + 1] / ($j + 1))"),
        (1, &[], "(1 / (1 + fabs(floats[in[$j] & 63])))"), (1, &[], "sqrt((float)state)"), (1, &[], "sqrt((float)(x + $j))"),
        (1, &[Maths], "sin(floats[$j] * t)"), (1, &[Overruns], "sqrt(fabs((float)brief[$j - 2]))"),
    ]),
    // A test that only the first few work-items of a group pass, or nearly so.
    choice("few", &[
        (3, &[], "l $relation $G"), (2, &[], "l == 0"), (2, &[], "(int)l $relation n"), (1, &[], "(uint)l <= (uint)n"),
        (1, &[], "get_local_id(0) < m"), (1, &[], "l < 20 || l == size - 1"), (1, &[], "l < 40 && held % 3"),
    ]),
    choice("lanes", &[(1, &[], "2"), (1, &[], "3"), (1, &[], "4")]),
    choice("withPart", &[(1, &[], "sincos"), (1, &[], "fract"), (1, &[], "modf")]),
    choice("selector", &[(1, &[], "$U & 3"), (1, &[], "$V % 3")]),
    choice("atomic", &[(2, &[], "add"), (1, &[], "sub"), (2, &[], "xchg"), (1, &[], "min"), (1, &[], "max"), (1, &[], "xor"), (1, &[], "or")]),
    choice("order", &[
        (2, &[], "memory_order_relaxed"), (1, &[], "memory_order_acquire"), (1, &[], "memory_order_release"),
        (1, &[], "memory_order_acq_rel"), (1, &[], "(n & 1 ? memory_order_seq_cst : memory_order_relaxed)"),
    ]),
    choice("memoryScope", &[(2, &[], "memory_scope_device"), (1, &[], "memory_scope_all_devices")]),
    choice("collective", &[
        (2, &[], "reduce_add"), (1, &[], "reduce_min"), (1, &[], "reduce_max"), (1, &[], "scan_inclusive_add"),
        (1, &[], "scan_exclusive_add"), (1, &[], "scan_inclusive_max"), (1, &[], "scan_exclusive_min"),
    ]),
    choice("vote", &[(1, &[], "any"), (1, &[], "all")]),
    choice("fieldStep", &[
        (16, &[], "$field = $datum;"), (3, &[], "$field += $datum;"), (8, &[], "$v#1 = $v#1 * 3 + $fromField($field);"),
        (1, &[], "$output = $fromField($datum);"), (1, &[], "{ Field held = $field#1; $field#1 = $field#2; $field#2 = held; }"),
        (1, &[], "{ Record copy = *p; copy.m$member = $datum; *q = copy; }"), (1, &[], "*p = originals[g];"),
        (1, &[Undefined], "vstore2(vload2(0, ($Space Field *)p + $elementPair).yx, 0, ($Space Field *)p + $elementPair);"),
        (1, &[Undefined, WordRecords], "{ uchar4 colour = (($Space uchar4 *)p)[$element]; $v += colour.x + 3 * colour.w; }"),
        (1, &[Undefined, WordRecords], "(($Space ushort2 *)p)[$element] = (ushort2)($datum, $small);"),
        (2, &[WordRecords], "$v += (($Space uchar *)p)[$recordByte] + 3 * (($Space uchar *)p)[$recordByte];"),
        (3, &[Atomics, WordRecords], "$v += atomic_$atomic(($Space uint *)p + $element, $small);"),
        (1, &[Atomics], "mem_fence(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);"),
    ]),
    choice("Counter", &[(4, &[], "int"), (1, &[], "uint"), (1, &[], "size_t"), (1, &[], "long"), (1, &[], "uchar")]),
    choice("start", &[(5, &[], "0"), (1, &[], "1"), (1, &[], "(n & 3)"), (1, &[], "(x & 1)")]),
    // Between 0 and `$LENGTH`.
    choice("end", &[
        (5, &[], "length"), (2, &[], "$LENGTH"), (1, &[], "min(i, length)"), (1, &[], "clamp($U, 0, length)"),
        (1, &[], "min((int)bytes[g], length)"),
    ]),
    // An element of the work-item's own row, which has two to spare.
    choice("cell", &[
        (5, &[], "rows[g * $ROW + $walker]"), (2, &[], "rows[g * $ROW + $walker + 1]"), (1, &[], "rows[i * $ROW + $walker + 2]"),
        (1, &[], "(rows + g * $ROW)[(uchar)($walker + 256 * n)]"), (1, &[], "(rows + g * $ROW)[$walker + (n & 1)]"),
        (1, &[], "rows[g * $ROW]"), (1, &[], "rows[g * $ROW + $LENGTH - $walker]"),
    ]),
    // An index into an input that moves on at each step.
    choice("along", &[
        (4, &[], "g * $ROW + $walker"), (2, &[], "i * length + $walker"), (3, &[], "$walker * $ITEMS + g"), (3, &[], "y * length + $walker"),
        (3, &[], "$walker * width + x"), (2, &[], "$walker"), (2, &[], "i + $walker"), (1, &[], "i + 2 * $walker + 1"),
        (1, &[], "(uchar)($walker + 250)"), (1, &[Overruns], "(uint)(i + $walker - 9)"), (1, &[Overruns], "$S + $walker"),
        (30, &[Tiny], "$walker + $small"),
        (1, &[Overruns], "$wrapping"), (12, &[Overruns, Tiny], "$wrapping"),
    ]),
    // An index that is in range until it wraps.
    choice("wrapping", &[(8, &[], "(int)($walker + 0x7ffffff0u + $small) - 0x7ffffff0L"), (8, &[], "(uint)($walker - 20) - 0xffffffecL")]),
    choice("walked", &[
        (5, &[], "(uint)in[$along]"), (2, &[], "(uint)bytes[$along]"), (3, &[], "$cell"), (3, &[], "(uint)in[$along] * other[$along]"),
        (1, &[], "(uint)$walker"), (1, &[], "$v"), (1, &[], "$V"), (1, &[Overruns], "(uint)brief[$along]"),
    ]),
    choice("walkStep", &[
        (5, &[], "$v += $walked;"), (12, &[Tiny], "$v $operator= in[$along];"), (2, &[], "$v $operator= $walked;"), (1, &[], "$v#1 = max($v#1, $walked);"),
        (1, &[], "$v#1 = $v#1 * 33 + $walked;"), (1, &[], "$v = $walked;"), (3, &[], "$cell = $walked + $small;"),
        (2, &[], "$cell += $walked;"), (3, &[], "$output += $walked;"), (1, &[Overruns], "spill[$spilt] += $walked;"),
        (5, &[Floats], "f0 += floats[$along] * floats[$along];"), (1, &[Floats], "float_results[g] += floats[$along];"),
        (1, &[Records], "$field += $walked & 15;"), (1, &[Branches], "if ($C) $v += $walked;"), (1, &[Jumps], "if ($walked == 7) break;"),
    ]),
];
