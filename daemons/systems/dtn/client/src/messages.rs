//! What an application and its node say to each other.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// What an application asks.
#[derive(Clone, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Request {
    /// With the message as payload. The reply comes when its bundle is on disk.
    Send(Sending),
    /// Waits for a message to this service. It stays in the inbox until `Collect` follows.
    Receive(String),
    /// Wipes the message that was last received.
    Collect,
    /// The node's state.
    Status,
    /// The length of the longest bundle that the node takes.
    Limit,
    /// The held bundles.
    List(Selection),
    /// Gives up held bundles.
    Drop(Selection),
    /// The node's public key file.
    PublicKey,
    /// With a public key file as payload.
    Trust,
    /// With a contact plan as payload.
    Plan,
    /// Forget how to decrypt anything from this node.
    PunctureSender(String),
    /// Forget how to decrypt anything on this subject, and wipe its uncollected messages.
    PunctureSubject(String),
    /// The clock is right, though it has jumped.
    ConfirmClock,
}

/// How a message is to travel.
#[derive(Clone, Deserialize, Serialize)]
pub struct Sending {
    /// A service of this node.
    pub from: String,
    /// An endpoint.
    pub to: String,
    /// For how long it may travel, and then wait to be collected.
    pub lifetime: Lifetime,
    /// Neither encrypt nor sign it.
    pub plain: bool,
    /// DTN time by the system's clock.
    pub due: Option<u64>,
    /// How urgent it is.
    #[serde(default)]
    pub priority: Priority,
    /// What the destination can puncture it by.
    pub subject: Option<String>,
}

/// How urgent a message is.
#[derive(Clone, Copy, Default, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Priority {
    /// Before its source's other bundles.
    Expedited,
    /// Unless it says otherwise.
    #[default]
    Normal,
    /// After them.
    Bulk,
}

/// A lifetime, and what to do if the destination erases its key sooner.
#[derive(Clone, Copy, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Lifetime {
    /// Cut it short.
    AtMost(Duration),
    /// Refuse the message.
    Exactly(Duration),
    /// Nothing, for experiments that count late bundles.
    Unchecked(Duration),
}

/// The held bundles that match all that is given.
#[derive(Clone, Deserialize, Serialize)]
pub struct Selection {
    /// Any of these IDs, unless there is none.
    pub ids: Vec<String>,
    /// The node that they claim to come from.
    pub source: Option<String>,
    /// The node that they go to.
    pub destination: Option<String>,
}

/// A line of `secbed-dtn list`.
#[derive(Deserialize, Serialize)]
pub struct HeldBundle {
    /// The same in all of its fragments.
    pub id: String,
    /// The endpoint that it claims to come from.
    pub source: String,
    /// The node that it goes to.
    pub destination: String,
    /// Its encoded length.
    pub bytes: u64,
    /// Unix time.
    pub expires: f64,
    /// For a fragment, its offset and the length of the whole payload.
    pub fragment: Option<(u64, u64)>,
    /// How often it was offered and not taken, since the node started.
    pub tries: u32,
}

/// What the node answers.
#[derive(Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reply {
    /// There is nothing more to say.
    Done,
    /// The bundle's ID.
    Sent(String),
    /// With the message as payload.
    Message(Envelope),
    /// What `secbed-dtn status --json` prints, with the form for people as payload.
    Status(serde_json::Value),
    /// A length, or the number of bundles that were dropped or wiped.
    Number(usize),
    /// In the order in which they came.
    Held(Vec<HeldBundle>),
    /// The text of the file.
    PublicKey(String),
    /// Why the request failed.
    Error(String),
}

/// What is known of a delivered message.
#[derive(Deserialize, Serialize)]
pub struct Envelope {
    /// The bundle's ID.
    pub id: String,
    /// The endpoint that it names as its source.
    pub source: String,
    /// Unix time.
    pub created: f64,
    /// Whether it was encrypted, and signed by that source.
    pub protected: bool,
    /// The subject that its source gave it.
    pub subject: Option<String>,
}
