//! Runs an operation on its own threads, and hands the outputs over in input order.
//!
//! Each open source is a lane. A worker borrows the splitter of the earliest lane that is free,
//! reads one chunk, gives the splitter back and then works on the chunk, so one source keeps all
//! workers busy. While one is being decompressed the others open the next sources. Outputs wait in
//! their lanes, and their weight is what holds the workers back.
//!
//! With a gate only one source is open at a time, so that chunks are read in the order in which they pass it.

use super::input::{Source, Splitter};
use super::job::{Plan, Ticket};
use super::ops::Operation;
use super::output::Output;
use crate::json::tree::Arena;
use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

/// How much may wait for the consumer, beyond one output for each worker.
const BACKLOG: usize = 16 << 20;
/// How many outputs may wait, however light, so that their queues stay small allocations.
const MOST_WAITING: usize = 400;
/// Waking the consumer takes a core from a worker, so less than this waits until its patience ends.
const WORTH_WAKING: usize = 256 << 10;
/// A buffer that a large record has stretched past this is not used again.
const SPARE: usize = 4 << 20;

struct Lane<P> {
    is_read: bool,
    /// A place for each chunk that was begun, in order.
    outputs: VecDeque<Option<Box<Output<P>>>>,
    delivered: usize,
}

struct State<P> {
    sources: std::vec::IntoIter<Source>,
    lanes: VecDeque<Lane<P>>,
    /// The number of the source in the first lane.
    first_source: usize,
    /// The splitters that no worker has borrowed, by source, and how many there are in all.
    free: BTreeMap<usize, Box<Splitter>>,
    open: usize,
    most_open: usize,
    /// How many chunks have been begun.
    chunks: u64,
    /// How many of them the consumer has not taken, and the weight of those that are done.
    waiting: usize,
    weight: usize,
    is_stopped: bool,
    has_panicked: bool,
}

struct Shared<O: Operation> {
    plan: Plan,
    operation: O,
    workers: usize,
    state: Mutex<State<O::Partial>>,
    work_is_free: Condvar,
    output_is_ready: Condvar,
}

pub enum Waited<P> {
    Outputs(Vec<Box<Output<P>>>),
    NotYet,
    Done,
}

pub struct Pipeline<O: Operation> {
    shared: Arc<Shared<O>>,
    threads: Vec<JoinHandle<()>>,
    process: u32,
}

impl<O: Operation> Pipeline<O> {
    pub fn start(
        plan: Plan,
        operation: O,
        sources: Vec<Source>,
        workers: usize,
    ) -> io::Result<Self> {
        let state = State {
            sources: sources.into_iter(),
            lanes: VecDeque::new(),
            first_source: 0,
            free: BTreeMap::new(),
            open: 0,
            most_open: if plan.gate.is_some() { 1 } else { workers },
            chunks: 0,
            waiting: 0,
            weight: 0,
            is_stopped: false,
            has_panicked: false,
        };
        let mut pipeline = Self {
            shared: Arc::new(Shared {
                plan,
                operation,
                workers,
                state: Mutex::new(state),
                work_is_free: Condvar::new(),
                output_is_ready: Condvar::new(),
            }),
            threads: Vec::new(),
            process: std::process::id(),
        };
        for _ in 0..workers {
            let shared = pipeline.shared.clone();
            let thread = thread::Builder::new()
                .name("aiconv batch".into())
                .spawn(move || {
                    if catch_unwind(AssertUnwindSafe(|| shared.work())).is_err() {
                        shared.lock().has_panicked = true;
                    }
                });
            pipeline.threads.push(thread?);
        }
        Ok(pipeline)
    }

    /// The outputs that are next in order, after waiting at most `patience` for one.
    pub fn next(&mut self, patience: Duration) -> io::Result<Waited<O::Partial>> {
        if self.process != std::process::id() {
            return Err(io::Error::other(
                "a batch cannot go on in a forked process: start a new one",
            ));
        }
        let shared = &self.shared;
        let waiting = |state: &mut State<_>| !state.has_output() && !state.is_done();
        let waited = (shared.output_is_ready).wait_timeout_while(shared.lock(), patience, waiting);
        let (mut state, _) = waited.unwrap_or_else(PoisonError::into_inner);
        if state.has_panicked {
            return Err(io::Error::other(
                "a worker thread failed; please report this bug",
            ));
        }
        if state.is_done() {
            drop(state);
            // So that no thread of ours is left when the caller forks.
            self.threads.drain(..).for_each(|thread| _ = thread.join());
            return Ok(Waited::Done);
        }
        let outputs: Vec<_> = std::iter::from_fn(|| state.take_output()).collect();
        shared.work_is_free.notify_all();
        Ok(if outputs.is_empty() {
            Waited::NotYet
        } else {
            Waited::Outputs(outputs)
        })
    }
}

