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
    }
}

/// The coordinate `b` in the width that OpenCL C takes. SPIR-V allows it to be longer than it need be.
fn coordinate(kind: ImageKind, at: &Operand) -> &'static str {
    match extents(kind).len() {
        _ if at.ty.parts() == 0 => "b",
        1 => "b.x",
        2 => "b.xy",
        _ => "b.xyzz",
    }
}

/// Chooses among the forms of a function by the type of its colour. `call` is given a suffix and a vector type.
fn by_colour(it: &Instruction, flags: usize, colour: &Type, call: impl Fn(&str, &str) -> String) -> Result<String> {
    let flags = ImageOperands::from_bits_truncate(it.words.get(flags).copied().unwrap_or(0));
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
    matches!(kind, ImageKind::D2Depth | ImageKind::D2ArrayDepth)
}

impl Body<'_, '_> {
    pub(super) fn image(&mut self, it: &Instruction, ty: &Rc<Type>) -> Made {
        let text = match it.op {
            Op::Image => return Ok(Some(self.sampled_image(it)?[0].value)),
            Op::ImageRead | Op::ImageSampleExplicitLod => return self.image_read(it, ty),
            Op::ImageQueryFormat => "get_image_channel_data_type(a) - CLK_SNORM_INT8".into(),
            Op::ImageQueryOrder => "get_image_channel_order(a) - CLK_R".into(),
            Op::ImageQuerySize | Op::ImageQuerySizeLod => {
                let names = extents(kind_of(&self.operand(it, 2)?)?).iter();
                let parts: Vec<_> = names.map(|name| format!("get_image_{name}(a)")).collect();
                format!("({})({})", ty.name(Signed).unwrap_or_default(), parts.join(", "))
            }
            _ => return Ok(None),
        };
        self.formula(it, ty, &text, &[2], &[Signed]).map(Some)
    }

    fn sampled_image(&self, it: &Instruction) -> Result<[Operand; 2]> {
        let id = it.word(2)?;
        self.sampled.get(&id).cloned().ok_or_else(|| format!("%{id} does not come from OpSampledImage"))
    }

    fn image_read(&mut self, it: &Instruction, ty: &Type) -> Made {
        let at = self.operand(it, 3)?;
        let (operands, sampler) = match it.op {
            Op::ImageRead => (vec![self.operand(it, 2)?, at], ""),
            _ => self.sampled_image(it).map(|[image, sampler]| (vec![image, at, sampler], "c, "))?,
        };
        let kind = kind_of(&operands[0])?;
        let at = coordinate(kind, &operands[1]);
        let text = by_colour(it, 4, ty, |suffix, _| {
            let read = format!("read_image{suffix}(a, {sampler}{at})");
            match suffix {
                "ui" => format!("as_int4({read})"),
                _ if is_depth(kind) && ty.parts() > 0 => format!("(float4)({read}, 0.0f, 0.0f, 1.0f)"),
                _ => read,
            }
        })?;
        let text = if is_depth(kind) || ty.parts() > 0 { text } else { format!("({text}).x") };
        self.call_formula(it, Some(ty), &text, &operands, &[Signed]).map(Some)
    }

    pub(super) fn image_write(&mut self, it: &Instruction) -> Result {
        let (kind, colour) = (kind_of(&self.operand(it, 0)?)?, self.operand(it, 2)?.ty);
        let at = coordinate(kind, &self.operand(it, 1)?);
        let text = by_colour(it, 3, &colour, |suffix, vector| match (is_depth(kind), colour.parts()) {
            (true, 0) => format!("write_image{suffix}(a, {at}, c)"),
            (true, _) => format!("write_image{suffix}(a, {at}, c.x)"),
            (false, _) => format!("write_image{suffix}(a, {at}, as_{vector}(c))"),
        })?;
        self.effect(it, &text, &[0, 1, 2], &[Signed])
    }
}
