//! The names of a fleet's logs. One key signs for all of them, and whoever pins the first has pinned the others.

use crate::note::decimal;

const PART: &str = "/log/";

/// Each name but the first says how many logs there are, so that none can be left out unseen.
pub fn origin(first: &str, number: usize, logs: usize) -> String {
    if number == 0 { first.to_owned() } else { format!("{first}{PART}{number}-of-{logs}") }
}

/// The name of the first log of the fleet that `origin` is in, and how many logs `origin` says that it has.
pub fn first_and_count(origin: &str) -> (&str, usize) {
    let later = || {
        let (first, place) = origin.rsplit_once(PART)?;
        let (number, logs) = place.split_once("-of-")?;
        let (number, logs) = (decimal(number)?, u8::try_from(decimal(logs)?).ok()?);
        (1..logs.into()).contains(&number).then_some((first, logs.into()))
    };
    later().unwrap_or((origin, 1))
}

/// Whether a key that is pinned under the name `pinned` signs for the log `origin`.
pub fn covers(pinned: &str, origin: &str) -> bool {
    pinned == origin || pinned == first_and_count(origin).0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_first_name_covers_others() {
        let third = origin("a/b", 3, 8);
        assert_eq!(first_and_count(&third), ("a/b", 8));
        assert!(covers("a/b", &third) && covers(&third, &third));
        assert!(!covers(&third, "a/b") && !covers("a", &third) && !covers("a/b", "a/b/log/8-of-8"));
    }
}
