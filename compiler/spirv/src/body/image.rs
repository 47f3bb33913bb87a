//! Reads, writes and queries of images.

use std::rc::Rc;

use davit_ir::{ImageKind, Scalar};
use spirv::{ImageOperands, Op};

use super::{Body, Made, Operand};
use crate::Result;
use crate::types::Sign::Signed;
use crate::types::{Kind, Shape, Type};
use crate::words::Instruction;

/// Whether an image's integers have a sign, where the instruction does not say.
const IS_SIGNED: &str = "get_image_channel_data_type(a) <= CLK_SIGNED_INT32";

fn kind_of(image: &Operand) -> Result<ImageKind> {
    if let Shape::Image(kind, _) = image.ty.shape { Ok(kind) } else { bail!("it needs an image") }
}

/// The functions that give an image's extents, which are as many as its coordinates.
fn extents(kind: ImageKind) -> &'static [&'static str] {
    match kind {
        ImageKind::D1 | ImageKind::D1Buffer => &["width"],
        ImageKind::D1Array => &["width", "array_size"],
        ImageKind::D2 | ImageKind::D2Depth => &["width", "height"],
        ImageKind::D2Array | ImageKind::D2ArrayDepth => &["width", "height", "array_size"],
        ImageKind::D3 => &["width", "height", "depth"],
        ImageKind::D2Msaa | ImageKind::D2MsaaDepth => &["width", "height"],
        ImageKind::D2ArrayMsaa | ImageKind::D2ArrayMsaaDepth => &["width", "height", "array_size"],
    }
}

/// How many of those extents are halved from one mip level to the next.
fn sampled_axes(kind: ImageKind) -> usize {
    extents(kind).iter().filter(|&&name| name != "array_size").count()
}

/// An operand with a part for each of some axes, in the width that OpenCL C takes. SPIR-V allows it to be longer.
fn trimmed(name: &str, operand: &Operand, axes: usize) -> String {
    let parts = match axes {
        _ if operand.ty.parts() == 0 => "",
        1 => ".x",
        2 => ".xy",
        _ => ".xyzz",
    };
    format!("{name}{parts}")
}

/// Likewise, as floats.
fn as_floats(name: &str, operand: &Operand, axes: usize) -> String {
    format!("convert_float{}({})", ["", "2", "4"][axes - 1], trimmed(name, operand, axes))
}

fn image_operands(it: &Instruction, index: usize) -> ImageOperands {
    ImageOperands::from_bits_truncate(it.words.get(index).copied().unwrap_or(0))
}

/// Chooses among the forms of a function by the type of its colour. `call` is given a suffix and a vector type.
fn by_colour(it: &Instruction, flags: usize, colour: &Type, call: impl Fn(&str, &str) -> String) -> Result<String> {
    let flags = image_operands(it, flags);
    let offsets = ImageOperands::CONST_OFFSET | ImageOperands::OFFSET | ImageOperands::CONST_OFFSETS;
    ensure!(!flags.intersects(offsets), "OpenCL has no offsets for coordinates");
    let (signed, unsigned) = (call("i", "int4"), call("ui", "uint4"));
    Ok(match (colour.kind(), colour.lower().elem) {
        (Some(Kind::Float), Scalar::I16) => call("h", "half4"),
        (Some(Kind::Float), _) => call("f", "float4"),
        _ if flags.contains(ImageOperands::SIGN_EXTEND) => signed,
        _ if flags.contains(ImageOperands::ZERO_EXTEND) => unsigned,
        _ => format!("{IS_SIGNED} ? {signed} : {unsigned}"),
    })
}

fn is_depth(kind: ImageKind) -> bool {
    matches!(kind, ImageKind::D2Depth | ImageKind::D2ArrayDepth | ImageKind::D2MsaaDepth | ImageKind::D2ArrayMsaaDepth)
}

impl Body<'_, '_> {
    pub(super) fn image(&mut self, it: &Instruction, ty: &Rc<Type>) -> Made {
        let text = match it.op {
            Op::Image => return Ok(Some(self.sampled_image(it)?[0].value)),
            Op::ImageRead | Op::ImageSampleExplicitLod => return self.image_read(it, ty),
            Op::ImageQueryFormat => "get_image_channel_data_type(a) - CLK_SNORM_INT8",
            Op::ImageQueryOrder => "get_image_channel_order(a) - CLK_R",
            Op::ImageQuerySamples => "get_image_num_samples(a)",
            Op::ImageQueryLevels => "get_image_num_mip_levels(a)",
            Op::ImageQuerySize | Op::ImageQuerySizeLod => return self.image_size(it, ty),
            _ => return Ok(None),
        };
        self.formula(it, ty, text, &[2], &[Signed]).map(Some)
    }

    fn sampled_image(&self, it: &Instruction) -> Result<[Operand; 2]> {
        let id = it.word(2)?;
        self.sampled.get(&id).cloned().ok_or_else(|| format!("%{id} does not come from OpSampledImage"))
    }

    /// The level of detail at `index`, unless it is the constant 0, which is how a module says that it has none.
    fn lod(&mut self, it: &Instruction, index: usize, kind: ImageKind) -> Result<Option<Operand>> {
        let is_zero = self.unit.constant(it.word(index)?).is_ok_and(|(_, constant)| constant.bits() == Some(0));
        if is_zero || kind == ImageKind::D1Buffer { Ok(None) } else { self.operand(it, index).map(Some) }
    }

