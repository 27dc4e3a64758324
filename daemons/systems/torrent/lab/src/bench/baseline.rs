//! The paper's scheme in the paper's group, in OpenSSL: what every speed and size is compared with.

use anyhow::ensure;
use openssl::bn::{BigNum, BigNumContext, BigNumRef, MsbOption};

const MODULUS_BITS: i32 = 1024;
/// As in our own batches.
const WEIGHT_BITS: i32 = 128;

/// A key in the subgroup of order p modulo a prime q of 1,024 bits (section 3.1).
pub struct Baseline {
    p: BigNum,
    q: BigNum,
    g: BigNum,
    secret: Vec<BigNum>,
    bases: Vec<BigNum>,
    context: BigNumContext,
}

/// A chunk's elements, and then its signature.
pub struct Signed(Vec<BigNum>);

impl Baseline {
    /// The block that is timed. The cost is linear in the block's size.
    pub const BYTES: usize = 4096;
    /// The size of p in the paper's measurements.
    pub const MEASURED_BITS: usize = 512;
    /// The least size of p that the paper allows.
    pub const LEAST_BITS: usize = 160;

    /// A key for a block of [`Self::BYTES`]. It is spared the bases of the encoding vector.
    pub fn for_timing(p_bits: usize) -> anyhow::Result<Self> {
        Self::new(p_bits, 0, Self::BYTES)
    }

    /// A key for `blocks` blocks of `block` bytes. As in the paper, an element counts for all its bits.
    pub fn new(p_bits: usize, blocks: usize, block: usize) -> anyhow::Result<Self> {
        let (mut context, one) = (BigNumContext::new()?, BigNum::from_u32(1)?);
        let (mut p, mut q) = (BigNum::new()?, BigNum::new()?);
        p.generate_prime(p_bits as i32, false, None, None)?;
        q.generate_prime(MODULUS_BITS, false, Some(&(&p + &p)), Some(&one))?;
        let g = power(&below(&q)?, &(&(&q - &one) / &p), &q, &mut context)?;
        let (mut secret, mut bases) = (Vec::new(), Vec::new());
        for _ in 0..blocks + (8 * block).div_ceil(p_bits) {
            let exponent = below(&p)?;
            bases.push(power(&g, &exponent, &q, &mut context)?);
            secret.push(exponent);
        }
        Ok(Self {
            p,
            q,
            g,
            secret,
            bases,
            context,
        })
    }

    /// The paper's PK, each number in as few bytes as it needs.
    pub fn public_key(&self) -> Vec<u8> {
        let numbers = [&self.p, &self.q, &self.g].into_iter().chain(&self.bases);
        numbers.flat_map(|number| number.to_vec()).collect()
    }

    /// Chunks of random elements.
    pub fn sign(&mut self, count: usize) -> anyhow::Result<Vec<Signed>> {
        let mut sign = || {
            let elements = self.secret.iter().map(|_| below(&self.p));
            let mut elements = elements.collect::<anyhow::Result<Vec<_>>>()?;
            let terms = self.secret.iter().zip(&elements);
            elements.push(dot(terms, &self.p, &mut self.context)?);
            Ok(Signed(elements))
        };
        (0..count).map(|_| sign()).collect()
    }

    /// Checks one chunk, or a random combination of several.
    pub fn verify(&mut self, batch: &[Signed]) -> anyhow::Result<()> {
        if let [Signed(alone)] = batch {
            return self.check(alone);
        }
        let mut weights = Vec::new();
        for _ in batch {
            let mut weight = BigNum::new()?;
            weight.rand(WEIGHT_BITS, MsbOption::MAYBE_ZERO, false)?;
            weights.push(weight);
        }
        let combined = (0..=self.bases.len()).map(|column| {
            let column = batch.iter().map(|Signed(chunk)| &chunk[column]);
            dot(weights.iter().zip(column), &self.p, &mut self.context)
        });
        let combined = combined.collect::<anyhow::Result<Vec<_>>>()?;
        self.check(&combined)
    }

    fn check(&mut self, chunk: &[BigNum]) -> anyhow::Result<()> {
        let (mut product, mut next) = (BigNum::from_u32(1)?, BigNum::new()?);
        for (base, element) in self.bases.iter().zip(chunk) {
            let factor = power(base, element, &self.q, &mut self.context)?;
            next.mod_mul(&product, &factor, &self.q, &mut self.context)?;
            std::mem::swap(&mut product, &mut next);
        }
        let signature = &chunk[self.bases.len()];
        let expected = power(&self.g, signature, &self.q, &mut self.context)?;
        ensure!(product == expected, "a chunk fails in the paper's group");
        Ok(())
    }
}

fn below(bound: &BigNumRef) -> anyhow::Result<BigNum> {
    let mut number = BigNum::new()?;
    bound.rand_range(&mut number)?;
    Ok(number)
}

fn power(
    base: &BigNum,
    exponent: &BigNum,
    modulus: &BigNum,
    context: &mut BigNumContext,
) -> anyhow::Result<BigNum> {
    let mut result = BigNum::new()?;
    result.mod_exp(base, exponent, modulus, context)?;
    Ok(result)
}

/// The sum of the products, reduced once.
fn dot<'a>(
    terms: impl Iterator<Item = (&'a BigNum, &'a BigNum)>,
    modulus: &BigNum,
    context: &mut BigNumContext,
) -> anyhow::Result<BigNum> {
    let (mut sum, mut next, mut product) = (BigNum::new()?, BigNum::new()?, BigNum::new()?);
    for (a, b) in terms {
        product.checked_mul(a, b, context)?;
        next.checked_add(&sum, &product)?;
        std::mem::swap(&mut sum, &mut next);
    }
    next.nnmod(&sum, modulus, context)?;
    Ok(next)
}

#[cfg(test)]
mod tests {
    use super::Baseline;

    #[test]
    fn the_papers_scheme_passes_good_chunks_and_no_others() {
        let mut key = Baseline::new(Baseline::LEAST_BITS, 2, 100).unwrap();
        let mut batch = key.sign(3).unwrap();
        assert!(key.verify(&batch).is_ok());
        batch[2].0.swap(0, 1);
        assert!(key.verify(&batch).is_err());
        assert!(key.verify(&batch[..1]).is_ok() && key.verify(&batch[2..]).is_err());
    }
}
