//! The check of an image's coordinates.

use davit_abi::Check;
use davit_ir::{ArgKind, ImageKind};

use super::call::{Call, Key};
use super::hooks::Watcher;

/// The bits of a sampler. An access with none has 0. The high half is the mip level of an access that names one.
const NORMALISED: u64 = 1;
const ADDRESSING: u64 = 14;
const LINEAR: u64 = 32;

impl Watcher<'_> {
    /// Only `CLK_ADDRESS_NONE` asks for coordinates in range.
    pub(super) fn pixels(&mut self, call: &Call, writes: bool, floats: bool) {
        let [images, planes, depths, samplers] = call.args;
        self.is_filtering = call.active.distinct_in(samplers).any(|lane| samplers.at(lane) & LINEAR != 0);
        if call.active.distinct_in(samplers).all(|lane| samplers.at(lane) & ADDRESSING != 0) {
            return;
        }
        for lane in call.active.filter(|&lane| samplers.at(lane) & ADDRESSING == 0) {
            let at = [planes.at(lane) as u32, (planes.at(lane) >> 32) as u32, depths.at(lane) as u32];
            self.pixel(call.keys.key(lane), images.at(lane) as usize, at, samplers.at(lane), writes, floats);
        }
    }

    fn pixel(&mut self, key: Key, index: usize, at: [u32; 3], sampler: u64, writes: bool, floats: bool) {
        let image = self.inspection.areas.get(index).and_then(|area| area.as_ref()?.subject.image);
        let (Some(&(ArgKind::Image(kind, _), _)), Some(image)) =
            (self.launch.executable.blob.summary.args.get(index), image)
        else {
            return;
        };
        let (verb, level, levels) = (if writes { "writes" } else { "reads" }, sampler >> 32, image.mip_levels);
        let argument = |this: &Self| {
            format!("argument {index} (\"{}\")", this.launch.executable.blob.manifest.probes.arguments[index])
        };
        if level >= levels {
            return self.report(Check::Images, key, None, |this| {
                (format!("{verb} mip level {} of {}, which has {levels}", level as i32, argument(this)), vec![])
            });
        }
        let [width, height, depth] = [image.width, image.height, image.depth].map(|size| (size >> level).max(1));
        let (extents, axes) = match kind {
            ImageKind::D1 | ImageKind::D1Buffer => (&[width][..], 1),
            ImageKind::D1Array => (&[width, image.array_size][..], 1),
            ImageKind::D2 | ImageKind::D2Depth => (&[width, height][..], 2),
            ImageKind::D2Array | ImageKind::D2ArrayDepth => (&[width, height, image.array_size][..], 2),
            // The third coordinate of these is the sample.
            ImageKind::D2Msaa | ImageKind::D2ArrayMsaa | ImageKind::D2MsaaDepth | ImageKind::D2ArrayMsaaDepth => {
                (&[width, height, image.depth][..], 3)
            }
            ImageKind::D3 => (&[width, height, depth][..], 3),
        };
        let number = |bits: u32| if floats { f32::from_bits(bits).into() } else { f64::from(bits as i32) };
        let is_inside = |(&extent, bits): (&u64, u32)| {
            (0.0..if sampler & NORMALISED != 0 { 1.0 } else { extent as f64 }).contains(&number(bits))
        };
        // A read takes the nearest layer of an array.
        if !extents[..if writes { extents.len() } else { axes }].iter().zip(at).all(is_inside) {
            self.report(Check::Images, key, None, |this| {
                let at: Vec<_> = at[..extents.len()].iter().map(|&bits| (number(bits) as f32).to_string()).collect();
                let extents: Vec<_> = extents.iter().map(u64::to_string).collect();
                let (at, image, extents) = (at.join(", "), argument(this), extents.join(" x "));
                let part = if level > 0 { format!("mip level {level} of ") } else { String::new() };
                (format!("{verb} pixel ({at}) of {part}{image}, whose size is {extents}"), vec![])
            });
        }
    }
}
