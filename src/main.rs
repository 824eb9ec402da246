fn main() -> std::process::ExitCode {
    scalecheck::main()
}
