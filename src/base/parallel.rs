//! Independent jobs on scoped threads.

use std::sync::{Mutex, PoisonError};
use std::thread;

/// The threads that the process may use, or 1 where there are none.
pub(crate) fn available_threads() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}

/// Calls `work` on each job, on the calling thread and up to `threads − 1` others, each with a
/// `scratch` of its own. Returns the error of the first job that has one.
pub(crate) fn for_each<J: Send, S, E: Send>(
    threads: usize,
    jobs: impl ExactSizeIterator<Item = J> + Send,
    scratch: impl Fn() -> S + Sync,
    work: impl Fn(&mut S, J) -> Result<(), E> + Sync,
) -> Result<(), E> {
    let helpers = threads.min(jobs.len()).saturating_sub(1);
    let queue = Mutex::new(jobs.enumerate());
    let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
    let worker = || {
        let mut scratch = scratch();
        std::iter::from_fn(next)
            .find_map(|(index, job)| Some((index, work(&mut scratch, job).err()?)))
    };
    let first_failure = if helpers == 0 {
        worker()
    } else {
        thread::scope(|scope| {
            // A thread that cannot be started leaves its share to the others.
            let spawn = |_| thread::Builder::new().spawn_scoped(scope, worker).ok();
            let handles: Vec<_> = (0..helpers).map_while(spawn).collect();
            let own = worker();
            let join = |handle: thread::ScopedJoinHandle<_>| {
                handle.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            };
            handles.into_iter().filter_map(join).chain(own).min_by_key(|failure| failure.0)
        })
    };
    first_failure.map_or(Ok(()), |(_, error)| Err(error))
}

/// The result of `work` on each of `items`, in their order.
pub(crate) fn map<T: Send, U: Send, E: Send>(
    threads: usize,
    items: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> Result<U, E> + Sync,
) -> Result<Vec<U>, E> {
    let items: Vec<T> = items.into_iter().collect();
    let mut results: Vec<Option<U>> = items.iter().map(|_| None).collect();
    let fill =
        |(): &mut (), (item, slot): (T, &mut Option<U>)| work(item).map(|own| *slot = Some(own));
    for_each(threads, items.into_iter().zip(&mut results), || (), fill)?;
    Ok(results.into_iter().flatten().collect())
}
