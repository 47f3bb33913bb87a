//! Tells a checked launch about its arguments, and turns what it found into reports.

use std::sync::Arc;

use davit_compiler::{Program, SourcePlace, Span};
use davit_exec::{Allocation, Arg, Footprint, Image, Launch, Region, Subject};

use super::finding::current_test;
use super::history::Use;
use super::{Check, Finding};
use crate::cl::*;
use crate::context::Context;
use crate::memory::{Block, Memory};
use crate::program::SOURCE_NAME;

/// From this many work-items, a launch's reads are remembered only if some command in sight might clash with them.
const LARGE_LAUNCH: u64 = 1 << 14;

/// What a checked launch needs once it has run.
pub(crate) struct Inspected {
    program: Arc<Program>,
    kernel: usize,
    /// An entry for each argument.
    memory: Vec<Option<Arc<Memory>>>,
    subjects: Vec<Option<Subject>>,
    test: Option<String>,
}

impl Inspected {
    /// Narrows each buffer's bounds from its allocation to itself.
    pub fn new(program: Arc<Program>, kernel: usize, args: &mut [Arg], memory: Vec<Option<Arc<Memory>>>) -> Self {
        for (arg, memory) in args.iter_mut().zip(&memory) {
            if let (Arg::Pointer { within, .. }, Some(memory)) = (arg, memory) {
                *within = Region { address: memory.address as u64, bytes: memory.bytes as u64, ..*within };
            }
        }
        let subjects = args.iter().zip(&memory).map(|(arg, memory)| argument_subject(arg, memory.as_deref())).collect();
        Self { program, kernel, memory, subjects, test: current_test() }
    }

    /// Starts the checks of a launch that is about to run, and whose stored pointers may reach `others`.
    pub fn begin(&self, launch: &Launch, others: &[Allocation]) {
        let other = |it: &Allocation| subject(it.region, it.holder.downcast_ref(), None);
        let mut subjects = self.subjects.clone();
        for (subject, memory) in subjects.iter_mut().zip(&self.memory).filter(|_| launch.work_items() >= LARGE_LAUNCH) {
            if let (Some(subject), Some(memory)) = (subject, memory) {
                subject.is_read_freely = memory.has_no_rival_in_sight();
            }
        }
        launch.inspect(subjects, others.iter().map(other).collect());
    }

    pub fn report(&self, launch: &Launch, context: &Arc<Context>) {
        let (kernel, (findings, touched)) = (&self.program.kernels()[self.kernel], launch.take_findings());
        for davit_exec::Finding { check, span, other, message, notes, global_id, count } in findings {
            if other.into_iter().chain([span]).any(|span| self.allows(span, check)) {
                continue;
            }
            let (place, other) = (self.place(span), other.and_then(|span| self.place(span)));
            let notes = notes.into_iter().map(|(span, note)| (self.place(span), note)).collect();
            let (subject, message) = (kernel.name.clone(), format!("in kernel \"{}\", {message}", kernel.name));
            let test = self.test.clone();
            let mut finding = Finding { check, subject, place, other, message, notes, count, test, source: None };
            if finding.place.as_ref().is_some_and(|it| it.file == SOURCE_NAME) && finding.is_new() {
                finding.source = self.whole_source(span);
            }
            finding.publish(Some(context), global_id);
        }
        for (index, ((arg, memory), touched)) in kernel.args.iter().zip(&self.memory).zip(touched).enumerate() {
            // Kernels may use a pipe at once.
            let Some(memory) = memory.as_ref().filter(|memory| memory.pipe.is_none()) else { continue };
            for (footprint, writes) in touched.into_iter().zip([false, true]) {
                let Some(Footprint { range, only }) = footprint else { continue };
                let own =
                    Use { block: Block::of_range(range), only, writes, user: format!("kernel \"{}\"", kernel.name) };
                memory.check_unmapped(&own, &format!("argument {index} (\"{}\")", arg.name));
                memory.note_use(own);
            }
        }
    }

    /// Whether the line has a comment such as `// davit: allow races, bounds`.
    fn allows(&self, span: Span, check: Check) -> bool {
        let line = self.program.source_line(span).unwrap_or_default();
        String::from_utf8_lossy(&line).split_once("davit: allow ").is_some_and(|(_, names)| {
            let list = names.split(|it: char| !it.is_ascii_lowercase() && !", ".contains(it)).next().unwrap_or("");
            list.split(',').any(|name| name.split_whitespace().next() == Some(check.name()))
        })
    }

    /// The text of the file that a span is in. A program from a binary may lack some lines, and then gives none.
    fn whole_source(&self, span: Span) -> Option<String> {
        self.program.source_line(Span { line: 1, ..span })?;
        self.program.source_text(span.file).map(|text| String::from_utf8_lossy(&text).into_owned())
    }

    fn place(&self, span: Span) -> Option<SourcePlace> {
        let file = self.program.module().files.get(usize::from(span.file)).filter(|_| span != Span::NONE)?;
        Some(SourcePlace::new(file, span, self.program.source_line(span).as_deref()))
    }
}

fn argument_subject(arg: &Arg, memory: Option<&Memory>) -> Option<Subject> {
    match *arg {
        Arg::Pointer { address: 1.., within } => Some(subject(within, memory, None)),
        Arg::Image(image) => Some(subject(image.pixels, memory, Some(image))),
        _ => None,
    }
}

fn subject(own: Region, memory: Option<&Memory>, image: Option<Image>) -> Subject {
    let Some(memory) = memory else { return Subject::plain(own) };
    Subject {
        // Races are looked for only in what may be written, and a pipe's own order is out of sight.
        allocation: Region { writable: memory.storage.writable && memory.pipe.is_none(), ..memory.storage.region() },
        own,
        is_read_only: memory.flags.has(CL_MEM_READ_ONLY),
        is_write_only: memory.flags.has(CL_MEM_WRITE_ONLY),
        unset: memory.unset().cloned(),
        is_read_freely: false,
        image,
    }
}
