//! Sums of `details.cost`.

use serde::ser::{Serialize, SerializeMap, Serializer};

use crate::line::members;

const NAMES: [&str; 4] = ["tokens_in", "tokens_out", "usd", "credits"];
const BILLION: f64 = 1e9;

/// What entries cost. It is kept in whole billionths, so that a sum does not depend on the order of adding.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cost([i128; 4]);

impl Cost {
    /// Input tokens.
    pub fn tokens_in(&self) -> f64 {
        self.amount(0)
    }

    /// Output tokens.
    pub fn tokens_out(&self) -> f64 {
        self.amount(1)
    }

    /// US dollars.
    pub fn usd(&self) -> f64 {
        self.amount(2)
    }

    /// A platform's own credits.
    pub fn credits(&self) -> f64 {
        self.amount(3)
    }

    pub(crate) fn parse(json: &str) -> Self {
        let mut cost = Self::default();
        for (name, value) in members(json) {
            if let Some(place) = NAMES.iter().position(|known| *known == name) {
                let amount = value.trim_matches('"').parse::<f64>().unwrap_or_default();
                cost.0[place] = i128::from((amount * BILLION).round() as i64);
            }
        }
        cost
    }

    pub(crate) fn add(&mut self, other: Self) {
        self.0.iter_mut().zip(other.0).for_each(|(sum, amount)| *sum += amount);
    }

    /// One entry's cost, for the index.
    pub(crate) fn pack(self) -> [i64; 4] {
        self.0.map(|amount| amount as i64)
    }

    pub(crate) fn unpack(amounts: [i64; 4]) -> Self {
        Self(amounts.map(i128::from))
    }

    fn amount(&self, place: usize) -> f64 {
        self.0[place] as f64 / BILLION
    }
}

impl Serialize for Cost {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(Some(NAMES.len()))?;
        for (place, name) in NAMES.iter().enumerate() {
            match self.amount(place) {
                whole if whole.fract() == 0.0 => map.serialize_entry(name, &(whole as i64))?,
                amount => map.serialize_entry(name, &amount)?,
            }
        }
        map.end()
    }
}
