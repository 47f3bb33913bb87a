//! Reads texels that only a shader can see, by drawing their bits into a texture that can be read.

use super::format::GlFormat;
use super::functions::*;
use super::object::{Source, integer};

/// One triangle that covers the viewport.
const VERTEX_SHADER: &str =
    "void main() { gl_Position = vec4(gl_VertexID / 2 * 4 - 1, gl_VertexID % 2 * 4 - 1, 0, 1); }";

/// A format that can be drawn and has pixels of the same size, and what to draw for `texel` to give it the same bits.
fn carrier(format: GlFormat) -> Option<(GlFormat, &'static str)> {
    let (internal, value) = match format.internal {
        GL_DEPTH_COMPONENT16 => (GL_R16UI, "uvec4(round(texel.r * 65535.0))"),
        GL_DEPTH_COMPONENT32F => (GL_R32UI, "uvec4(floatBitsToUint(texel.r))"),
        GL_DEPTH24_STENCIL8 => (GL_R32UI, "uvec4(round(texel.r * 16777215.0)) << 8"),
        GL_DEPTH32F_STENCIL8 => (GL_RG32UI, "uvec4(floatBitsToUint(texel.r), 0, 0, 0)"),
        _ => return None,
    };
    Some((GlFormat::new(internal)?, value))
}

impl Gl {
    /// Copies the 2D texture that is bound to `address`.
    ///
    /// # Safety
    /// There must be room there for it.
    pub(super) unsafe fn read_by_shader(&self, format: GlFormat, size: [i32; 2], address: usize) {
        let Some((carrier, value)) = carrier(format) else { return self.note_error(GL_INVALID_OPERATION) };
        let fragment_shader = format!(
            "uniform highp sampler2D source;
            out uvec4 colour;
            void main() {{
                vec4 texel = texelFetch(source, ivec2(gl_FragCoord.xy), 0);
                colour = {value};
            }}"
        );
        let Some(program) = self.program(fragment_shader) else { return self.note_error(GL_INVALID_OPERATION) };
        self.with_texture(carrier, size, |bits| {
            self.draw(program, bits, size);
            // SAFETY: the caller's promise, and the formats have pixels of one size.
            unsafe { self.read_layer(bits, 0, carrier, size, address) };
        });
    }

    fn draw(&self, program: u32, target: Source, [width, height]: [i32; 2]) {
        self.attach(GL_DRAW_FRAMEBUFFER, target, 0);
        if self.require_complete(GL_DRAW_FRAMEBUFFER) {
            let mut vertices = 0;
            // SAFETY: the pointers are to one integer, and the shaders read no array.
            unsafe {
                (self.glGenVertexArrays)(1, &mut vertices);
                (self.glBindVertexArray)(vertices);
                (self.glUseProgram)(program);
                (self.glViewport)(0, 0, width, height);
                (self.glDrawArrays)(GL_TRIANGLES, 0, 3);
                (self.glUseProgram)(0);
                (self.glDeleteVertexArrays)(1, &vertices);
            }
        }
        self.attach(GL_DRAW_FRAMEBUFFER, Source::Renderbuffer(0), 0);
    }

    /// The program with this fragment shader, if the driver can build it.
    fn program(&self, fragment_shader: String) -> Option<u32> {
        let program = *self.programs.borrow_mut().entry(fragment_shader).or_insert_with_key(|text| self.build(text));
        // SAFETY: the query writes one integer.
        let is_linked = integer(|value| unsafe { (self.glGetProgramiv)(program, GL_LINK_STATUS, value) }) != 0;
        is_linked.then_some(program)
    }

    fn build(&self, fragment_shader: &str) -> u32 {
        let head = "#version 310 es\nprecision highp float; precision highp int;";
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
