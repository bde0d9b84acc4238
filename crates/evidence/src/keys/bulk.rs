//! Checks many signatures of one key, about three times as fast as one by one.
//!
//! This is no batch verification, which accepts signatures that the strict rules refuse. Each signature
//! must still satisfy `R = [S]B - [k]A`. With tables of multiples of `B` and `A`, that takes 64 additions
//! and no doubling. Everything here is public, so nothing needs to run in constant time.

use std::sync::LazyLock;

use curve25519_dalek::constants::ED25519_BASEPOINT_POINT;
use curve25519_dalek::{EdwardsPoint, Scalar};
use sha2::{Digest, Sha512};

use super::PublicKey;

static BASE: LazyLock<Multiples> = LazyLock::new(|| Multiples::of(ED25519_BASEPOINT_POINT));

pub(crate) struct Signed {
    pub message: Vec<u8>,
    pub signature: [u8; 64],
}

/// A key with its table, which takes 640 KiB and as long to build as 20 signatures take to check.
pub(crate) struct BulkKey {
    key: PublicKey,
    negated: Multiples,
}

impl BulkKey {
    pub fn new(key: PublicKey) -> Self {
        Self { key, negated: Multiples::of(-key.key.to_edwards()) }
    }

    /// Whether each signature holds, exactly as [`PublicKey::verify`] would say.
    pub fn verify_all(&self, all: &[Signed]) -> Vec<bool> {
        let points: Vec<_> = all.iter().map(|signed| self.expected_r(signed)).collect();
        // Encoding them together shares one field inversion.
        let encoded =
            EdwardsPoint::compress_batch_alloc(&points.iter().map(|r| r.unwrap_or_default()).collect::<Vec<_>>());
        let results = all.iter().zip(points).zip(encoded);
        results.map(|((signed, point), r)| point.is_some() && signed.signature[..32] == r.0).collect()
    }

    fn expected_r(&self, Signed { message, signature }: &Signed) -> Option<EdwardsPoint> {
        let s = Scalar::from_canonical_bytes(*signature.last_chunk()?).into_option()?;
        let challenge = Sha512::new().chain_update(&signature[..32]).chain_update(self.key.as_bytes());
        let k = Scalar::from_bytes_mod_order_wide(&challenge.chain_update(message).finalize().into());
        Some(BASE.times(&s) + self.negated.times(&k)).filter(|r| !r.is_small_order())
    }
}

/// For each of a scalar's 32 bytes, the point times `1..=128` times that byte's weight.
struct Multiples(Vec<EdwardsPoint>);

impl Multiples {
    const ROW: usize = 128;

    fn of(mut weight: EdwardsPoint) -> Self {
        let mut table = Vec::with_capacity(32 * Self::ROW);
        for _ in 0..32 {
            table.extend(std::iter::successors(Some(weight), |multiple| Some(multiple + weight)).take(Self::ROW));
            weight = table[table.len() - 1] + table[table.len() - 1];
        }
        Self(table)
    }

    /// A byte above 128 counts as negative and carries one. A scalar is below 2^253, so no carry is left over.
    fn times(&self, scalar: &Scalar) -> EdwardsPoint {
        let (mut sum, mut carry) = (EdwardsPoint::default(), 0);
        for (row, byte) in self.0.as_chunks::<{ Self::ROW }>().0.iter().zip(scalar.as_bytes()) {
            let digit = usize::from(*byte) + carry;
            carry = usize::from(digit > Self::ROW);
            match digit {
                0 | 256 => {}
                1..=Self::ROW => sum += &row[digit - 1],
                _ => sum -= &row[255 - digit],
            }
        }
        sum
    }
}

#[cfg(test)]
mod tests {
    use curve25519_dalek::constants::EIGHT_TORSION;

    use super::*;
    use crate::SigningKey;

    fn agreed_verdicts(key: PublicKey, all: &[Signed]) -> Vec<bool> {
        let one_by_one: Vec<_> = all.iter().map(|signed| key.verify(&signed.message, &signed.signature)).collect();
        assert_eq!(BulkKey::new(key).verify_all(all), one_by_one);
        one_by_one
    }

    #[test]
    fn good_signatures_hold_and_any_flipped_bit_does_not() {
        let key = SigningKey::from_seed([3; 32]);
        let sign = |index: usize| Signed {
            message: index.to_string().into(),
            signature: key.sign(index.to_string().as_bytes()),
        };
        let mut all: Vec<_> = (0..1024).map(sign).collect();
        (0..512).for_each(|bit| all[bit].signature[bit / 8] ^= 1 << (bit % 8));
        assert_eq!(agreed_verdicts(key.public(), &all), [[false; 512], [true; 512]].concat());
    }

    /// These are the signatures on which Ed25519 verifiers are known to differ.
    #[test]
    fn points_of_mixed_and_small_order_get_the_strict_verdict() {
        let secret = Scalar::from(12345u64);
        let public = (EdwardsPoint::mul_base(&secret) + EIGHT_TORSION[1]).compress().0;
        let sign = |index: usize| {
            let (nonce, message) = (Scalar::from(index as u64 % 2), index.to_string().into_bytes());
            let r = (EdwardsPoint::mul_base(&nonce) + EIGHT_TORSION[index / 2 % 8]).compress().0;
            let k = Scalar::from_bytes_mod_order_wide(&Sha512::digest([&r[..], &public, &message].concat()).into());
            Signed { message, signature: [r, (nonce + k * secret).to_bytes()].concat().try_into().unwrap() }
        };
        let verdicts =
            agreed_verdicts(PublicKey::from_bytes(&public).unwrap(), &(0..256).map(sign).collect::<Vec<_>>());
        assert!(verdicts.contains(&true) && verdicts.contains(&false));
    }
}
