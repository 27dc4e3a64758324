//! A puncture of a subject reaches every interval and bucket, and the inbox.

use secbed_dtn_protocol::endpoint::parse;
use secbed_dtn_protocol::security::seal;
use secbed_dtn_protocol::tcpcl::Outcome;
use secbed_dtn_protocol::{Bundle, Priority, Refusal, fragment};

use super::ahead::worked;
use super::{HOUR, Node, alice_and_bob, foreign, keyless};
use crate::keys::{KeyFile, KeyOptions, Scheme, Subject};
use crate::{DEFAULT_LIFETIME, Lifetime, Submission};

fn pair() -> (Node, Node) {
    let options = KeyOptions {
        tags: 3,
        ..KeyOptions::new(Scheme::Puncturable, 1)
    };
    let (mut alice, mut bob) = (Node::plain("alice"), Node::with("bob", &options, 0));
    alice.trust(&bob);
    bob.trust(&alice);
    (alice, bob)
}

fn plans() -> Subject {
    "secret plans".parse().unwrap()
}

fn submission(subject: Option<Subject>) -> Submission {
    Submission {
        service: "1".into(),
        destination: parse("dtn://bob/inbox").unwrap(),
        lifetime: Lifetime::AtMost(DEFAULT_LIFETIME),
        plain: false,
        subject,
        priority: Priority::Normal,
        overdue: 0,
    }
}

fn mail(alice: &mut Node, bob: &Node, subject: &str, text: &[u8]) -> Bundle {
    let submission = submission(subject.parse().ok());
    alice.agent.submit(&submission, text).unwrap();
    alice.drain(bob.calling(), Outcome::Taken).remove(0)
}

fn has(bytes: &[u8], text: &[u8]) -> bool {
    bytes.windows(text.len()).any(|window| window == text)
}

#[test]
fn a_subject_is_gone_from_the_inbox_and_from_every_interval() {
    let (mut alice, mut bob) = pair();
    let waiting = mail(&mut alice, &bob, "secret plans", b"at dawn");
    let kept = mail(&mut alice, &bob, "weather", b"rain");
    assert!(!has(waiting.bytes(), b"secret plans"));
    for bundle in [&waiting, &kept] {
        bob.give(keyless("c"), bundle).unwrap();
    }
    bob.restart();
    let mut barred = vec![mail(&mut alice, &bob, "secret plans", b"past")];
    alice.wait(3 * HOUR);
    barred.push(mail(&mut alice, &bob, "secret plans", b"to come"));
    let others = ["", "Secret plans"].map(|it| mail(&mut alice, &bob, it, it.as_bytes()));
    let arrival = worked(&mut bob, &barred[0]);

    assert_eq!(bob.agent.puncture_subject(&plans()).unwrap(), 1);
    assert_eq!(bob.agent.summary().uncollected, 1);
    assert_eq!(bob.agent.finish(arrival), Err(Refusal::Barred));
    let records = bob.machine.0.borrow().records.clone();
    assert!(
        !records
            .values()
            .any(|it| has(it, b"at dawn") || has(it, b"secret plans"))
    );
    bob.restart();
    assert_eq!(bob.agent.puncture_subject(&plans()).unwrap(), 0);
    assert_eq!(bob.agent.keys().barred(), 1);
    assert_eq!(bob.give(keyless("c"), &waiting), Err(Refusal::Replayed));
    for bundle in &barred {
        assert_eq!(bob.give(keyless("c"), bundle), Err(Refusal::Barred));
    }
    for part in [0..1, 1..others[1].payload().len()] {
        let piece = fragment::slice(&others[1], part).unwrap();
        bob.give(keyless("c"), &piece).unwrap();
    }
    let arrival = worked(&mut bob, &others[0]);
    bob.agent.finish(arrival).unwrap();

    let inbox = parse("dtn://bob/inbox").unwrap();
    let left: Vec<_> = std::iter::from_fn(|| bob.agent.claim(&inbox).unwrap())
        .map(|it| (it.subject, it.bundle.payload().to_vec()))
        .collect();
    let expected = [
        ("weather", "rain"),
        ("", ""),
        ("Secret plans", "Secret plans"),
    ];
    assert_eq!(left, expected.map(|it| (it.0.parse().ok(), it.1.into())));
}

#[test]
fn on_a_full_disk_nothing_is_punctured_or_wiped() {
    let (mut alice, mut bob) = pair();
    let [first, second] = [b"1", b"2"].map(|it| mail(&mut alice, &bob, "secret plans", it));
    bob.give(keyless("c"), &first).unwrap();
    bob.machine.0.borrow_mut().disk_full = true;
    assert!(bob.agent.puncture_subject(&plans()).is_err());
    assert!(bob.agent.puncture_sender(&alice.name).is_err());
    bob.machine.0.borrow_mut().disk_full = false;
    bob.give(keyless("c"), &second).unwrap();
    assert_eq!(bob.collect(), [b"1", b"2"]);
}

#[test]
fn a_sender_cannot_show_one_subject_under_the_tag_of_another() {
    let (alice, mut bob) = pair();
    let [from, to] = [&alice, &bob].map(|it| KeyFile::parse(&it.file).unwrap());
    let (key, mut rng) = ([1; 32].into(), alice.machine.host(1).random);
    let header = foreign("alice", "bob", 1, 0).header().clone();
    let content = (Some(&plans()), &b"text"[..]);
    let (wrapped, honest) = (to.wrap(
        (&header, from.id),
        content,
        &key,
        Default::default(),
        &mut rng,
    ))
    .unwrap();
    let mut give = |plaintext: &[u8]| {
        let signer = &alice.agent.keys().signer;
        let bundle = seal(&header, plaintext, (&key, [0; 12]), wrapped.clone(), signer);
        bob.give(keyless("c"), &bundle.unwrap())
    };
    for plaintext in [
        &b"\x07weathertext"[..],
        b"\0text",
        b"",
        b"\x09cut",
        b"\x01\xff",
    ] {
        assert_eq!(give(plaintext), Err(Refusal::Altered));
    }
    assert_eq!(give(&honest), Ok(()));
}

#[test]
fn a_subject_is_never_dropped_in_silence() {
    let (mut alice, mut bob) = alice_and_bob();
    for (plain, complaint) in [(false, "--tags 3"), (true, "not encrypted")] {
        let submission = Submission {
            plain,
            ..submission(Some(plans()))
        };
        let error = alice.agent.submit(&submission, b"x").unwrap_err();
        assert!(format!("{error:#}").contains(complaint));
    }
    let error = bob.agent.puncture_subject(&plans()).unwrap_err();
    assert!(error.to_string().contains("--tags 3"));
    let parses = [0, 1, 255, 256].map(|length| "x".repeat(length).parse::<Subject>().is_ok());
    assert_eq!(parses, [false, true, true, false]);
}
