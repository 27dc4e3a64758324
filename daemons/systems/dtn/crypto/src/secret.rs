//! The secret key: what it can still decrypt, and how it forgets.

use std::collections::{BTreeMap, BTreeSet};

use rand::{CryptoRng, RngCore};
use secbed_curve::{Backend, Field, Point, Scalar, Secret};
use zeroize::Zeroizing;

use crate::public::{Bases, Ciphertext};
use crate::shares::{Puncture, Shares};
use crate::tree::Node;
use crate::{
    DEPTH, Error, INTERVALS, Label, MAX_LASTING_PUNCTURES, MAX_PUNCTURES, Part, PublicKey,
    SessionKey, Shape, tag_point,
};

/// A receiver's key.
///
/// Open intervals with [`slide`](Self::slide). [`decrypt`](Self::decrypt) changes nothing, so
/// check the payload before you [`puncture`](Self::puncture). Then store
/// [`take_changes`](Self::take_changes) over the old parts.
pub struct SecretKey<B: Backend> {
    pub(crate) public: PublicKey<B>,
    pub(crate) bases: Bases<B::G1>,
    /// The subtrees that cover all intervals not yet opened, the earliest last.
    pub(crate) future: Vec<Node<B>>,
    /// The shares that go with `future`.
    pub(crate) shares: Shares<B>,
    pub(crate) open: BTreeMap<u64, Interval<B>>,
    pub(crate) changed: BTreeSet<Part>,
}

/// The keys of an open interval.
pub struct Interval<B: Backend> {
    /// The subtrees that cover the buckets not yet opened.
    pub unopened: Vec<Node<B>>,
    /// The shares that go with `unopened`, and with nothing else.
    pub shares: Shares<B>,
    /// The open buckets, by number.
    pub buckets: BTreeMap<u64, Bucket<B>>,
    /// The stored form of the first of `unopened`. Compressing a point takes an inversion, and
    /// opening a bucket changes few of these.
    pub(crate) encoded: Vec<Zeroizing<Vec<u8>>>,
}

/// The key of an open bucket.
pub struct Bucket<B: Backend> {
    /// The tree key's g^u.
    pub a1: Secret<B::G1>,
    /// The tree key's a0 is kept only as part of these shares' sum, which ties the two for good.
    pub shares: Shares<B>,
}

/// A copy of one bucket's key. Later punctures do not reach it, so use it up at once.
pub struct Detached<B: Backend> {
    public: PublicKey<B>,
    bases: Bases<B::G1>,
    bucket: Bucket<B>,
    draws: [Secret<Scalar>; 2],
}

impl<B: Backend> Detached<B> {
    /// The parameters of its key.
    pub fn shape(&self) -> Shape {
        self.public.shape
    }

    /// As [`SecretKey::decrypt`], and makes the puncture of the first tag. The key may have changed
    /// meanwhile, so [`SecretKey::check`] the label again before the result is used.
    pub fn decrypt(
        self,
        label: Label,
        ciphertext: &[u8],
    ) -> Result<(SessionKey, Puncture<B>), Error> {
        label.check(self.public.shape)?;
        let (tags, Bucket { a1, shares }) = (label.points(), &self.bucket);
        let ciphertext = Ciphertext::parse(self.public.shape, ciphertext)?;
        let blind = shares.blind(B::G1::default(), **a1, &tags, &ciphertext);
        let key = self.public.confirm(label, &ciphertext, &blind)?;
        Ok((key, Puncture::new(tags[0], &self.bases, self.draws)))
    }
}

impl<B: Backend> SecretKey<B> {
    /// A new key, with no interval open.
    pub fn generate(shape: Shape, rng: &mut (impl RngCore + CryptoRng)) -> Result<Self, Error> {
        let mut random = || Secret::new(Scalar::random(&mut *rng));
        let count = DEPTH + shape.bucket_bits() + shape.tags() + 2;
        let exponents: Vec<_> = (0..count).map(|_| random()).collect();
        let (alpha1, alpha2) = (random(), random());
        let (mut for_g1, mut for_g2) = (exponents.iter(), exponents.iter());
        let bases = Bases::from_fn(shape, || {
            Ok(B::G1::generator() * **for_g1.next().ok_or(Error::Shape)?)
        })?;
        let public_bases = Bases::from_fn(shape, || {
            Ok(B::G2::generator() * **for_g2.next().ok_or(Error::Shape)?)
        })?;
        let alpha = B::G1::generator() * (*alpha1 + *alpha2);
        Ok(Self {
            public: PublicKey::new(shape, alpha, public_bases),
            future: Node::top(bases.g2() * *alpha1, &bases, rng),
            shares: Shares::new(bases.g2() * *alpha2, &bases, rng),
            bases,
            open: BTreeMap::new(),
            changed: [Part::Bases, Part::Future].into(),
        })
    }

