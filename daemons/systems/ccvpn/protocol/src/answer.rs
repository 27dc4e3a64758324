//! What a far gateway may hand to the inside. It is trusted with its own prefixes and nothing else.

use secbed_forwarding::PrefixMap;

use crate::{Format, Kind, View};

/// An Interest that went into a tunnel.
pub struct Asked<'a> {
    pub(crate) format: Format,
    pub(crate) interest: &'a [u8],
    pub(crate) tunnel: usize,
    pub(crate) routes: &'a PrefixMap<Vec<usize>>,
}

/// Decides whether the bytes that came back through a tunnel may go to the face that asked.
pub trait AnswerCheck: Send + Sync {
    /// Otherwise the consumer gets its Interest back.
    fn accepts(&self, asked: &Asked<'_>, reply: &[u8]) -> bool;
}

/// Accepts exactly one content packet, which satisfies the Interest and has a name of its tunnel.
///
/// The forwarder inside trusts the gateway, so it would cache other content and obey a command.
pub struct RequestedContent;

impl AnswerCheck for RequestedContent {
    fn accepts(&self, asked: &Asked<'_>, reply: &[u8]) -> bool {
        let format = asked.format;
        let Some((content, interest)) = format.parse(reply).zip(format.parse(asked.interest))
        else {
            return false;
        };
        // Under CanBePrefix, a longer name can belong to another tunnel.
        let is_ours =
            |name| (asked.routes.longest(name)).is_some_and(|it| it.1.contains(&asked.tunnel));
        content.kind == Kind::Content
            && format.satisfies(&content, &interest)
            && (content.name.len() <= interest.name.len() || is_ours(content.name))
    }
}

impl Format {
    /// A forwarder takes a gateway on its own host for a local application. So through a tunnel,
    /// these names would let another domain manage it or read its status.
    pub(crate) fn is_scoped(self, name: &[u8]) -> bool {
        matches!(
            self.split_segment(name),
            Some((b"localhost" | b"localhop", ..))
        )
    }

    pub(crate) fn satisfies(self, content: &View<'_>, interest: &View<'_>) -> bool {
        let wanted = interest.selector;
        let is_nameless = self == Self::Ccnx && content.name.is_empty();
        (content.name == interest.name
            || wanted.can_be_prefix && content.name.starts_with(interest.name)
            || is_nameless && wanted.digest.is_some())
            && !self.is_scoped(content.name)
            && (wanted.key_id.is_none() || wanted.key_id == content.selector.key_id)
            && wanted
                .digest
                .is_none_or(|digest| digest == self.digest(content))
    }
}
