//! Lets the process end when only our threads are left, as after `pthread_exit` in `main`.
//!
//! Our threads block the host's signals. That is right while the host has a thread to take them, and we know of one as
//! long as a *sponsor* lives: a thread of the host's that made us start one of ours. When the last sponsor ends, a
//! sentinel looks now and then for the host's other threads, and once there is none, takes the signals itself.
//! When our threads have nothing left to do either, it calls `exit`, as the C library would have for the last thread.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::Duration;
use std::{fs, ptr, thread};

use super::thread::{NAME_PREFIX, start};
use super::{guard, process};

/// The sentinel's pauses double from the first to the longest.
const FIRST_PAUSE: Duration = Duration::from_millis(2);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
/// Its pause while it waits for the last commands and callbacks.
const LAST_PAUSE: Duration = Duration::from_millis(50);

#[derive(Default)]
pub(super) struct Sponsors {
    count: AtomicUsize,
    has_sentinel: AtomicBool,
    /// How many threads of ours are running. Their names do not tell, since one that a callback starts inherits its name.
    own_threads: AtomicUsize,
}

impl Sponsors {
    /// Counts the calling thread, which is the host's, until it ends.
    pub fn add_caller(&'static self) {
        // Unlike that of a `thread_local!`, a key's destructor runs when the main thread ends, and not at `exit`.
        static KEY: LazyLock<Option<libc::pthread_key_t>> = LazyLock::new(|| {
            let mut key = 0;
            // SAFETY: the destructor is a function of this library, which is never unloaded.
            (unsafe { libc::pthread_key_create(&mut key, Some(sponsor_ended)) } == 0).then_some(key)
        });
        let (Some(key), mark) = (*KEY, self.mark()) else { return };
        // SAFETY: the key is valid, and its value is only ever compared.
        if unsafe { libc::pthread_getspecific(key) != mark && libc::pthread_setspecific(key, mark) == 0 } {
            self.count.fetch_add(1, SeqCst);
        }
    }

    /// Counts the calling thread as ours while it runs `body`.
    pub fn run_as_own(&self, body: impl FnOnce()) {
        self.own_threads.fetch_add(1, SeqCst);
        let _ = guard::catch(body);
        self.own_threads.fetch_sub(1, SeqCst);
    }

    /// What a counted thread holds. A forked child counts afresh, and so has another.
    fn mark(&self) -> *mut c_void {
        ptr::from_ref(self).cast_mut().cast()
    }

    fn watch(&self) {
        let mut pause = FIRST_PAUSE;
        while self.count.load(SeqCst) > 0 || host_has_threads() {
            thread::sleep(pause);
            pause = (2 * pause).min(LONGEST_PAUSE);
        }
        let mut none = MaybeUninit::uninit();
        // SAFETY: `sigemptyset` initialises the set before it is read.
        unsafe {
            libc::sigemptyset(none.as_mut_ptr());
            libc::pthread_sigmask(libc::SIG_SETMASK, none.as_ptr(), ptr::null_mut());
        }
        // A command may post a callback, which may enqueue a command or start a thread, so one look is not enough.
        let rest = || process().dispatcher.count_if_idle().zip(process().callbacks.count_if_idle());
        loop {
            let before = rest();
            if before.is_some() && self.is_alone() && rest() == before {
                std::process::exit(0);
            }
            thread::sleep(LAST_PAUSE);
        }
    }

    /// Whether every thread that is left is ours, for certain.
    fn is_alone(&self) -> bool {
        /// Where the status has the number of threads, which still counts the main one.
        const THREADS_FIELD: usize = 17;
        let own = self.own_threads.load(SeqCst);
        let all = process_status().get(THREADS_FIELD).and_then(|it| it.parse().ok());
        all == Some(own.min(self.own_threads.load(SeqCst)) + 1)
    }
}

extern "C" fn sponsor_ended(mark: *mut c_void) {
    let sponsors = &process().sponsors;
    if mark == sponsors.mark() && sponsors.count.fetch_sub(1, SeqCst) == 1 && !sponsors.has_sentinel.swap(true, SeqCst)
    {
        let is_started = start("sentinel", || sponsors.watch()).is_ok();
        sponsors.has_sentinel.store(is_started, SeqCst);
    }
}

/// The fields of `/proc/self/stat`, from the main thread's state on.
fn process_status() -> Vec<String> {
    let stat = fs::read("/proc/self/stat").unwrap_or_default();
    // The state follows the name, which is in brackets and may hold anything.
    let after_name = stat.rsplit(|&byte| byte == b')').next().unwrap_or_default();
    String::from_utf8_lossy(after_name).split_whitespace().map(str::to_owned).collect()
}

/// Where `/proc` does not tell, it is taken to have some. A thread that a callback has started does not count: it has
/// inherited our blocked signals along with our name.
fn host_has_threads() -> bool {
    if process_status().first().is_none_or(|state| state != "Z") {
        return true;
    }
    let Ok(tasks) = fs::read_dir("/proc/self/task") else { return true };
    let main_id = std::process::id().to_string();
    let mut others = tasks.flatten().filter(|task| task.file_name() != *main_id);
    others.any(|task| !fs::read(task.path().join("comm")).unwrap_or_default().starts_with(NAME_PREFIX.as_bytes()))
}
