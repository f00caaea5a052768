//! Exact sums of decimal numbers of any size.
//!
//! A number is cut into *limbs* of 18 digits, counted from the decimal point. Limbs are added
//! apart, with room to spare, and carries are settled once, when the sum is written out.
//!
//! A decimal crate would not do. One of fixed width rounds: in `rust_decimal`, 1e28 + 0.1 is 1e28.
//! One of any width, such as `bigdecimal`, aligns scales and carries on every addition.

use std::collections::BTreeMap;
use std::fmt::{self, Write};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};
use serde_json::value::RawValue;

use crate::value::{Number, shortest, small, with_point, written_double, written_units};

const LIMB_DIGITS: i64 = 18;
const BASE: i128 = 10i128.pow(LIMB_DIGITS as u32);

/// The powers of ten, up to the [`BASE`].
const POWERS: [i64; LIMB_DIGITS as usize + 1] = {
    let (mut powers, mut at) = ([1; _], 1);
    while at < powers.len() {
        powers[at] = powers[at - 1] * 10;
        at += 1;
    }
    powers
};

/// A value, ready to be added. It is small, so that those of a whole column stay in the cache.
///
/// A number has only one form, so two amounts are equal if their numbers are.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum Amount {
    #[default]
    NotNumber,
    /// The limbs on either side of the point, which is nearly always all.
    Short {
        whole: i32,
        fraction: i64,
    },
    Long(Box<Limbs>),
}

/// Any number.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Limbs {
    whole: i64,
    fraction: i64,
    /// The others, each after its place.
    outer: Vec<(i64, i64)>,
}

impl Limbs {
    /// `None` if `text` is not a number.
    fn parse(text: &str) -> Option<Limbs> {
        let number = Number::parse(text.as_bytes())?;
        let sign = if number.negative { -1 } else { 1 };
        let (mut whole, mut fraction, mut outer) = (0, 0, Vec::new());
        for (digit, after) in number.digits().zip(1..) {
            let power = number.exponent - after;
            let weight = 10i64.pow(power.rem_euclid(LIMB_DIGITS) as u32);
            let value = sign * i64::from(digit - b'0') * weight;
            match (power.div_euclid(LIMB_DIGITS), outer.last_mut()) {
                (0, _) => whole += value,
                (-1, _) => fraction += value,
                (place, Some((last, limb))) if place == *last => *limb += value,
                (place, _) => outer.push((place, value)),
            }
        }
        outer.shrink_to_fit();
        Some(Limbs { whole, fraction, outer })
    }

    /// `None` if it takes more than one limb before the point, or two after.
    #[inline]
    fn of_units(units: i128, scale: u32) -> Option<Limbs> {
        const DIGITS: u32 = LIMB_DIGITS as u32;
        // Takes off so many last digits, as the leading ones of a limb.
        let split = |units: i128, digits: u32| {
            let (one, factor) = (*POWERS.get(digits as usize)?, POWERS[(DIGITS - digits) as usize]);
            // The processor divides 64 bits itself.
            Some(match i64::try_from(units) {
                Ok(units) => (i128::from(units / one), units % one * factor),
                Err(_) => (units / i128::from(one), (units % i128::from(one)) as i64 * factor),
            })
        };
        let (units, finer) =
            if scale > DIGITS { split(units, scale - DIGITS)? } else { (units, 0) };
        let (whole, fraction) = split(units, scale.min(DIGITS))?;
        let outer = if finer == 0 { Vec::new() } else { vec![(-2, finer)] };
        (whole.unsigned_abs() < BASE as u128).then_some(Limbs {
            whole: whole as i64,
            fraction,
            outer,
        })
    }
}

impl Default for &Amount {
    fn default() -> Self {
        &Amount::NotNumber
    }
}

impl Amount {
    pub fn of(text: Option<&str>) -> Amount {
        let Some(text) = text else { return Amount::NotNumber };
        small(text)
            .map_or_else(|| Amount::of_any(text), |(units, scale)| Amount::of_units(units, scale))
    }

    fn of_any(text: &str) -> Amount {
        Limbs::parse(text).map_or(Amount::NotNumber, Amount::of_limbs)
    }

    #[inline]
    fn of_limbs(limbs: Limbs) -> Amount {
        match i32::try_from(limbs.whole) {
            Ok(whole) if limbs.outer.is_empty() => {
                Amount::Short { whole, fraction: limbs.fraction }
            }
            _ => Amount::Long(Box::new(limbs)),
        }
    }

    pub fn is_number(&self) -> bool {
        !matches!(self, Amount::NotNumber)
    }

    /// `units` divided by ten to the power of `scale`.
    #[inline]
    pub fn of_units(units: i128, scale: u32) -> Amount {
        Limbs::of_units(units, scale)
            .map_or_else(|| Amount::of_any(&written_units(units, scale)), Amount::of_limbs)
    }

