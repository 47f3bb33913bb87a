//! Splits text into preprocessing tokens.

use std::fmt::Write;
use std::sync::Arc;

use davit_ir::Span;

use crate::symbol::{Symbol, Symbols};
use crate::text::{BYTE_ORDER_MARK, Text};
use crate::token::{Tok, Token};

pub struct Lexer {
    text: Arc<Text>,
    at: usize,
    line_start: usize,
    /// How many of the text's splices have been counted in `line`.
    splices: usize,
    flags: u8,
    /// The number of the line as it was saved.
    pub line: u32,
    /// What `#line` adds to that.
    pub line_shift: u32,
    pub file: u16,
    /// Where a comment that never ends began.
    pub open_comment: Option<Span>,
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$'
}

/// The character at the start of `bytes`, if they start with UTF-8.
fn first_character(bytes: &[u8]) -> Option<char> {
    bytes[..bytes.len().min(4)].utf8_chunks().next()?.valid().chars().next()
}

/// The letter outside ASCII at the start of `bytes`, as itself or as a universal character name, and its length.
fn other_letter(bytes: &[u8]) -> Option<(char, usize)> {
    let (letter, length) = match bytes {
        [b'\\', size @ (b'u' | b'U'), digits @ ..] => {
            let digits = str::from_utf8(digits.get(..if *size == b'u' { 4 } else { 8 })?).ok()?;
            (char::from_u32(u32::from_str_radix(digits, 16).ok()?)?, 2 + digits.len())
        }
        [0x80..=0xFF, ..] => first_character(bytes).map(|letter| (letter, letter.len_utf8()))?,
        _ => return None,
    };
    (!letter.is_ascii() && (letter.is_alphanumeric() || unicode_ident::is_xid_continue(letter)))
        .then_some((letter, length))
}

/// The name or keyword at the start of `bytes`, and its length, which may be 0.
#[inline]
fn word(bytes: &[u8], symbols: &mut Symbols) -> (Symbol, usize) {
    let plain = |from: usize| from + bytes[from..].iter().take_while(|&&byte| is_word_byte(byte)).count();
    let mut length = plain(0);
    if other_letter(&bytes[length..]).is_none() {
        return (symbols.intern_utf8(&bytes[..length]), length);
    }
    let mut spelling = bytes[..length].to_vec();
    while let Some((letter, size)) = other_letter(&bytes[length..]) {
        let start = length + size;
        length = plain(start);
        spelling.extend(letter.encode_utf8(&mut [0; 4]).bytes().chain(bytes[start..length].iter().copied()));
    }
    (symbols.intern_utf8(&spelling), length)
}

fn number_length(bytes: &[u8]) -> usize {
    let continues = |pair: &&[u8]| match pair[1] {
        b'+' | b'-' => matches!(pair[0], b'e' | b'E' | b'p' | b'P'),
        byte => byte == b'.' || is_word_byte(byte),
    };
    1 + bytes.windows(2).take_while(continues).count()
}

/// The length of the literal that opens with the quote at the start of `bytes`, if it closes on its line.
fn quoted_length(bytes: &[u8]) -> Result<usize, usize> {
    let mut length = 1;
    loop {
        match bytes[length..] {
            [] | [b'\n', ..] => return Err(length),
            [b'\\', next, ..] if next != b'\n' => length += 2,
            [byte, ..] if byte == bytes[0] => return Ok(length + 1),
            _ => length += 1,
        }
    }
}

