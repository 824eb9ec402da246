//! The same program under the name that makes `kubectl scalecheck` work.

fn main() -> std::process::ExitCode {
    scalecheck::main()
}