    /// The number that a finite double is [written](written_double) as.
    pub fn of_double(double: f64) -> Amount {
        match shortest(double) {
            (digits, power @ ..=0) => Amount::of_units(digits.into(), power.unsigned_abs()),
            _ => Amount::of_any(&written_double(double)),
        }
    }

    /// See [`Sum::units`].
    #[inline(always)]
    pub fn units(&self) -> Option<i128> {
        self.inner_limbs().map(joined)
    }

    /// The same with any further decimal places cut off, if it has some.
    pub fn cut_units(&self) -> Option<i128> {
        let Amount::Long(limbs) = self else { return None };
        let is_small = limbs.outer.iter().all(|&(place, _)| place < 0);
        is_small.then(|| joined((limbs.whole, limbs.fraction)))
    }

    /// A double near it, unless it has too many digits.
    #[inline(always)]
    pub fn rough(&self) -> Option<f64> {
        let (whole, fraction) = self.inner_limbs()?;
        Some(whole as f64 + fraction as f64 * (1.0 / BASE as f64))
    }

    /// How many times 10⁻⁹ it is, unless it has too many digits.
    #[inline(always)]
    pub fn billionths(&self) -> Option<i128> {
        const BILLION: i64 = 1_000_000_000;
        let (whole, fraction) = self.inner_limbs().filter(|it| it.1 % BILLION == 0)?;
        Some(i128::from(whole) * i128::from(BILLION) + i128::from(fraction / BILLION))
    }

    /// The limbs on either side of the point, if it is a number and has no others.
    #[inline(always)]
    fn inner_limbs(&self) -> Option<(i64, i64)> {
        match self {
            &Amount::Short { whole, fraction } => Some((whole.into(), fraction)),
            Amount::Long(limbs) if limbs.outer.is_empty() => Some((limbs.whole, limbs.fraction)),
            _ => None,
        }
    }

    pub fn heap_bytes(&self) -> usize {
        let Amount::Long(limbs) = self else { return 0 };
        size_of::<Limbs>() + size_of_val(&limbs.outer[..])
    }
}

/// The units of the limbs on either side of the point.
#[inline(always)]
fn joined((whole, fraction): (i64, i64)) -> i128 {
    i128::from(whole) * BASE + i128::from(fraction)
}

/// A list of amounts, which are all a column's or all its own.
#[derive(Default)]
pub(crate) struct Amounts<'a> {
    pub shared: Vec<&'a Amount>,
    pub own: Vec<Amount>,
}

impl Amounts<'_> {
    #[inline(always)]
    pub fn iter(&self) -> impl Iterator<Item = &Amount> {
        self.shared.iter().copied().chain(&self.own)
    }
}

/// The sum of some values, and how many of them are numbers and how many are not.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Total {
    pub sum: Sum,
    pub numbers: u64,
    pub others: u64,
}

impl Total {
    #[inline(always)]
    pub fn add(&mut self, amount: &Amount) {
        match *amount {
            Amount::NotNumber => return self.others += 1,
            Amount::Short { whole, fraction } => {
                self.sum.whole += i128::from(whole);
                self.sum.fraction += i128::from(fraction);
            }
            Amount::Long(ref limbs) => self.sum.add(limbs),
        }
        self.numbers += 1;
    }

    pub fn include(&mut self, other: &Total) {
        self.sum.merge(&other.sum);
        self.numbers += other.numbers;
        self.others += other.others;
    }
}

/// A limb can take 10²⁰ amounts before it overflows, which is more than there can be events.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Sum {
    whole: i128,
    fraction: i128,
    outer: BTreeMap<i64, i128>,
}

impl Sum {
    pub const UNITS_OF_ONE: i128 = BASE;
    pub const UNITS_OF_NANO: i128 = BASE / 1_000_000_000;

    fn add(&mut self, limbs: &Limbs) {
        self.whole += i128::from(limbs.whole);
        self.fraction += i128::from(limbs.fraction);
        for &(place, limb) in &limbs.outer {
            *self.outer.entry(place).or_default() += i128::from(limb);
        }
    }

    /// The sum of one number, if `text` is one.
    pub fn parse(text: &str) -> Option<Sum> {
        let mut sum = Sum::default();
        sum.add(&Limbs::parse(text)?);
        Some(sum)
    }

    pub fn of_units(units: i128) -> Sum {
        Sum { fraction: units, ..Sum::default() }
    }

    /// How many times 10⁻¹⁸ it is, unless it has too many digits.
    pub fn units(&self) -> Option<i128> {
        self.whole.checked_mul(BASE)?.checked_add(self.fraction).filter(|_| self.outer.is_empty())
    }

    pub fn merge(&mut self, other: &Sum) {
        self.add_signed(other, 1);
    }