fn punctuator(bytes: &[u8]) -> Option<(Tok, usize)> {
    let or_assign = |plain, assign, length| match bytes.get(length) {
        Some(b'=') => (assign, length + 1),
        _ => (plain, length),
    };
    Some(match bytes {
        [b'(', ..] => (Tok::LParen, 1),
        [b')', ..] => (Tok::RParen, 1),
        [b'[', ..] => (Tok::LBracket, 1),
        [b']', ..] => (Tok::RBracket, 1),
        [b'{', ..] => (Tok::LBrace, 1),
        [b'}', ..] => (Tok::RBrace, 1),
        [b',', ..] => (Tok::Comma, 1),
        [b';', ..] => (Tok::Semicolon, 1),
        [b'?', ..] => (Tok::Question, 1),
        [b'~', ..] => (Tok::Tilde, 1),
        [b'.', b'.', b'.', ..] => (Tok::Ellipsis, 3),
        [b'.', ..] => (Tok::Dot, 1),
        [b'#', b'#', ..] => (Tok::HashHash, 2),
        [b'#', ..] => (Tok::Hash, 1),
        [b':', b'>', ..] => (Tok::RBracket, 2),
        [b':', ..] => (Tok::Colon, 1),
        [b'-', b'>', ..] => (Tok::Arrow, 2),
        [b'-', b'-', ..] => (Tok::Decrement, 2),
        [b'-', ..] => or_assign(Tok::Minus, Tok::MinusAssign, 1),
        [b'+', b'+', ..] => (Tok::Increment, 2),
        [b'+', ..] => or_assign(Tok::Plus, Tok::PlusAssign, 1),
        [b'*', ..] => or_assign(Tok::Star, Tok::StarAssign, 1),
        [b'/', ..] => or_assign(Tok::Slash, Tok::SlashAssign, 1),
        [b'%', b':', b'%', b':', ..] => (Tok::HashHash, 4),
        [b'%', b':', ..] => (Tok::Hash, 2),
        [b'%', b'>', ..] => (Tok::RBrace, 2),
        [b'%', ..] => or_assign(Tok::Percent, Tok::PercentAssign, 1),
        [b'<', b':', ..] => (Tok::LBracket, 2),
        [b'<', b'%', ..] => (Tok::LBrace, 2),
        [b'<', b'<', ..] => or_assign(Tok::Shl, Tok::ShlAssign, 2),
        [b'<', ..] => or_assign(Tok::Less, Tok::LessEqual, 1),
        [b'>', b'>', ..] => or_assign(Tok::Shr, Tok::ShrAssign, 2),
        [b'>', ..] => or_assign(Tok::Greater, Tok::GreaterEqual, 1),
        [b'=', ..] => or_assign(Tok::Assign, Tok::Equal, 1),
        [b'!', ..] => or_assign(Tok::Not, Tok::NotEqual, 1),
        [b'&', b'&', ..] => (Tok::AndAnd, 2),
        [b'&', ..] => or_assign(Tok::And, Tok::AndAssign, 1),
        [b'|', b'|', ..] => (Tok::OrOr, 2),
        [b'|', ..] => or_assign(Tok::Or, Tok::OrAssign, 1),
        [b'^', ..] => or_assign(Tok::Xor, Tok::XorAssign, 1),
        _ => return None,
    })
}

/// Bytes that are not UTF-8 are spelled as escapes, which keeps their values and makes every spelling a `str`.
fn intern_escaped(bytes: &[u8], symbols: &mut Symbols) -> Symbol {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        // A backslash before such a byte means nothing, and must not escape the escape.
        let backslashes = chunk.valid().bytes().rev().take_while(|&byte| byte == b'\\').count();
        let idle = if chunk.invalid().is_empty() { 0 } else { backslashes % 2 };
        text.push_str(&chunk.valid()[..chunk.valid().len() - idle]);
        chunk.invalid().iter().for_each(|byte| _ = write!(text, "\\{byte:03o}"));
    }
    symbols.intern(&text)
}

/// The kind, spelling and length of the token at the start of `bytes`, which are not empty.
#[inline]
fn scan(bytes: &[u8], symbols: &mut Symbols) -> (Tok, Symbol, usize) {
    if let [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] = bytes {
        let length = number_length(bytes);
        return (Tok::Number, symbols.intern_utf8(&bytes[..length]), length);
    }
    if let Some((kind, length)) = punctuator(bytes) {
        return (kind, Symbol::NONE, length);
    }
    let prefix = usize::from(bytes[0] == b'L');
    let (kind, length) = match bytes.get(prefix) {
        Some(&quote @ (b'"' | b'\'')) => match quoted_length(&bytes[prefix..]) {
            Ok(length) => (if quote == b'"' { Tok::String } else { Tok::Character }, prefix + length),
            Err(length) => (Tok::Stray, prefix + length),
        },
        _ => match word(bytes, symbols) {
            (_, 0) => (Tok::Stray, 1 + bytes[1..].iter().take(3).take_while(|&byte| byte & 0xC0 == 0x80).count()),
            (symbol, length) => return (symbols.word(symbol), symbol, length),
        },
    };
    (kind, intern_escaped(&bytes[..length], symbols), length)
}

/// The token that `spelling` is, if it is exactly one.
pub fn single_token(spelling: &str, symbols: &mut Symbols) -> Option<Token> {
    let bytes = Some(spelling.as_bytes()).filter(|bytes| !bytes.is_empty())?;
    let (kind, symbol, length) = scan(bytes, symbols);
    (length == bytes.len()).then(|| Token::new(kind, symbol, Span::NONE))
}

