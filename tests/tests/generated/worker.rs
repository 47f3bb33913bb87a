//! Runs kernels in a process for each path, so that a crash or a hang is one more result.

use std::io::{Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::{Child, Command, Stdio};
use std::ptr::null;
use std::time::Duration;
use std::{env, io, thread};

use davit_tests::sys::*;
use davit_tests::{Cl, Memory, Variables, call, create, image_descriptor};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

const WORKER: &str = "TEST_WORKER_OF_DAVIT";
/// Far more than any generated kernel needs, even on a busy machine.
const PATIENCE: Duration = Duration::from_secs(40);
/// The bytes on either side of each buffer, which no kernel may change.
pub const CANARY: [u8; 4096] = [0xA5; 4096];

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Launch {
    pub dimensions: usize,
    pub offset: [usize; 3],
    pub global: [usize; 3],
    pub local: [usize; 3],
}

impl Launch {
    pub fn items(&self) -> usize {
        self.global.iter().product()
    }

    pub fn groups(&self) -> [usize; 3] {
        [0, 1, 2].map(|it| self.global[it].div_ceil(self.local[it]))
    }

    /// The last group in a dimension may be smaller.
    pub fn size_of(&self, group: [usize; 3]) -> [usize; 3] {
        [0, 1, 2].map(|it| self.local[it].min(self.global[it] - group[it] * self.local[it]))
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Argument {
    Buffer(usize),
    /// That buffer's bytes as an image of this width and height, with four bytes a pixel.
    Image(usize, [usize; 2]),
    Local(usize),
    Value(Vec<u8>),
}

#[derive(Serialize, Deserialize)]
pub struct Job {
    pub source: String,
    pub options: String,
    pub launch: Launch,
    pub arguments: Vec<Argument>,
    pub buffers: Vec<Vec<u8>>,
}

#[derive(Serialize, Deserialize)]
pub struct Finished {
    pub buffers: Vec<Vec<u8>>,
    /// What the driver said, if the command failed.
    pub failure: Option<String>,
}

fn send(stream: &mut UnixStream, message: &impl Serialize) -> io::Result<()> {
    let bytes = postcard::to_stdvec(message).map_err(io::Error::other)?;
    stream.write_all(&[&bytes.len().to_le_bytes()[..], &bytes].concat())
}

fn receive<T: DeserializeOwned>(stream: &mut UnixStream) -> io::Result<T> {
    let mut length = [0; size_of::<usize>()];
    stream.read_exact(&mut length)?;
    let mut bytes = vec![0; usize::from_le_bytes(length)];
    stream.read_exact(&mut bytes)?;
    postcard::from_bytes(&bytes).map_err(io::Error::other)
}

pub struct Worker {
    pub path: Variables<'static>,
    process: Option<(Child, UnixStream)>,
}

impl Worker {
    /// A worker for each path. In a worker's own process, which runs the calling test again, it serves and gives none.
    pub fn all() -> Option<Vec<Self>> {
        if env::var_os(WORKER).is_none() {
            return Some(davit_tests::paths().into_iter().map(|path| Self { path, process: None }).collect());
        }
        let (cl, mut stream) = (Cl::new(), UnixStream::from(io::stdin().as_fd().try_clone_to_owned().unwrap()));
        while let Ok(job) = receive(&mut stream) {
            send(&mut stream, &perform(&cl, &job)).unwrap();
        }
        None
    }

    pub fn run(&mut self, job: &Job) -> Result<Finished, String> {
        let (_, stream) = self.process.get_or_insert_with(|| {
            let (ours, theirs) = UnixStream::pair().unwrap();
            ours.set_read_timeout(Some(PATIENCE)).unwrap();
            let mut command = Command::new(env::current_exe().unwrap());
            command
                .args([thread::current().name().unwrap(), "--exact"])
                .env(WORKER, "1")
                .envs(self.path.iter().copied());
            command.stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).stderr(Stdio::null());
            (command.spawn().unwrap(), ours)
        });
        send(stream, job).and_then(|()| receive(stream)).unwrap_or_else(|error| {
            self.stop();
            Err(if error.kind() == io::ErrorKind::WouldBlock { "hang" } else { "crash" }.into())
        })
    }

    fn stop(&mut self) {
        if let Some((mut child, _)) = self.process.take() {
            child.kill().and_then(|()| child.wait()).unwrap();
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.stop();
    }
}

/// Every buffer lies in the host's own memory, between canaries.
fn perform(cl: &Cl, job: &Job) -> Result<Finished, String> {
    let program = cl.build(&job.source, &job.options).map_err(|log| format!("build failure: {log}"))?;
    let kernel = program.kernel("k");
    let mut hosts: Vec<_> = job.buffers.iter().map(|bytes| [&CANARY, &bytes[..], &CANARY].concat()).collect();
    let lend = |host: &mut Vec<u8>| {
        let (size, start) = (host.len() - 2 * CANARY.len(), host[CANARY.len()..].as_mut_ptr());
        cl.adopt(create!(clCreateBuffer(cl.context, CL_MEM_USE_HOST_PTR, size, start.cast())).unwrap())
    };
    let buffers: Vec<Memory> = hosts.iter_mut().map(lend).collect();
    let mut images = Vec::new();
    for (index, argument) in (0..).zip(&job.arguments) {
        let (size, value) = match argument {
            &Argument::Image(index, [width, height]) => {
                let format =
                    cl_image_format { image_channel_order: CL_RGBA, image_channel_data_type: CL_UNSIGNED_INT8 };
                let shape = image_descriptor(CL_MEM_OBJECT_IMAGE2D, [width, height, 1]);
                let pixels = hosts[index][CANARY.len()..].as_mut_ptr().cast();
                let image = create!(clCreateImage(cl.context, CL_MEM_USE_HOST_PTR, &format, &shape, pixels));
                davit_tests::Argument::size_and_value(images.push_mut(cl.adopt(image.unwrap())))
            }
            &Argument::Buffer(index) => davit_tests::Argument::size_and_value(&buffers[index]),
            &Argument::Local(size) => (size, null()),
            Argument::Value(bytes) => (bytes.len(), bytes.as_ptr().cast()),
        };
        assert_eq!(call!(clSetKernelArg(kernel.raw, index, size, value)), 0);
    }
    let Launch { dimensions, offset, global, local } = job.launch;
    let status = kernel.try_run(Some(&offset[..dimensions]), &global[..dimensions], Some(&local[..dimensions]), &[]);
    let messages = cl.take_messages().join("\n");
    let finished = Finished {
        buffers: buffers.iter().map(|buffer| buffer.read()).collect(),
        failure: (status != CL_COMPLETE).then(|| format!("status {status}: {messages}")),
    };
    drop((buffers, images));
    let is_intact = hosts.iter().all(|host| host.starts_with(&CANARY) && host.ends_with(&CANARY));
    if is_intact { Ok(finished) } else { Err("damage to a canary".into()) }
}
