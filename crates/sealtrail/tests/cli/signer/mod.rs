//! The signer commands.
