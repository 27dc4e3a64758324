//! The puncturable half of a key: one share for each tag that it cannot decrypt.

use ff::BatchInvert;
use rand::RngCore;
use secbed_curve::{Backend, Field, Gt, Point, Scalar, Secret};

use crate::public::{Bases, Ciphertext};
use crate::reserved_point;

/// The share of the tag x: D = V(x)^ρ and E = g^ρ. Its S = g2^ρ is in the sum of [`Shares`].
pub struct Share<B: Backend> {
    pub(crate) x: Scalar,
    pub(crate) d: Secret<B::G1>,
    /// E.
    pub e: Secret<B::G1>,
}

/// Decryption uses only the product of the shares' S, so only that is kept.
pub struct Shares<B: Backend> {
    pub(crate) sum: Secret<B::G1>,
    /// The first is for the reserved tag.
    pub list: Vec<Share<B>>,
}

/// What a puncture adds to any shares of one key. It depends on none of them, and serves once.
pub struct Puncture<B: Backend> {
    /// Draws the reserved share's ρ anew.
    reserved: Share<B>,
    pub(crate) share: Share<B>,
    sum: Secret<B::G1>,
}

impl<B: Backend> Puncture<B> {
    pub(crate) fn draw(rng: &mut impl RngCore) -> [Secret<Scalar>; 2] {
        [(); 2].map(|()| Secret::new(Scalar::random(&mut *rng)))
    }

    pub(crate) fn new(x: Scalar, bases: &Bases<B::G1>, [old, new]: [Secret<Scalar>; 2]) -> Self {
        Self {
            reserved: Share::new(reserved_point(), bases, &old),
            share: Share::new(x, bases, &new),
            sum: Secret::new(bases.g2() * (*old + *new)),
        }
    }
}

impl<B: Backend> Share<B> {
    fn new(x: Scalar, bases: &Bases<B::G1>, rho: &Scalar) -> Self {
        Self {
            x,
            d: Secret::new(bases.v(x) * *rho),
            e: Secret::new(B::G1::generator() * *rho),
        }
    }

    fn add(&mut self, other: &Self) {
        self.d = Secret::new(*self.d + *other.d);
        self.e = Secret::new(*self.e + *other.e);
    }
}

impl<B: Backend> Shares<B> {
    pub(crate) fn new(secret: B::G1, bases: &Bases<B::G1>, rng: &mut impl RngCore) -> Self {
        let rho = Secret::new(Scalar::random(rng));
        Self {
            sum: Secret::new(secret + bases.g2() * *rho),
            list: vec![Share::new(reserved_point(), bases, &rho)],
        }
    }

    /// How many tags they cannot decrypt.
    pub fn punctures(&self) -> usize {
        self.list.len() - 1
    }

    pub(crate) fn has(&self, x: Scalar) -> bool {
        self.list.iter().any(|share| share.x == x)
    }

    pub(crate) fn puncture(&mut self, x: Scalar, bases: &Bases<B::G1>, rng: &mut impl RngCore) {
        if !self.has(x) {
            self.apply(Puncture::new(x, bases, Puncture::<B>::draw(rng)));
        }
    }

    pub(crate) fn apply(&mut self, puncture: Puncture<B>) {
        if !self.has(puncture.share.x) {
            self.list[0].add(&puncture.reserved);
            self.list.push(puncture.share);
            self.sum = Secret::new(*self.sum + *puncture.sum);
        }
    }

    /// A copy with `offset` in its sum, and with every ρ drawn anew.
    pub(crate) fn tied(&self, offset: B::G1, bases: &Bases<B::G1>, rng: &mut impl RngCore) -> Self {
        let mut tied = self.copy(offset);
        (0..tied.list.len()).for_each(|index| tied.refresh(index, bases, rng));
        tied
    }

    pub(crate) fn copy(&self, offset: B::G1) -> Self {
        let copy = |share: &Share<B>| Share {
            x: share.x,
            d: Secret::new(*share.d),
            e: Secret::new(*share.e),
        };
        Self {
            sum: Secret::new(*self.sum + offset),
            list: self.list.iter().map(copy).collect(),
        }
    }

    /// Z^s from these shares and a tree key (a0, a1), in k + 2 pairings and k + 1 multi-scalar
    /// multiplications. It is garbage if one of `tags` is punctured.
    pub fn blind(&self, a0: B::G1, a1: B::G1, tags: &[Scalar], ciphertext: &Ciphertext<B>) -> Gt {
        let weights = Weights::new(tags, self.list.iter().map(|share| share.x));
        let total = |point: fn(&Share<B>) -> B::G1, weights: &[Scalar]| {
            let points = self.list.iter().map(point);
            B::G1::sum_of_products(&points.zip(weights.iter().copied()).collect::<Vec<_>>())
        };
        let u = total(|share| *share.d, &weights.own);
        let mut pairs = vec![(a0 + *self.sum + -u, ciphertext.g), (-a1, ciphertext.f)];
        for (weights, v) in weights.by_tag.iter().zip(&ciphertext.v) {
            pairs.push((-total(|share| *share.e, weights), *v));
        }
        B::pairing_product(&pairs)
    }

    fn refresh(&mut self, index: usize, bases: &Bases<B::G1>, rng: &mut impl RngCore) {
        let rho = Secret::new(Scalar::random(rng));
        let share = &mut self.list[index];
        share.add(&Share::new(share.x, bases, &rho));
        self.sum = Secret::new(*self.sum + bases.g2() * *rho);
    }
}

/// For each share, the Lagrange coefficients at 0 of its own point and of the message's tags.
struct Weights {
    own: Vec<Scalar>,
    by_tag: Vec<Vec<Scalar>>,
}

impl Weights {
    fn new(tags: &[Scalar], shares: impl Iterator<Item = Scalar>) -> Self {
        let shares: Vec<Scalar> = shares.collect();
        let mut own = vec![Scalar::ONE; shares.len()];
        let mut by_tag = Vec::with_capacity(tags.len());
        for tag in tags {
            let among_tags: Scalar = (tags.iter().filter(|other| *other != tag))
                .map(|other| other * (other - tag).invert().unwrap_or(Scalar::ZERO))
                .product();
            // A punctured tag has no inverse here, and stays zero.
            let mut weights: Vec<Scalar> = shares.iter().map(|x| x - tag).collect();
            weights.iter_mut().batch_invert();
            for ((weight, own), x) in weights.iter_mut().zip(&mut own).zip(&shares) {
                *own *= -tag * *weight;
                *weight *= among_tags * x;
            }
            by_tag.push(weights);
        }
        Self { own, by_tag }
    }
}
