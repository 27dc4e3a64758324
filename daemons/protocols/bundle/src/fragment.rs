//! Fragmentation and reassembly (RFC 9171, sections 5.8 and 5.9).

use hardy_bpv7::block::Type;
use hardy_bpv7::bundle::FragmentInfo;
use hardy_bpv7::editor::{Chunk, Editor};

use crate::{Bundle, Refusal};

/// Cuts a bundle, or a fragment, into fragments with payloads of at most `size` bytes.
pub fn split(bundle: &Bundle, size: usize) -> Result<Vec<Bundle>, Refusal> {
    if bundle.header().flags.do_not_fragment || size == 0 {
        return Err(Refusal::Oversized);
    }
    let payload = bundle.payload();
    let (start, total) = bundle.fragment().unwrap_or((0, payload.len() as u64));
    let pieces = payload.chunks(size).zip((start..).step_by(size));
    pieces
        .map(|(piece, offset)| with_payload(bundle, piece, Some((offset, total))))
        .collect()
}

/// Whether fragments with these offsets and lengths leave no gap in a payload of `total` bytes.
pub fn cover(mut spans: Vec<(u64, u64)>, total: u64) -> bool {
    spans.sort_unstable();
    let reach = |end: u64, (offset, length): (u64, u64)| {
        (offset <= end).then(|| end.max(offset.saturating_add(length)))
    };
    spans.into_iter().try_fold(0, reach) == Some(total)
}

/// Joins the fragments of one bundle. They may overlap, and come in any order.
pub fn join(mut fragments: Vec<Bundle>) -> Result<Bundle, Refusal> {
    fragments.sort_by_key(Bundle::fragment);
    let first = fragments.first().ok_or(Refusal::Malformed)?;
    let mut payload = Vec::new();
    for fragment in &fragments {
        let (offset, _) = fragment.fragment().ok_or(Refusal::Malformed)?;
        let known = (payload.len() as u64).checked_sub(offset);
        let known = known.ok_or(Refusal::Malformed)? as usize;
        payload.extend_from_slice(fragment.payload().get(known..).unwrap_or(&[]));
    }
    if first.fragment() != Some((0, payload.len() as u64)) {
        return Err(Refusal::Malformed);
    }
    with_payload(first, &payload, None)
}

/// A bundle with the blocks of `model`, and another payload at another place.
pub(crate) fn with_payload(
    model: &Bundle,
    payload: &[u8],
    place: Option<(u64, u64)>,
) -> Result<Bundle, Refusal> {
    // Hardy's editor strips the security of a payload that it replaces. So it makes the primary
    // and payload blocks in a bundle of their own, and the others are copied between them.
    let (header, old) = (model.header(), &model.parsed.blocks[&1]);
    let builder = header.builder().with_crc_type(model.parsed.crc_type);
    let (bare, bytes) = (builder.add_extension_block(Type::Payload))
        .map_err(|_| Refusal::Malformed)?
        .with_flags(old.flags.clone())
        .with_crc_type(old.crc_type)
        .build(payload.into())
        .build(header.timestamp())
        .map_err(|_| Refusal::Malformed)?;
    let info = place.map(|(offset, total_adu_length)| FragmentInfo {
        offset,
        total_adu_length,
    });
    let editor = Editor::new(&bare, &bytes).with_fragment_info(info);
    let chunks = editor.ok().and_then(|editor| editor.rebuild().ok());
    let bare = Bundle::parse(Chunk::flatten(chunks.ok_or(Refusal::Malformed)?, &bytes).into())?;

    let first = place.is_none_or(|(offset, _)| offset == 0);
    let extensions = (model.extensions().into_iter())
        .filter(|(_, block)| {
            first || block.flags.must_replicate || block.block_type == Type::BundleAge
        })
        .map(|(number, _)| model.raw_block(number));
    let blocks = [bare.raw_block(0)].into_iter().chain(extensions);
    Bundle::assemble(blocks.chain([bare.raw_block(1)]))
}
