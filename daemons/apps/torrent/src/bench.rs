//! `bench`: speed for each byte of the file, against verification as the paper does it.

use std::io;
use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context, ensure};
use openssl::bn::{BigNum, BigNumContext, MsbOption};
use rand::RngCore;
use secbed_homsig::{
    Chunk, Element, Generation, Header, Kernel, Layout, PublicKey, Recipe, Row, Rows, SecretKey,
    Verifier, pack, unpack,
};
use secbed_runtime::bench::{Target, cpu_ratio, report, report_skipped};
use sha1::{Digest, Sha1};

const BLOCK: usize = 64 << 10;
const GENERATION: usize = 32;

pub fn run() -> anyhow::Result<()> {
    let mut sample = Sample::new(GENERATION, BLOCK)?;
    let mut baseline = Baseline::new()?;
    let chunks: Vec<Chunk> = (0..GENERATION)
        .map(|_| sample.chunk(Kernel::best()))
        .collect::<Result<_, _>>()?;
    let [best, portable] =
        [Kernel::best(), Kernel::PORTABLE].map(|kernel| Peer::new(&sample, &chunks, kernel));
    // A timing of work that fails would mean nothing.
    baseline.verify()?;
    portable.receive_generation()?;
    best.receive_generation()?;

    let mut compare = |name, blocks: usize, target, work: &dyn Fn() -> bool| {
        let cost = cpu_ratio(work, || baseline.verify());
        report(
            name,
            (blocks * BLOCK) as f64 / Baseline::BYTES as f64 / cost,
            Target::AtLeast(target),
        );
    };
    let verify = |count| {
        best.verifier
            .verify((0..).zip(chunks[..count].iter().cloned()).collect())
            .polluters
            .is_empty()
    };
    compare(
        "Verifying one chunk, over the paper's verification",
        1,
        15.0,
        &|| verify(1),
    );
    compare(
        "Verifying a batch of 32, over the paper's verification",
        32,
        400.0,
        &|| verify(32),
    );
    compare(
        "A whole peer on the portable kernel, over the paper's verification",
        GENERATION,
        100.0,
        &|| portable.receive_generation().is_ok(),
    );
    let name = "A whole peer on the IFMA kernel, over the portable one";
    match Kernel::ifma() {
        Some(_) => report(
            name,
            cpu_ratio(
                || portable.receive_generation(),
                || best.receive_generation(),
            ),
            Target::AtLeast(2.5),
        ),
        None => report_skipped(name, "this processor has no AVX-512 IFMA"),
    }
    Ok(())
}

/// The paper's verification of a 4 KiB block: a product of powers with 512-bit exponents, modulo a
/// 1,024-bit prime, in OpenSSL. Its cost is linear in the block's size.
pub struct Baseline {
    modulus: BigNum,
    terms: Vec<(BigNum, BigNum)>,
    context: BigNumContext,
}

impl Baseline {
    pub const BYTES: usize = 4096;
    const EXPONENT_BITS: usize = 512;

    pub fn new() -> anyhow::Result<Self> {
        let mut modulus = BigNum::new()?;
        modulus.generate_prime(1024, false, None, None)?;
        let mut terms = Vec::new();
        for _ in 0..Self::BYTES * 8 / Self::EXPONENT_BITS {
            let (mut base, mut exponent) = (BigNum::new()?, BigNum::new()?);
            modulus.rand_range(&mut base)?;
            exponent.rand(Self::EXPONENT_BITS as i32, MsbOption::MAYBE_ZERO, false)?;
            terms.push((base, exponent));
        }
        Ok(Self {
            modulus,
            terms,
            context: BigNumContext::new()?,
        })
    }

    pub fn verify(&mut self) -> anyhow::Result<BigNum> {
        let (mut product, mut power, mut next) =
            (BigNum::from_u32(1)?, BigNum::new()?, BigNum::new()?);
        for (base, exponent) in &self.terms {
            power.mod_exp(base, exponent, &self.modulus, &mut self.context)?;
            next.mod_mul(&product, &power, &self.modulus, &mut self.context)?;
            std::mem::swap(&mut product, &mut next);
        }
        Ok(product)
    }
}

/// A signed file of one generation, in memory.
pub struct Sample {
    pub bytes: Vec<u8>,
    pub key: Arc<PublicKey>,
    generation: Generation,
    rows: Memory,
}

impl Sample {
    pub fn new(blocks: usize, block: usize) -> anyhow::Result<Self> {
        let mut secret = SecretKey::generate(Layout::new(blocks, block, blocks)?);
        let mut bytes = vec![0; blocks * block];
        rand::thread_rng().fill_bytes(&mut bytes);
        let mut rows = Memory::default();
        for block in bytes.chunks(block) {
            secret.sign_next(block);
            let mut elements = Vec::new();
            pack(block, &mut elements);
            rows.keep(&elements);
        }
        let key = Arc::new(secret.publish());
        let mut generation = Generation::new(&key, 0);
        for block in 0..blocks {
            generation.insert_original(block);
        }
        Ok(Self {
            bytes,
            key,
            generation,
            rows,
        })
    }

    pub fn recipe(&self) -> Recipe {
        self.generation.recode(&self.key, &mut rand::thread_rng())
    }

    pub fn chunk(&mut self, kernel: Kernel) -> io::Result<Chunk> {
        self.recipe().make(kernel, &mut self.rows)
    }
}

/// All of a peer's computation, from wire bytes to checked pieces and to wire bytes again.
struct Peer {
    key: Arc<PublicKey>,
    verifier: Verifier,
    kernel: Kernel,
    wire: Vec<(Vec<u8>, Vec<u8>)>,
    hashes: Vec<[u8; 20]>,
}

impl Peer {
    fn new(sample: &Sample, chunks: &[Chunk], kernel: Kernel) -> Self {
        Self {
            key: sample.key.clone(),
            verifier: Verifier::new(sample.key.clone(), kernel),
            kernel,
            wire: chunks
                .iter()
                .map(|chunk| (chunk.header().to_bytes(), chunk.data_bytes()))
                .collect(),
            hashes: sample
                .bytes
                .chunks(BLOCK)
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
            .map(|block| <[u8; 20]>::from(Sha1::digest(&block[..BLOCK])));
        ensure!(
            hashes.eq(self.hashes.iter().copied()),
            "the blocks did not decode"
        );
        Ok(())
    }
}

/// Rows in the form that they have on disk.
#[derive(Default)]
struct Memory {
    rows: Vec<Vec<u8>>,
    decoded: Vec<Vec<u8>>,
}

impl Memory {
    fn keep(&mut self, elements: &[Element]) {
        let mut bytes = Vec::new();
        Element::write_all(elements, &mut bytes);
        self.rows.push(bytes);
    }
}

impl Rows for Memory {
    fn read(
        &mut self,
        (Row::Original(row) | Row::Coded(row)): Row,
        columns: Range<usize>,
        into: &mut Vec<Element>,
    ) -> io::Result<()> {
        let bytes = &self.rows[row][columns.start * Element::BYTES..columns.end * Element::BYTES];
        Element::read_all(bytes, into).map_err(io::Error::other)
    }

    fn write(&mut self, block: usize, _: usize, elements: &[Element]) -> io::Result<()> {
        self.decoded.resize(self.rows.len(), Vec::new());
        self.decoded[block].extend(unpack(elements));
        Ok(())
    }
}
