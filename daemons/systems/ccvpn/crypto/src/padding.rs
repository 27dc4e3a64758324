//! Hiding the length of a packet, which the paper's proofs assume (section IV-B).

/// The length field in front of a padded packet.
pub const LENGTH: usize = 2;

/// To what size packets are filled before they are encrypted.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Padding {
    /// Not at all.
    Off,
    /// To 256 or 512 bytes, or a multiple of 1,024.
    Buckets,
    /// To exactly this. A longer packet is refused.
    Fixed(usize),
}

/// The sizes of the packets that a request and its reply must pass for. With zeros, each is padded
/// by its own size.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub struct Shape {
    /// Of the Interest.
    pub request: u16,
    /// Of the content. It travels in the first two bytes of the request's padding.
    pub reply: u16,
}

impl Padding {
    /// The padded size of a packet that passes for one of `other` bytes, as far as that fits.
    pub fn size_like(self, packet: usize, other: usize, limit: usize) -> Option<usize> {
        (self.size(packet.max(other.min(limit)), limit)).or_else(|| self.size(packet, limit))
    }

    /// The padded size of a packet, or `None` if it does not fit this padding or `limit`.
    pub fn size(self, packet: usize, limit: usize) -> Option<usize> {
        let size = match self {
            Self::Off => packet,
            Self::Buckets if packet <= 512 => packet.max(256).next_power_of_two(),
            Self::Buckets => packet.next_multiple_of(1024),
            Self::Fixed(size) => size,
        };
        Some(size.min(limit).min(u16::MAX.into())).filter(|&size| packet <= size)
    }
}

/// Appends the length, the packet and zeros. `size` comes from [`Padding::size`].
pub fn put(out: &mut Vec<u8>, packet: &[u8], size: usize) {
    out.extend_from_slice(&(packet.len() as u16).to_be_bytes());
    out.extend_from_slice(packet);
    out.resize(out.len() + size - packet.len(), 0);
}

/// What the padding says of the reply's size, or 0.
pub fn reply_size(padded: &[u8]) -> u16 {
    let after = strip(padded).and_then(|it| padded[LENGTH + it.len()..].first_chunk());
    after.map_or(0, |it| u16::from_be_bytes(*it))
}

pub fn strip(padded: &[u8]) -> Option<&[u8]> {
    let (length, rest) = padded.split_first_chunk()?;
    rest.get(..u16::from_be_bytes(*length).into())
}
