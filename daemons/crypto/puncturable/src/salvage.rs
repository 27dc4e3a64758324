//! What a thief does with a stolen key: try all of it, and skip every check.

use secbed_curve::Backend;

use crate::public::Ciphertext;
use crate::shares::Shares;
use crate::tree::{Node, interval_path};
use crate::{DEPTH, Error, Label, SecretKey, SessionKey};

impl<B: Backend> SecretKey<B> {
    /// Unwraps the ciphertext with every piece of the key, whichever interval or bucket the piece
    /// is for. Each tree key is taken as far towards `label` as it goes, and is tried with the
    /// future's shares as well as its interval's. Erasure means that no result is right.
    pub fn salvage(&self, label: Label, ciphertext: &[u8]) -> Result<Vec<SessionKey>, Error> {
        let shape = self.public.shape;
        label.check(shape)?;
        let ciphertext = Ciphertext::parse(shape, ciphertext)?;
        let (tags, bucket) = (label.points(), shape.bucket(label.tags[0]));
        let unwrap = |a0, a1, shares: &Shares<B>| {
            ciphertext
                .unmask(&shares.blind(a0, a1, &tags, &ciphertext))
                .1
        };
        let unwrap_below = |node: &Node<B>, shares| {
            let (leaf, _) = node.split(bucket, &self.bases);
            unwrap(*leaf.a0, *leaf.a1, shares)
        };

        let mut keys = Vec::new();
        for node in &self.future {
            let depth = DEPTH - node.time_levels(&self.bases);
            let rest = interval_path(label.interval).into_iter().skip(depth);
            let node = rest.fold(node.copy(), |node, to| node.child(to, 0, &self.bases));
            keys.push(unwrap_below(&node.into_interval(&self.bases), &self.shares));
        }
        for interval in self.open.values() {
            for node in &interval.unopened {
                keys.push(unwrap_below(node, &interval.shares));
                keys.push(unwrap_below(node, &self.shares));
            }
            let buckets = interval.buckets.values();
            keys.extend(buckets.map(|bucket| unwrap(B::G1::default(), *bucket.a1, &bucket.shares)));
        }
        Ok(keys)
    }
}
