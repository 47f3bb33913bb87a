//! Lets the steps of a region take turns on their thread once one of them waits, so that it may wait for any other.
//!
//! The *first* step to pause is on the thread's own stack, and runs the rest from there, each on a coroutine. That calls
//! the code again, which takes steps until one of them pauses or none is left.

use std::cell::{Cell, RefCell};
use std::ptr::NonNull;

use corosensei::{Coroutine, CoroutineResult, Yielder};
use davit_abi::{Header, Turns};
use davit_system::stack::CoroutineStack;

use crate::thread::Thread;

/// The polls in each turn after a step's first.
const PATIENCE: u64 = 32;
/// A turn is a poll longer for each so many bytes that a pause sets aside.
const BYTES_PER_POLL: u64 = 32;
/// Beyond the bound on what the code and its helpers take.
const SPARE_STACK_BYTES: usize = 64 << 10;

type Steps = Coroutine<(), (), (), CoroutineStack>;

#[derive(Default)]
pub(crate) struct Rota {
    paused: RefCell<Vec<Steps>>,
    spare_stacks: RefCell<Vec<CoroutineStack>>,
    /// The way back from the coroutine that is running, if one is.
    running: Cell<Option<NonNull<Yielder<(), ()>>>>,
    have_all_begun: Cell<bool>,
}

impl Rota {
    /// Gives a coroutine a turn, and says whether it has paused.
    fn resume(&self, mut steps: Steps) -> bool {
        let has_paused = steps.resume(()) == CoroutineResult::Yield(());
        self.running.set(None);
        match has_paused {
            true => self.paused.borrow_mut().push(steps),
            false => self.spare_stacks.borrow_mut().push(steps.into_stack()),
        }
        has_paused
    }

    /// Gives a turn to each that had paused, and says whether there was any. Every other round goes backwards, so that a
    /// chain of waits in either direction ends within two.
    fn go_round(&self) -> bool {
        let waiting = self.paused.take();
        let is_any = !waiting.is_empty();
        waiting.into_iter().rev().for_each(|steps| _ = self.resume(steps));
        is_any
    }

    /// Gives a turn to each step that has not begun. With no room for a stack, the next pause tries again.
    fn begin_the_rest(&self, thread: &Thread) {
        let executable = &thread.launch.executable;
        let (header, entry) = (thread.header, executable.entry());
        while !self.have_all_begun.get() {
            let spare = self.spare_stacks.borrow_mut().pop();
            let Some(stack) = spare.or_else(|| CoroutineStack::new(executable.stack_bytes() + SPARE_STACK_BYTES).ok())
            else {
                return;
            };
            let steps = Steps::with_stack(stack, move |back: &Yielder<(), ()>, ()| {
                // SAFETY: the thread joins its coroutines before it leaves the box that they help with.
                unsafe {
                    Thread::of(header).rota().running.set(Some(back.into()));
                    entry(header);
                }
            });
            self.have_all_begun.set(!self.resume(steps));
        }
    }
}

pub(crate) unsafe extern "C" fn pause(context: *mut Header) {
    // SAFETY: only generated code has this function's address.
    let thread = unsafe { Thread::of(context) };
    let (rota, manifest) = (thread.rota(), &thread.blob().manifest);
    let bytes = manifest.below - manifest.kept.expect("the manifest of code that pauses says so");
    let (own, mut aside) = (context.cast::<u8>().wrapping_sub(manifest.below as usize), vec![]);
    if aside.try_reserve_exact(bytes as usize).is_ok() {
        // SAFETY: the header and what lies below it are this thread's. A coroutine's way back lasts while it runs.
        unsafe {
            aside.extend_from_slice(std::slice::from_raw_parts(own, bytes as usize));
            let shadow = thread.watcher.as_ref().map(|it| (it, it.borrow().set_aside(own as u64, bytes)));
            let at = (*context).at;
            (*context).turns.has_paused = 1;
            if let Some(back) = rota.running.get() {
                back.as_ref().suspend(());
                rota.running.set(Some(back));
            } else {
                rota.go_round();
                rota.begin_the_rest(thread);
            }
            own.copy_from_nonoverlapping(aside.as_ptr(), aside.len());
            shadow.into_iter().for_each(|(watcher, shadow)| watcher.borrow().put_back(own as u64, bytes, &shadow));
            (*context).at = at;
        }
    }
    // SAFETY: the header is this thread's.
    let turns = unsafe { &mut (*context).turns };
    (turns.patience, turns.stamina) = ((PATIENCE + bytes / BYTES_PER_POLL) as u32, Turns::STAMINA);
}

/// Once the launch has been stopped, each of them returns at its next poll.
pub(crate) unsafe extern "C" fn join(context: *mut Header) {
    // SAFETY: only generated code and its thread have this function's address.
    let rota = unsafe { Thread::of(context).rota() };
    while rota.go_round() {}
    rota.have_all_begun.set(false);
    // SAFETY: the header is this thread's.
    unsafe { (*context).turns.has_paused = 0 };
}
