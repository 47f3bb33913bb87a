//! The instructions that the wide emitter chooses, which no comparison of results can see.

use davit_backend::Isa::{Avx2, Avx512};
use davit_backend::{Backend, Isa, Target, disassemble, emit};

/// Expects these mnemonics for a loop that counts with `v3`, accumulates from `v4` into `v5`, and has the addresses
/// `v1` and `v2`. A mnemonic is marked with `*` if it has a memory operand, and with `?` if it has a mask.
fn check(isa: Isa, ty: &str, body: &str, expected: &str) {
    let text = format!(
        "fn0 \"f\" -> void {{
         b0(v0: i64, v1: i64, v2: i64):
           jump b1(0:i64, 0:{ty})
         b1(v3: i64, v4: {ty}):
           v10: i64 = shl v3, 2:i64
           v11: i64 = add v1, v10
           v12: i64 = add v2, v10
           {body}
           v6: i64 = add v3, 64:i64
           v7: bool = lt_u v6, 4096:i64
           branch v7, b1(v6, v5), b2
         b2:
           store v1, v5
           return
         }}"
    );
    let module = davit_ir::parse(&text).unwrap();
    davit_ir::verify(&module, davit_ir::Level::Lowered).unwrap();
    let entry = module.functions.keys().next().unwrap();
    let listing = disassemble(&emit(module, entry, Target { backend: Backend::Wide, isa }).unwrap());
    let lines: Vec<Vec<&str>> = listing.lines().skip(1).map(|line| line.split_whitespace().collect()).collect();
    let end = lines.iter().position(|words| words[1] == "jb").expect(&listing);
    let target = lines[end].last().unwrap().trim_start_matches('0').trim_end_matches('h');
    let start = lines.iter().position(|words| words[0] == target).expect(&listing);
    let mark = |words: &Vec<&str>, sign, mark| if words.concat().contains(sign) { mark } else { "" };
    let describe = |words: &Vec<&str>| format!("{}{}{}", words[1], mark(words, "[", "*"), mark(words, "{k", "?"));
    let found: Vec<String> = lines[start..end].iter().map(describe).collect();
    assert_eq!(found.join(" "), format!("{expected} lea* cmp"), "\n{listing}");
}

#[test]
fn loads_and_addresses_fold_into_accumulators() {
    let body =
        |ty| format!("v20: f32 = load v11\nv21: {ty} = splat v20\nv22: {ty} = load v12\nv5: {ty} = fma v21, v22, v4");
    check(Avx512, "f32x32", &body("f32x32"), "vbroadcastss* vfmadd231ps* vfmadd231ps*");
    check(Avx2, "f32x16", &body("f32x16"), "vbroadcastss* vfmadd231ps* vfmadd231ps*");
}

#[test]
fn a_single_use_broadcasts_from_memory() {
    check(Avx512, "i32x16", "v20: i32 = load v11\nv21: i32x16 = splat v20\nv5: i32x16 = add v21, v4", "vpaddd*");
}

#[test]
fn a_selection_becomes_a_mask() {
    let body = "v20: boolx16 = lt_u v4, 9:i32x16\nv21: i32x16 = add v4, 1:i32x16\nv5: i32x16 = select v20, v21, v4";
    check(Avx512, "i32x16", body, "vpcmpltud vpaddd?");
}

#[test]
fn bitwise_operations_merge() {
    let body = "v20: i32x16 = rotl v4, 5:i32x16\nv21: i32x16 = load v11\nv22: i32x16 = and v20, v21
                v5: i32x16 = xor v22, v4";
    check(Avx512, "i32x16", body, "vprold vpternlogd*");
}

#[test]
fn loads_extend_and_stores_narrow() {
    let body = "v20: i8x16 = load v11\nv21: i32x16 = zext v20\nv5: i32x16 = add v4, v21\nv22: i8x16 = trunc v5
                store v12, v22";
    check(Avx512, "i32x16", body, "vpmovzxbd* vpaddd vpmovdb*");
}

#[test]
fn even_lanes_take_one_or_two_shuffles() {
    let body = "v20: i32x8 = load v11\nv21: i32x8 = load v12
                v22: i32x8 = shuffle v20, v21, [0 2 4 6 8 10 12 14]:i8x8\nv5: i32x8 = add v4, v22";
    check(Avx512, "i32x8", body, "vmovups* vmovups* vpermt2d vpaddd");
    check(Avx2, "i32x8", body, "vmovups* vmovups* vshufps vpermq vpaddd");
}

#[test]
fn cold_calls_cost_hot_code_nothing() {
    let body = "v20: bool = le_u v3, v2\nbranch v20, b4, b3
                b3 cold:\nv21: i64 = native.0 v3\njump b4
                b4:\nv5: i32x16 = add v4, 1:i32x16";
    check(Avx512, "i32x16", body, "cmp ja vpaddd");
}
