//! Spreads work over a few threads, and starts none for work that is small.

use std::panic::resume_unwind;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use crate::Result;

/// Each thread has buffers of its own, so this bounds a query's memory on any machine.
const MOST_THREADS: usize = 3;

/// Runs every task, and returns the state that each thread built up.
pub fn fold<T: Sync, S: Send>(
    tasks: &[T],
    is_large: bool,
    start: impl Fn() -> S + Sync,
    run: impl Fn(&mut S, &T) -> Result<()> + Sync,
) -> Result<Vec<S>> {
    let next = AtomicUsize::new(0);
    let work = || {
        let mut state = start();
        while let Some(task) = tasks.get(next.fetch_add(1, Ordering::Relaxed)) {
            run(&mut state, task)?;
        }
        Ok(state)
    };
    if !is_large || tasks.len() < 2 {
        return Ok(vec![work()?]);
    }
    let threads = thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS).min(tasks.len());
    thread::scope(|scope| {
        let others: Vec<_> = (1..threads).map(|_| scope.spawn(work)).collect();
        let joined = others.into_iter().map(|other| other.join().unwrap_or_else(|panic| resume_unwind(panic)));
        [work()].into_iter().chain(joined).collect()
    })
}
