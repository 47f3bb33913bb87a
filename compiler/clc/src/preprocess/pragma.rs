//! Pragmas. Those that concern the parser reach it in a list beside the tokens; each that changes
//! what a program means is honoured or refused, and the rest are ignored.

use davit_builtins::{EXTENSIONS, Elem};
use davit_ir::Span;
use serde::{Deserialize, Serialize};

use super::Preprocessor;
use crate::attribute::attribute_matters;
use crate::diagnostics::Result;
use crate::literal;
use crate::symbol::Symbol;
use crate::token::{Tok, Token, spell};

/// Program binaries hold these by their positions here, so a new one goes last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Pragma {
    /// Whether the next loop should be unrolled.
    Unroll(bool),
    /// Whether `a * b + c` is rounded once.
    Contract(bool),
    /// The greatest alignment of a member in bytes, or 0 for no limit.
    Pack(u8),
}

/// As many of a pragma's tokens as are looked at.
const WORDS: usize = 64;

/// The limit that `#pragma pack` sets, as in [`Pragma::Pack`], and those that it has pushed, with their labels.
#[derive(Default)]
pub struct Packing {
    bytes: u8,
    pushed: Vec<(u8, Option<Symbol>)>,
}

impl Packing {
    fn push(&mut self, label: Option<Symbol>) {
        self.pushed.push((self.bytes, label));
    }

    /// Goes back to before the last push, or the last with this label. Tells whether there was one.
    fn pop(&mut self, label: Option<Symbol>) -> bool {
        let Some(index) = self.pushed.iter().rposition(|&(_, own)| label.is_none() || own == label) else {
            return false;
        };
        self.bytes = self.pushed[index].0;
        self.pushed.truncate(index);
        true
    }
}

/// Whether a pragma that is not honoured would change what the program means.
fn is_refused(words: &[&str]) -> bool {
    match words {
        ["weak" | "redefine_extname", ..] | ["options", "align", ..] | ["align", "=", ..] => true,
        ["scalar_storage_order", order, ..] => *order == "big",
        ["STDC", "FENV_ROUND", mode] => !matches!(*mode, "FE_TONEAREST" | "FE_DYNAMIC"),
        ["OPENCL", "SELECT_ROUNDING_MODE", mode] => *mode != "rte",
        ["clang", "fp", ..] => words.windows(3).any(|it| matches!(it, ["eval_method", "(", "double" | "extended"])),
        ["clang", "attribute", ..] => words.iter().any(|word| attribute_matters(word)),
        _ => false,
    }
}

impl Preprocessor<'_> {
    pub(super) fn pragma(&mut self, line: &[Token], span: Span) -> Result<()> {
        let words: Vec<_> = line.iter().take(WORDS).map(|token| token.spelling(&self.symbols)).collect();
        let pragma = match words[..] {
            ["once"] => {
                self.once.insert(self.input.header.identity());
                return Ok(());
            }
            ["unroll", ..] => Pragma::Unroll(self.unroll_count(&line[1..], span)?.is_none_or(|count| count > 1)),
            ["nounroll"] | ["clang", "loop", "unroll", "(", "disable", ..] => Pragma::Unroll(false),
            ["clang", "loop", "unroll" | "unroll_count", ..] => Pragma::Unroll(true),
            ["OPENCL" | "STDC", "FP_CONTRACT", switch @ ("ON" | "OFF" | "DEFAULT"), ..] => {
                Pragma::Contract(switch != "OFF")
            }
            ["options", "align", "=", rule] | ["align", "=", rule] if rule != "mac68k" => {
                if rule == "reset" {
                    self.packing.pop(None);
                } else {
                    self.packing.push(None);
                    self.packing.bytes = (rule == "packed").into();
                }
                Pragma::Pack(self.packing.bytes)
            }
            ["GCC", "error", ..] => return Err(self.log.error(span, spell(&line[2..], &self.symbols))),
            _ if is_refused(&words) => {
                self.log.error(span, format_args!("'#pragma {}' is not supported", spell(line, &self.symbols).trim()));
                return Ok(());
            }
            ["clang", "fp", ..] => match words.windows(3).rfind(|clause| clause[0] == "contract") {
                Some(clause) => Pragma::Contract(clause[2] != "off"),
                None => return Ok(()),
            },
            ["pack", ..] => self.pack(&line[1..], span)?,
            ["OPENCL", "EXTENSION", name, ":", "enable"] => {
                let (span, is_known) = (line[2].span, EXTENSIONS.iter().any(|extension| extension.name == name));
                match self.settings.gpu {
                    Some(gpu) if gpu.lists(name) => {}
                    Some(gpu) if is_known && !gpu.has(name) => {
                        self.log.warning(span, format_args!("{gpu} lacks the extension '{name}' - ignoring"))
                    }
                    _ if is_known || name == "all" => {}
                    _ => self.log.warning(span, format_args!("unsupported OpenCL extension '{name}' - ignoring")),
                }
                return Ok(());
            }
            [action @ ("push_macro" | "pop_macro"), "(", name, ")"] => {
                self.save_macro(name.trim_matches('"').into(), action == "push_macro");
                return Ok(());
            }
            _ => return Ok(()),
        };
        self.pragmas.push((self.output.len() as u32, pragma));
        Ok(())
    }

    fn save_macro(&mut self, name: String, is_push: bool) {
        let meaning = &mut self.macros.entry(self.symbols.intern(&name)).meaning;
        let saved = self.saved_macros.entry(name).or_default();
        if is_push {
            saved.push(meaning.clone());
        } else if let Some(old) = saved.pop() {
            *meaning = old;
        }
    }

    /// The count, if it is a plain number.
    fn unroll_count(&mut self, operands: &[Token], span: Span) -> Result<Option<u64>> {
        let mut operands = self.expand_all(operands, span)?;
        operands.retain(|token| !matches!(token.kind, Tok::LParen | Tok::RParen));
        Ok(if let [count] = operands[..] { self.number(count) } else { None })
    }

    fn number(&self, token: Token) -> Option<u64> {
        let text = Some(&self.symbols[token.symbol]).filter(|_| token.kind == Tok::Number)?;
        literal::number(text, Elem::Double).ok().map(|(_, bits)| bits)
    }

    /// `pack ( [push | pop] [, label] [, bytes] )`
    fn pack(&mut self, operands: &[Token], span: Span) -> Result<Pragma> {
        let operands = self.expand_all(operands, span)?;
        let mut bytes = operands.iter().find_map(|&token| self.number(token));
        let label = operands.get(3).filter(|token| token.kind.is_word()).map(|token| token.symbol);
        match operands.get(1).map_or("", |token| token.spelling(&self.symbols)) {
            "push" => self.packing.push(label),
            "pop" if self.packing.pop(label) => {}
            "pop" => self.log.warning(span, "#pragma pack(pop, ...) failed: no such push"),
            ")" => bytes = Some(0),
            _ => {}
        }
        match bytes {
            Some(bytes @ (0 | 1 | 2 | 4 | 8 | 16)) => self.packing.bytes = bytes as u8,
            Some(_) => self.log.warning(span, "expected #pragma pack parameter to be '1', '2', '4', '8', or '16'"),
            None => {}
        }
        Ok(Pragma::Pack(self.packing.bytes))
    }
}