impl<O: Operation> Drop for Pipeline<O> {
    /// Does not wait for the workers, since one may be blocked on a pipe. Each ends after its chunk.
    fn drop(&mut self) {
        if self.process == std::process::id() {
            self.shared.lock().is_stopped = true;
            self.shared.work_is_free.notify_all();
        } else {
            // After a fork the threads do not exist, and their lock may be held for ever.
            std::mem::forget(std::mem::take(&mut self.threads));
        }
    }
}

/// A chunk that a worker has undertaken.
struct Turn {
    ticket: Ticket,
    /// Its place in its lane.
    chunk: usize,
    splitter: Box<Splitter>,
}

impl<O: Operation> Shared<O> {
    fn lock(&self) -> MutexGuard<'_, State<O::Partial>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn work(&self) {
        let (mut spare, mut arena) = (Vec::new(), Arena::default());
        while let Some(mut turn) = self.take_turn() {
            let chunk = turn.splitter.next_chunk(&mut spare);
            let splitter = chunk.line_breaks.is_none().then_some(turn.splitter);
            self.lock().give_back(turn.ticket.source, splitter);
            self.work_is_free.notify_all();

            let (output, buffer) = self
                .plan
                .run(&self.operation, turn.ticket, chunk, &mut arena);
            if arena.size() > 4 * SPARE {
                arena = Arena::default();
            }
            if let Some(buffer) = buffer.filter(|buffer| (1..=SPARE).contains(&buffer.capacity())) {
                spare = buffer;
                spare.clear();
            }
            let mut state = self.lock();
            let is_last = output.summary.is_last;
            state.put_output(turn.chunk, output);
            state.is_stopped |= is_last;
            if state.has_output()
                && (state.weight >= WORTH_WAKING || state.is_read() || state.is_stopped)
            {
                self.output_is_ready.notify_one();
            }
        }
    }

    fn take_turn(&self) -> Option<Turn> {
        let mut state = self.lock();
        while !state.is_stopped && !state.is_read() {
            if let Some(turn) = state.take_turn(self.workers, self.plan.max_bytes) {
                return Some(turn);
            }
            state = self
                .work_is_free
                .wait(state)
                .unwrap_or_else(PoisonError::into_inner);
        }
        None
    }
}

impl<P> State<P> {
    fn is_read(&self) -> bool {
        self.open == 0 && self.sources.len() == 0
    }

    fn is_done(&self) -> bool {
        self.lanes.is_empty() && self.sources.len() == 0
    }

    fn has_output(&self) -> bool {
        matches!(
            self.lanes.front().and_then(|lane| lane.outputs.front()),
            Some(Some(_))
        )
    }

    fn lane(&mut self, source: usize) -> &mut Lane<P> {
        &mut self.lanes[source - self.first_source]
    }

    fn take_turn(&mut self, workers: usize, max_bytes: usize) -> Option<Turn> {
        let has_room = self.weight < BACKLOG && self.waiting < MOST_WAITING;
        let (source, splitter) = match self.free.first_key_value() {
            Some(_) if has_room => self.free.pop_first()?,
            // The consumer waits for the first lane, so the weight of later ones must not stop it.
            Some((&source, _))
                if source == self.first_source && self.lanes[0].outputs.len() < workers =>
            {
                self.free.pop_first()?
            }
            None if has_room && self.open < self.most_open => {
                let splitter = Splitter::new(self.sources.next()?, max_bytes);
                self.lanes.push_back(Lane {
                    is_read: false,
                    outputs: VecDeque::new(),
                    delivered: 0,
                });
                self.open += 1;
                (self.first_source + self.lanes.len() - 1, Box::new(splitter))
            }
            _ => return None,
        };
        let ticket = Ticket {
            source,
            chunk: self.chunks,
        };
        self.chunks += 1;
        self.waiting += 1;
        let lane = self.lane(source);
        let chunk = lane.delivered + lane.outputs.len();
        lane.outputs.push_back(None);
        Some(Turn {
            ticket,
            chunk,
            splitter,
        })
    }

    fn give_back(&mut self, source: usize, splitter: Option<Box<Splitter>>) {
        match splitter {
            Some(splitter) => _ = self.free.insert(source, splitter),
            None => {
                self.lane(source).is_read = true;
                self.open -= 1;
            }
        }
    }

    fn put_output(&mut self, chunk: usize, output: Output<P>) {
        self.weight += output.weight;
        let lane = self.lane(output.summary.source);
        lane.outputs[chunk - lane.delivered] = Some(Box::new(output));
    }

    fn take_output(&mut self) -> Option<Box<Output<P>>> {
        let lane = self.lanes.front_mut()?;
        let output = lane.outputs.front_mut()?.take()?;
        lane.outputs.pop_front();
        lane.delivered += 1;
        if lane.is_read && lane.outputs.is_empty() {
            self.lanes.pop_front();
            self.first_source += 1;
        }
        self.waiting -= 1;
        self.weight -= output.weight;
        Some(output)
    }
}
