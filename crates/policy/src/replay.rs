//! Decides past calls again under another policy, with its limits counted as they would have been.

use std::collections::{HashMap, VecDeque};

use jiff::Timestamp;

use crate::{Call, Charge, Decision, Per, Policy, Verdict};

/// Each call carries a `T`, by which its caller knows it again.
pub struct Replay<'a, T> {
    policy: &'a Policy,
    calls: Vec<Past<T>>,
}

struct Past<T> {
    label: T,
    time: Timestamp,
    verdict: Verdict,
    /// For each of the verdict's charges, whose counter it goes to.
    counters: Vec<[String; 3]>,
}

#[derive(Default)]
struct Counter {
    used: f64,
    charges: VecDeque<(Timestamp, f64)>,
}

impl<'a, T> Replay<'a, T> {
    pub fn new(policy: &'a Policy) -> Self {
        Self { policy, calls: Vec::new() }
    }

    /// Calls may be added in any order. Their arguments are not kept.
    pub fn add(&mut self, label: T, call: &Call<'_>, run: &str, time: Timestamp) {
        let verdict = self.policy.evaluate(call);
        let counter = |charge: &Charge| {
            let owner = match charge.per {
                Per::Run => run,
                Per::Agent => call.agent,
                Per::Principal => call.principal.unwrap_or_default(),
                Per::Tenant => "",
            };
            [charge.rule_id.as_str(), call.tenant, owner].map(str::to_owned)
        };
        let counters = verdict.charges.iter().map(counter).collect();
        self.calls.push(Past { label, time, verdict, counters });
    }

    /// The verdicts, oldest first. A call that is stopped uses up no limit.
    pub fn verdicts(mut self) -> impl Iterator<Item = (T, Verdict)> {
        self.calls.sort_by_key(|call| call.time);
        let mut all: HashMap<[String; 3], Counter> = HashMap::new();
        self.calls.into_iter().map(move |Past { label, time, mut verdict, counters }| {
            let charges = std::mem::take(&mut verdict.charges);
            for (charge, key) in charges.iter().zip(&counters) {
                if all.entry(key.clone()).or_default().used_at(time, charge) + charge.amount > charge.max {
                    verdict.exceed(charge);
                }
            }
            for (charge, key) in charges.iter().zip(counters).filter(|_| verdict.decision < Decision::Ask) {
                let counter = all.entry(key).or_default();
                counter.used += charge.amount;
                counter.charges.push_back((time, charge.amount));
            }
            (label, verdict)
        })
    }
}

impl Counter {
    fn used_at(&mut self, now: Timestamp, charge: &Charge) -> f64 {
        let has_expired = |(time, _): &mut (Timestamp, f64)| now.duration_since(*time).unsigned_abs() >= charge.window;
        while let Some((_, amount)) = self.charges.pop_front_if(has_expired) {
            self.used -= amount;
        }
        self.used
    }
}
