//! Predefined macros. Each is looked up when its name is first seen, so no table is built.

use std::borrow::Cow;
use std::rc::Rc;
use std::time::{Duration, SystemTime};

use davit_builtins::{Capability, EXTENSIONS, FEATURES, needs};
use davit_ir::Span;

use super::define::Macro;
use super::{Preprocessor, clang_macros};
use crate::diagnostics::Result;
use crate::lexer::tokenize;
use crate::symbol::{Symbol, Symbols};
use crate::token::{Tok, Token};
use crate::{Settings, literal};

/// The span of a predefined macro's definition, which no token has.
pub const PREDEFINED: Span = Span { line: 0, column: 0, file: u16::MAX };

/// A macro whose expansion is computed.
#[derive(Clone, Copy)]
pub enum Dynamic {
    Line,
    File,
    FileName,
    BaseFile,
    Date,
    Time,
    Timestamp,
    Counter,
    IncludeLevel,
    Defined,
    Pragma,
    HasInclude {
        is_next: bool,
    },
    /// An operator that asks something about a name.
    Has(fn(&str) -> bool),
}

fn dynamic(name: &str) -> Option<Dynamic> {
    Some(match name {
        "__LINE__" => Dynamic::Line,
        "__FILE__" => Dynamic::File,
        "__FILE_NAME__" => Dynamic::FileName,
        "__BASE_FILE__" => Dynamic::BaseFile,
        "__DATE__" => Dynamic::Date,
        "__TIME__" => Dynamic::Time,
        "__TIMESTAMP__" => Dynamic::Timestamp,
        "__COUNTER__" => Dynamic::Counter,
        "__INCLUDE_LEVEL__" => Dynamic::IncludeLevel,
        "defined" => Dynamic::Defined,
        "_Pragma" => Dynamic::Pragma,
        "__has_include" => Dynamic::HasInclude { is_next: false },
        "__has_include_next" => Dynamic::HasInclude { is_next: true },
        "__has_builtin" => Dynamic::Has(crate::check::is_intrinsic),
        "__has_attribute" => Dynamic::Has(crate::attribute::is_attribute),
        "__has_feature" | "__has_extension" => Dynamic::Has(is_language_feature),
        "__has_c_attribute" => Dynamic::Has(crate::attribute::is_bracket_attribute),
        "__has_cpp_attribute" | "__has_declspec_attribute" | "__has_warning" | "__has_constexpr_builtin" => {
            Dynamic::Has(|_| false)
        }
        "__is_target_arch" | "__is_target_vendor" | "__is_target_os" | "__is_target_environment" => {
            Dynamic::Has(|_| false)
        }
        "__is_identifier" => Dynamic::Has(|name| Tok::of_word(name) == Tok::Name),
        _ => return None,
    })
}

fn is_language_feature(name: &str) -> bool {
    let features = [
        "attribute_ext_vector_type",
        "attribute_overloadable",
        "c_alignas",
        "c_alignof",
        "c_generic_selections",
        "c_static_assert",
    ];
    features.contains(&name)
}

