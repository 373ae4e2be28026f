//! Progress and cancelling.

use std::ops::ControlFlow;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

pub(crate) type Callback<'a> = dyn Fn(f64) -> ControlFlow<()> + Send + Sync + 'a;

/// Counts finished stages across threads, and tells each when to stop.
pub(crate) struct Monitor<'a> {
    callback: Option<&'a Callback<'a>>,
    done: Mutex<usize>,
    total: usize,
    stopped: AtomicBool,
}

impl<'a> Monitor<'a> {
    pub fn new(callback: Option<&'a Callback<'a>>) -> Self {
        Monitor { callback, done: Mutex::new(0), total: 1, stopped: AtomicBool::new(false) }
    }

    /// Reports that nothing is done yet. A large table takes seconds to encode, before any stage.
    pub fn begun(self) -> Self {
        self.advance(0);
        self
    }

    /// Goes on counting, with `done` of `total` stages behind.
    pub fn at(self, done: usize, total: usize) -> Self {
        Monitor { done: Mutex::new(done), total, ..self }
    }

    pub fn advance(&self, stages: usize) {
        // A panic in the callback poisons the lock, which stops every other thread.
        if let (Some(callback), Ok(mut done)) = (self.callback, self.done.lock()) {
            *done += stages;
            if !self.stopped.load(Ordering::Relaxed)
                && callback(*done as f64 / self.total as f64).is_break()
            {
                self.stopped.store(true, Ordering::Relaxed);
            }
        }
    }

    pub fn is_stopped(&self) -> bool {
        self.stopped.load(Ordering::Relaxed) || self.done.is_poisoned()
    }
}
