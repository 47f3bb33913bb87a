//! Interned spellings, so that names compare as numbers and index tables.

use std::hash::Hasher;
use std::ops::Index;

use hashbrown::HashTable;
use rustc_hash::FxHasher;

use crate::token::Tok;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Symbol(pub u32);

impl Symbol {
    /// The empty spelling.
    pub const NONE: Self = Self(0);

    pub fn index(self) -> usize {
        self.0 as usize
    }

    pub fn is_none(self) -> bool {
        self == Self::NONE
    }
}

#[derive(Clone, Copy, Debug)]
struct Entry {
    start: u32,
    end: u32,
    /// What the spelling is as a word: a keyword, or just a name.
    word: Tok,
}

#[derive(Debug)]
pub struct Symbols {
    text: String,
    entries: Vec<Entry>,
    table: HashTable<Symbol>,
}

fn hash(bytes: &[u8]) -> u64 {
    let mut hasher = FxHasher::default();
    hasher.write(bytes);
    hasher.finish()
}

impl Default for Symbols {
    fn default() -> Self {
        const USUAL: usize = 200;
        let mut symbols = Self {
            text: String::with_capacity(8 * USUAL),
            entries: Vec::with_capacity(USUAL),
            table: HashTable::with_capacity(USUAL),
        };
        symbols.intern("");
        symbols
    }
}

impl Symbols {
    pub fn intern(&mut self, text: &str) -> Symbol {
        self.intern_utf8(text.as_bytes())
    }

    /// Bytes are checked only the first time that they are seen.
    pub fn intern_utf8(&mut self, bytes: &[u8]) -> Symbol {
        let Self { text, entries, table } = self;
        let range = |entry: Entry| entry.start as usize..entry.end as usize;
        let key = hash(bytes);
        if let Some(&symbol) = table.find(key, |symbol| &text.as_bytes()[range(entries[symbol.index()])] == bytes) {
            return symbol;
        }
        let (symbol, start) = (Symbol(entries.len() as u32), text.len());
        text.push_str(&String::from_utf8_lossy(bytes));
        entries.push(Entry { start: start as u32, end: text.len() as u32, word: Tok::of_word(&text[start..]) });
        table.insert_unique(key, symbol, |symbol| hash(&text.as_bytes()[range(entries[symbol.index()])]));
        symbol
    }

    pub fn word(&self, symbol: Symbol) -> Tok {
        self.entries[symbol.index()].word
    }

    pub fn count(&self) -> usize {
        self.entries.len()
    }
}

impl Index<Symbol> for Symbols {
    type Output = str;

    fn index(&self, symbol: Symbol) -> &str {
        let entry = self.entries[symbol.index()];
        &self.text[entry.start as usize..entry.end as usize]
    }
}

/// A value for each symbol, which is the default until it is set.
#[derive(Default)]
pub struct SymbolMap<T>(Vec<T>);

impl<T: Default> SymbolMap<T> {
    pub fn get(&self, symbol: Symbol) -> Option<&T> {
        self.0.get(symbol.index())
    }

    pub fn entry(&mut self, symbol: Symbol) -> &mut T {
        if symbol.index() >= self.0.len() {
            self.0.resize_with(symbol.index() + 64, T::default);
        }
        &mut self.0[symbol.index()]
    }
}
