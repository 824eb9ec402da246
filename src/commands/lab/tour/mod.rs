//! The guided tour: real commands against a lab of its own, each with the claim it must bear out.

mod console;
mod error;
mod script;

use super::{Contents, Lab, Load, Switch, controller_switched, load_set};
use crate::output::terminal;
use crate::sandbox::{Binaries, Tool};
use console::Console;
use script::Action;

pub(crate) use console::Transcript;
pub(crate) use error::Error;

pub(crate) async fn run(binaries: &Binaries, transcript: Transcript) -> Result<(), Error> {
    let binaries = &binaries.with_controllers().await?;
    let kubectl = binaries.tool(Tool::Kubectl).await?;
    terminal::say("starting a control plane for the tour");
    let mut lab = Lab::start(binaries, &std::env::temp_dir(), &Contents::Examples).await?;
    let mut console = Console::new(transcript, kubectl, &lab.sandbox);
    for action in script::actions() {
        match action {
            Action::Chapter(title) => console.chapter(title)?,
            Action::Tell(prose) => console.tell(prose)?,
            Action::Run(command) => console.run(command).await?,
            Action::Controller(switch) => {
                lab.switch_controller(switch).await;
                let word = if switch == Switch::On { "on" } else { "off" };
                console.echo(&format!("controller {word}"), controller_switched(switch))?;
            }
            Action::Load(load) => {
                lab.metrics.set_load(load);
                console.echo(&format!("load {load}"), &load_set(Load::Cpu(load)))?;
            }
        }
    }
    Ok(())
}
