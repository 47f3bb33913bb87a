//! The OpenCL API, through the loader.

#![allow(non_upper_case_globals, clippy::undocumented_unsafe_blocks, reason = "C calls with C's names")]

mod buffers;
mod callbacks;
mod command_buffers;
mod contexts;
mod device_addresses;
mod device_enqueue;
mod device_page;
mod devices;
mod events;
mod failures;
mod first_launches;
#[cfg(unix)]
mod forks;
mod hints;
mod images;
mod immutable;
mod kernels;
#[cfg(target_os = "linux")]
mod linux;
mod manners;
mod mipmaps;
mod per_device;
mod pipes;
mod programs;
mod raw_images;
mod repeats;
mod semaphores;
#[cfg(target_os = "linux")]
mod shared_semaphores;
mod spinning;
mod stored_pointers;
mod stress;
mod svm;
mod system_svm;
mod turns;
mod usm;
mod variables;

/// What every module uses.
mod prelude {
    pub use std::ptr::{null, null_mut};
    use std::time::{Duration, Instant};

    pub use davit_tests::sys::*;
    pub use davit_tests::*;

    pub const ADD: &str = "kernel void k(global int *p, int n) { p[get_global_id(0)] += n; }";
    pub const ENDLESS: &str = "kernel void k(volatile global int *p) { while (p[0] == 0) p[1] = 1; }";

    /// A command with no wait list and no event. It gives the code.
    #[macro_export]
    macro_rules! enqueue {
        ($name:ident($($argument:expr),*)) => { call!($name($($argument,)* 0, null(), null_mut())) };
    }

    /// A command that must be accepted, after some events. It gives its own.
    #[macro_export]
    macro_rules! after {
        ($events:expr, $name:ident($($argument:expr),*)) => {{
            let (events, mut event): (&[cl_event], _) = (&$events, null_mut());
            let list = if events.is_empty() { null() } else { events.as_ptr() };
            must!($name($($argument,)* events.len() as u32, list, &mut event));
            event
        }};
    }

    /// Calls an extension's function, given the name of its type.
    #[macro_export]
    macro_rules! extension {
        ($type:ident($($argument:expr),*)) => {{
            let name = std::ffi::CString::new(stringify!($type).trim_end_matches("_t")).unwrap();
            let address = call!(clGetExtensionFunctionAddressForPlatform(platform(), name.as_ptr()));
            #[allow(clippy::macro_metavars_in_unsafe)]
            let result = unsafe { std::mem::transmute::<Raw, $type>(address).unwrap()($($argument),*) };
            result
        }};
    }
    pub use crate::{after, enqueue, extension};

    pub fn pointer<T>(value: &T) -> Raw {
        std::ptr::from_ref(value) as Raw
    }

    /// A program of OpenCL C 3.0 from its source and, where clang is at hand, through SPIR-V with and without optimisation.
    pub fn in_each_form<'a>(cl: &'a Cl, source: &str) -> Vec<Program<'a>> {
        let translated = ["-O0", "-O2"].into_iter().filter(|_| cfg!(target_os = "linux")).map(|level| {
            let module = case::Spirv::translate(source, level).unwrap().module;
            Program {
                cl,
                raw: create!(clCreateProgramWithIL(cl.context, module.as_ptr().cast(), module.len())).unwrap(),
            }
        });
        let programs = [cl.program(source)].into_iter().chain(translated);
        programs.map(|program| program.built("-cl-std=CL3.0").unwrap_or_else(|log| panic!("{log}"))).collect()
    }

    /// Runs `body` on each path, and with the checks on, which must then find nothing.
    pub fn on_each_path_and_checked(body: impl Fn()) {
        on_each_path(&body);
        let printed = in_own_process(&[("DAVIT_CHECK", "1")], &body);
        printed.into_iter().for_each(|printed| assert_eq!(printed.stderr, ""));
    }

    pub fn user_event(cl: &Cl) -> cl_event {
        create!(clCreateUserEvent(cl.context)).unwrap()
    }

    pub fn queue_with(cl: &Cl, properties: cl_command_queue_properties) -> cl_command_queue {
        create!(clCreateCommandQueue(cl.context, cl.device, properties)).unwrap()
    }

    pub fn launch_after(queue: cl_command_queue, kernel: &Kernel, items: usize, events: &[cl_event]) -> cl_event {
        after!(events, clEnqueueNDRangeKernel(queue, kernel.raw, 1, null(), &items, null()))
    }

    pub fn release(events: &[cl_event]) {
        events.iter().for_each(|&event| must!(clReleaseEvent(event)));
    }

    /// Waits for something that another thread does. The limit only turns a hang into a failure.
    #[track_caller]
    pub fn eventually(condition: impl Fn() -> bool) {
        let start = Instant::now();
        while !condition() {
            assert!(start.elapsed() < Duration::from_secs(60), "it never happened");
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    /// Turns a hang of the calling test, which has a process of its own, into a failure.
    pub fn abort_after_seconds(seconds: u64) {
        std::thread::spawn(move || {
            std::thread::sleep(Duration::from_secs(seconds));
            std::process::abort();
        });
    }

    /// The last thing that `pfn_notify` heard must have all these words.
    #[track_caller]
    pub fn assert_heard(cl: &Cl, words: &[&str]) {
        let message = cl.take_messages().pop().expect("pfn_notify was called");
        assert!(words.iter().all(|word| message.contains(word)), "{message:?} lacks one of {words:?}");
    }
}
