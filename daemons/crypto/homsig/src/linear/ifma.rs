//! The kernel for 52-bit multiply-add instructions, which works on eight columns at once.
//!
//! It is written against [`Instructions`], so that tests run the same algorithm on processors that
//! lack them. Everything is inlined into the caller, which enables the target features.

use super::{DIGIT_MASK, DIGITS, Digits, digits};
use crate::Element;
use crate::field::ORDER;

pub(super) const LANES: usize = 8;

const ORDER_DIGITS: [u64; DIGITS] = digits(Element(ORDER));
/// -1/l modulo 2^52.
const MONTGOMERY_FACTOR: u64 = 0x5_1da3_1254_7e1b;
/// 2^520 modulo l, which undoes two Montgomery reductions.
const R_SQUARED: [u64; DIGITS] = [
    0x9_d265_e952_d13b,
    0xd_63c7_15be_a69f,
    0x5_be65_cb68_7604,
    0x3_dcee_c73d_217f,
    0x941_1b7c_309a,
];

/// Operations on eight 64-bit lanes, each one AVX-512 instruction.
pub(super) trait Instructions: Copy {
    type Vector: Copy;

    fn load(self, lanes: [u64; LANES]) -> Self::Vector;
    fn store(self, vector: Self::Vector) -> [u64; LANES];
    fn add(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn and(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn shift_left<const BITS: u32>(self, a: Self::Vector) -> Self::Vector;
    fn shift_right<const BITS: u32>(self, a: Self::Vector) -> Self::Vector;
    /// Picks lanes by number from the sixteen of `a` and `b`.
    fn pick(self, a: Self::Vector, lanes: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// `sum` plus the low 52 bits of the product of the low 52 bits of `a` and `b`.
    fn add_low(self, sum: Self::Vector, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// `sum` plus the high 52 bits of that product.
    fn add_high(self, sum: Self::Vector, a: Self::Vector, b: Self::Vector) -> Self::Vector;

    #[inline(always)]
    fn splat(self, value: u64) -> Self::Vector {
        self.load([value; LANES])
    }
}

type Number<I> = [<I as Instructions>::Vector; DIGITS];
type Product<I> = [<I as Instructions>::Vector; 2 * DIGITS];

/// Adds each combination of `rows` to its row of `sums`.
#[inline(always)]
pub(super) fn accumulate<I: Instructions>(
    cpu: I,
    matrix: &[Digits],
    rows: &[&[Element]],
    sums: &mut [Vec<Element>],
) {
    let mut columns = vec![[cpu.splat(0); DIGITS]; rows.len()];
    for at in (0..rows[0].len()).step_by(LANES) {
        for (number, row) in columns.iter_mut().zip(rows) {
            *number = match row[at..].first_chunk() {
                Some(elements) => transpose(cpu, elements),
                None => {
                    let mut padded = [Element::ZERO; LANES];
                    padded[..row.len() - at].copy_from_slice(&row[at..]);
                    transpose(cpu, &padded)
                }
            };
        }
        for (weights, sum) in matrix.iter().zip(&mut *sums) {
            let limbs = to_limbs(cpu, dot(cpu, weights, &columns));
            for (lane, sum) in sum[at..].iter_mut().take(LANES).enumerate() {
                *sum = *sum + Element::reduce_once(limbs.map(|limb| limb[lane]));
            }
        }
    }
}

/// Eight inner products, each below twice the order.
#[inline(always)]
fn dot<I: Instructions>(cpu: I, weights: &Digits, columns: &[Number<I>]) -> Number<I> {
    let zero = cpu.splat(0);
    let mut total = [zero; 2 * DIGITS];
    for (place, digits) in weights.places().enumerate() {
        // Ten separate sums hide the instructions' latency.
        let (mut low, mut high) = ([zero; DIGITS], [zero; DIGITS]);
        for (&digit, number) in digits.iter().zip(columns) {
            let digit = cpu.splat(digit);
            for i in 0..DIGITS {
                low[i] = cpu.add_low(low[i], digit, number[i]);
                high[i] = cpu.add_high(high[i], digit, number[i]);
            }
        }
        for i in 0..DIGITS {
            total[place + i] = cpu.add(total[place + i], low[i]);
            total[place + i + 1] = cpu.add(total[place + i + 1], high[i]);
        }
    }
    let divided = montgomery_reduce(cpu, total);
    let mut restored = [zero; 2 * DIGITS];
    for (place, &digit) in divided.iter().enumerate() {
        add_multiple(cpu, &mut restored, place, digit, R_SQUARED);
    }
    montgomery_reduce(cpu, restored)
}

/// Divides by 2^260 modulo the order. The result is below `total` / 2^260 + l.
#[inline(always)]
fn montgomery_reduce<I: Instructions>(cpu: I, mut total: Product<I>) -> Number<I> {
    let mut result = [cpu.splat(0); DIGITS];
    for place in 0..DIGITS {
        let quotient = cpu.add_low(cpu.splat(0), total[place], cpu.splat(MONTGOMERY_FACTOR));
        add_multiple(cpu, &mut total, place, quotient, ORDER_DIGITS);
        total[place + 1] = cpu.add(total[place + 1], cpu.shift_right::<52>(total[place]));
    }
    let mut carry = cpu.splat(0);
    for (digit, &sum) in result.iter_mut().zip(&total[DIGITS..]) {
        let sum = cpu.add(sum, carry);
        *digit = cpu.and(sum, cpu.splat(DIGIT_MASK));
        carry = cpu.shift_right::<52>(sum);
    }
    result
}

#[inline(always)]
fn add_multiple<I: Instructions>(
    cpu: I,
    total: &mut Product<I>,
    place: usize,
    digit: I::Vector,
    constant: [u64; DIGITS],
) {
    for (at, factor) in (place..).zip(constant) {
        if factor != 0 {
            total[at] = cpu.add_low(total[at], digit, cpu.splat(factor));
            total[at + 1] = cpu.add_high(total[at + 1], digit, cpu.splat(factor));
        }
    }
}

/// One vector for each digit. Bits above a digit's 52 stay, as the multiplications ignore them.
#[inline(always)]
fn transpose<I: Instructions>(cpu: I, elements: &[Element; LANES]) -> Number<I> {
    let mut pairs = [cpu.splat(0); 4];
    for (vector, [first, second]) in pairs.iter_mut().zip(elements.as_chunks().0) {
        let ([a, b, c, d], [e, f, g, h]) = (first.0, second.0);
        *vector = cpu.load([a, b, c, d, e, f, g, h]);
    }
    let (lower, upper) = (
        cpu.load([0, 4, 8, 12, 1, 5, 9, 13]),
        cpu.load([2, 6, 10, 14, 3, 7, 11, 15]),
    );
    let (left, right) = (
        cpu.load([0, 1, 2, 3, 8, 9, 10, 11]),
        cpu.load([4, 5, 6, 7, 12, 13, 14, 15]),
    );
    let ab = [
        cpu.pick(pairs[0], lower, pairs[1]),
        cpu.pick(pairs[2], lower, pairs[3]),
    ];
    let cd = [
        cpu.pick(pairs[0], upper, pairs[1]),
        cpu.pick(pairs[2], upper, pairs[3]),
    ];
    let (a, b) = (cpu.pick(ab[0], left, ab[1]), cpu.pick(ab[0], right, ab[1]));
    let (c, d) = (cpu.pick(cd[0], left, cd[1]), cpu.pick(cd[0], right, cd[1]));
    [
        a,
        join::<I, 52, 12>(cpu, a, b),
        join::<I, 40, 24>(cpu, b, c),
        join::<I, 28, 36>(cpu, c, d),
        cpu.shift_right::<16>(d),
    ]
}

#[inline(always)]
fn to_limbs<I: Instructions>(cpu: I, [a, b, c, d, e]: Number<I>) -> [[u64; LANES]; 4] {
    [
        cpu.store(join::<I, 0, 52>(cpu, a, b)),
        cpu.store(join::<I, 12, 40>(cpu, b, c)),
        cpu.store(join::<I, 24, 28>(cpu, c, d)),
        cpu.store(join::<I, 36, 16>(cpu, d, e)),
    ]
}

#[inline(always)]
fn join<I: Instructions, const DOWN: u32, const UP: u32>(
    cpu: I,
    low: I::Vector,
    high: I::Vector,
) -> I::Vector {
    cpu.add(cpu.shift_right::<DOWN>(low), cpu.shift_left::<UP>(high))
}
