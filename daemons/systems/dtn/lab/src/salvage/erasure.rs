//! What the key has erased, the thief cannot read. Each test first shows that the thief could.

use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use secbed_curve::Blst;
use secbed_dtn_crypto::{Label, SecretKey, SessionKey, Shape};

use super::salvage;

pub struct Victim {
    pub key: SecretKey<Blst>,
    rng: StdRng,
}

pub struct Message<'a> {
    interval: u64,
    tags: Vec<&'a [u8]>,
    key: SessionKey,
    ciphertext: Vec<u8>,
}

impl Victim {
    pub fn new(tags: u8, bucket_bits: u8) -> Self {
        let (shape, mut rng) = (Shape::new(tags, bucket_bits), StdRng::seed_from_u64(1));
        let key = SecretKey::generate(shape.unwrap(), &mut rng).unwrap();
        Self { key, rng }
    }

    pub fn message<'a>(&mut self, interval: u64, tags: &[&'a str]) -> Message<'a> {
        let tags: Vec<_> = tags.iter().map(|tag| tag.as_bytes()).collect();
        let key = SessionKey::new(self.rng.r#gen());
        let label = Label {
            interval,
            tags: &tags,
        };
        let ciphertext = self
            .key
            .public()
            .encrypt(label, &key, &mut self.rng)
            .unwrap();
        Message {
            interval,
            tags,
            key,
            ciphertext,
        }
    }

    pub fn slide(&mut self, oldest: u64, newest: u64) {
        self.key.slide(oldest, newest, &mut self.rng);
    }

    pub fn puncture(&mut self, message: &Message) {
        let outcome = self
            .key
            .puncture(message.interval, message.tags[0], &mut self.rng);
        outcome.unwrap();
    }

    pub fn leaks(&self, message: &Message) -> bool {
        let label = Label {
            interval: message.interval,
            tags: &message.tags,
        };
        let keys = salvage(&self.key, label, &message.ciphertext);
        keys.unwrap().contains(&message.key)
    }
}

#[test]
fn nothing_left_recovers_a_punctured_message() {
    for bits in [0, 2] {
        let mut bob = Victim::new(1, bits);
        let messages = ["a", "b", "c", "d", "e"].map(|tag| bob.message(1, &[tag]));
        assert!(bob.leaks(&messages[0]), "a future interval's key works");
        bob.slide(0, 2);
        for message in &messages {
            assert!(bob.leaks(message));
            bob.puncture(message);
            assert!(!bob.leaks(message));
        }
        assert!(!bob.leaks(&messages[0]));
    }
}

/// With a digit of zero, the keys of intervals 1 and 2 would open interval 0.
#[test]
fn nothing_left_recovers_a_message_of_a_closed_interval() {
    for (bits, interval) in [(0, 0), (2, 0), (2, 30), (2, 1 << 31)] {
        let mut bob = Victim::new(1, bits);
        let message = bob.message(interval, &["never delivered"]);
        bob.slide(interval, interval);
        assert!(bob.leaks(&message));
        bob.slide(interval + 1, interval + 2);
        assert!(!bob.leaks(&message));
    }
}

#[test]
fn nothing_left_recovers_a_message_around_an_interval_that_opened_early() {
    let mut bob = Victim::new(1, 1);
    let [between, ahead] = [70_000, 250_000].map(|interval| bob.message(interval, &["m"]));
    bob.key.open(ahead.interval, &mut bob.rng);
    assert!(bob.leaks(&ahead));
    bob.puncture(&ahead);
    bob.slide(between.interval, between.interval);
    assert!(bob.leaks(&between));
    bob.slide(ahead.interval, ahead.interval + 1);
    assert!(!bob.leaks(&between) && !bob.leaks(&ahead));
}

#[test]
fn nothing_left_recovers_a_punctured_senders_messages() {
    punctured_everywhere(&[]);
}

#[test]
fn nothing_left_recovers_a_punctured_subjects_messages() {
    punctured_everywhere(&["a sender"]);
}

/// Punctures the last tag, in an open bucket, an unopened one and an interval to come.
fn punctured_everywhere(between: &[&str]) {
    let mut bob = Victim::new(2 + between.len() as u8, 2);
    bob.slide(0, 0);
    let opener = bob.message(0, &[&["m0"], between, &["kept"]].concat());
    bob.puncture(&opener);
    let shape = bob.key.public().shape();
    let tag = |same: bool| {
        let fits = |tag: &String| (shape.bucket(tag.as_bytes()) == shape.bucket(b"m0")) == same;
        (1..).map(|n| format!("m{n}")).find(fits).unwrap()
    };
    let places = [(0, tag(true)), (0, tag(false)), (3, tag(true))];
    let [gone, kept] = ["gone", "kept"].map(|last| {
        (places.each_ref()).map(|(interval, tag)| {
            bob.message(*interval, &[&[tag.as_str()], between, &[last]].concat())
        })
    });
    assert!(gone.iter().all(|message| bob.leaks(message)));
    bob.key
        .puncture_everywhere(1 + between.len(), b"gone", &mut bob.rng)
        .unwrap();
    assert!(gone.iter().all(|message| !bob.leaks(message)));
    assert!(kept.iter().all(|message| bob.leaks(message)));
}
