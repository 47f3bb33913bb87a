//! `davit demo`: draws the Mandelbrot set with a kernel, and checks every pixel against plain Rust.

use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use davit_runtime::cl::{CL_COMMAND_NDRANGE_KERNEL, CL_MEM_USE_HOST_PTR};
use davit_runtime::context::{Context, Properties};
use davit_runtime::device::{self, Device};
use davit_runtime::handle::Object;
use davit_runtime::host::machine;
use davit_runtime::memory::{Flags, Memory};
use davit_runtime::program::{Argument, Program, Range};
use davit_runtime::schedule::{Command, Queue};

use crate::info::vector_path;

const SOURCE: &str = include_str!("demo.cl");
const WIDTH: usize = 1536;
const HEIGHT: usize = 1024;
const STEPS: u32 = 256;

/// What the kernel computes for one pixel.
fn escape_time(column: usize, row: usize) -> u32 {
    let (cx, cy) = (column as f32 / 512.0 - 2.25, row as f32 / 512.0 - 1.0);
    let (mut x, mut y, mut steps) = (0f32, 0f32, 0);
    while steps < STEPS && x * x + y * y <= 4.0 {
        (x, y, steps) = (x * x - y * y + cx, 2.0 * x * y + cy, steps + 1);
    }
    steps
}

fn timed<T>(body: impl FnOnce() -> Result<T>) -> Result<(T, Duration)> {
    let start = Instant::now();
    Ok((body()?, start.elapsed()))
}

/// Fills `pixels`, and gives the time to the first result and that of the best launch after it.
fn render(pixels: &mut [u32]) -> Result<(Duration, Duration)> {
    let context = Context::new(vec![Device::root().clone()], Properties::default(), None);
    let queue = Queue::new(context.clone(), Device::root().clone(), 0, Vec::new(), Default::default());
    let (flags, bytes) = (Flags::new(CL_MEM_USE_HOST_PTR)?, size_of_val(pixels));
    // SAFETY: every command on the buffer is blocking, so none uses `pixels` after this function.
    let buffer = unsafe { Memory::buffer(context.clone(), flags, bytes, pixels.as_mut_ptr() as usize) }?.register();
    let handle = (buffer.publish() as usize).to_ne_bytes();

    let start = Instant::now();
    let program = Program::with_source(context, SOURCE.into());
    program.build(&program.devices, Some(format!("-D STEPS={STEPS}").as_bytes()))?;
    let kernel = program.kernel(b"mandelbrot")?;
    kernel.set_argument(0, Argument { size: handle.len(), is_null: false, value: &|| Some(&handle) })?;
    let range = Range { dims: 2, offset: [0; 3], global: [WIDTH as u64, HEIGHT as u64, 1], local: None };
    let launch = || {
        let (kind, work) = (CL_COMMAND_NDRANGE_KERNEL, kernel.launch(&queue.device, &range)?);
        Ok(queue.enqueue(Command { kind, work, wait_list: &[], blocking: true, published: false })?)
    };
    launch()?;
    let first = start.elapsed();
    Ok((first, (0..5).try_fold(Duration::MAX, |best, _| timed(launch).map(|(_, time)| time.min(best)))?))
}

fn draw(pixels: &[u32]) {
    const SHADES: &[u8] = b"  .,:-=+#";
    for row in pixels.chunks(WIDTH).skip(32).step_by(64) {
        let shade = |&steps: &u32| SHADES[steps.max(1).ilog2() as usize] as char;
        println!("{}", row.iter().step_by(24).map(shade).collect::<String>().trim_end());
    }
}

pub fn main() -> Result<ExitCode> {
    let mut pixels = vec![0; WIDTH * HEIGHT];
    let (first, warm) = render(&mut pixels)?;
    let (expected, plain) =
        timed(|| Ok((0..pixels.len()).map(|at| escape_time(at % WIDTH, at / WIDTH)).collect::<Vec<_>>()))?;
    let wrong = pixels.iter().zip(&expected).filter(|(found, expected)| found != expected).count();
    ensure!(wrong == 0, "{wrong} of {} pixels are wrong; this is a bug in Davit, please report it", pixels.len());

    draw(&pixels);
    println!("\n{}: {}, {} threads", device::name(), vector_path(), machine::threads());
    println!("Mandelbrot set of {WIDTH} x {HEIGHT} pixels, all of them right");
    for (label, time) in
        [("build and first launch", first), ("later launches", warm), ("plain Rust, one thread", plain)]
    {
        println!("  {label:<24}{:>8.1} ms", time.as_secs_f64() * 1e3);
    }
    Ok(ExitCode::SUCCESS)
}
