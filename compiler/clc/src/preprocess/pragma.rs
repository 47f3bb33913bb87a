//! Pragmas. Those that concern the parser reach it in a list beside the tokens; unknown ones are ignored.

use davit_builtins::{EXTENSIONS, Elem};
use davit_ir::Span;
use serde::{Deserialize, Serialize};

use super::Preprocessor;
use crate::diagnostics::Result;
use crate::literal;
use crate::token::{Tok, Token};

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

impl Preprocessor<'_> {
    pub(super) fn pragma(&mut self, line: &[Token], span: Span) -> Result<()> {
        let words: Vec<_> = line.iter().take(8).map(|token| token.spelling(&self.symbols)).collect();
        let pragma = match words[..] {
            ["once"] => {
                self.once.insert(self.input.header.identity());
                return Ok(());
            }
            ["unroll", ..] => Pragma::Unroll(self.unroll_count(&line[1..], span)?.is_none_or(|count| count > 1)),
            ["nounroll"] | ["clang", "loop", "unroll", "(", "disable", ..] => Pragma::Unroll(false),
            ["clang", "loop", "unroll" | "unroll_count", ..] => Pragma::Unroll(true),
            ["OPENCL" | "STDC", "FP_CONTRACT", switch @ ("ON" | "OFF" | "DEFAULT")]
            | ["clang", "fp", "contract", "(", switch, ")"] => Pragma::Contract(!switch.eq_ignore_ascii_case("off")),
            ["pack", ..] => self.pack(&line[1..], span)?,
            ["OPENCL", "EXTENSION", name, ":", "enable"] => {
                if name != "all" && !EXTENSIONS.iter().any(|extension| extension.name == name) {
                    self.log.warning(line[2].span, format_args!("unsupported OpenCL extension '{name}' - ignoring"));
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
        match operands.get(1).map_or("", |token| token.spelling(&self.symbols)) {
            "push" => self.packing.extend_from_within(self.packing.len() - 1..),
            "pop" if self.packing.len() > 1 => _ = self.packing.pop(),
            "pop" => self.log.warning(span, "#pragma pack(pop, ...) failed: stack empty"),
            ")" => bytes = Some(0),
            _ => {}
        }
        let top = self.packing.len() - 1;
        match bytes {
            Some(bytes @ (0 | 1 | 2 | 4 | 8 | 16)) => self.packing[top] = bytes as u8,
            Some(_) => self.log.warning(span, "expected #pragma pack parameter to be '1', '2', '4', '8', or '16'"),
            None => {}
        }
        Ok(Pragma::Pack(self.packing[top]))
    }
}
