//! Reads the name and the types of one expanded definition.

/// Types are Rust expressions of the index's `Shape`.
pub struct Prototype<'a> {
    pub name: &'a str,
    pub result: String,
    pub params: Vec<String>,
    pub lowering: Lowering<'a>,
}

pub enum Lowering<'a> {
    Primitive(&'a str),
    Native(&'a str),
    PerLane,
    Source,
}

const ELEMENTS: [&str; 12] =
    ["Bool", "Char", "UChar", "Short", "UShort", "Int", "UInt", "Long", "ULong", "Half", "Float", "Double"];

const IMAGES: [(&str, &str); 12] = [
    ("image1d_t", "D1"),
    ("image1d_buffer_t", "D1Buffer"),
    ("image1d_array_t", "D1Array"),
    ("image2d_t", "D2"),
    ("image2d_array_t", "D2Array"),
    ("image2d_depth_t", "D2Depth"),
    ("image2d_array_depth_t", "D2ArrayDepth"),
    ("image3d_t", "D3"),
    ("image2d_msaa_t", "D2Msaa"),
    ("image2d_array_msaa_t", "D2ArrayMsaa"),
    ("image2d_msaa_depth_t", "D2MsaaDepth"),
    ("image2d_array_msaa_depth_t", "D2ArrayMsaaDepth"),
];

impl<'a> Prototype<'a> {
    pub fn parse(text: &'a str) -> Self {
        Self::try_parse(text).unwrap_or_else(|| panic!("bad prototype: {text}"))
    }

    fn try_parse(text: &'a str) -> Option<Self> {
        let (head, rest) = text.split_once('(')?;
        let (params, rest) = rest.split_once(')')?;
        let (result, name) = split_declarator(head)?;
        let sampled = params.contains("sampler_t");
        let params = params.split(',').filter(|it| *it != "void");
        let lowering = match rest.trim().strip_prefix("= ").map(|it| it.trim_end_matches(';')) {
            None => Lowering::Source,
            Some("per_lane") => Lowering::PerLane,
            Some(how) => how.strip_prefix("native ").map_or(Lowering::Primitive(how), Lowering::Native),
        };
        let params = params.map(|it| shape(split_declarator(it)?.0, sampled)).collect::<Option<_>>()?;
        Some(Self { name, result: shape(result, sampled)?, params, lowering })
    }
}

/// Splits `const int *p` into its type and its name.
fn split_declarator(text: &str) -> Option<(&str, &str)> {
    Some(text.split_at(text.rfind([' ', '*'])? + 1))
}

fn shape(ty: &str, sampled: bool) -> Option<String> {
    let words: Vec<&str> = ty.split([' ', '*', '\n']).filter(|it| !it.is_empty()).collect();
    let (base, qualifiers) = words.split_last()?;
    let has = |word: &str| qualifiers.iter().any(|it| it.eq_ignore_ascii_case(word));
    if let Some((_, image)) = IMAGES.iter().find(|it| it.0 == *base) {
        // A sampler cannot be used with a `read_write` image.
        let read = if sampled { "ReadOnly" } else { "Readable" };
        let accesses = [("read_only", read), ("write_only", "Writable")].into_iter().find(|it| has(it.0));
        return Some(format!("Shape::Image(Image::{image}, Accesses::{})", accesses.map_or("Any", |it| it.1)));
    }
    let plain = plain(base)?;
    if !ty.contains('*') {
        return Some(format!("Shape::Plain({plain})"));
    }
    let generic = if has("const") { "Any" } else { "Writable" };
    let spaces = ["Global", "Local", "Constant", "Private"].into_iter().find(|it| has(it)).unwrap_or(generic);
    Some(format!("Shape::Pointer({plain}, Spaces::{spaces}, {})", has("const")))
}

fn plain(name: &str) -> Option<String> {
    let element = |name: &str| ELEMENTS.iter().find(|it| it.eq_ignore_ascii_case(name));
    match name {
        "void" => Some("Plain::Void".to_owned()),
        "sampler_t" => Some("Plain::Sampler".to_owned()),
        "event_t" => Some("Plain::Event".to_owned()),
        "size_t" => plain("ulong"),
        "cl_mem_fence_flags" | "memory_order" | "memory_scope" => plain("uint"),
        "atomic_flag" => plain("atomic_int"),
        _ if name.starts_with("atomic_") => Some(format!("Plain::Atomic(Elem::{})", element(&name[7..])?)),
        _ => {
            let (scalar, lanes) = name.split_at(name.find(char::is_numeric).unwrap_or(name.len()));
            Some(format!("Plain::Value(Elem::{}, {})", element(scalar)?, lanes.parse().unwrap_or(1)))
        }
    }
}
