//! How numbers are spelt, and what that says of where they have been.

/// How a typed float is stored: the shortest text that reads back as it, so `5` and not `5.0`.
pub fn float_text(buffer: &mut zmij::Buffer, value: impl zmij::Float) -> &str {
    let text = buffer.format(value);
    text.strip_suffix(".0").unwrap_or(text)
}

/// Whether `text` is like `1.23457E+18`, which is all that a spreadsheet keeps of a long number.
pub fn is_rounded_by_spreadsheet(text: &str) -> bool {
    text.split_once("E+").is_some_and(|(mantissa, exponent)| {
        let digits = mantissa.replacen(['.', ','], "", 1);
        is_digits(&digits) && digits.len() <= 6 && is_digits(exponent) && exponent.len() == 2
    })
}

/// Whether `text` is that, or has the six digits that awk keeps, like `1.23457e+07`, or is a float too
/// large to tell whole numbers apart, like `1.2345678901234568e+18`.
pub fn is_rounded_id(text: &str) -> bool {
    let is_float = |(mantissa, exponent): (&str, &str)| {
        let least = if mantissa.len() == "1.23457".len() { 6 } else { 16 };
        mantissa.contains('.')
            && is_digits(&mantissa.replacen('.', "", 1))
            && exponent.parse::<u8>().is_ok_and(|it| it >= least)
    };
    text.contains('+')
        && (is_rounded_by_spreadsheet(text) || text.split_once("e+").is_some_and(is_float))
}

/// Whether `text` is one or more ASCII digits.
pub fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}
