//! Runs cases in a process for each path, so that a crash or a hang is one more result.

use std::io::{self, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs};

use davit_tests::case::{Case, Outcome};
use davit_tests::{Cl, OTHER_VENDORS, Variables};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::TempDir;

/// How often a worker that has not answered is looked at.
const GLANCE: Duration = Duration::from_millis(200);
/// A worker that waits without using the CPU is given this many times its patience.
const IDLE_FACTOR: u32 = 12;
/// A worker is replaced after this many cases, so that no driver's leaks add up.
const LIFETIME: u32 = 5000;

/// The lengths of the buffers that follow as they are.
type Reply = Result<Option<Vec<usize>>, String>;

fn send(stream: &mut UnixStream, message: &impl Serialize) -> io::Result<()> {
    let bytes = postcard::to_stdvec(message).map_err(io::Error::other)?;
    stream.write_all(&[&bytes.len().to_le_bytes()[..], &bytes].concat())
}

fn receive_bytes(stream: &mut impl Read, length: usize) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; length];
    stream.read_exact(&mut bytes).map(|()| bytes)
}

fn receive<T: DeserializeOwned>(stream: &mut impl Read) -> io::Result<T> {
    let mut length = [0; size_of::<usize>()];
    stream.read_exact(&mut length)?;
    postcard::from_bytes(&receive_bytes(stream, usize::from_le_bytes(length))?).map_err(io::Error::other)
}

/// What a worker's own process does. Its standard input is a socket.
pub fn serve() -> io::Result<()> {
    // SAFETY: this only asks for a signal, so that an endless kernel does not outlive the campaign.
    unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL) };
    let (cl, mut stream) = (Cl::new(), UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?));
    while let Ok(case) = receive::<Case>(&mut stream) {
        let outcome = case.run(&cl);
        let lengths = |buffers: &Vec<Vec<u8>>| buffers.iter().map(Vec::len).collect();
        let reply: Reply = outcome.as_ref().map(|it| it.as_ref().map(lengths)).map_err(String::clone);
        send(&mut stream, &reply)?;
        outcome.iter().flatten().flatten().try_for_each(|bytes| stream.write_all(bytes))?;
    }
    Ok(())
}

pub fn cpu_time(clock: libc::clockid_t) -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is valid. The clock of a process that is gone leaves the time at zero.
    unsafe { libc::clock_gettime(clock, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

struct Process {
    child: Child,
    stream: UnixStream,
    clock: libc::clockid_t,
    cases: u32,
    /// When the present case began, by the wall's clock and by the process's.
    start: (Instant, Duration),
    patience: Duration,
}

impl Read for Process {
    /// Times out once the present case has had its share of the CPU, however busy the machine is.
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        loop {
            match self.stream.read(bytes) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                result => return result,
            }
            if self.spent() > self.patience || self.start.0.elapsed() > IDLE_FACTOR * self.patience {
                return Err(io::ErrorKind::TimedOut.into());
            }
        }
    }
}

impl Process {
    fn spent(&self) -> Duration {
        cpu_time(self.clock).saturating_sub(self.start.1)
    }

    fn ask(&mut self, case: &Case) -> io::Result<Result<Outcome, String>> {
        (self.start, self.cases) = ((Instant::now(), cpu_time(self.clock)), self.cases + 1);
        send(&mut self.stream, case)?;
        Ok(match receive::<Reply>(self)? {
            Ok(Some(lengths)) => {
                Ok(Some(lengths.into_iter().map(|it| receive_bytes(self, it)).collect::<io::Result<_>>()?))
            }
            Ok(None) => Ok(None),
            Err(fault) => Err(fault),
        })
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).unwrap();
    }
}

pub struct Worker {
    pub name: &'static str,
    /// The CPU time that its cases have taken.
    pub spent: Duration,
    /// The CPU time after which a case counts as hung.
    pub patience: Duration,
    variables: Variables<'static>,
    /// The value of `DAVIT_DISABLE_PASSES`, if this worker has one of its own.
    disabled_passes: Option<String>,
    /// Has the `.icd` file, and what the process says on standard error.
    folder: TempDir,
    process: Option<Process>,
}

impl Worker {
    pub fn new(name: &'static str, library: &Path, variables: Variables<'static>, patience: Duration) -> Self {
        let folder = TempDir::new().unwrap();
        fs::write(folder.path().join("driver.icd"), library.as_os_str().as_encoded_bytes()).unwrap();
        Self { name, spent: Duration::ZERO, variables, disabled_passes: None, patience, folder, process: None }
    }

    /// From now on it takes this path, with these passes off.
    pub fn reconfigure(&mut self, variables: Variables<'static>, disabled_passes: String) {
        if (self.variables, self.disabled_passes.as_ref()) != (variables, Some(&disabled_passes)) {
            (self.variables, self.disabled_passes, self.process) = (variables, Some(disabled_passes), None);
        }
    }

    /// Its name, and its settings if they change.
    pub fn describe(&self) -> String {
        let Some(passes) = &self.disabled_passes else { return self.name.into() };
        let path: String = self.variables.iter().map(|(name, value)| format!("{name}={value} ")).collect();
        format!("{} ({path}DAVIT_DISABLE_PASSES={passes})", self.name)
    }

    fn errors(&self) -> PathBuf {
        self.folder.path().join("errors")
    }

    fn start(&self) -> Process {
        let (stream, theirs) = UnixStream::pair().unwrap();
        stream.set_read_timeout(Some(GLANCE)).unwrap();
        // This name lasts even if the program is built again meanwhile.
        let mut command = Command::new("/proc/self/exe");
        command.arg("--serve").env(OTHER_VENDORS, self.folder.path()).envs(self.variables.iter().copied());
        command.envs(self.disabled_passes.iter().map(|passes| ("DAVIT_DISABLE_PASSES", passes)));
        command.env("DAVIT_CACHE_SIZE", "0").env("RUST_BACKTRACE", "0").env("POCL_CACHE_DIR", self.folder.path());
        // Two threads share a launch as well as many do, and the campaign's jobs use the other cores.
        command.env("DAVIT_THREADS", env::var_os("DAVIT_THREADS").unwrap_or("2".into()));
        command.stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).stderr(fs::File::create(self.errors()).unwrap());
        let (child, mut clock) = (command.spawn().unwrap(), 0);
        // SAFETY: the pointer is valid.
        unsafe { libc::clock_getcpuclockid(child.id() as libc::pid_t, &mut clock) };
        Process { child, stream, clock, cases: 0, start: (Instant::now(), Duration::ZERO), patience: self.patience }
    }

    /// The words before an error's first colon give its kind.
    pub fn run(&mut self, case: &Case) -> Result<Outcome, String> {
        let mut process = self.process.take().filter(|it| it.cases < LIFETIME).unwrap_or_else(|| self.start());
        process.patience = self.patience;
        let answer = process.ask(case);
        self.spent += process.spent();
        match answer {
            Ok(outcome) => {
                self.process = Some(process);
                outcome
            }
            Err(error) if error.kind() == io::ErrorKind::TimedOut => Err("hang".into()),
            Err(_) => {
                let (status, errors) = (process.child.wait().unwrap(), fs::read(self.errors()).unwrap());
                let errors = String::from_utf8_lossy(&errors);
                let last_words: Vec<&str> = errors.lines().rev().take(3).collect();
                Err(format!("crash: {status}; {}", last_words.into_iter().rev().collect::<Vec<_>>().join(" ")))
            }
        }
    }
}
