use std::collections::{BTreeMap, BTreeSet};

use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use secbed_curve::{Backend, Blst, Relic};
use zeroize::Zeroizing;

use crate::tree::{Branch, interval_path};
use crate::{
    Error, INTERVALS, Label, MAX_LASTING_PUNCTURES, MAX_PUNCTURES, Part, PublicKey, SecretKey,
    SessionKey, Shape, Shares,
};

/// A key with the parts that a node would have stored for it.
struct Receiver<B: Backend = Blst> {
    key: SecretKey<B>,
    stored: BTreeMap<Part, Zeroizing<Vec<u8>>>,
    rng: StdRng,
}

struct Message {
    interval: u64,
    tags: Vec<Vec<u8>>,
    key: SessionKey,
    ciphertext: Vec<u8>,
}

impl Message {
    fn under<T>(&self, interval: u64, then: impl FnOnce(Label) -> T) -> T {
        let tags: Vec<&[u8]> = self.tags.iter().map(Vec::as_slice).collect();
        then(Label {
            interval,
            tags: &tags,
        })
    }
}

impl<B: Backend> Receiver<B> {
    fn new(tags: u8, bucket_bits: u8) -> Self {
        let mut rng = StdRng::seed_from_u64(1);
        let key = SecretKey::generate(Shape::new(tags, bucket_bits).unwrap(), &mut rng).unwrap();
        let stored = BTreeMap::new();
        Self { key, stored, rng }
    }

