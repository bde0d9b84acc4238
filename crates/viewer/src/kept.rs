//! Answers that take long to work out. A page shows the last one, says so, and is updated when the next is ready.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use parking_lot::Mutex;

use crate::frame::Problem;
use crate::visit::Visit;

const MOST_KEPT: usize = 16;
/// Renewing rests this many times as long as it works, so that an open page does not slow the agents.
const REST: u32 = 4;

pub trait Answer: Any + Send + Sync {
    /// How long after the records changed it may still be shown.
    const SHELF_LIFE: Duration = Duration::MAX;

    /// A small answer is worked out for each request, and so is never out of date.
    fn is_large(&self) -> bool;

    /// Changes when what it rests on does.
    fn revision(visit: &Visit) -> (u64, u64) {
        (visit.records(), visit.logs_revision)
    }
}

#[derive(Default)]
pub struct Kept(Mutex<HashMap<Key, Slot>>);

type Key = (TypeId, String);

struct Slot {
    answer: Arc<dyn Any + Send + Sync>,
    revision: (u64, u64),
    made_at: Timestamp,
    /// When it was last known to be up to date.
    confirmed: Instant,
    rests_until: Instant,
    is_renewing: bool,
}

/// The answer named `name`, which `work` makes.
pub fn get<T: Answer>(
    visit: &Arc<Visit>,
    name: &str,
    work: impl FnOnce(&Visit) -> Result<T, Problem> + Send + 'static,
) -> Result<Arc<T>, Problem> {
    let key = (TypeId::of::<T>(), name.to_owned());
    let mut slots = visit.shared.kept.0.lock();
    // A signer that no longer answers may have withdrawn our access.
    if let Some(slot) = slots.get_mut(&key).filter(|_| visit.signer_error.is_none())
        && let Ok(answer) = slot.answer.clone().downcast()
    {
        if slot.revision == T::revision(visit) {
            slot.confirmed = Instant::now();
            return Ok(answer);
        }
        if slot.confirmed.elapsed() < T::SHELF_LIFE {
            let _ = visit.as_of.set(slot.made_at);
            if !std::mem::replace(&mut slot.is_renewing, true) {
                let (visit, rests_until) = (visit.clone(), slot.rests_until);
                std::thread::spawn(move || {
                    std::thread::sleep(rests_until.saturating_duration_since(Instant::now()));
                    // A failure empties the slot, so the next request meets it and reports it.
                    let _ = make(&visit, key, work);
                    visit.shared.renewals.fetch_add(1, Ordering::Release);
                });
            }
            return Ok(answer);
        }
    }
    drop(slots);
    make(visit, key, work)
}

fn make<T: Answer>(
    visit: &Visit,
    key: Key,
    work: impl FnOnce(&Visit) -> Result<T, Problem>,
) -> Result<Arc<T>, Problem> {
    let (began, made_at) = (Instant::now(), Timestamp::now());
    let made = work(visit).map(Arc::new);
    let mut slots = visit.shared.kept.0.lock();
    let mut outdated = slots.remove(&key);
    if let Some(answer) = made.as_ref().ok().filter(|answer| answer.is_large()).cloned() {
        let oldest = slots.iter().min_by_key(|(_, slot)| slot.confirmed).map(|(key, _)| key.clone());
        if let Some(oldest) = oldest.filter(|_| slots.len() >= MOST_KEPT) {
            outdated = slots.remove(&oldest);
        }
        let (revision, rests_until) = (T::revision(visit), Instant::now() + began.elapsed() * REST);
        slots.insert(key, Slot { answer, revision, made_at, confirmed: began, rests_until, is_renewing: false });
    }
    // Freeing a large answer must not hold up other requests.
    drop((slots, outdated));
    made
}
