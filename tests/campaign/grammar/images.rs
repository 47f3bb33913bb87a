//! A kernel's images and its sampler.

use davit_tests::Pyramid;
use davit_tests::case::{Argument, Buffer, Element, Image, Launch};
use davit_tests::sys::*;

use super::draft::Place;
use super::expand::Expander;
use crate::dice::Dice;
use crate::features::Feature::*;

/// A channel type, how it is stored, and the type that a kernel sees. Those whose conversions are exact come first.
const CHANNELS: &[(u32, Element, &str)] = &[
    (CL_UNSIGNED_INT8, Element::Char, "uint"),
    (CL_UNSIGNED_INT16, Element::Short, "uint"),
    (CL_UNSIGNED_INT32, Element::Int, "uint"),
    (CL_SIGNED_INT8, Element::Char, "int"),
    (CL_SIGNED_INT16, Element::Short, "int"),
    (CL_SIGNED_INT32, Element::Int, "int"),
    (CL_FLOAT, Element::Float, "float"),
    (CL_HALF_FLOAT, Element::Half, "float"),
    (CL_UNORM_INT8, Element::Char, "float"),
    (CL_UNORM_INT8, Element::Char, "float"),
    (CL_SNORM_INT8, Element::Char, "float"),
    (CL_UNORM_INT16, Element::Short, "float"),
];
const EXACT_CHANNELS: usize = 7;
/// The least limit that a device may have.
const WIDEST_3D: usize = 2048;

/// A kind of image, its type, how many sizes it has, and the template of its coordinates with `@` for their type.
const KINDS: &[(u32, &str, usize, &str)] = &[
    (CL_MEM_OBJECT_IMAGE2D, "image2d_t", 2, "(@2)($across, $down)"),
    (CL_MEM_OBJECT_IMAGE2D, "image2d_t", 2, "(@2)($across, $down)"),
    (CL_MEM_OBJECT_IMAGE2D, "image2d_t", 2, "(@2)($across, $down)"),
    (CL_MEM_OBJECT_IMAGE1D, "image1d_t", 1, "(@)($across)"),
    (CL_MEM_OBJECT_IMAGE1D_ARRAY, "image1d_array_t", 2, "(@2)($across, $down)"),
    (CL_MEM_OBJECT_IMAGE2D_ARRAY, "image2d_array_t", 3, "(@4)($across, $down, $down, 0)"),
    (CL_MEM_OBJECT_IMAGE3D, "image3d_t", 3, "(@4)($across, $down, $down, 0)"),
];

impl Expander {
    pub fn declare_images(&mut self, launch: &Launch) {
        if !self.features.has(Images) {
            return;
        }
        let [width, height, depth] = launch.global;
        let (kind, type_name, dimensions, coordinates) = self.rng.pick(KINDS);
        let mut size = [self.rng.pick(&[width, width, width + 3, 5, 40]), self.rng.pick(&[height, height + 1, 3]), 2];
        size[dimensions..].fill(1);
        if kind == CL_MEM_OBJECT_IMAGE3D {
            size[0] = size[0].min(WIDEST_3D);
        }
        // Most other drivers have no mipmaps.
        let has_mipmaps = self.features.has(Undefined) && self.rng.one_in(2);
        let [first, second, third] = [(); 3].map(|()| if has_mipmaps { self.rng.pick(&[1, 2, 4, 6]) } else { 1 });
        let shape = Pyramid { kind, size, levels: first };
        let texel = self.declare_image(&format!("read_only {type_name} picture"), shape, None);
        // A kernel may choose between the two as it runs.
        let other = Pyramid { kind, size: [7, size[1], size[2]], levels: second };
        self.declare_image(&format!("read_only {type_name} mural"), other, Some(texel));
        self.set("read", format!("read_image{}", suffix(texel)));
        self.set("fromTexel", if texel == "float" { "convert_uint_sat(64 * " } else { "(uint)(" });
        self.set("pixel", coordinates.replace('@', "int"));
        if has_mipmaps {
            self.declare_mip_sampler(texel, coordinates, shape);
        } else {
            self.declare_sampler(texel, coordinates);
        }

        let canvas = Pyramid { kind: CL_MEM_OBJECT_IMAGE2D, size: [width, height * depth, 1], levels: third };
        let texel = self.declare_image("write_only image2d_t canvas", canvas, None);
        self.set_one_of("mipLevel", if has_mipmaps { &["1, ", "($across + $down) & 3, "] } else { &[""] });
        self.set("write", format!("write_image{}", suffix(texel)));
        self.set("Texel", format!("{texel}4"));
        // Drivers differ on integers that do not fit their channel.
        let fitted = if self.features.has(Undefined) { "$V" } else { "$V & 127" };
        self.set("channel", if texel == "float" { "$F" } else { fitted });
    }