/// What follows the name in the macro's `#define`.
fn definition(name: &str, settings: &Settings) -> Option<Cow<'static, str>> {
    let has = |all: &[Capability]| all.iter().any(|capability| capability.name == name) && settings.allows(name);
    let text = match name {
        "__OPENCL_C_VERSION__" => return Some(format!(" {}", settings.version).into()),
        "__OPENCL_VERSION__" if let Some(gpu) = settings.gpu => return Some(format!(" {}", gpu.version).into()),
        "__IMAGE_SUPPORT__" if !settings.allows("__opencl_c_images") => return None,
        "__OPENCL_VERSION__" | "CL_VERSION_3_1" => " 310",
        "CL_VERSION_1_0" => " 100",
        "CL_VERSION_1_1" => " 110",
        "CL_VERSION_1_2" => " 120",
        "CL_VERSION_2_0" => " 200",
        "CL_VERSION_3_0" => " 300",
        "__DAVIT__" | "__STDC__" | "__ENDIAN_LITTLE__" | "__LITTLE_ENDIAN__" | "__IMAGE_SUPPORT__" | "__LP64__" => " 1",
        "__FAST_RELAXED_MATH__" if settings.fast_relaxed_math => " 1",
        // clang has this feature's macro in every version.
        "__opencl_c_int64" => " 1",
        "__STDC_VERSION__" => " 199901L",
        "__STDC_HOSTED__" => " 0",

        "__BYTE_ORDER__" | "__ORDER_LITTLE_ENDIAN__" => " 1234",
        "__ORDER_BIG_ENDIAN__" => " 4321",
        "__FINITE_MATH_ONLY__" => [" 0", " 1"][usize::from(settings.fast_relaxed_math)],
        "NULL" => " ((void*)0)",
        "kernel_exec" | "__kernel_exec" => {
            "(X, T) __kernel __attribute__((work_group_size_hint(X, 1, 1))) __attribute__((vec_type_hint(T)))"
        }
        "__opencl_c_generic_address_space" => return settings.has_generic_space().then_some(" 1".into()),
        _ if name.starts_with("cl") && has(EXTENSIONS) => " 1",
        _ if name.starts_with("__opencl_c") && settings.version >= 200 && has(FEATURES) => " 1",
        _ if name.starts_with('_') => return clang_macros::definition(name).map(|text| format!(" {text}").into()),
        _ if let Some(text) = davit_builtins::enqueue::constant(name).filter(|_| settings.version >= 200) => {
            return Some(format!(" {text}").into());
        }
        _ if settings.version >= 300 && needs::of_constant(name).is_some_and(|it| !settings.allows(it)) => return None,
        _ => return davit_builtins::constant(name).map(|text| format!(" {text}").into()),
    };
    Some(text.into())
}

/// Appends the tokens of text from the built-in library, which sees only the library's own constants.
pub fn library_tokens(text: &str, settings: &Settings, symbols: &mut Symbols, tokens: &mut Vec<Token>) {
    for token in tokenize(text.as_bytes(), Span::NONE, symbols) {
        let replacement = match &symbols[token.symbol] {
            _ if token.kind != Tok::Name => None,
            "__FAST_RELAXED_MATH__" => Some(if settings.fast_relaxed_math { "1" } else { "0" }),
            name => davit_builtins::constant(name),
        };
        match replacement {
            Some(text) => library_tokens(text, settings, symbols, tokens),
            None => tokens.push(token),
        }
    }
}

