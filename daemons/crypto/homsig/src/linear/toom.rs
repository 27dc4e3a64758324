//! The portable kernel for decoding: 9 multiplications for a full-size product in place of 20.
//!
//! An element is a polynomial of degree 4 in 2^51, and a product is fixed by its values at nine
//! points (Toom-Cook). A matrix product uses each operand many times, so evaluating is cheap, and
//! sums of products are interpolated only once.

use std::sync::LazyLock;

use crate::Element;
use crate::span::invert;

const BITS: usize = 51;
/// Each is a fraction, and (1, 0) is infinity. Values stay below 2^58, and 256 products below 2^124.
const POINTS: [(i64, i64); 9] = [
    (0, 1),
    (1, 0),
    (1, 1),
    (-1, 1),
    (2, 1),
    (-2, 1),
    (1, 2),
    (-1, 2),
    (3, 1),
];
/// Makes a sum of products positive.
const BIAS: i128 = 1 << 125;

struct Interpolation {
    /// What the low and the high word of the sum at each point contribute to the result.
    factors: [[Element; 2]; 9],
    bias: Element,
}

static INTERPOLATION: LazyLock<Interpolation> = LazyLock::new(|| {
    let times = |a, b| super::dot(&[a], &[b]);
    let monomial = |(p, q): (i64, i64), degree: u32| {
        let value = p.pow(degree) * q.pow(8 - degree);
        let size = Element::from(u128::from(value.unsigned_abs()));
        if value < 0 { -size } else { size }
    };
    let vandermonde: Vec<Vec<Element>> = (0..9)
        .map(|degree| POINTS.map(|point| monomial(point, degree)).to_vec())
        .collect();
    let powers: Vec<Element> = std::iter::successors(Some(Element::ONE), |&power| {
        Some(times(power, Element::from(1 << BITS)))
    })
    .take(9)
    .collect();
    let inverse = invert(&vandermonde);
    let factors: [Element; 9] = std::array::from_fn(|point| super::dot(&inverse[point], &powers));
    Interpolation {
        factors: factors.map(|factor| [factor, times(factor, Element::from(1 << 64))]),
        bias: super::dot(&factors, &[Element::from(BIAS.cast_unsigned()); 9]),
    }
});

/// Adds each combination of `rows` to its row of `sums`.
pub(super) fn accumulate(matrix: &[&[Element]], rows: &[&[Element]], sums: &mut [Vec<Element>]) {
    let interpolation = &*INTERPOLATION;
    let matrix: Vec<Vec<Values>> = matrix
        .iter()
        .map(|weights| weights.iter().map(evaluate).collect())
        .collect();
    let mut column = Vec::with_capacity(rows.len());
    for at in 0..rows[0].len() {
        column.clear();
        column.extend(rows.iter().map(|row| evaluate(&row[at])));
        for (weights, sum) in matrix.iter().zip(&mut *sums) {
            let mut products = [0; 9];
            sums_at::<0, 4>(weights, &column, &mut products);
            sums_at::<4, 9>(weights, &column, &mut products);
            sum[at] = sum[at] + interpolation.apply(products);
        }
    }
}

type Values = [i64; 9];

#[inline]
fn evaluate(&Element([a, b, c, d]): &Element) -> Values {
    let digits = [
        a,
        a >> 51 | b << 13,
        b >> 38 | c << 26,
        c >> 25 | d << 39,
        d >> 12,
    ];
    let [a, b, c, d, e] = digits.map(|digit| (digit & ((1 << BITS) - 1)).cast_signed());
    let mut values = [0; 9];
    for (value, (p, q)) in values.iter_mut().zip(POINTS) {
        *value = (((e * p + d * q) * p + c * q * q) * p + b * q * q * q) * p + a * q * q * q * q;
    }
    values
}

// As many points at a time as have their accumulators in registers.
#[inline(never)]
fn sums_at<const FROM: usize, const TO: usize>(
    weights: &[Values],
    column: &[Values],
    sums: &mut [i128; 9],
) {
    let mut local = [0; 9];
    for (weight, element) in weights.iter().zip(column) {
        for point in FROM..TO {
            local[point] += i128::from(weight[point]) * i128::from(element[point]);
        }
    }
    sums[FROM..TO].copy_from_slice(&local[FROM..TO]);
}

impl Interpolation {
    #[inline]
    fn apply(&self, products: [i128; 9]) -> Element {
        let words = products.map(|sum| [(sum + BIAS) as u64, ((sum + BIAS) >> 64) as u64]);
        let (mut total, mut carry) = ([0; 9], 0_u128);
        for (limb, total) in total.iter_mut().enumerate().take(4) {
            let mut overflows = 0_u64;
            for (&word, factor) in words.as_flattened().iter().zip(self.factors.as_flattened()) {
                let overflowed;
                (carry, overflowed) =
                    carry.overflowing_add(u128::from(word) * u128::from(factor.0[limb]));
                overflows += u64::from(overflowed);
            }
            *total = carry as u64;
            carry = carry >> 64 | u128::from(overflows) << 64;
        }
        (total[4], total[5]) = (carry as u64, (carry >> 64) as u64);
        Element::reduce(total) - self.bias
    }
}
