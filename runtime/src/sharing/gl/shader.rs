//! Reads texels that only a shader can see, by drawing their bits into a texture that can be read.

use super::format::{CL_UNORM_INT24, GlFormat};
use super::functions::*;
use super::object::{Source, integer};
use crate::cl::*;

/// One triangle that covers the viewport.
const VERTEX_SHADER: &str =
    "void main() { gl_Position = vec4(gl_VertexID / 2 * 4 - 1, gl_VertexID % 2 * 4 - 1, 0, 1); }";

/// The parameters of a multisampled texture that change what a shader sees, with the values that change nothing.
const NEUTRAL: [(u32, u32); 5] = [
    (GL_TEXTURE_SWIZZLE_R, GL_RED),
    (GL_TEXTURE_SWIZZLE_G, GL_GREEN),
    (GL_TEXTURE_SWIZZLE_B, GL_BLUE),
    (GL_TEXTURE_SWIZZLE_A, GL_ALPHA),
    (GL_DEPTH_STENCIL_TEXTURE_MODE, GL_DEPTH_COMPONENT),
];

/// How a texel that a shader has fetched gets its bits back.
struct Carrier {
    /// Of the texture that is drawn.
    format: GlFormat,
    /// What comes before `vec4` in the type of `texel`, and in that of `value`.
    prefixes: [&'static str; 2],
    value: &'static str,
}

impl Carrier {
    #[allow(non_upper_case_globals, reason = "the specification's names")]
    fn new(format: GlFormat) -> Option<Self> {
        let (prefixes, value) = match (format.cl.order(), format.cl.channel_type()) {
            (CL_sRGBA, _) => (["", "u"], SRGB),
            (CL_BGRA, _) => (["", "u"], "round(texel.bgra * 255.0)"),
            (_, CL_UNORM_INT8) => (["", "u"], "round(texel * 255.0)"),
            (_, CL_UNORM_INT16) => (["", "u"], "round(texel * 65535.0)"),
            (_, CL_UNORM_INT24) => (["", "u"], "uvec4(round(texel * 16777215.0)) << 8"),
            (_, CL_SNORM_INT8) => (["", "i"], "round(texel * 127.0)"),
            (_, CL_SNORM_INT16) => (["", "i"], "round(texel * 32767.0)"),
            (_, CL_FLOAT) => (["", "u"], "floatBitsToUint(texel)"),
            (_, CL_HALF_FLOAT) => (["", ""], "texel"),
            (_, CL_SIGNED_INT8 | CL_SIGNED_INT16 | CL_SIGNED_INT32) => (["i", "i"], "texel"),
            _ => (["u", "u"], "texel"),
        };
        let format = match prefixes[1] {
            "u" => format.as_integers(GL_UNSIGNED_INT)?,
            "i" => format.as_integers(GL_INT)?,
            _ => format,
        };
        Some(Self { format, prefixes, value })
    }
}

/// A fetch always decodes sRGB, so this encodes it again.
const SRGB: &str = "round(255.0 * vec4(
    mix(1.055 * pow(texel.rgb, vec3(1.0 / 2.4)) - 0.055, 12.92 * texel.rgb, lessThan(texel.rgb, vec3(0.0031308))),
    texel.a))";

impl Gl {
    /// Copies the multisampled texture that is bound to `address`. It is acquired, so the application cannot see that
    /// some of its parameters change meanwhile.
    ///
    /// # Safety
    /// As for [`Gl::read_by_shader`].
    pub(super) unsafe fn read_samples(
        &self,
        target: u32,
        format: GlFormat,
        size: [i32; 2],
        planes: [i32; 2],
        address: usize,
    ) {
        let mut changed = Vec::new();
        for (name, neutral) in NEUTRAL {
            let mut value = neutral as i32;
            // SAFETY: the query writes one integer, or none before OpenGL 4.3, when these cannot be set either.
            unsafe { (self.glGetTexParameteriv)(target, name, &mut value) };
            changed.extend((value as u32 != neutral).then_some((name, [neutral, value as u32])));
        }
        self.take_error();
        let set = |which: usize| {
            for &(name, values) in &changed {
                // SAFETY: it takes no pointer.
                unsafe { (self.glTexParameteri)(target, name, values[which]) };
            }
        };
        set(0);
        // SAFETY: the caller's promise.
        unsafe { self.read_by_shader(target, format, size, planes, address) };
        set(1);
    }