/// The tokens of text that comes from no file.
pub fn tokenize(text: &[u8], span: Span, symbols: &mut Symbols) -> Vec<Token> {
    let mut lexer = Lexer::new(Arc::new(Text::new(text)), 0);
    let tokens = std::iter::repeat_with(|| Token { span, ..lexer.next(symbols) });
    tokens.take_while(|token| token.kind != Tok::End).collect()
}

impl Lexer {
    pub fn new(text: Arc<Text>, file: u16) -> Self {
        let flags = Token::FIRST | Token::SPACED;
        Self { text, at: 0, line_start: 0, splices: 0, flags, line: 1, line_shift: 0, file, open_comment: None }
    }

    /// Where the lexer stands.
    pub fn span(&mut self) -> Span {
        while let Some(&splice) = self.text.splices.get(self.splices).filter(|&&splice| splice as usize <= self.at) {
            self.line_start = self.line_start.max(splice as usize);
            self.line += 1;
            self.splices += 1;
        }
        let column = u16::try_from(self.at - self.line_start + 1).unwrap_or(u16::MAX);
        Span { line: self.line.wrapping_add(self.line_shift), column, file: self.file }
    }

    /// The next token on any line.
    #[inline]
    pub fn next(&mut self, symbols: &mut Symbols) -> Token {
        self.skip_blank_lines();
        self.token(symbols)
    }

    /// The next token on this line, or else `End`.
    pub fn next_on_line(&mut self, symbols: &mut Symbols) -> Token {
        if self.skip_blanks() { Token::end(self.span()) } else { self.token(symbols) }
    }

    /// Passes over lines until one starts with `#`, and over that. False at the end of the text.
    pub fn skip_to_directive(&mut self) -> bool {
        loop {
            while !self.skip_blanks() {
                let rest = &self.text.bytes[self.at..];
                self.at += match rest {
                    [] => return false,
                    [b'"' | b'\'', ..] => quoted_length(rest).unwrap_or_else(|length| length),
                    _ => 1 + rest[1..].iter().take_while(|byte| !matches!(byte, b'\n' | b'/' | b'"' | b'\'')).count(),
                };
            }
            self.skip_blank_lines();
            if let Some((Tok::Hash, length)) = punctuator(&self.text.bytes[self.at..]) {
                self.at += length;
                return true;
            }
        }
    }

    #[inline]
    fn token(&mut self, symbols: &mut Symbols) -> Token {
        let span = self.span();
        let rest = &self.text.bytes[self.at..];
        if rest.is_empty() {
            return Token::end(span);
        }
        let (kind, symbol, length) = scan(rest, symbols);
        self.at += length;
        Token { kind, flags: std::mem::take(&mut self.flags), symbol, span }
    }

    #[inline]
    fn skip_blank_lines(&mut self) {
        while self.skip_blanks() {
            self.at += 1;
            self.line += 1;
            self.line_start = self.at;
            self.flags = Token::FIRST | Token::SPACED;
        }
    }

    /// Passes over white space and comments, and tells whether a line end follows.
    #[inline]
    fn skip_blanks(&mut self) -> bool {
        loop {
            let rest = &self.text.bytes[self.at..];
            self.at += match rest {
                [b'\n', ..] => return true,
                // NUL and Ctrl-Z end some editors' files.
                [b' ' | b'\t' | 0x0B | 0x0C | 0 | 0x1A, ..] => 1 + rest[1..].iter().take_while(|&&b| b == b' ').count(),
                [b'/', b'/', ..] => memchr::memchr(b'\n', rest).unwrap_or(rest.len()),
                [b'/', b'*', ..] => self.block_comment(),
                [0xC2 | 0xE1..=0xE3, ..] if let Some(space) = first_character(rest).filter(|it| it.is_whitespace()) => {
                    space.len_utf8()
                }
                // Hosts join files, each with its own mark.
                [0xEF, ..] if rest.starts_with(BYTE_ORDER_MARK) => BYTE_ORDER_MARK.len(),
                _ => return false,
            };
            self.flags |= Token::SPACED;
        }
    }

    /// Counts the lines of the comment that starts here, and gives its length.
    fn block_comment(&mut self) -> usize {
        let span = self.span();
        let rest = &self.text.bytes[self.at..];
        for at in memchr::memchr2_iter(b'/', b'\n', rest) {
            if rest[at] == b'\n' {
                self.line += 1;
                self.line_start = self.at + at + 1;
            } else if at >= 3 && rest[at - 1] == b'*' {
                return at + 1;
            }
        }
        self.open_comment = Some(span);
        rest.len()
    }
}
