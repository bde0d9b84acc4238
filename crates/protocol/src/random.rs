//! Secrets and ids from the operating system's generator.

pub fn random<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    #[expect(clippy::expect_used, reason = "without randomness nothing can be signed, and a panic fails closed")]
    getrandom::fill(&mut bytes).expect("the system has a random generator");
    bytes
}

/// `prefix`, a dash and 80 random bits.
pub fn new_id(prefix: &str) -> String {
    format!("{prefix}-{}", hex::encode(random::<10>()))
}
