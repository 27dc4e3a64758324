//! ML-KEM-768 (FIPS 203), from RustCrypto's `ml-kem`.

use ml_kem::{Decapsulate, DecapsulationKey768, EncapsulationKey768, KeyExport, SharedKey};
use rand::RngCore;
use rand::rngs::OsRng;
use zeroize::{Zeroize, Zeroizing};

use crate::{Key, sodium};

/// The size of an encapsulation key.
pub const KEY: usize = 1184;
/// The size of a ciphertext.
pub const CIPHERTEXT: usize = 1088;

/// More stack than one operation uses.
const STACK: usize = 128 << 10;

/// A decapsulation key for one handshake, wiped when dropped.
pub struct Secret(DecapsulationKey768);

impl Secret {
    /// A new one, and its encapsulation key.
    pub fn random() -> (Self, [u8; KEY]) {
        let mut seed = Zeroizing::new([0; 64]);
        OsRng.fill_bytes(&mut *seed);
        Self::from_seed(&seed)
    }

    /// The shared secret. A wrong ciphertext gives one that nobody else has.
    pub fn decapsulate(&self, ciphertext: &[u8; CIPHERTEXT]) -> Key {
        wiping(|| take(self.0.decapsulate(ciphertext.into())))
    }

    fn from_seed(seed: &[u8; 64]) -> (Self, [u8; KEY]) {
        wiping(|| {
            let secret = DecapsulationKey768::from_seed((*seed).into());
            let public = secret.encapsulation_key().to_bytes().into();
            (Self(secret), public)
        })
    }
}

/// A ciphertext and its shared secret, or `None` if the key fails the check of FIPS 203, section 7.2.
pub fn encapsulate(key: &[u8; KEY]) -> Option<([u8; CIPHERTEXT], Key)> {
    encapsulate_with(key, &Key::random())
}

fn encapsulate_with(key: &[u8; KEY], randomness: &Key) -> Option<([u8; CIPHERTEXT], Key)> {
    wiping(|| {
        let key = EncapsulationKey768::new(key.into()).ok()?;
        let (ciphertext, shared) = key.encapsulate_deterministic(randomness.bytes().into());
        Some((ciphertext.into(), take(shared)))
    })
}

fn take(mut shared: SharedKey) -> Key {
    let key = Key::new(&shared.0);
    shared.0.zeroize();
    key
}

/// The library wipes its keys, but not what it derives from them on the stack.
fn wiping<T>(work: impl FnOnce() -> T) -> T {
    sodium::with_wiped_stack(STACK, work)
}

#[cfg(test)]
mod tests {
    use serde_json::Value;
    use sha2::{Digest, Sha256};

    use super::{CIPHERTEXT, Key, Secret, encapsulate, encapsulate_with};

    /// kyber-py 1.2.0, an independent implementation of FIPS 203, gives this digest for these inputs.
    #[test]
    fn keys_ciphertexts_and_secrets_are_those_of_another_implementation() {
        let mut all = Sha256::new();
        for number in 0..8 {
            let (secret, public) = Secret::from_seed(&std::array::from_fn(|at| at as u8 + number));
            let (ciphertext, shared) = encapsulate_with(&public, &Key::new(&[number; 32])).unwrap();
            assert!(secret.decapsulate(&ciphertext) == shared);
            let rejected = secret.decapsulate(&[number; CIPHERTEXT]);
            for part in [&public[..], &ciphertext, shared.bytes(), rejected.bytes()] {
                all.update(part);
            }
        }
        assert_eq!(
            hex::encode(all.finalize()),
            "b87c323485e60347d1cedaf63ef41f7e859e11a2fc04159bbc1fe0c7b24d1375"
        );
    }

    /// On a stack of the size that is wiped, a deeper call would end the test's process.
    #[test]
    fn no_operation_reaches_past_the_stack_that_is_wiped() {
        use ml_kem::{Decapsulate, DecapsulationKey768};
        let thread = std::thread::Builder::new().stack_size(super::STACK);
        let agree = thread.spawn(|| {
            let secret = DecapsulationKey768::from_seed([1; 64].into());
            let public = secret.encapsulation_key();
            let (ciphertext, shared) = public.encapsulate_deterministic(&[2; 32].into());
            secret.decapsulate(&ciphertext) == shared
        });
        assert!(agree.unwrap().join().unwrap());
    }

    #[test]
    fn a_key_with_a_coefficient_past_the_modulus_is_refused() {
        let (_, mut public) = Secret::random();
        assert!(encapsulate(&public).is_some());
        public[..2].fill(0xFF);
        assert!(encapsulate(&public).is_none());
    }

    #[test]
    #[ignore = "needs Wycheproof's files in vectors/mlkem of SECBED_SHARED"]
    fn wycheproof_vectors_hold() {
        fn field<const N: usize>(case: &Value, name: &str) -> Option<[u8; N]> {
            hex::decode(case[name].as_str()?).ok()?.try_into().ok()
        }
        let run = |case: &Value| match field(case, "m") {
            Some(m) => encapsulate_with(&field(case, "ek")?, &Key::new(&m)),
            None => {
                let (secret, public) = Secret::from_seed(&field(case, "seed")?);
                assert!(field(case, "ek").is_none_or(|it| it == public));
                field(case, "c").map(|it| (it, secret.decapsulate(&it)))
            }
        };
        for file in ["mlkem_768_test.json", "mlkem_768_encaps_test.json"] {
            let path = secbed_test_support::shared(&format!("vectors/mlkem/{file}")).unwrap();
            let file: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
            let groups = file["testGroups"].as_array().unwrap().iter();
            let cases = Vec::from_iter(groups.flat_map(|it| it["tests"].as_array().unwrap()));
            assert_eq!(file["numberOfTests"], cases.len());
            for case in cases {
                let expected = field(case, "c").zip(field(case, "K"));
                let got = run(case).map(|(ciphertext, shared)| (ciphertext, *shared.bytes()));
                assert_eq!(
                    got,
                    expected.filter(|_| case["result"] == "valid"),
                    "{}",
                    case["tcId"]
                );
            }
        }
    }
}