    fn message(&mut self, interval: u64, tags: &[&str]) -> Message {
        let mut message = Message {
            interval,
            tags: tags.iter().map(|tag| tag.as_bytes().to_vec()).collect(),
            key: Zeroizing::new(self.rng.r#gen()),
            ciphertext: Vec::new(),
        };
        let encrypt = |label: Label| {
            self.key
                .public()
                .encrypt(label, &message.key, &mut self.rng)
        };
        message.ciphertext = message.under(interval, encrypt).unwrap();
        message
    }

    fn slide(&mut self, oldest: u64, newest: u64) {
        self.key.slide(oldest, newest, &mut self.rng);
    }

    fn read(&self, message: &Message) -> Result<(), Error> {
        let decrypt = |label: Label| self.key.decrypt(label, &message.ciphertext);
        assert_eq!(message.under(message.interval, decrypt)?, message.key);
        Ok(())
    }

    fn puncture(&mut self, message: &Message) {
        (self
            .key
            .puncture(message.interval, &message.tags[0], &mut self.rng))
        .unwrap();
    }

    fn store(&mut self) {
        for (part, bytes) in self.key.take_changes() {
            match bytes {
                Some(bytes) => self.stored.insert(part, bytes),
                None => self.stored.remove(&part),
            };
        }
    }

    fn stored_size(&mut self) -> usize {
        self.store();
        self.stored.values().map(|bytes| bytes.len()).sum()
    }
}

#[test]
fn intervals_are_the_tree_in_pre_order() {
    use Branch::{Left, Right};
    assert_eq!(interval_path(0), [Left]);
    assert_eq!(interval_path(30), [Left; 31]);
    assert_eq!(
        interval_path(31),
        [[Left; 30].as_slice(), &[Right]].concat()
    );
    assert_eq!(interval_path((1 << 31) - 1), [Right]);
    assert_eq!(interval_path(INTERVALS - 1), [Right; 31]);
}

#[test]
fn any_interval_is_reached_by_skipping() {
    let mut bob = Receiver::<Blst>::new(1, 2);
    for interval in [0, 1, 30, 31, 32, 1_000_003, 1 << 31, INTERVALS - 1] {
        let message = bob.message(interval, &["m"]);
        assert_eq!(bob.read(&message), Err(Error::Early(interval)));
        bob.slide(interval, interval);
        assert_eq!(bob.key.oldest(), interval);
        assert_eq!(bob.read(&message), Ok(()));
    }
    let (interval, tags) = (INTERVALS, &[&b"m"[..]]);
    let past_the_end =
        (bob.key.public()).encrypt(Label { interval, tags }, &[0; 32].into(), &mut bob.rng);
    assert_eq!(past_the_end, Err(Error::Exhausted(INTERVALS)));
}

#[test]
fn an_interval_far_ahead_opens_and_those_before_it_stay() {
    let mut bob = Receiver::<Blst>::new(1, 1);
    bob.slide(0, 0);
    let [now, between, ahead] = [0, 70_000, 250_000].map(|interval| bob.message(interval, &["m"]));
    bob.key.open(ahead.interval, &mut bob.rng);
    assert!(bob.key.intervals().len() <= 32);
    bob.store();
    bob.key = SecretKey::from_parts(&bob.stored).unwrap();
    assert_eq!((bob.read(&now), bob.read(&ahead)), (Ok(()), Ok(())));
    bob.puncture(&ahead);
    bob.slide(between.interval, between.interval);
    assert_eq!(bob.read(&now), Err(Error::Late(0)));
    assert_eq!(bob.read(&between), Ok(()));
    bob.slide(ahead.interval, ahead.interval + 1);
    assert_eq!(bob.read(&ahead), Err(Error::Punctured(0)));
}

#[test]
fn buckets_and_the_plain_form_agree_with_a_model() {
    for bits in [0, 3] {
        let mut bob = Receiver::<Blst>::new(2, bits);
        let mut script = StdRng::seed_from_u64(7);
        let (mut oldest, mut punctured, mut barred) = (2, BTreeSet::new(), BTreeSet::new());
        let mut outcomes = BTreeSet::new();
        for step in 1..=90 {
            oldest += u64::from(step % 30 == 0);
            bob.slide(oldest, oldest + 1);
            if step == 45 {
                bob.key.puncture_everywhere(1, b"s0", &mut bob.rng).unwrap();
                barred.insert("s0".to_owned());
                bob.store();
                bob.key = SecretKey::from_parts(&bob.stored).unwrap();
            }
            let interval = script.gen_range(oldest - 1..oldest + 3);
            let tag = format!("m{}", script.gen_range(0..12));
            let sender = format!("s{}", script.gen_range(0..3));
            let message = bob.message(interval, &[&tag, &sender]);
            let (kind, expected) = match () {
                () if interval < oldest => (0, Err(Error::Late(interval))),
                () if interval > oldest + 1 => (1, Err(Error::Early(interval))),
                () if punctured.contains(&(interval, tag.clone())) => (2, Err(Error::Punctured(0))),
                () if barred.contains(&sender) => (3, Err(Error::Punctured(1))),
                () => (4, Ok(())),
            };
            assert_eq!(bob.read(&message), expected, "step {step}, {bits} bits");
            outcomes.insert(kind);
            if expected.is_ok() {
                bob.puncture(&message);
                punctured.insert((interval, tag));
            }
        }
        assert_eq!(outcomes.len(), 5);
    }
}

#[test]
fn a_ciphertext_is_bound_to_its_bytes_interval_and_tags() {
    let mut bob = Receiver::<Blst>::new(2, 0);
    bob.slide(0, 1);
    let mut message = bob.message(0, &["m", "alice"]);
    for at in (0..message.ciphertext.len()).step_by(24) {
        // In a point's first byte, this bit picks the other valid point with that x.
        message.ciphertext[at] ^= 0x20;
        assert_eq!(bob.read(&message), Err(Error::Invalid), "byte {at}");
        message.ciphertext[at] ^= 0x20;
    }
    assert_eq!(bob.read(&message), Ok(()));
    message.interval = 1;
    assert_eq!(bob.read(&message), Err(Error::Invalid));
    message.interval = 0;
    message.tags.reverse();
    assert_eq!(bob.read(&message), Err(Error::Invalid));
    message.tags.reverse();
    message.ciphertext.pop();
    assert_eq!(bob.read(&message), Err(Error::Invalid));
    message.tags.pop();
    assert_eq!(bob.read(&message), Err(Error::Tags));
}

#[test]
fn the_key_grows_by_128_bytes_a_puncture_and_shrinks_again() {
    let (mut bob, mut idle) = (Receiver::<Blst>::new(1, 0), Receiver::<Blst>::new(1, 0));
    bob.slide(0, 0);
    let sizes: Vec<usize> = (0..20_u8)
        .map(|tag| {
            bob.key.puncture(0, &[tag], &mut bob.rng).unwrap();
            bob.stored_size()
        })
        .collect();
    assert!(sizes.windows(2).all(|pair| pair[1] - pair[0] == 128));
    assert_eq!(bob.key.punctures().collect::<Vec<_>>(), [(0, 20)]);
    bob.slide(1, 1);
    idle.slide(1, 1);
    assert_eq!(bob.stored_size(), idle.stored_size());
}

#[test]
fn a_slide_erases_even_where_it_opens_nothing() {
    let mut bob = Receiver::<Blst>::new(1, 0);
    bob.slide(3, 0);
    assert_eq!((bob.key.oldest(), bob.key.intervals().len()), (3, 0));
}

#[test]
fn a_full_list_takes_no_further_puncture() {
    let Receiver {
        mut key, mut rng, ..
    } = Receiver::<Blst>::new(2, 0);
    key.slide(0, 0, &mut rng);
    key.puncture(0, b"first", &mut rng).unwrap();
    // Real ones would take a minute.
    let fill = |shares: &mut Shares<Blst>, limit: usize| {
        let filler = shares.copy(Default::default());
        while shares.punctures() < limit - 1 {
            shares
                .list
                .push(filler.copy(Default::default()).list.remove(0));
        }
    };
    let bucket = key.open.get_mut(&0).unwrap().buckets.get_mut(&0).unwrap();
    fill(&mut bucket.shares, MAX_PUNCTURES);
    fill(&mut key.shares, MAX_LASTING_PUNCTURES);
    let outcomes = [b"a", b"b"].map(|tag| key.puncture(0, tag, &mut rng));
    assert_eq!(outcomes, [Ok(()), Err(Error::Full)]);
    let outcomes = [b"a", b"b", b"a"].map(|tag| key.puncture_everywhere(1, tag, &mut rng));
    assert_eq!(outcomes, [Ok(()), Err(Error::Full), Ok(())]);
}

#[test]
fn a_key_with_a_part_missing_or_cut_is_refused() {
    let mut bob = Receiver::<Blst>::new(1, 2);
    bob.slide(0, 2);
    bob.key.puncture(0, b"m", &mut bob.rng).unwrap();
    bob.store();
    for part in bob.stored.keys() {
        let (mut missing, mut cut) = (bob.stored.clone(), bob.stored.clone());
        missing.remove(part);
        cut.get_mut(part).unwrap().pop();
        for parts in [missing, cut] {
            let outcome = SecretKey::<Blst>::from_parts(&parts);
            assert!(matches!(outcome, Err(Error::Damaged(_))), "{part:?}");
        }
    }
}

#[test]
fn the_back_ends_read_each_others_keys_and_ciphertexts() {
    let mut on_blst = Receiver::<Blst>::new(1, 1);
    on_blst.store();
    let mut on_relic = Receiver::<Relic> {
        key: SecretKey::from_parts(&on_blst.stored).unwrap(),
        stored: BTreeMap::new(),
        rng: StdRng::seed_from_u64(2),
    };
    let public = on_blst.key.public().to_bytes();
    assert_eq!(
        PublicKey::<Relic>::from_bytes(&public).unwrap().to_bytes(),
        public
    );
    on_blst.slide(0, 0);
    on_relic.slide(0, 0);
    let (first, second) = (on_blst.message(0, &["a"]), on_relic.message(0, &["b"]));
    assert_eq!(
        (on_relic.read(&first), on_blst.read(&second)),
        (Ok(()), Ok(()))
    );
    on_relic.puncture(&first);
    assert_eq!(on_relic.read(&first), Err(Error::Punctured(0)));
    assert_eq!(on_relic.read(&second), Ok(()));
}
