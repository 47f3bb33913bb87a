//! The functions that no signature describes, `printf` and `as_type`, and those of clang's `__builtin_` functions that the
//! library cannot hold: the ones that take any type, or whose results must be constants.

use davit_builtins::native::{NATIVES, PRINTF_RECORD, PrintfKind};
use davit_builtins::{Spaces, Ty};
use davit_ir::{Op, Span, eval};

use super::call::Arguments;
use super::{Checker, Use, builtin, number};
use crate::diagnostics::Result;
use crate::literal;
use crate::symbol::Symbol;
use crate::token::Tok;
use crate::tree::{Expr, Kind, Library};
use crate::types::{CONST, Elem, ElemExt, Shape, Space, Type};

/// A `__builtin_` function, by what follows that prefix.
#[derive(Clone, Copy)]
enum Intrinsic {
    Constant(Elem, f64),
    /// Gives its first argument, as this type if there is one.
    Expect(Option<Elem>),
    /// A hint, whose arguments are evaluated.
    Prefetch,
    /// A hint, whose arguments are not evaluated.
    Hint,
    IsConstant,
    ShuffleVector,
    Overflow(Tok),
    /// Converts its arguments to a type, calls a function of the library, and converts the result to another.
    Forward(&'static str, Elem, Elem),
    /// Has a body in OpenCL C, on an `x` of this type, and the same for constants.
    Unary(Elem, Elem, &'static str, fn(u64) -> u64),
    /// A NaN of this type, quiet or not, with the payload that its string gives.
    Nan(Elem, bool),
    /// Gives what the source says of its arguments, or of its own place.
    Fact(Fact),
    Load,
    Store,
    /// Has a loop for a body, with this type for its second parameter.
    Memory(&'static str, &'static str),
}

#[derive(Clone, Copy)]
enum Fact {
    Line,
    Column,
    File,
    Function,
    Length,
    ObjectSize,
    Class,
    AnyValue,
}

const MOVE: &str = "const uchar *from = x; bool up = to < from; \
    for (size_t i = 0; i < n; i++) to[up ? i : n - 1 - i] = from[up ? i : n - 1 - i];";

fn find(name: &str) -> Option<Intrinsic> {
    use Elem::{Double, Float, Int, UChar, UInt, ULong, UShort};
    use Intrinsic::{Constant, Forward, Memory, Overflow, Unary};
    Some(match name {
        "inff" | "huge_valf" => Constant(Float, f64::INFINITY),
        "inf" | "infl" | "huge_val" | "huge_vall" => Constant(Double, f64::INFINITY),
        "nanf" | "nansf" => Intrinsic::Nan(Float, name == "nanf"),
        "nan" | "nanl" | "nans" | "nansl" => Intrinsic::Nan(Double, !name.starts_with("nans")),
        "LINE" => Intrinsic::Fact(Fact::Line),
        "COLUMN" => Intrinsic::Fact(Fact::Column),
        "FILE" => Intrinsic::Fact(Fact::File),
        "FUNCTION" => Intrinsic::Fact(Fact::Function),
        "strlen" => Intrinsic::Fact(Fact::Length),
        "object_size" | "dynamic_object_size" => Intrinsic::Fact(Fact::ObjectSize),
        "classify_type" => Intrinsic::Fact(Fact::Class),
        "nondeterministic_value" => Intrinsic::Fact(Fact::AnyValue),
        "nontemporal_load" => Intrinsic::Load,
        "nontemporal_store" => Intrinsic::Store,
        "expect" | "expect_with_probability" | "unpredictable" => Intrinsic::Expect(Some(Elem::Long)),
        "assume_aligned" | "annotation" => Intrinsic::Expect(None),
        "prefetch" => Intrinsic::Prefetch,
        "assume" | "assume_separate_storage" | "unreachable" => Intrinsic::Hint,
        "constant_p" => Intrinsic::IsConstant,
        "shufflevector" => Intrinsic::ShuffleVector,
        "add_overflow" => Overflow(Tok::Plus),
        "sub_overflow" => Overflow(Tok::Minus),
        "mul_overflow" => Overflow(Tok::Star),
        "clzs" => Forward("clz", UShort, Int),
        "clz" => Forward("clz", UInt, Int),
        "clzl" | "clzll" => Forward("clz", ULong, Int),
        "popcount" => Forward("popcount", UInt, Int),
        "popcountl" | "popcountll" => Forward("popcount", ULong, Int),
        "abs" => Forward("abs", Int, Int),
        "labs" | "llabs" => Forward("abs", Elem::Long, Elem::Long),
        "rotateleft8" => Forward("rotate", UChar, UChar),
        "rotateleft16" => Forward("rotate", UShort, UShort),
        "rotateleft32" => Forward("rotate", UInt, UInt),
        "rotateleft64" => Forward("rotate", ULong, ULong),
        "rotateright8" => Forward("-rotate", UChar, UChar),
        "rotateright16" => Forward("-rotate", UShort, UShort),
        "rotateright32" => Forward("-rotate", UInt, UInt),
        "rotateright64" => Forward("-rotate", ULong, ULong),
        "ctzs" => Unary(UShort, Int, "ctz(x)", |x| (x as u16).trailing_zeros().into()),
        "ctz" => Unary(UInt, Int, "ctz(x)", |x| (x as u32).trailing_zeros().into()),
        "ctzl" | "ctzll" => Unary(ULong, Int, "ctz(x)", |x| x.trailing_zeros().into()),
        "ffs" | "ffsl" | "ffsll" => Unary(ULong, Int, "x ? ctz(x) + 1 : 0", |x| ((x.trailing_zeros() + 1) % 65).into()),
        "parity" => Unary(UInt, Int, "popcount(x) & 1", |x| (x.count_ones() & 1).into()),
        "parityl" | "parityll" => Unary(ULong, Int, "popcount(x) & 1", |x| (x.count_ones() & 1).into()),
        "bswap16" => Unary(UShort, UShort, "x << 8 | x >> 8", |x| x.swap_bytes() >> 48),
        "bswap32" => {
            Unary(UInt, UInt, "rotate(x & 0xFF00FFu, 24u) | rotate(x & 0xFF00FF00u, 8u)", |x| x.swap_bytes() >> 32)
        }
        "bswap64" => Unary(ULong, ULong, "upsample(__builtin_bswap32(x), __builtin_bswap32(x >> 32))", u64::swap_bytes),
        "bitreverse8" => Unary(UChar, UChar, "bit_reverse(x)", |x| x.reverse_bits() >> 56),
        "bitreverse16" => Unary(UShort, UShort, "bit_reverse(x)", |x| x.reverse_bits() >> 48),
        "bitreverse32" => Unary(UInt, UInt, "bit_reverse(x)", |x| x.reverse_bits() >> 32),
        "bitreverse64" => Unary(ULong, ULong, "bit_reverse(x)", u64::reverse_bits),
        "memcpy" | "memcpy_inline" | "memmove" => Memory("const void *", MOVE),
        "memset" | "memset_inline" => Memory("int", "for (size_t i = 0; i < n; i++) to[i] = x;"),
        _ => return None,
    })
}

/// The function of the library, and its type, that a C name such as `sqrtf` stands for.
fn maths_function(name: &str) -> Option<(&str, Elem)> {
    let own = |stem| {
        let stem = match stem {
            "nearbyint" | "roundeven" => "rint",
            "scalbn" => "ldexp",
            "powi" => "pown",
            _ => stem,
        };
        Some(stem).filter(|stem| !davit_builtins::overloads(stem).is_empty())
    };
    let suffixes = [("", Elem::Double), ("f", Elem::Float), ("l", Elem::Double), ("f16", Elem::Half)];
    suffixes.into_iter().find_map(|(suffix, elem)| Some((own(name.strip_suffix(suffix)?)?, elem)))
}

/// A `__builtin_` function with a syntax of its own.
#[derive(Clone, Copy)]
pub enum Form {
    Offsetof,
    TypesCompatible,
    Choose,
    AsType,
    ConvertVector,
    BitCast,
    AddressOf,
    VectorElements,
}

pub fn form(name: &str) -> Option<Form> {
    Some(match name.strip_prefix("__builtin_")? {
        "offsetof" => Form::Offsetof,
        "types_compatible_p" => Form::TypesCompatible,
        "choose_expr" => Form::Choose,
        "astype" => Form::AsType,
        "convertvector" => Form::ConvertVector,
        "bit_cast" => Form::BitCast,
        "addressof" => Form::AddressOf,
        "vectorelements" => Form::VectorElements,
        _ => return None,
    })
}

/// The answer to `__has_builtin`.
pub fn is_intrinsic(name: &str) -> bool {
    let is_known = |name| find(name).is_some() || maths_function(name).is_some();
    let is_in_library = name.starts_with("__") && !davit_builtins::overloads(name).is_empty();
    form(name).is_some() || is_in_library || name.strip_prefix("__builtin_").is_some_and(is_known)
}

impl<'a> Checker<'a> {
    /// The call, if `name` is one of these functions.
    pub(super) fn intrinsic(&mut self, name: Symbol, arguments: &[Expr<'a>], span: Span) -> Option<Result<Expr<'a>>> {
        let text = &self.symbols[name];
        if text == "printf" || text == "__builtin_printf" {
            return Some(self.printf(arguments, span));
        }
        if let (Some(ty), &[operand]) = (text.strip_prefix("as_").and_then(Type::named), arguments) {
            if self.function.is_none() && ty.arithmetic().is_some() {
                self.unportable(span, "a reinterpretation is no constant");
            }
            ty.arithmetic()?;
            self.require_type(ty, span);
            self.require_value(ty, span);
            return Some(self.as_type(operand, ty, span));
        }
        let text = text.strip_prefix("__builtin_")?;
        if let Some(intrinsic) = find(text) {
            return Some(self.call_intrinsic(name, intrinsic, arguments, span));
        }
        let (function, elem) = maths_function(text).map(|(function, elem)| (function.to_owned(), elem))?;
        // A denormal float would be a normal double.
        let keeps_type = |ty: Type| ty.lower().is_vector() || function == "isnormal";
        let convert = |&value: &Expr<'a>| if keeps_type(value.ty) { value } else { self.convert_lanes(value, elem) };
        let arguments: Arguments = arguments.iter().map(convert).collect();
        Some(self.call_named(&function, &arguments, span))
    }

    fn call_named(&mut self, name: &str, arguments: &[Expr<'a>], span: Span) -> Result<Expr<'a>> {
        let name = self.symbols.intern(name);
        self.call_overloads(name, &[], arguments, span)
    }

    fn call_intrinsic(
        &mut self,
        name: Symbol,
        which: Intrinsic,
        arguments: &[Expr<'a>],
        span: Span,
    ) -> Result<Expr<'a>> {
        match (which, arguments) {
            (Intrinsic::Constant(elem, value), _) => {
                Ok(self.constant(Type::value(elem, 1), eval::float_bits(elem.scalar(), value), span))
            }
            (Intrinsic::Expect(elem), &[value, ref hints @ ..]) => {
                let value = elem.map_or(Ok(value), |elem| self.cast(value, Type::value(elem, 1), span))?;
                self.after_effects(hints, value, span)
            }
            (Intrinsic::Prefetch, _) => self.after_effects(arguments, self.nothing(span), span),
            (Intrinsic::Hint, _) => Ok(self.nothing(span)),
            (Intrinsic::IsConstant, [value]) => Ok(self.constant(Type::INT, value.is_constant().into(), span)),
            (Intrinsic::ShuffleVector, &[vector, mask]) if let Some((elem, _)) = mask.ty.vector() => {
                let mask = self.convert_lanes(mask, elem.as_unsigned());
                self.call_named("shuffle", &[vector, mask], span)
            }
            (Intrinsic::ShuffleVector, [a, b, indices @ ..]) => self.shuffle_vector([a, b], indices, span),
            (Intrinsic::Overflow(operator), &[a, b, out]) => self.overflow(name, operator, [a, b, out], span),
            (Intrinsic::Forward(function, from, to), _) => {
                let convert = |value| self.convert(value, Type::value(from, 1), Use::Argument);
                let mut values: Arguments = arguments.iter().copied().map(convert).collect::<Result<_>>()?;
                if let (true, [_, count]) = (function.starts_with('-'), &mut values[..]) {
                    let negated = self.unary(Tok::Minus, count, span)?;
                    *count = self.convert_lanes(negated, from);
                }
                let result = self.call_named(function.trim_start_matches('-'), &values, span)?;
                Ok(self.convert_lanes(result, to))
            }
            (Intrinsic::Nan(elem, is_quiet), &[text]) => Ok(self.nan(elem, is_quiet, text)),
            (Intrinsic::Fact(fact), _) if let Some(answer) = self.fact(fact, arguments, span) => Ok(answer),
            (Intrinsic::Fact(Fact::Length), _) => self.call_overloads(name, &[], arguments, span),
            (Intrinsic::Load, &[pointer]) => self.dereference(pointer, span).and_then(|place| self.value(place)),
            (Intrinsic::Store, &[value, pointer]) => {
                let place = self.dereference(pointer, span)?;
                self.assign(place, value, span).and_then(|stored| self.cast(stored, Type::VOID, span))
            }
            (Intrinsic::Unary(from, to, _, evaluate), &[x]) if let Some(bits) = self.convert_lanes(x, from).bits() => {
                Ok(self.constant(Type::value(to, 1), evaluate(bits), span))
            }
            (Intrinsic::Unary(from, to, body, _), [_]) => {
                let text = format!("{} f({} x) {{ return {body}; }}", to.name(), from.name());
                self.call_text((name, 0), text, (&[Ty::Value(from, 1)], Ty::Value(to, 1)), arguments, span)
            }
            (Intrinsic::Memory(second, body), &[to, _, _]) => self.memory(name, (second, body), to.ty, arguments, span),
            _ => Err(self.name_error(span, "wrong number of arguments in call to {}", name)),
        }
    }

    /// The bytes of the string literal that a pointer stands for, up to the first zero.
    fn text_at(&self, pointer: Expr<'a>) -> Option<&[u8]> {
        let Kind::Address(place) = pointer.kind else { return None };
        self.string_bytes(place)?.split(|&byte| byte == 0).next()
    }

    fn nan(&self, elem: Elem, is_quiet: bool, text: Expr<'a>) -> Expr<'a> {
        let digits = self.text_at(text).and_then(|bytes| str::from_utf8(bytes).ok()).filter(|it| !it.is_empty());
        let payload = digits.and_then(|digits| literal::number(digits, Elem::Double).ok()).map_or(0, |(_, bits)| bits);
        let quiet: u64 = 1 << if elem == Elem::Float { 22 } else { 51 };
        let fraction = match payload & (quiet - 1) {
            payload if is_quiet => quiet | payload,
            0 => quiet >> 1,
            payload => payload,
        };
        self.constant(Type::value(elem, 1), eval::float_bits(elem.scalar(), f64::INFINITY) | fraction, text.span)
    }

    fn fact(&mut self, fact: Fact, arguments: &[Expr<'a>], span: Span) -> Option<Expr<'a>> {
        let (ty, bits) = match (fact, arguments) {
            (Fact::Line, []) => (Type::UINT, span.line.into()),
            (Fact::Column, []) => (Type::UINT, span.column.into()),
            (Fact::File | Fact::Function, []) => {
                let function = self.function.map_or("", |id| &self.symbols[self.functions[id].name]);
                let text =
                    if let Fact::File = fact { &self.log.files.get(usize::from(span.file))?.name } else { function };
                let text = self.string(text.to_owned().as_bytes(), span);
                return self.value(text).ok();
            }
            (Fact::Length, &[text]) => (Type::ULONG, self.text_at(text)?.len() as u64),
            // The size is not known.
            (Fact::ObjectSize, &[_, kind]) => (Type::ULONG, if kind.bits()? & 2 == 0 { u64::MAX } else { 0 }),
            // GCC's numbers.
            (Fact::Class, &[value]) => match value.ty.shape {
                Shape::Value(Elem::Bool, _) => (Type::INT, 4),
                Shape::Value(elem, 1) => (Type::INT, if elem.is_floating() { 8 } else { 1 }),
                Shape::Pointer(_) => (Type::INT, 5),
                Shape::Record(record) => (Type::INT, 12 + u64::from(record.is_union)),
                _ => (Type::INT, u64::MAX),
            },
            (Fact::AnyValue, &[value]) => (value.ty.arithmetic().map(|_| value.ty)?, 0),
            _ => return None,
        };
        Some(self.constant(ty, bits, span))
    }

    /// `value`, once those of `unused` that may have effects have been evaluated.
    fn after_effects(&mut self, unused: &[Expr<'a>], value: Expr<'a>, span: Span) -> Result<Expr<'a>> {
        let mut needed = unused.iter().filter(|operand| operand.may_have_effects());
        needed.try_rfold(value, |value, operand| self.comma(operand, value, span))
    }

    /// Calls a function whose definition is `text`, and which `key` tells from all others.
    pub(super) fn call_text(
        &mut self,
        key: (Symbol, usize),
        text: String,
        (params, result): (&[Ty], Ty),
        arguments: &[Expr<'a>],
        span: Span,
    ) -> Result<Expr<'a>> {
        let function = self.library.get(&key).copied().unwrap_or_else(|| {
            let function = self.declare_library(key.0, key.1, params, &result);
            self.functions[function].library = Some(Library::Text(text));
            function
        });
        let arguments = self.library_arguments(params, arguments)?;
        Ok(self.node(Kind::Call(function, self.arena.alloc_slice_copy(&arguments)), self.library_type(&result), span))
    }

    fn memory(
        &mut self,
        name: Symbol,
        (second, body): (&str, &str),
        result: Type<'a>,
        arguments: &[Expr<'a>],
        span: Span,
    ) -> Result<Expr<'a>> {
        let pointer = |spaces, is_const| Ty::Pointer { to: Box::new(Ty::Void), spaces, is_const };
        let x = if second == "int" { Ty::Value(Elem::Int, 1) } else { pointer(Spaces::Any, true) };
        let params = [pointer(Spaces::Writable, false), x, Ty::Value(Elem::ULong, 1)];
        let text = format!("void *f(uchar *to, {second} x, size_t n) {{ {body} return to; }}");
        let call = self.call_text((name, 0), text, (&params, params[0].clone()), arguments, span)?;
        Ok(result.pointee().map_or(call, |target| self.reinterpret(call, self.pointer_to(Type::VOID.within(target)))))
    }

    /// Operands that the type of the result holds are converted to it. Others are combined in 128 bits.
    fn overflow(&mut self, name: Symbol, operator: Tok, arguments: [Expr<'a>; 3], span: Span) -> Result<Expr<'a>> {
        let elem = arguments[2].ty.pointee().and_then(Type::integer).filter(|&elem| elem != Elem::Bool);
        let holds = |elem: Elem, operand: Expr<'a>| match operand.ty.integer() {
            Some(_) if number(operand).is_some_and(|value| (0..1 << (elem.scalar().bits() - 1)).contains(&value)) => {
                true
            }
            Some(own) => own == elem || own.scalar() < elem.scalar() && (elem.has_sign() || !own.has_sign()),
            None => false,
        };
        let (Some(elem), Some(a), Some(b)) = (elem, arguments[0].ty.integer(), arguments[1].ty.integer()) else {
            return Err(self.name_error(span, "{} needs two integers, and a pointer to one", name));
        };
        let is_narrow = holds(elem, arguments[0]) && holds(elem, arguments[1]);
        let [a, b] = [a, b].map(|own| {
            if is_narrow {
                elem
            } else if own.has_sign() {
                Elem::Long
            } else {
                Elem::ULong
            }
        });
        let body = match (operator, is_narrow) {
            (Tok::Plus, true) => "*r = a + b; return *r != add_sat(a, b);".to_owned(),
            (Tok::Minus, true) => "*r = a - b; return *r != sub_sat(a, b);".into(),
            (_, true) => "*r = a * b; return mul_hi(a, b) != (*r < 0 ? -1 : 0);".into(),
            (_, false) => {
                let halves = match operator {
                    Tok::Plus => "low = x + y, high = p + q + (low < x)",
                    Tok::Minus => "low = x - y, high = p - q - (x < y)",
                    _ => "low = x * y, high = mul_hi(x, y) + p * y + q * x",
                };
                format!(
                    "ulong x = a, y = b, p = -(a < 0), q = -(b < 0), {halves}; *r = low; return *r != low || high != -(*r < 0);"
                )
            }
        };
        let text = format!("bool f({} a, {} b, {} *r) {{ {body} }}", a.name(), b.name(), elem.name());
        let out = Ty::Pointer { to: Box::new(Ty::Value(elem, 1)), spaces: Spaces::Writable, is_const: false };
        let signature = (&[Ty::Value(a, 1), Ty::Value(b, 1), out][..], Ty::Value(Elem::Bool, 1));
        let key = [elem, a, b].iter().fold(usize::from(is_narrow), |key, it| 16 * key + usize::from(it.rank()));
        self.call_text((name, key), text, signature, &arguments, span)
    }

    fn shuffle_vector(&mut self, vectors: [Expr<'a>; 2], indices: &[Expr<'a>], span: Span) -> Result<Expr<'a>> {
        let shape = vectors[0].ty.vector().filter(|_| vectors[0].ty.is_like(vectors[1].ty));
        let lane =
            |index: &Expr| Some(number(index)?.max(0) as u64).filter(|&it| shape.is_some_and(|s| it < 2 * s.1 as u64));
        let lanes = indices.iter().map(lane).collect::<Option<Vec<_>>>();
        let Some(((elem, _), lanes)) = shape.zip(lanes).filter(|_| matches!(indices.len(), 2..=4 | 8 | 16)) else {
            return self.error(span, "__builtin_shufflevector takes two vectors of one type, and constant indices");
        };
        let count = lanes.len() as u8;
        let indices = self.constant_lanes(Type::value(Elem::UInt, count), &lanes, span);
        Ok(self.op(Op::Shuffle, Type::value(elem, count), &[vectors[0], vectors[1], indices], span))
    }

    /// Lays the arguments out in records, as the helper reads them.
    fn printf(&mut self, arguments: &[Expr<'a>], span: Span) -> Result<Expr<'a>> {
        let Some((format, rest)) = arguments.split_first() else {
            return self.error(span, "too few arguments to function call, expected at least 1, have 0");
        };
        let text = self.pointer_to(Type { qualifiers: CONST, space: Space::Constant, ..Type::CHAR });
        let format = self.convert(format, text, Use::Argument)?;
        let mut entries = Vec::new();
        for (index, &argument) in rest.iter().enumerate() {
            let (kind, value) = match argument.ty.shape {
                Shape::Pointer(_) => (PrintfKind::Pointer, argument),
                Shape::Value(elem, 1) if elem.is_floating() => {
                    (PrintfKind::Float, self.convert_lanes(argument, Elem::Double))
                }
                Shape::Value(elem, 1) => (PrintfKind::Integer, self.convert_lanes(argument, elem.promoted())),
                Shape::Value(elem, _) if elem.is_floating() => (PrintfKind::Float, argument),
                Shape::Value(..) => (PrintfKind::Integer, argument),
                _ => return Err(self.type_error(argument.span, "cannot pass type {} to printf", &[argument.ty])),
            };
            let (ty, start) = (value.ty.lower(), (index * PRINTF_RECORD) as u64);
            let header = u32::from_le_bytes([kind as u8, ty.elem.bytes() as u8, ty.lanes, 0]);
            entries.extend([(start, self.constant(Type::ULONG, header.into(), span)), (start + 8, value)]);
        }
        let words = (rest.len().max(1) * PRINTF_RECORD / 8) as u64;
        let ty = self.array_of(Type::ULONG, Some(words), span)?;
        let records = self.literal(ty, &entries, false, span);
        let operands = [format, self.value(records)?, self.constant(Type::UINT, rest.len() as u64, span)];
        let helper = NATIVES.iter().position(|native| native.name == "printf");
        let helper = helper.ok_or_else(|| self.log.error(span, "the library has no printf"))?;
        Ok(self.op(builtin::native(helper), Type::INT, &operands, span))
    }
}