impl Preprocessor<'_> {
    pub(super) fn predefined(&mut self, name: Symbol) -> Macro {
        let name = &self.symbols[name];
        if let Some(dynamic) = dynamic(name) {
            return Macro::Dynamic(dynamic);
        }
        let Some(text) = definition(name, self.settings) else { return Macro::None };
        let mut tokens = tokenize(text.as_bytes(), Span::NONE, &mut self.symbols);
        if let Some(first) = tokens.first_mut().filter(|_| text.starts_with('(')) {
            first.flags = 0;
        }
        self.definition(&tokens, PREDEFINED).map_or(Macro::None, |definition| Macro::Defined(Rc::new(definition)))
    }

    /// Pushes the expansion of `name`. False if it stays as it is here.
    pub(super) fn expand_dynamic(&mut self, name: Token, dynamic: Dynamic) -> Result<bool> {
        let number = |value: u32| (Tok::Number, value.to_string());
        let string = |text: &str| (Tok::String, literal::quote(text));
        let (kind, text) = match dynamic {
            Dynamic::Line => number(name.span.line),
            Dynamic::File => string(&self.log.files[usize::from(self.input.lexer.file)].name),
            Dynamic::FileName => {
                let path = &self.log.files[usize::from(self.input.lexer.file)].name;
                string(path.rsplit(std::path::is_separator).next().unwrap_or(path))
            }
            Dynamic::BaseFile => string(&self.log.files[0].name),
            Dynamic::Date | Dynamic::Time | Dynamic::Timestamp => string(&self.now(dynamic, name.span)?),
            Dynamic::Counter => {
                self.counter += 1;
                number(self.counter - 1)
            }
            Dynamic::IncludeLevel => number(self.includers.len() as u32),
            Dynamic::Defined if self.in_condition => number(self.defined_operator(name)?.into()),
            // In an argument, it waits until the argument has reached its place.
            Dynamic::Pragma if self.nesting == 0 => return self.pragma_operator(name).map(|()| true),
            Dynamic::Defined | Dynamic::Pragma => return Ok(false),
            Dynamic::HasInclude { is_next } => {
                let operand = self.operand(name)?;
                let (header, is_quoted) = self.header_name(&operand, name.span)?;
                number(self.find_header(&header, is_quoted, is_next, name.span)?.is_some().into())
            }
            Dynamic::Has(test) => {
                let operand = self.operand(name)?;
                number(operand.last().is_some_and(|token| test(&self.symbols[token.symbol])).into())
            }
        };
        self.spend(text.len(), name.span)?;
        self.pending.push(Token { kind, symbol: self.symbols.intern(&text), ..name });
        Ok(true)
    }

    /// The time of the build in UTC, or that of `SOURCE_DATE_EPOCH`, in the form that a macro has.
    fn now(&mut self, form: Dynamic, span: Span) -> Result<String> {
        /// The first second of the year 10000.
        const END: u64 = 253_402_300_800;
        let moment = match (self.moment.take(), std::env::var("SOURCE_DATE_EPOCH")) {
            (Some(moment), _) => moment,
            (_, Ok(text)) => match text.parse() {
                Ok(seconds @ ..END) => httpdate::fmt_http_date(SystemTime::UNIX_EPOCH + Duration::from_secs(seconds)),
                _ => {
                    return Err(self
                        .log
                        .fatal(span, format_args!("SOURCE_DATE_EPOCH is '{text}', not a count of seconds")));
                }
            },
            _ => httpdate::fmt_http_date(SystemTime::now()),
        };
        // "Sun, 06 Nov 1994 08:49:37 GMT"
        let moment = self.moment.insert(moment);
        let [weekday, day, month, year, time] = [0..3, 5..7, 8..11, 12..16, 17..25].map(|part| &moment[part]);
        let day = day.trim_start_matches('0');
        Ok(match form {
            Dynamic::Date => format!("{month} {day:>2} {year}"),
            Dynamic::Time => time.into(),
            _ => format!("{weekday} {month} {day:>2} {time} {year}"),
        })
    }

    /// The tokens in the parentheses after an operator.
    fn operand(&mut self, operator: Token) -> Result<Vec<Token>> {
        if !self.eat(Tok::LParen)? {
            let name = &self.symbols[operator.symbol];
            return Err(self.log.error(operator.span, format_args!("missing '(' after '{name}'")));
        }
        Ok(self.arguments(operator, 1)?.tokens)
    }

    fn defined_operator(&mut self, operator: Token) -> Result<bool> {
        let is_parenthesized = self.eat(Tok::LParen)?;
        let name = self.unexpanded()?;
        if !name.kind.is_word() {
            self.pending.push(name);
            return Err(self.log.error(operator.span, "operator 'defined' requires an identifier"));
        }
        if is_parenthesized && !self.eat(Tok::RParen)? {
            return Err(self.log.error(name.span, "missing ')' after 'defined'"));
        }
        Ok(self.is_defined(name.symbol))
    }

    fn pragma_operator(&mut self, operator: Token) -> Result<()> {
        let operand = self.operand(operator)?;
        let [Token { kind: Tok::String, symbol, .. }] = self.expand_all(&operand, operator.span)?[..] else {
            return Err(self.log.error(operator.span, "_Pragma takes a parenthesized string literal"));
        };
        let literal = &self.symbols[symbol];
        let text = literal[1..literal.len() - 1].replace("\\\"", "\"").replace("\\\\", "\\");
        self.spend(text.len(), operator.span)?;
        let line = tokenize(text.as_bytes(), operator.span, &mut self.symbols);
        self.pragma(&line, operator.span)
    }
}
