//! Something to measure on, without a disk.

use std::io;
use std::ops::Range;
use std::sync::Arc;

use rand::rngs::StdRng;
use rand::{RngCore, SeedableRng};
use secbed_torrent_crypto::{
    Chunk, Element, Generation, Kernel, Layout, PublicKey, Recipe, Row, Rows, SecretKey, pack,
    unpack,
};

/// A signed file in memory, from which valid chunks can be made.
pub struct Sample {
    /// The file.
    pub bytes: Vec<u8>,
    /// The bytes in a block.
    pub block: usize,
    /// Its key.
    pub key: Arc<PublicKey>,
    generations: Vec<Generation>,
    rows: Memory,
}

impl Sample {
    /// Random bytes in one generation, under a fresh key.
    pub fn new(blocks: usize, block: usize) -> anyhow::Result<Self> {
        let mut secret = SecretKey::generate(Layout::new(blocks, block, blocks)?);
        let mut bytes = vec![0; blocks * block];
        rand::thread_rng().fill_bytes(&mut bytes);
        bytes.chunks(block).for_each(|it| secret.sign_next(it));
        Ok(Self::of(Arc::new(secret.publish()), bytes, block))
    }

    /// The file that `key` signs.
    pub fn of(key: Arc<PublicKey>, bytes: Vec<u8>, block: usize) -> Self {
        let mut rows = Memory::default();
        for block in bytes.chunks(block) {
            let mut elements = Vec::new();
            pack(block, &mut elements);
            elements.resize(key.layout().elements(), Element::ZERO);
            rows.keep(&elements);
        }
        let generations = (0..key.layout().generations() as u32).map(|number| {
            let mut generation = Generation::new(&key, number);
            for block in generation.blocks() {
                generation.insert_original(block);
            }
            generation
        });
        Self {
            generations: generations.collect(),
            bytes,
            block,
            key,
            rows,
        }
    }

    /// A random combination of a generation's blocks.
    pub fn recipe(&self, generation: u32) -> Recipe {
        self.generations[generation as usize].recode(&self.key, &mut rand::thread_rng())
    }

    /// The same combination at every call.
    pub fn fixed_recipe(&self, generation: u32) -> Recipe {
        self.generations[generation as usize].recode(&self.key, &mut StdRng::seed_from_u64(0))
    }

    /// Computes a recipe's chunk.
    pub fn make(&mut self, recipe: Recipe, kernel: Kernel) -> io::Result<Chunk> {
        recipe.make(kernel, &mut self.rows)
    }

    /// A random chunk of the first generation.
    pub fn chunk(&mut self, kernel: Kernel) -> io::Result<Chunk> {
        self.make(self.recipe(0), kernel)
    }
}

/// Rows in the form that they have on disk.
#[derive(Default)]
pub struct Memory {
    rows: Vec<Vec<u8>>,
    pub decoded: Vec<Vec<u8>>,
}

impl Memory {
    pub fn keep(&mut self, elements: &[Element]) {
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