    /// The key for senders.
    pub fn public(&self) -> &PublicKey<B> {
        &self.public
    }

    /// The first interval that is not erased.
    pub fn oldest(&self) -> u64 {
        let unopened = self.future.last().map_or(INTERVALS, |node| node.first);
        (self.open.keys().next()).map_or(unopened, |open| unopened.min(*open))
    }

    /// The open intervals, by number.
    pub fn intervals(&self) -> &BTreeMap<u64, Interval<B>> {
        &self.open
    }

    /// The subtrees that cover the intervals not yet opened, and the shares that go with them.
    pub fn future(&self) -> (&[Node<B>], &Shares<B>) {
        (&self.future, &self.shares)
    }

    /// The punctures in one bucket of an interval.
    pub fn bucket_punctures(&self, interval: u64, bucket: u64) -> usize {
        let bucket = (self.open.get(&interval)).and_then(|it| it.buckets.get(&bucket));
        bucket.map_or(0, |bucket| bucket.shares.punctures())
    }

    /// The punctures that each open interval holds, over all of its buckets.
    pub fn punctures(&self) -> impl Iterator<Item = (u64, usize)> {
        self.open.iter().map(|(number, interval)| {
            let lasting = interval.shares.punctures();
            let buckets = interval.buckets.values();
            let own = buckets.map(|bucket| bucket.shares.punctures().saturating_sub(lasting));
            (*number, own.sum())
        })
    }

    /// Erases every interval before `oldest`, and opens those from there to `newest`.
    /// Any distance is skipped in at most 31 steps.
    pub fn slide(&mut self, oldest: u64, newest: u64, rng: &mut (impl RngCore + CryptoRng)) {
        while let Some(entry) = self
            .open
            .first_entry()
            .filter(|entry| *entry.key() < oldest)
        {
            let (number, interval) = entry.remove_entry();
            let buckets = interval.buckets.keys();
            self.changed.insert(Part::Interval(number));
            (self.changed).extend(buckets.map(|bucket| Part::Bucket(number, *bucket)));
        }
        let due = |node: &mut Node<B>| node.first < oldest || node.first <= newest;
        while let Some(node) = self.future.pop_if(due) {
            self.changed.insert(Part::Future);
            if node.end_of_time(&self.bases) > oldest {
                self.future.extend(node.successors(&self.bases, rng));
            }
            if node.first >= oldest {
                self.open_interval(node, rng);
            }
        }
    }

    /// Opens one interval, with those above it in the time tree, and erases none.
    /// Any distance takes at most 31 steps.
    pub fn open(&mut self, interval: u64, rng: &mut (impl RngCore + CryptoRng)) {
        while let Some(at) = (self.future.iter())
            .position(|node| (node.first..node.end_of_time(&self.bases)).contains(&interval))
        {
            let node = self.future.remove(at);
            self.future
                .splice(at..at, node.successors(&self.bases, rng));
            self.changed.insert(Part::Future);
            self.open_interval(node, rng);
        }
    }

    /// Whether the label's interval is open, and none of its tags punctured.
    pub fn check(&self, label: Label) -> Result<(), Error> {
        label.check(self.public.shape)?;
        let interval = (self.open.get(&label.interval)).ok_or(self.not_open(label.interval))?;
        let bucket = (interval.buckets).get(&self.public.shape.bucket(label.tags[0]));
        let shares = bucket.map_or(&interval.shares, |bucket| &bucket.shares);
        let punctured = label.points().iter().position(|x| shares.has(*x));
        punctured.map_or(Ok(()), |position| Err(Error::Punctured(position)))
    }

    /// Unwraps a ciphertext, and checks that it was made honestly for this label.
    pub fn decrypt(&self, label: Label, ciphertext: &[u8]) -> Result<SessionKey, Error> {
        let ([a0, a1], shares) = self.key_for(label)?;
        let ciphertext = Ciphertext::parse(self.public.shape, ciphertext)?;
        let blind = shares.blind(a0, a1, &label.points(), &ciphertext);
        self.public.confirm(label, &ciphertext, &blind)
    }

    /// Copies what one message needs, so that another thread can do its group operations.
    pub fn detach(
        &self,
        label: Label,
        rng: &mut (impl RngCore + CryptoRng),
    ) -> Result<Detached<B>, Error> {
        let ([a0, a1], shares) = self.key_for(label)?;
        Ok(Detached {
            public: self.public.clone(),
            bases: self.bases.clone(),
            bucket: Bucket {
                a1: Secret::new(a1),
                shares: shares.copy(a0),
            },
            draws: Puncture::<B>::draw(rng),
        })
    }

    /// Forgets how to decrypt the interval's messages whose first tag is `tag`.
    pub fn puncture(
        &mut self,
        interval: u64,
        tag: &[u8],
        rng: &mut (impl RngCore + CryptoRng),
    ) -> Result<(), Error> {
        let puncture = Puncture::new(tag_point(0, tag), &self.bases, Puncture::<B>::draw(rng));
        self.puncture_with(interval, tag, puncture, rng)
    }