    /// Copies the texture that is bound to `address`: each layer of its first sample, then those of the next.
    ///
    /// # Safety
    /// There must be room there for them all.
    pub(super) unsafe fn read_by_shader(
        &self,
        target: u32,
        format: GlFormat,
        size: [i32; 2],
        [layers, samples]: [i32; 2],
        address: usize,
    ) {
        let Some((program, carrier)) = self.reader(target, format) else {
            return self.note_error(GL_INVALID_OPERATION);
        };
        let bytes = size[0] as usize * size[1] as usize * format.cl.pixel_bytes();
        self.with_texture(carrier, size, |bits| {
            for plane in (0..layers * samples).take_while(|_| !self.has_error()) {
                self.draw(program, [plane % layers, plane / layers], bits, size);
                // SAFETY: the caller's promise, and the formats have pixels of one size.
                unsafe { self.read_layer(bits, 0, carrier, size, address + plane as usize * bytes) };
            }
        });
    }

    /// The program that reads such a texture and the format that it draws, if the driver can build it.
    pub(super) fn reader(&self, target: u32, format: GlFormat) -> Option<(u32, GlFormat)> {
        let Carrier { format, prefixes: [from, to], value } = Carrier::new(format)?;
        let (sampler, at, es_version) = match target {
            GL_TEXTURE_2D_MULTISAMPLE => ("sampler2DMS", "ivec2(gl_FragCoord.xy), plane.y", "310 es"),
            GL_TEXTURE_2D_MULTISAMPLE_ARRAY => {
                ("sampler2DMSArray", "ivec3(gl_FragCoord.xy, plane.x), plane.y", "320 es")
            }
            _ => ("sampler2D", "ivec2(gl_FragCoord.xy), 0", "310 es"),
        };
        let fragment_shader = format!(
            "uniform highp {from}{sampler} source;
            uniform ivec2 plane;
            out {to}vec4 colour;
            void main() {{
                {from}vec4 texel = texelFetch(source, {at});
                colour = {to}vec4({value});
            }}"
        );
        let version = if self.is_es { es_version } else { "330" };
        let program =
            *self.programs.borrow_mut().entry(fragment_shader).or_insert_with_key(|it| self.build(version, it));
        // SAFETY: the query writes one integer.
        let is_linked = integer(|value| unsafe { (self.glGetProgramiv)(program, GL_LINK_STATUS, value) }) != 0;
        is_linked.then_some((program, format))
    }

    fn draw(&self, program: u32, [layer, sample]: [i32; 2], target: Source, [width, height]: [i32; 2]) {
        self.attach(GL_DRAW_FRAMEBUFFER, target, 0);
        if self.require_complete(GL_DRAW_FRAMEBUFFER) {
            let mut vertices = 0;
            // SAFETY: the pointers are to one integer and a C string, and the shaders read no array.
            unsafe {
                (self.glGenVertexArrays)(1, &mut vertices);
                (self.glBindVertexArray)(vertices);
                (self.glUseProgram)(program);
                (self.glUniform2i)((self.glGetUniformLocation)(program, c"plane".as_ptr()), layer, sample);
                (self.glViewport)(0, 0, width, height);
                (self.glDrawArrays)(GL_TRIANGLES, 0, 3);
                (self.glUseProgram)(0);
                (self.glDeleteVertexArrays)(1, &vertices);
            }
        }
        self.attach(GL_DRAW_FRAMEBUFFER, Source::Renderbuffer(0), 0);
    }

    fn build(&self, version: &str, fragment_shader: &str) -> u32 {
        let head = format!("#version {version}\nprecision highp float; precision highp int;");
        // SAFETY: the text is given with its length.
        unsafe {
            let program = (self.glCreateProgram)();
            for (stage, body) in [(GL_VERTEX_SHADER, VERTEX_SHADER), (GL_FRAGMENT_SHADER, fragment_shader)] {
                let (shader, text) = ((self.glCreateShader)(stage), format!("{head}\n{body}"));
                (self.glShaderSource)(shader, 1, &text.as_ptr(), &(text.len() as i32));
                (self.glCompileShader)(shader);
                (self.glAttachShader)(program, shader);
                (self.glDeleteShader)(shader);
            }
            (self.glLinkProgram)(program);
            program
        }
    }

    /// Programs belong to the share group, which outlives our context.
    pub(super) fn delete_programs(&self) {
        for program in self.programs.take().into_values() {
            // SAFETY: it takes no pointer.
            unsafe { (self.glDeleteProgram)(program) };
        }
    }
}
