//! A case as a file: the source, with comments that say the rest. `docs/testing.md` lists them.

use std::fmt::{self, Display};
use std::str::FromStr;

use super::{Argument, Buffer, Case, Element, Expected, Fill, Image, Launch, Spirv, Tolerance};

/// What is expected of a buffer is written as a checksum if it would take more words than this.
const MOST_WORDS: usize = 48;
const WORDS_ON_A_LINE: usize = 12;

fn number<T: FromStr>(word: &str) -> Result<T, String> {
    word.parse().map_err(|_| format!("{word:?} is no number"))
}

fn numbers<T: FromStr>(words: &[&str]) -> Result<Vec<T>, String> {
    words.iter().map(|word| number(word)).collect()
}

/// The bytes of some `int`s, among which `7*64` is 64 sevens.
fn parse_ints(words: &[&str]) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    for word in words {
        let (value, count) = word.split_once('*').unwrap_or((word, "1"));
        bytes.extend(number::<i32>(value)?.to_le_bytes().repeat(number(count)?));
    }
    Ok(bytes)
}

fn print_ints(bytes: &[u8]) -> Vec<String> {
    let int = |chunk: &[u8]| chunk.iter().rfold(0, |high, &byte| high << 8 | i32::from(byte));
    let ints: Vec<i32> = bytes.chunks(4).map(int).collect();
    let word = |run: &[i32]| if run.len() == 1 { run[0].to_string() } else { format!("{}*{}", run[0], run.len()) };
    ints.chunk_by(i32::eq).map(word).collect()
}

impl Case {
    pub fn parse(text: &str) -> Result<Self, String> {
        let launch = Launch { gives_local: false, ..Launch::default() };
        let (mut case, mut out) = (Self { source: text.into(), launch, ..Self::default() }, Vec::new());
        for line in text.lines() {
            let Some((label, rest)) = line.split_once("// ").and_then(|(_, it)| it.split_once(": ")) else { continue };
            let words: Vec<&str> = rest.split_whitespace().collect();
            match label {
                "out" => out.extend(parse_ints(&words)?),
                _ => case.read_comment(label, &words).map_err(|problem| format!("{problem}, in {line:?}"))?,
            }
        }
        if case.buffers.is_empty() && case.arguments.is_empty() {
            let buffer = Buffer::new(Element::Int, out.len() / 4, Fill::ZEROS).expecting(out);
            (case.buffers, case.arguments) = (vec![Buffer { is_lent: false, ..buffer }], vec![Argument::Buffer(0)]);
        }
        for buffer in &mut case.buffers {
            if let Expected::Bytes(bytes) = &mut buffer.expected {
                bytes.truncate(buffer.bytes);
            }
        }
        Ok(case)
    }

    /// A comment with any other label is only a comment.
    fn read_comment(&mut self, label: &str, words: &[&str]) -> Result<(), String> {
        let sizes = |sizes: &mut [usize; 3]| {
            let room = sizes.get_mut(..words.len()).ok_or("there are at most three dimensions")?;
            numbers(words).map(|numbers| room.copy_from_slice(&numbers))
        };
        match (label, words) {
            ("options", _) => self.options = format!("{} {}", self.options, words.join(" ")).trim().into(),
            ("global", _) => self.launch.dimensions = sizes(&mut self.launch.global).map(|()| words.len())?,
            ("local", _) => self.launch.gives_local = sizes(&mut self.launch.local).map(|()| true)?,
            ("global offset", _) => sizes(&mut self.launch.offset)?,
            ("through SPIR-V", [level]) => self.spirv = Some(Spirv::translate(&self.source, level)?),
            ("variant", ["general"]) => self.follows_other_variants = true,
            ("launched by", ["parent"]) => self.has_parent = true,
            ("tolerates", ["reports"]) => self.tolerance = Tolerance::Reports,
            ("tolerates", ["failure"]) => self.tolerance = Tolerance::Failure,
            ("argument", _) => self.arguments.push(parse_argument(words)?),
            ("buffer", [bytes, "bytes", "of", name, lent @ ..]) => {
                let element = Element::ALL.into_iter().find(|it| it.name() == *name).ok_or("there is no such type")?;
                let (bytes, is_lent) = (number(bytes)?, lent == ["lent"]);
                self.buffers.push(Buffer { bytes, is_lent, ..Buffer::new(element, 0, Fill::ZEROS) });
            }
            ("buffer starts as" | "buffer ends as" | "buffer is an image", _) => {
                self.buffers.last_mut().ok_or("no buffer comes before this")?.read_comment(label, words)?
            }
            _ => {}
        }
        Ok(())
    }
}

