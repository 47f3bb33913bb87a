//! What a buffer holds before and after a launch. Files name a fill by its seed and a result by its checksum, so
//! neither function may ever change.

use half::f16;
use serde::{Deserialize, Serialize};

/// What a buffer is taken to hold. This shapes its fill, and says where NaNs count as equal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Element {
    Char,
    Short,
    Int,
    Long,
    Half,
    Float,
    Double,
}

impl Element {
    pub const ALL: [Self; 7] = [Self::Char, Self::Short, Self::Int, Self::Long, Self::Half, Self::Float, Self::Double];

    pub fn name(self) -> &'static str {
        ["char", "short", "int", "long", "half", "float", "double"][self as usize]
    }

    pub fn bytes(self) -> usize {
        [1, 2, 4, 8, 2, 4, 8][self as usize]
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::Half | Self::Float | Self::Double)
    }

    /// The bits of a number, which an integer type truncates and wraps.
    pub fn bits_of(self, number: f64) -> u64 {
        match self {
            Self::Half => f16::from_f64(number).to_bits().into(),
            Self::Float => (number as f32).to_bits().into(),
            Self::Double => number.to_bits(),
            _ => number as i64 as u64,
        }
    }

    pub fn encode(self, elements: impl IntoIterator<Item = u64>) -> Vec<u8> {
        let (mut bytes, size) = (Vec::new(), self.bytes());
        for bits in elements {
            bytes.extend_from_slice(&bits.to_le_bytes());
            bytes.truncate(bytes.len() - 8 + size);
        }
        bytes
    }

    /// The bits of each element, with all NaNs alike.
    fn decode(self, bytes: &[u8]) -> impl Iterator<Item = u64> {
        bytes.chunks(self.bytes()).map(move |chunk| {
            let bits = chunk.iter().rfold(0, |high, &byte| high << 8 | u64::from(byte));
            let is_nan = match self {
                Self::Half => f16::from_bits(bits as u16).is_nan(),
                Self::Float => f32::from_bits(bits as u32).is_nan(),
                Self::Double => f64::from_bits(bits).is_nan(),
                _ => false,
            };
            if is_nan { u64::MAX } else { bits }
        })
    }

    pub(super) fn checksum(self, bytes: &[u8]) -> u64 {
        self.decode(bytes).fold(0, |sum, bits| mix(sum ^ bits))
    }
}

/// One step of Steele, Lea and Flood's SplitMix64.
fn mix(state: u64) -> u64 {
    let state = state.wrapping_add(0x9E37_79B9_7F4A_7C15);
    let state = (state ^ state >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let state = (state ^ state >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
    state ^ state >> 31
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Fill {
    /// These, then zeros.
    Bytes(Vec<u8>),
    /// From a seed: integers from -8 to 55, or a quarter of that in a float.
    Small(u32),
    /// From a seed: small and large numbers, and those at the edges of the type.
    Mixed(u32),
}

impl Fill {
    pub const ZEROS: Self = Self::Bytes(Vec::new());

    pub fn bytes(&self, element: Element, length: usize) -> Vec<u8> {
        let count = length.div_ceil(element.bytes()) as u64;
        let randoms = |seed: u32| (0..count).map(move |index| mix(u64::from(seed) << 32 | index));
        let scale = if element.is_float() { 0.25 } else { 1.0 };
        let mut bytes = match *self {
            Self::Bytes(ref bytes) => bytes.clone(),
            Self::Small(seed) => {
                let choices: [u64; 64] = std::array::from_fn(|it| element.bits_of((it as f64 - 8.0) * scale));
                element.encode(randoms(seed).map(|random| choices[random as usize % choices.len()]))
            }
            Self::Mixed(seed) => element.encode(randoms(seed).map(|random| mixed(element, random))),
        };
        bytes.resize(length, 0);
        bytes
    }
}

fn mixed(element: Element, random: u64) -> u64 {
    const EDGES: [f64; 8] = [-0.0, 1e-40, 3e9, -1e19, 0.5, 1.0, -1.0, 16_777_217.0];
    let (kind, rest) = (random % 16, random / 16);
    let power = 1u64 << (rest % (8 * element.bytes() as u64));
    match kind {
        0 if element.is_float() => element.bits_of(EDGES[rest as usize % EDGES.len()]),
        1..=9 if element.is_float() => element.bits_of((rest % (1 << 40)) as f64 / (1u64 << 36) as f64 - 8.0),
        0..=2 => power - (rest >> 8 & 1),
        3..=6 => mix(rest),
        7 => element.bits_of(-1.0 - (rest % 8) as f64),
        8..=11 => element.bits_of((rest % 300) as f64),
        _ => element.bits_of((rest % 9) as f64),
    }
}

#[derive(Clone, Debug, Default)]
pub enum Expected {
    #[default]
    Anything,
    Bytes(Vec<u8>),
    Checksum(u64),
}

impl Expected {
    pub(super) fn difference(&self, element: Element, found: &[u8]) -> Option<String> {
        match self {
            Self::Anything => None,
            &Self::Checksum(expected) => {
                let found = element.checksum(found);
                (found != expected).then(|| format!("the checksum is {found:#x}, not {expected:#x}"))
            }
            Self::Bytes(expected) if expected == found => None,
            Self::Bytes(expected) => {
                assert_eq!(expected.len(), found.len(), "a buffer is as long as what is expected of it");
                let pairs = element.decode(expected).zip(element.decode(found));
                let mut wrong = pairs.enumerate().filter(|(_, (expected, found))| expected != found);
                let (index, (expected, found)) = wrong.next()?;
                let (name, more) = (element.name(), wrong.count());
                Some(format!(
                    "{name} {index} is {found} ({found:#x}), not {expected} ({expected:#x}); {more} more differ"
                ))
            }
        }
    }
}
