//! Which moment of a story led to which. Only recorded causes count: coming later is no cause.

use std::collections::HashMap;

use sealtrail_narrative::{About, Basis, Story};

/// For each moment, its causes.
pub type Causes = HashMap<About, Vec<About>>;

pub fn of(story: &Story) -> Causes {
    let calls: HashMap<_, _> = story.calls().map(|call| (&call.decision_id, About::Call(call.seq))).collect();
    // A signed entry is told as part of its call.
    let teller = |place: usize| {
        let entry = &story.trail[place];
        let call = entry.call.as_ref().filter(|_| entry.basis == Basis::Signed);
        call.and_then(|call| calls.get(call).copied()).unwrap_or(About::Entry(place))
    };
    let entries = || story.trail.iter().enumerate();
    let places: HashMap<_, _> = entries().filter_map(|(place, entry)| Some((entry.text("entry_id")?, place))).collect();
    let logged =
        entries().filter_map(|(place, entry)| Some((teller(*places.get(entry.text("caused_by")?)?), teller(place))));

    let asks = story.models().flat_map(|model| model.tool_uses.iter().map(move |ask| (model, ask)));
    let asked = asks.filter_map(|(model, ask)| Some((About::Model(model.seq), *calls.get(ask.decision_id.as_ref()?)?)));
    let adopted =
        story.calls().filter_map(|call| Some((*calls.get(&call.adopts.as_ref()?.decision_id)?, About::Call(call.seq))));

    let mut causes = Causes::new();
    for (cause, effect) in logged.chain(asked).chain(adopted).filter(|(cause, effect)| cause != effect) {
        let known = causes.entry(effect).or_default();
        if !known.contains(&cause) {
            known.push(cause);
        }
    }
    causes
}
