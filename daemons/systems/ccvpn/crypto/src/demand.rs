//! The price of a public-key operation, which rises while many pay it.
//!
//! At a fixed price, the work that a flooder buys grows with its own CPU time until the gateway
//! does nothing else. Here each doubling of that time costs it one more bit, and buys no more.

use crate::Millis;
use crate::puzzle::{LEAST_BITS, MAX_BITS};

/// The price doubles when so many operations are sold within `PERIOD`: 100 a second.
const MOST_SALES: u32 = 25;
const PERIOD: Millis = 250;
/// It halves for each such time in which it has not risen. Being slow to fall, it makes pauses
/// cost a flooder more than they gain.
const CALM: Millis = 10_000;

pub struct Demand {
    bits: u8,
    changed: Millis,
    sales: u32,
    counted_since: Millis,
}

impl Demand {
    pub fn new() -> Self {
        Self {
            bits: LEAST_BITS,
            changed: 0,
            sales: 0,
            counted_since: 0,
        }
    }

    pub fn bits(&mut self, now: Millis) -> u8 {
        let halvings = now.abs_diff(self.changed) / CALM;
        if halvings > 0 {
            let bits = (self.bits).saturating_sub(halvings.try_into().unwrap_or(u8::MAX));
            (self.bits, self.changed) = (bits.max(LEAST_BITS), now);
        }
        self.bits
    }

    /// Notes an operation that was paid for. A rise also voids most solutions that were saved up.
    pub fn handle_sale(&mut self, now: Millis) {
        if now.abs_diff(self.counted_since) >= PERIOD {
            (self.sales, self.counted_since) = (0, now);
        }
        self.sales += 1;
        if self.sales == MOST_SALES {
            (self.bits, self.changed) = (MAX_BITS.min(self.bits + 1), now);
            (self.sales, self.counted_since) = (0, now);
        }
    }
}
