//! A preprocessed unit, and the form in which program binaries hold it.

use std::sync::Arc;

use davit_ir::Span;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::preprocess::Pragma;
use crate::symbol::Symbols;
use crate::text::Text;
use crate::token::{Tok, Token, spell};
use crate::{lexer, limits};

/// A source after preprocessing. With its [`crate::Settings`], it decides the module.
#[derive(Debug)]
pub struct Preprocessed {
    pub(crate) symbols: Symbols,
    /// The last is `End`.
    pub(crate) tokens: Vec<Token>,
    /// Each with the index of the token that follows it.
    pub(crate) pragmas: Vec<(u32, Pragma)>,
    pub(crate) files: Vec<String>,
    /// If they are kept: each file's text, and what `#line` has added to its numbers.
    pub(crate) texts: Vec<Option<(Arc<Text>, u32)>>,
}

/// A [`Preprocessed`] in terms of the language alone, so that any release can read it. The order and the types of
/// the fields are part of the format of program binaries.
#[derive(Serialize, Deserialize)]
pub struct Stored {
    files: Vec<String>,
    spellings: Vec<String>,
    tokens: Vec<StoredToken>,
    pragmas: Vec<(u32, Pragma)>,
}

#[derive(Serialize, Deserialize)]
struct StoredToken {
    spelling: u32,
    file: u16,
    /// From the line of the token before.
    line_step: i32,
    column: u16,
}

impl Preprocessed {
    fn written(&self) -> &[Token] {
        &self.tokens[..self.tokens.len() - 1]
    }

    /// The tokens as text, with a line for each line of the source that gave any.
    pub fn text(&self) -> String {
        let lines = self.written().chunk_by(|a, b| a.span.file == b.span.file && a.span.line == b.span.line);
        let spaced = |line: &[Token]| line.iter().map(|&token| Token { flags: Token::SPACED, ..token }).collect();
        lines.map(spaced).map(|line: Vec<_>| spell(&line, &self.symbols) + "\n").collect()
    }

    /// The line that a span is in: as it was written if that is kept, or else its tokens at their columns.
    pub fn line(&self, span: Span) -> Option<Vec<u8>> {
        if let Some(Some((text, shift))) = self.texts.get(usize::from(span.file)) {
            return text.line(span.line.wrapping_sub(*shift)).map(<[u8]>::to_vec);
        }
        let mut line = Vec::new();
        for token in self.written().iter().filter(|it| (it.span.file, it.span.line) == (span.file, span.line)) {
            line.resize(line.len().max(usize::from(token.span.column).saturating_sub(1)), b' ');
            line.extend(token.spelling(&self.symbols).bytes());
        }
        Some(line).filter(|line| !line.is_empty())
    }

    /// The whole text of a file, with each line at its number, and made of tokens as in [`Self::line`] if it is not kept.
    pub fn file_text(&self, file: u16) -> Vec<u8> {
        /// `#line` may ask for any number, and the lines before it are blank.
        const MOST_LINES: usize = 1 << 20;
        let mut lines: Vec<Vec<u8>> = Vec::new();
        if let Some(Some((text, shift))) = self.texts.get(usize::from(file)) {
            let (mut joined, mut start, shift) = (Vec::new(), 0, *shift as i32);
            for &splice in &text.splices {
                joined.extend([&text.bytes[start..splice as usize], b"\\\n"].concat());
                start = splice as usize;
            }
            joined.extend(&text.bytes[start..]);
            lines.resize((shift.max(0) as usize).min(MOST_LINES), Vec::new());
            lines.extend(joined.split(|&byte| byte == b'\n').skip(shift.min(0).unsigned_abs() as usize).map(Vec::from));
            return lines.join(&b'\n');
        }
        let is_wanted = |span: Span| span.file == file && (1..MOST_LINES).contains(&(span.line as usize));
        for token in self.written().iter().filter(|token| is_wanted(token.span)) {
            lines.resize(lines.len().max(token.span.line as usize + 1), Vec::new());
            let (line, column) = (&mut lines[token.span.line as usize - 1], usize::from(token.span.column).max(1) - 1);
            // The tokens of a macro share its column.
            line.resize(if line.len() > column { line.len() + 1 } else { column }, b' ');
            line.extend(token.spelling(&self.symbols).bytes());
        }
        lines.join(&b'\n')
    }

    pub fn store(&self) -> Stored {
        let mut spellings = Vec::new();
        let mut words = vec![None; self.symbols.count()];
        let mut punctuators = FxHashMap::default();
        let mut line = 0;
        let store = |token: &Token| {
            let known = match token.symbol.is_none() {
                true => punctuators.entry(token.kind as u8).or_default(),
                false => &mut words[token.symbol.index()],
            };
            let spelling = *known.get_or_insert_with(|| {
                spellings.push(token.spelling(&self.symbols).to_owned());
                spellings.len() as u32 - 1
            });
            let line_step = token.span.line.wrapping_sub(std::mem::replace(&mut line, token.span.line)) as i32;
            StoredToken { spelling, file: token.span.file, line_step, column: token.span.column }
        };
        let tokens = self.written().iter().map(store).collect();
        Stored { files: self.files.clone(), spellings, tokens, pragmas: self.pragmas.clone() }
    }
}

impl Stored {
    /// Fails if the fields do not fit together.
    pub fn load(self) -> Result<Preprocessed, &'static str> {
        let bytes: usize = self.spellings.iter().map(String::len).sum();
        if self.tokens.len() > limits::TOKENS || self.files.len() > limits::FILES || bytes > limits::SOURCE_BYTES {
            return Err("a unit is too large");
        }
        if self.pragmas.iter().any(|it| matches!(it.1, Pragma::Pack(bytes) if bytes.count_ones() > 1)) {
            return Err("a packing is not a power of two");
        }
        let mut symbols = Symbols::default();
        // A stray byte is spelled as an escape, which is no token. The parser refuses it unless it is in text that is skipped.
        let token = |spelling: &String| {
            lexer::single_token(spelling, &mut symbols)
                .unwrap_or_else(|| Token::new(Tok::Stray, symbols.intern(spelling), Span::NONE))
        };
        let kinds: Vec<_> = self.spellings.iter().map(token).collect();
        let mut span = Span::NONE;
        let mut tokens = Vec::with_capacity(self.tokens.len() + 1);
        for stored in &self.tokens {
            let token = kinds.get(stored.spelling as usize).ok_or("a token has no spelling")?;
            self.files.get(usize::from(stored.file)).ok_or("a token has no file")?;
            span = Span {
                line: span.line.wrapping_add_signed(stored.line_step),
                column: stored.column,
                file: stored.file,
            };
            tokens.push(Token { span, ..*token });
        }
        tokens.push(Token::end(span));
        Ok(Preprocessed { symbols, tokens, pragmas: self.pragmas, files: self.files, texts: Vec::new() })
    }
}
