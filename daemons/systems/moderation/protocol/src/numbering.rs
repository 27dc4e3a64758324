//! The sequence numbers that a key may give out.
//!
//! A device that replaces another knows nothing of the numbers that were used, and whoever holds the
//! lost one may use more. So an epoch's keys have a ceiling, and a replacement starts above the
//! ceilings of all earlier epochs.

use crate::{Epoch, Warrant};

/// The last epoch. Its numbers still lie below the 2⁶² that a name may hold.
pub const MAX_EPOCH: Epoch = 40_000;

/// How many packets of each group are kept. Subscribers rely on the number too.
pub const KEPT_PACKETS: u64 = 65_536;

const MODERATOR_SPAN: u64 = 100_000_000_000_000;
/// A delegate may have another authority, whose epochs are unrelated to the moderator's. So its
/// numbers count from the warrant, and 40,000 of its spans fit into one of the moderator's.
const DELEGATE_SPAN: u64 = 1_000_000_000;

/// The first number of a device that came into use in `epoch`. A delegate gives its `warrant`.
pub fn first(epoch: u64, warrant: Option<&Warrant>) -> u64 {
    match warrant {
        None => epoch.saturating_mul(MODERATOR_SPAN),
        Some(warrant) => (warrant.first()).saturating_add(epoch.saturating_mul(DELEGATE_SPAN)),
    }
}

/// The first number that a key of `epoch` may not use.
pub fn ceiling(epoch: Epoch, warrant: Option<&Warrant>) -> u64 {
    let own = first(u64::from(epoch) + 1, warrant);
    warrant.map_or(own, |it| own.min(ceiling(it.statement.epoch(), None)))
}

/// Where a moderator goes on after a delegate that began at `first` and has keys of `epoch`.
///
/// It lies above all that the delegate can have signed, so no subscriber has been sent past it. It
/// is a multiple of the span, by which [`first_kept`] knows the jump.
pub fn after_delegate(epoch: Epoch, first: u64) -> u64 {
    first.next_multiple_of(DELEGATE_SPAN) + (u64::from(epoch) + 1) * DELEGATE_SPAN
}

/// The first number from `from` on whose packet must still be kept, in a group whose newest packet
/// is the one before `end`. `warrant` is the one under which that packet was signed.
///
/// The numbers that a recall or a delegate's new device jumps over push no packet out. If they counted,
/// anyone could replay a packet from after the jump and make subscribers skip the moderator's whole log.
pub fn first_kept(from: u64, end: u64, warrant: Option<&Warrant>) -> u64 {
    let end = match warrant.map(Warrant::first) {
        Some(first) if from < first && first < end => first + (end - first) % DELEGATE_SPAN,
        _ => end,
    };
    let own = warrant.map_or(end, Warrant::first);
    let resumed = own - own % DELEGATE_SPAN;
    let oldest = end.saturating_sub(KEPT_PACKETS);
    match oldest < resumed && !resumed.is_multiple_of(MODERATOR_SPAN) {
        true => from,
        false => from.max(oldest),
    }
}