    /// Gives the type that the kernel sees, which may be prescribed.
    fn declare_image(&mut self, declarator: &str, shape: Pyramid, texel: Option<&str>) -> &'static str {
        let channels = if self.features.has(Undefined) { CHANNELS } else { &CHANNELS[..EXACT_CHANNELS] };
        let (channel_type, element, texel) = self
            .rng
            .pick(&channels.iter().copied().filter(|it| texel.is_none_or(|texel| it.2 == texel)).collect::<Vec<_>>());
        let (order, count) = match self.rng.u8(..6) {
            0 | 1 => (CL_R, 1),
            2 if self.features.has(Undefined) => (CL_RG, 2),
            3 if channel_type == CL_UNORM_INT8 => (CL_BGRA, 4),
            _ => (CL_RGBA, 4),
        };
        let buffer = Buffer::new(element, count * shape.pixels(), self.small_fill());
        let image = Image { kind: shape.kind, order, channel_type, size: shape.size, mip_levels: shape.levels };
        self.declare_buffer(declarator, Buffer { image: Some(image), ..buffer });
        texel
    }

    /// A spot then has a level of detail or gradients.
    fn declare_mip_sampler(&mut self, texel: &str, coordinates: &str, shape: Pyramid) {
        let modes = [CL_ADDRESS_CLAMP_TO_EDGE, CL_ADDRESS_CLAMP, CL_ADDRESS_REPEAT, CL_ADDRESS_MIRRORED_REPEAT];
        let filters = [CL_FILTER_NEAREST, if texel == "float" { CL_FILTER_LINEAR } else { CL_FILTER_NEAREST }];
        let sampler = Argument::MipSampler(self.rng.pick(&modes), [(); 2].map(|()| self.rng.pick(&filters)));
        self.declare_parameter("sampler_t sampler", sampler);
        let gradient = format!("(float{})(($across & 15) * 0.04f)", ["", "2", "4"][shape.axes().1 - 1]);
        let gradients = format!("{gradient}, {gradient}");
        let detail = self.rng.pick(&["1.25f", "$down * 0.4f", "($across & 15) * 0.25f", &gradients]);
        self.set("spot", format!("{} * 0.03f, {detail}", coordinates.replace('@', "float")));
    }

    fn declare_sampler(&mut self, texel: &str, coordinates: &str) {
        let is_inexact = self.features.has(Undefined);
        let is_normalised = is_inexact && self.rng.one_in(3);
        let modes = [
            (CL_ADDRESS_CLAMP_TO_EDGE, "CLAMP_TO_EDGE"),
            (CL_ADDRESS_CLAMP, "CLAMP"),
            (CL_ADDRESS_REPEAT, "REPEAT"),
            (CL_ADDRESS_MIRRORED_REPEAT, "MIRRORED_REPEAT"),
        ];
        let (addressing, addressing_name) = self.rng.pick(if is_normalised { &modes } else { &modes[..2] });
        let is_linear = is_inexact && texel == "float" && self.rng.bool();
        let (filter, filter_name) =
            if is_linear { (CL_FILTER_LINEAR, "LINEAR") } else { (CL_FILTER_NEAREST, "NEAREST") };
        if self.rng.bool() {
            self.declare_parameter("sampler_t sampler", Argument::Sampler(is_normalised, addressing, filter));
        } else {
            let normalised = if is_normalised { "TRUE" } else { "FALSE" };
            let bits = format!(
                "CLK_NORMALIZED_COORDS_{normalised} | CLK_ADDRESS_{addressing_name} | CLK_FILTER_{filter_name}"
            );
            self.declare("sampler", &format!("constant sampler_t sampler = {bits};"), Place::File);
        }
        let real = coordinates.replace('@', "float");
        let spot = match (is_normalised, is_linear || self.rng.one_in(3)) {
            (true, _) => format!("{real} * 0.03f"),
            (false, true) => format!("{real} * 0.75f + 0.125f"),
            (false, false) => "$pixel".into(),
        };
        self.set("spot", spot);
    }
}

fn suffix(texel: &str) -> &'static str {
    match texel {
        "float" => "f",
        "int" => "i",
        _ => "ui",
    }
}
