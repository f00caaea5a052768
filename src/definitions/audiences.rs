//! Writes out the defined audiences that an audience names.

use super::Definitions;
use crate::expr::Expr;
use crate::limits::{MAX_DEFINITION_DEPTH, MAX_EXPRESSION_BYTES};
use crate::text::nearest;
use crate::{Error, Expression, Result};

struct Expansion<'a> {
    definitions: &'a Definitions,
    /// The audiences that are being written out, each inside the one before.
    open: Vec<&'a str>,
    bytes: usize,
}

impl Definitions {
    /// `audience`, with the condition of each audience that it names in the name's place.
    pub(crate) fn expand_audience(&self, audience: &Expression) -> Result<Expression> {
        let mut expansion = Expansion { definitions: self, open: Vec::new(), bytes: 0 };
        Ok(audience.with_tree(expansion.expand(audience.tree())?))
    }
}

impl<'a> Expansion<'a> {
    fn expand(&mut self, expr: &'a Expr) -> Result<Expr> {
        let mut each = |parts: &'a [Expr]| -> Result<Vec<Expr>> {
            parts.iter().map(|part| self.expand(part)).collect()
        };
        Ok(match expr {
            Expr::And(parts) => Expr::And(each(parts)?),
            Expr::Or(parts) => Expr::Or(each(parts)?),
            Expr::Not(inner) => Expr::Not(Box::new(self.expand(inner)?)),
            leaf => leaf.bare_name().map_or_else(|| Ok(leaf.clone()), |name| self.named(name))?,
        })
    }

    fn named(&mut self, name: &'a str) -> Result<Expr> {
        let Some(audience) = self.definitions.audience(name) else {
            return (name == "anonymous")
                .then_some(Expr::Anonymous)
                .ok_or_else(|| self.unknown(name));
        };
        self.bytes += audience.as_str().len();
        let fault = if let Some(start) = self.open.iter().position(|open| *open == name) {
            let circle = self.open[start..].join(" → ");
            format!("audiences are defined in a circle: {circle} → {name}")
        } else if self.open.len() == MAX_DEFINITION_DEPTH {
            format!("audiences use audiences more than {MAX_DEFINITION_DEPTH} deep")
        } else if self.bytes > MAX_EXPRESSION_BYTES {
            format!("written out, the audiences are over the limit of {MAX_EXPRESSION_BYTES} bytes")
        } else {
            self.open.push(name);
            let expanded = self.expand(audience.tree());
            self.open.pop();
            return expanded;
        };
        Err(Error::Query(fault))
    }

    fn unknown(&self, name: &str) -> Error {
        let names = self.definitions.audiences().map(|(name, _)| name);
        Error::Query(match nearest(name, names) {
            Some(nearest) => format!("no audience is named {name:?}; did you mean {nearest:?}?"),
            None => format!(
                "no audience is named {name:?}; an audience is about users, so write tag.NAME for \
                 a tag, and put a condition on events inside did(…)"
            ),
        })
    }
}
