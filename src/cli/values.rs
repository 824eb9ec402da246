//! The words that flags take for the values of lower layers.

use clap::ValueEnum;
use clap::builder::PossibleValue;

use crate::analysis::consumers;
use crate::analysis::model::Consumer;

impl ValueEnum for &'static Consumer {
    fn value_variants<'a>() -> &'a [Self] {
        consumers::ALL
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(PossibleValue::new(self.id.as_str()))
    }
}
