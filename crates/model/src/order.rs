//! The order in which people count: `mlx5_2` before `mlx5_10`.

use std::cmp::Ordering;

use crate::Text;

/// Compares runs of digits by their value, and everything else by its bytes.
pub fn natural_order(left: &Text, right: &Text) -> Ordering {
    tokens(left).cmp(tokens(right)).then_with(|| left.cmp(right))
}

/// A run of digits, or any other single byte. Tokens compare by their fields in this order, which
/// sorts numbers of any size without parsing them.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Token<'a> {
    /// The byte itself, or `0` for every number.
    class: u8,
    digit_count: usize,
    /// Without leading zeros.
    digits: &'a [u8],
}

fn tokens(text: &Text) -> impl Iterator<Item = Token<'_>> {
    text.as_bytes().chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit()).map(|run| {
        if !run[0].is_ascii_digit() {
            return Token { class: run[0], digit_count: 0, digits: &[] };
        }
        let leading_zeros = run.iter().take_while(|&&byte| byte == b'0').count();
        let digits = &run[leading_zeros..];
        Token { class: b'0', digit_count: digits.len(), digits }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_as_people_do() {
        let expected = ["ib", "mlx5_02", "mlx5_2", "mlx5_10", "mlx5_bond_0", "rxe0", "rxe0a"];
        let mut names = expected.map(Text::from);
        names.reverse();
        names.sort_by(natural_order);
        assert_eq!(names, expected.map(Text::from));
    }
}