impl Buffer {
    fn read_comment(&mut self, label: &str, words: &[&str]) -> Result<(), String> {
        match (label, words, &mut self.fill, &mut self.expected) {
            ("buffer starts as", ["small", seed], fill, _) => *fill = Fill::Small(number(seed)?),
            ("buffer starts as", ["mixed", seed], fill, _) => *fill = Fill::Mixed(number(seed)?),
            ("buffer starts as", _, Fill::Bytes(bytes), _) => bytes.extend(parse_ints(words)?),
            ("buffer ends as", ["checksum", sum], _, expected) => *expected = Expected::Checksum(number(sum)?),
            ("buffer ends as", _, _, Expected::Bytes(bytes)) => bytes.extend(parse_ints(words)?),
            ("buffer ends as", _, _, expected) => *expected = Expected::Bytes(parse_ints(words)?),
            ("buffer is an image", &[kind, order, channel_type, width, height, depth, ref levels @ ..], ..) => {
                let (kind, order, channel_type) = (number(kind)?, number(order)?, number(channel_type)?);
                let size = [number(width)?, number(height)?, number(depth)?];
                let mip_levels = levels.first().map_or(Ok(1), |levels| number(levels))?;
                self.image = Some(Image { kind, order, channel_type, size, mip_levels });
            }
            _ => return Err("these words make no sense here".into()),
        }
        Ok(())
    }
}

fn parse_argument(words: &[&str]) -> Result<Argument, String> {
    Ok(match words {
        ["buffer", index] => Argument::Buffer(number(index)?),
        ["buffer", index, "from", offset] => Argument::SubBuffer(number(index)?, number(offset)?),
        ["local", bytes] => Argument::Local(number(bytes)?),
        ["sampler", normalised, addressing, filter] => {
            Argument::Sampler(*normalised == "1", number(addressing)?, number(filter)?)
        }
        ["mip", "sampler", addressing, filter, mip_filter] => {
            Argument::MipSampler(number(addressing)?, [number(filter)?, number(mip_filter)?])
        }
        ["int", value] => Argument::Value(number::<i32>(value)?.to_le_bytes().into()),
        ["bytes", bytes @ ..] => Argument::Value(numbers(bytes)?),
        _ => return Err("there is no such kind of argument".into()),
    })
}

fn joined<T: ToString>(items: &[T]) -> String {
    items.iter().map(T::to_string).collect::<Vec<_>>().join(" ")
}

impl Display for Argument {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Buffer(index) => write!(f, "buffer {index}"),
            Self::SubBuffer(index, offset) => write!(f, "buffer {index} from {offset}"),
            Self::Local(bytes) => write!(f, "local {bytes}"),
            &Self::Sampler(normalised, addressing, filter) => {
                write!(f, "sampler {} {addressing} {filter}", u8::from(normalised))
            }
            Self::MipSampler(addressing, filters) => write!(f, "mip sampler {addressing} {}", joined(filters)),
            Self::Value(bytes) if bytes.len() == 4 => write!(f, "int {}", print_ints(bytes)[0]),
            Self::Value(bytes) => write!(f, "bytes {}", joined(bytes)),
        }
    }
}

impl Display for Buffer {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let lent = if self.is_lent { " lent" } else { "" };
        writeln!(f, "// buffer: {} bytes of {}{lent}", self.bytes, self.element.name())?;
        if let Some(Image { kind, order, channel_type, size, mip_levels }) = self.image {
            writeln!(f, "// buffer is an image: {kind} {order} {channel_type} {} {mip_levels}", joined(&size))?;
        }
        let start = match &self.fill {
            Fill::Bytes(bytes) => print_ints(bytes),
            Fill::Small(seed) => vec![format!("small {seed}")],
            Fill::Mixed(seed) => vec![format!("mixed {seed}")],
        };
        let end = match &self.expected {
            Expected::Anything => vec![],
            Expected::Bytes(bytes) if print_ints(bytes).len() <= MOST_WORDS => print_ints(bytes),
            Expected::Bytes(bytes) => vec![format!("checksum {}", self.element.checksum(bytes))],
            Expected::Checksum(sum) => vec![format!("checksum {sum}")],
        };
        for (when, words) in [("starts", start), ("ends", end)] {
            words
                .chunks(WORDS_ON_A_LINE)
                .try_for_each(|line| writeln!(f, "// buffer {when} as: {}", line.join(" ")))?;
        }
        Ok(())
    }
}

impl Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Launch { dimensions, offset, global, local, gives_local } = self.launch;
        let tolerated = match self.tolerance {
            Tolerance::Nothing => None,
            Tolerance::Reports => Some("reports".into()),
            Tolerance::Failure => Some("failure".into()),
        };
        let comments = [
            ("options", Some(self.options.clone()).filter(|options| !options.is_empty())),
            ("through SPIR-V", self.spirv.as_ref().map(|spirv| spirv.level.clone())),
            ("global", Some(joined(&global[..dimensions]))),
            ("local", gives_local.then(|| joined(&local[..dimensions]))),
            ("global offset", (offset != [0; 3]).then(|| joined(&offset[..dimensions]))),
            ("variant", self.follows_other_variants.then(|| "general".into())),
            ("launched by", self.has_parent.then(|| "parent".into())),
            ("tolerates", tolerated),
        ];
        for (label, words) in comments {
            words.iter().try_for_each(|words| writeln!(f, "// {label}: {words}"))?;
        }
        self.buffers.iter().try_for_each(|buffer| write!(f, "{buffer}"))?;
        self.arguments.iter().try_for_each(|argument| writeln!(f, "// argument: {argument}"))?;
        write!(f, "{}", self.source)
    }
}