    /// Adds `other` or, with a `sign` of -1, subtracts it.
    pub fn add_signed(&mut self, other: &Sum, sign: i64) {
        let sign = i128::from(sign);
        self.whole += sign * other.whole;
        self.fraction += sign * other.fraction;
        for (&place, limb) in &other.outer {
            *self.outer.entry(place).or_default() += sign * limb;
        }
    }

    /// The shortest text without an exponent.
    pub fn to_decimal(&self) -> Decimal {
        if let Some(units) = self.units() {
            return Decimal::new(written_units(units, LIMB_DIGITS as u32));
        }
        let lowest = self.outer.keys().copied().fold(-1, i64::min);
        let highest = self.outer.keys().copied().fold(0, i64::max);
        let limbs = (lowest..=highest).map(|place| match place {
            0 => self.whole,
            -1 => self.fraction,
            _ => self.outer.get(&place).copied().unwrap_or(0),
        });
        let (is_negative, limbs) = match carried(limbs.clone()) {
            Some(limbs) => (false, limbs),
            None => (true, carried(limbs.map(|limb| -limb)).expect("its negation is positive")),
        };

        let mut digits = String::new();
        for limb in limbs.iter().rev() {
            write!(digits, "{limb:018}").expect("writing to a string cannot fail");
        }
        let scale = (-lowest * LIMB_DIGITS) as usize;
        Decimal::new(with_point(is_negative, digits.trim_start_matches('0'), scale))
    }
}

/// Brings rising limbs below the base, or returns `None` if their total is negative.
fn carried(limbs: impl Iterator<Item = i128>) -> Option<Vec<i128>> {
    let (mut settled, mut carry) = (Vec::new(), 0);
    for limb in limbs.chain([0, 0]) {
        settled.push((limb + carry).rem_euclid(BASE));
        carry = (limb + carry).div_euclid(BASE);
    }
    (carry == 0).then_some(settled)
}

/// An exact decimal number of any size. It serializes as a JSON number with all its digits.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Decimal(String);

impl Decimal {
    /// `digits` must be a number as JSON writes it, such as `-12.5`.
    pub(crate) fn new(digits: String) -> Decimal {
        Decimal(digits)
    }

    /// The number's text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Serialize for Decimal {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        serde_json::from_str::<&RawValue>(&self.0).map_err(ser::Error::custom)?.serialize(to)
    }
}

impl<'de> Deserialize<'de> for Decimal {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Decimal, D::Error> {
        let digits = Box::<RawValue>::deserialize(from)?.get().to_owned();
        let is_number = digits.starts_with(|first: char| first == '-' || first.is_ascii_digit());
        is_number.then_some(Decimal(digits)).ok_or_else(|| de::Error::custom("expected a number"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #![proptest_config(crate::seeded(2000))]

        #[test]
        fn a_number_has_one_form(units: i128, shift in 0..128u32, zeros in 0..20u32, scale in 0..40u32) {
            let units = (units >> shift).saturating_mul(10i128.pow(zeros));
            let wanted = Amount::of_any(&written_units(units, scale));
            proptest::prop_assert_eq!(Amount::of_units(units, scale), wanted);
            let double = units as f64 / 3f64.powi(2 * scale as i32);
            let wanted = Amount::of_any(&written_double(double));
            proptest::prop_assert_eq!(Amount::of_double(double), wanted);
        }
    }

    #[test]
    fn sums_keep_every_digit() {
        let cases = [
            ("", "0"),
            ("0.1 0.2", "0.3"),
            ("1.10 -1.1 -0", "0"),
            ("007 -7.25", "-0.25"),
            ("2147483647.5 2147483648 -2147483648.25 -2147483649", "-1.75"),
            ("1e2 .5 25e-3", "100.525"),
            ("999999999999999999 0.999999999999999999 1e-18", "1000000000000000000"),
            ("2103807459595387724 2103807459595387725", "4207614919190775449"),
            ("1e40 -1e-20", "9999999999999999999999999999999999999999.99999999999999999999"),
            ("-1e40 1", "-9999999999999999999999999999999999999999"),
            ("1e999 3 -1e999 1e-999 -1e-999", "3"),
        ];
        for (terms, expected) in cases {
            let (mut added, mut merged) = (Total::default(), Sum::default());
            for term in terms.split_whitespace() {
                let (amount, alone) = (Amount::of(Some(term)), Sum::parse(term).unwrap());
                assert_eq!(amount.units(), alone.units());
                if let Some(units) = amount.billionths() {
                    assert_eq!(Amount::of_units(units, 9).units(), amount.units());
                    let finer = Amount::of_units(units * 10i128.pow(10), 19);
                    assert_eq!(finer.units(), amount.units());
                }
                added.add(&amount);
                merged.merge(&alone);
            }
            assert_eq!(added.sum.to_decimal().as_str(), expected, "{terms}");
            assert_eq!(merged.to_decimal().as_str(), expected, "{terms}");
        }
    }
}
