//! `bench`: speed for each byte of the file, against verification as the paper does it.

mod baseline;
pub mod plain;
mod sample;

use std::sync::Arc;

use anyhow::{Context, ensure};
use secbed_runtime::bench::{Rehearsal, Target, cpu_ratio, report, report_skipped};
use secbed_torrent_crypto::{Chunk, Generation, Header, Kernel, PublicKey, Verifier};
use sha1::{Digest, Sha1};

pub(crate) use self::baseline::Baseline;
use self::sample::Memory;
pub use self::sample::Sample;

const BLOCK: usize = 64 << 10;
const TINY_BLOCK: usize = 256;
const GENERATION: usize = 32;

/// Prints the ratios of `secbed bench coding`.
pub fn run(rehearsal: Rehearsal) -> anyhow::Result<()> {
    let block = if rehearsal.tiny { TINY_BLOCK } else { BLOCK };
    let mut sample = Sample::new(GENERATION, block)?;
    let mut baseline = Baseline::for_timing(Baseline::MEASURED_BITS)?;
    let signed = baseline.sign(GENERATION)?;
    let chunks: Vec<Chunk> = (0..GENERATION)
        .map(|_| sample.chunk(Kernel::best()))
        .collect::<Result<_, _>>()?;
    let [best, portable] =
        [Kernel::best(), Kernel::PORTABLE].map(|kernel| Peer::new(&sample, &chunks, kernel));
    // A timing of work that fails would mean nothing.
    baseline.verify(&signed)?;
    portable.receive_generation()?;

    // Each side is charged for each byte that it checks, in batches of the given size.
    let mut compare = |name, [ours, theirs]: [usize; 2], target, work: &dyn Fn() -> bool| {
        let cost = cpu_ratio(
            || rehearsal.subject(work),
            || baseline.verify(&signed[..theirs]),
        );
        let bytes = (ours * block) as f64 / (theirs * Baseline::BYTES) as f64;
        report(name, bytes / cost, target);
    };
    let verify = |count| {
        best.verifier
            .verify((0..).zip(chunks[..count].iter().cloned()).collect())
            .polluters
            .is_empty()
    };
    compare(
        "Verifying one chunk, over the paper's verification",
        [1, 1],
        Target::AtLeast(15.0),
        &|| verify(1),
    );
    compare(
        "Verifying a batch of 32, over the paper's verification of such a batch",
        [GENERATION, GENERATION],
        Target::None,
        &|| verify(GENERATION),
    );
    compare(
        "Not like for like: verifying a batch of 32, over the paper's verification without batches",
        [GENERATION, 1],
        Target::AtLeast(400.0),
        &|| verify(GENERATION),
    );
    compare(
        "Not like for like: a whole peer on the portable kernel, with batches, over the paper's verification without",
        [GENERATION, 1],
        Target::AtLeast(100.0),
        &|| portable.receive_generation().is_ok(),
    );
    for (name, kernel, needs, target) in [
        ("AVX2", Kernel::avx2(), "AVX2 with FMA", 1.5),
        ("IFMA", Kernel::ifma(), "AVX-512 IFMA", 2.5),
    ] {
        let name = format!("A whole peer on the {name} kernel, over the portable one");
        let Some(kernel) = kernel else {
            report_skipped(&name, &format!("this processor has no {needs}"));
            continue;
        };
        let peer = Peer::new(&sample, &chunks, kernel);
        peer.receive_generation()?;
        let ratio = cpu_ratio(
            || portable.receive_generation(),
            || rehearsal.subject(|| peer.receive_generation()),
        );
        report(&name, ratio, Target::AtLeast(target));
    }
    Ok(())
}

/// All of a peer's computation, from wire bytes to checked pieces and to wire bytes again.
struct Peer {
    key: Arc<PublicKey>,
    verifier: Verifier,
    kernel: Kernel,
    block: usize,
    wire: Vec<(Vec<u8>, Vec<u8>)>,
    hashes: Vec<[u8; 20]>,
}

impl Peer {
    fn new(sample: &Sample, chunks: &[Chunk], kernel: Kernel) -> Self {
        let block = sample.block;
        Self {
            block,
            key: sample.key.clone(),
            verifier: Verifier::new(sample.key.clone(), kernel),
            kernel,
            wire: chunks
                .iter()
                .map(|chunk| (chunk.header().to_bytes(), chunk.data_bytes()))
                .collect(),
            hashes: sample
                .bytes
                .chunks(block)
                .map(|block| Sha1::digest(block).into())
                .collect(),
        }
    }

    /// Verifies one batch, sends a chunk on for each chunk received, and decodes.
    fn receive_generation(&self) -> anyhow::Result<()> {
        let layout = self.key.layout();
        let mut batch = Vec::new();
        for (header, data) in &self.wire {
            batch.push((
                0,
                Chunk::parse(layout, Header::parse(layout, 0, header)?, data)?,
            ));
        }
        let (mut generation, mut rows) = (Generation::new(&self.key, 0), Memory::default());
        for (_, chunk) in self.verifier.verify(batch).verified {
            generation.insert(&chunk).context("a chunk was useless")?;
            rows.keep(chunk.chunk().data());
        }
        for _ in generation.blocks() {
            let recipe = generation.recode(&self.key, &mut rand::thread_rng());
            std::hint::black_box(recipe.make(self.kernel, &mut rows)?.data_bytes());
        }
        let blocks: Vec<usize> = generation.blocks().collect();
        generation
            .decoder(&self.key)
            .context("good chunks failed")?
            .decode(self.kernel, &mut rows, &blocks)?;
        let hashes = rows
            .decoded
            .iter()
            .map(|block| <[u8; 20]>::from(Sha1::digest(&block[..self.block])));
        ensure!(
            hashes.eq(self.hashes.iter().copied()),
            "the blocks did not decode"
        );
        Ok(())
    }
}