    /// What chooses the mip level, among the image operands at `flags`: nothing, a level of detail, or two gradients.
    fn details(&mut self, it: &Instruction, flags: usize, kind: ImageKind) -> Result<Vec<Operand>> {
        let given = image_operands(it, flags);
        ensure!(!given.intersects(ImageOperands::BIAS | ImageOperands::MIN_LOD), "OpenCL has no Bias or MinLod");
        if given.contains(ImageOperands::LOD) {
            return Ok(Vec::from_iter(self.lod(it, flags + 1, kind)?));
        }
        if !given.contains(ImageOperands::GRAD) {
            return Ok(Vec::new());
        }
        ensure!(it.op == Op::ImageSampleExplicitLod, "only an instruction with a sampler takes Grad");
        Ok(vec![self.operand(it, flags + 1)?, self.operand(it, flags + 2)?])
    }

    fn image_size(&mut self, it: &Instruction, ty: &Type) -> Made {
        let image = self.operand(it, 2)?;
        let kind = kind_of(&image)?;
        let lod = if it.op == Op::ImageQuerySizeLod { self.lod(it, 3, kind)? } else { None };
        let part = |(axis, name)| match lod.is_some() && axis < sampled_axes(kind) {
            true => format!("max(get_image_{name}(a) >> min((uint)b, 31u), 1)"),
            false => format!("get_image_{name}(a)"),
        };
        let parts: Vec<_> = extents(kind).iter().enumerate().map(part).collect();
        let text = format!("({})({})", ty.name(Signed).unwrap_or_default(), parts.join(", "));
        self.call_formula(it, Some(ty), &text, &Vec::from_iter([image].into_iter().chain(lod)), &[Signed]).map(Some)
    }

    fn image_read(&mut self, it: &Instruction, ty: &Type) -> Made {
        let at = self.operand(it, 3)?;
        let mut operands = match it.op {
            Op::ImageRead => vec![self.operand(it, 2)?, at],
            _ => self.sampled_image(it).map(|[image, sampler]| vec![image, at, sampler])?,
        };
        let kind = kind_of(&operands[0])?;
        let details = self.details(it, 4, kind)?;
        if kind.is_multisampled() {
            // No operand that OpenCL allows beside the sample comes before it.
            let is_first = image_operands(it, 4).bits().trailing_zeros() == ImageOperands::SAMPLE.bits().ilog2();
            ensure!(is_first && it.op == Op::ImageRead, "it needs a sample, and no level or sampler");
            operands.push(self.operand(it, 5)?);
        }
        let (at, floats) =
            (trimmed("b", &operands[1], extents(kind).len()), as_floats("b", &operands[1], extents(kind).len()));
        let gradient = |name, operand| as_floats(name, operand, sampled_axes(kind));
        let (function, arguments) = match (it.op, &details[..]) {
            (Op::ImageRead, []) if kind.is_multisampled() => ("read_image", format!("{at}, (int)c")),
            (Op::ImageRead, []) => ("read_image", at),
            (Op::ImageRead, _) => ("__read_image_level", format!("{at}, (int)c")),
            (_, []) => ("read_image", format!("c, {at}")),
            (_, [x, y]) => ("read_image", format!("c, {floats}, {}, {}", gradient("d", x), gradient("e", y))),
            _ => ("read_image", format!("c, {floats}, (float)d")),
        };
        let text = by_colour(it, 4, ty, |suffix, _| {
            let read = format!("{function}{suffix}(a, {arguments})");
            match suffix {
                "ui" => format!("as_int4({read})"),
                "h" if !details.is_empty() => format!("convert_half4({function}f(a, {arguments}))"),
                _ if is_depth(kind) && ty.parts() > 0 => format!("(float4)({read}, 0.0f, 0.0f, 1.0f)"),
                _ => read,
            }
        })?;
        let text = if is_depth(kind) || ty.parts() > 0 { text } else { format!("({text}).x") };
        operands.extend(details);
        self.call_formula(it, Some(ty), &text, &operands, &[Signed]).map(Some)
    }

    pub(super) fn image_write(&mut self, it: &Instruction) -> Result {
        let mut operands = vec![self.operand(it, 0)?, self.operand(it, 1)?, self.operand(it, 2)?];
        let (kind, colour) = (kind_of(&operands[0])?, operands[2].ty.clone());
        let lod = self.details(it, 3, kind)?;
        let at = trimmed("b", &operands[1], extents(kind).len()) + if lod.is_empty() { "" } else { ", (int)d" };
        let text = by_colour(it, 3, &colour, |suffix, vector| match (is_depth(kind), colour.parts()) {
            (true, 0) => format!("write_image{suffix}(a, {at}, c)"),
            (true, _) => format!("write_image{suffix}(a, {at}, c.x)"),
            (false, _) if suffix == "h" && !lod.is_empty() => format!("write_imagef(a, {at}, convert_float4(c))"),
            (false, _) => format!("write_image{suffix}(a, {at}, as_{vector}(c))"),
        })?;
        operands.extend(lod);
        self.call_formula(it, None, &text, &operands, &[Signed]).map(drop)
    }
}