    /// The same, with the puncture that [`Detached::decrypt`] made for this tag.
    pub fn puncture_with(
        &mut self,
        interval: u64,
        tag: &[u8],
        puncture: Puncture<B>,
        rng: &mut (impl RngCore + CryptoRng),
    ) -> Result<(), Error> {
        if puncture.share.x != tag_point(0, tag) {
            return Err(Error::Tags);
        }
        let not_open = self.not_open(interval);
        let keys = self.open.get_mut(&interval).ok_or(not_open)?;
        let number = self.public.shape.bucket(tag);
        if !keys.buckets.contains_key(&number) {
            keys.open_bucket(number, &self.bases, rng)?;
            self.changed.insert(Part::Interval(interval));
        }
        let bucket = (keys.buckets.get_mut(&number))
            .filter(|bucket| bucket.shares.punctures() < MAX_PUNCTURES)
            .ok_or(Error::Full)?;
        bucket.shares.apply(puncture);
        self.changed.insert(Part::Bucket(interval, number));
        Ok(())
    }

    /// Forgets how to decrypt messages with `tag` at `position`, in open and future intervals.
    pub fn puncture_everywhere(
        &mut self,
        position: usize,
        tag: &[u8],
        rng: &mut (impl RngCore + CryptoRng),
    ) -> Result<(), Error> {
        if position >= self.public.shape.tags() {
            return Err(Error::Tags);
        }
        let x = tag_point(position, tag);
        if self.shares.has(x) {
            return Ok(());
        }
        if self.shares.punctures() >= MAX_LASTING_PUNCTURES {
            return Err(Error::Full);
        }
        self.shares.puncture(x, &self.bases, rng);
        self.changed.insert(Part::Future);
        for (number, interval) in &mut self.open {
            interval.shares.puncture(x, &self.bases, rng);
            self.changed.insert(Part::Interval(*number));
            for (index, bucket) in &mut interval.buckets {
                bucket.shares.puncture(x, &self.bases, rng);
                self.changed.insert(Part::Bucket(*number, *index));
            }
        }
        Ok(())
    }

    /// A tree key (a0, a1), and the shares that go with it.
    fn key_for(&self, label: Label) -> Result<([B::G1; 2], &Shares<B>), Error> {
        self.check(label)?;
        let (interval, number) = (
            &self.open[&label.interval],
            self.public.shape.bucket(label.tags[0]),
        );
        Ok(match interval.buckets.get(&number) {
            Some(bucket) => ([B::G1::default(), *bucket.a1], &bucket.shares),
            None => {
                let above = &interval.unopened[interval.above(number)?];
                let (leaf, _) = above.split(number, &self.bases);
                ([*leaf.a0, *leaf.a1], &interval.shares)
            }
        })
    }

    /// Moves a random γ from the node to a copy of the shares, so that neither works with another.
    fn open_interval(&mut self, node: Node<B>, rng: &mut impl RngCore) {
        let number = node.first;
        let gamma = Secret::new(self.bases.g2() * Scalar::random(&mut *rng));
        let mut root = node.into_interval(&self.bases).refreshed(&self.bases, rng);
        root.a0 = Secret::new(*root.a0 + -*gamma);
        let interval = Interval {
            unopened: vec![root],
            shares: self.shares.tied(*gamma, &self.bases, rng),
            buckets: BTreeMap::new(),
            encoded: Vec::new(),
        };
        self.open.insert(number, interval);
        self.changed.insert(Part::Interval(number));
    }

    fn not_open(&self, interval: u64) -> Error {
        match interval < self.oldest() {
            true => Error::Late(interval),
            false => Error::Early(interval),
        }
    }
}

impl<B: Backend> Interval<B> {
    fn above(&self, bucket: u64) -> Result<usize, Error> {
        (self.unopened.iter())
            .position(|node| (node.first..node.end_of_buckets()).contains(&bucket))
            .ok_or(Error::Damaged("a bucket is missing"))
    }

    /// Replaces the subtree above the bucket with the bucket and the subtrees beside it.
    fn open_bucket(
        &mut self,
        number: u64,
        bases: &Bases<B::G1>,
        rng: &mut impl RngCore,
    ) -> Result<(), Error> {
        let at = self.above(number)?;
        let above = self.unopened.remove(at);
        if at < self.encoded.len() {
            self.encoded.remove(at);
        }
        let (leaf, siblings) = above.split(number, bases);
        (self.unopened).extend(siblings.into_iter().map(|node| node.refreshed(bases, rng)));
        let leaf = leaf.refreshed(bases, rng);
        let shares = self.shares.tied(*leaf.a0, bases, rng);
        let a1 = leaf.a1;
        self.buckets.insert(number, Bucket { a1, shares });
        Ok(())
    }
}
