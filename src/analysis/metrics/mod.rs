//! Why a metric of an autoscaler has no value: from the pods that it measures to what serves it.

mod failure;
mod names;
mod reported;
mod requests;
mod server;

pub(crate) use failure::trigger_help;
pub(crate) use names::names_worth_saving;
pub(crate) use reported::{reported, trigger_errors};
pub(crate) use requests::{defaulted, unmeasurable};
pub(crate) use server::{Servers, api_services};

use crate::analysis::model::Help;

/// Why a metric has no value.
pub(crate) struct Lack {
    pub(crate) message: String,
    pub(crate) help: Help,
    /// False where something that the input does not show may fix it.
    pub(crate) is_certain: bool,
    /// Whether it is a request that the template of a manifest leaves out.
    pub(crate) is_of_a_template: bool,
}

impl Lack {
    pub(crate) fn new(message: impl Into<String>, help: impl Into<Help>) -> Self {
        Self {
            message: message.into(),
            help: help.into(),
            is_certain: true,
            is_of_a_template: false,
        }
    }

    fn certain_if(self, is_certain: bool) -> Self {
        Self {
            is_certain: self.is_certain && is_certain,
            ..self
        }
    }
}
