//! Our column of the paper's table 1, a row of its table 2, and the size of a torrent's key.

use std::path::Path;

use anyhow::Context;
use secbed_runtime::Samples;
use secbed_torrent::{create, read_torrent};
use secbed_torrent_crypto::{Chunk, Kernel, SecretKey, Verifier};

use crate::bench::{Baseline, Sample};
use crate::content;

const BLOCKS: usize = 8;
const BATCH: usize = 32;
/// A larger block takes long enough to be timed once.
const SMALL_BLOCK: usize = 256 << 10;

/// Times each step of the scheme on a file of eight blocks of `block` bytes.
pub fn record(block: usize, samples: &Samples) -> anyhow::Result<()> {
    let mut sample = Sample::new(BLOCKS, block)?;
    let layout = *sample.key.layout();
    let verifier = Verifier::new(sample.key.clone(), Kernel::best());
    let rounds = if block <= SMALL_BLOCK { 3 } else { 1 };
    for _ in 0..rounds {
        let (mut key, generate) = timed(|| SecretKey::generate(layout));
        let ((), sign) = timed(|| {
            sample
                .bytes
                .chunks(block)
                .for_each(|block| key.sign_next(block))
        });
        samples.record("sign", sign / BLOCKS as f64);
        samples.record("initial", generate + timed(|| key.publish()).1);
        samples.record("aggregate", timed(|| sample.recipe(0)).1);
        for (series, count) in [("verify", 1), ("batched", BATCH)] {
            let batch = (0..count as u64).map(|from| Ok((from, sample.chunk(Kernel::best())?)));
            let batch = batch.collect::<anyhow::Result<_>>()?;
            let (verdict, time) = timed(|| verifier.verify(batch));
            samples.record_flag("passed", verdict.verified.len() == count);
            samples.record(series, time / count as f64);
        }
    }
    // One chunk's data under another's header shows that what was timed can refuse.
    let data = sample.chunk(Kernel::best())?.data_bytes();
    let forged = Chunk::parse(&layout, sample.recipe(0).header().clone(), &data)?;
    let verdict = verifier.verify(vec![(0, forged)]);
    samples.record_flag("forged", !verdict.verified.is_empty());
    for (series, bits, count) in [
        ("baseline", Baseline::MEASURED_BITS, 1),
        ("baseline_batched", Baseline::MEASURED_BITS, BATCH),
        ("baseline_160", Baseline::LEAST_BITS, 1),
    ] {
        let mut baseline = Baseline::for_timing(bits)?;
        let batch = baseline.sign(count)?;
        for _ in 0..3 {
            let (outcome, time) = timed(|| baseline.verify(&batch));
            outcome?;
            samples.record(
                series,
                time * block as f64 / (count * Baseline::BYTES) as f64,
            );
        }
    }
    Ok(())
}

/// Makes the torrent of a file of `size` bytes, and the paper's key for the same blocks, and weighs them.
pub fn record_sizes(
    dir: &Path,
    size: u64,
    options: create::Options,
    samples: &Samples,
) -> anyhow::Result<()> {
    let public = tempfile::tempdir_in(dir)?;
    content::publish(dir, size, public.path(), options)?;
    let path = public.path().join(content::TORRENT);
    let torrent = read_torrent(&path)?;
    let key = torrent.info.key.as_ref();
    let key = key.context("the torrent has no coding key")?;
    let share = |bytes: usize| bytes as f64 / size as f64;
    samples.record("torrent", share(std::fs::read(path)?.len()));
    for (series, bits) in [
        ("paper_key", Baseline::MEASURED_BITS),
        ("paper_key_160", Baseline::LEAST_BITS),
    ] {
        let key = Baseline::new(bits, key.layout().blocks(), torrent.piece_size(0))?;
        samples.record(series, share(key.public_key().len()));
    }
    Ok(())
}

fn timed<T>(work: impl FnOnce() -> T) -> (T, f64) {
    let (result, time) = secbed_runtime::bench::timed(work);
    (result, time.as_secs_f64())
}
