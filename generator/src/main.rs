fn main() -> std::process::ExitCode {
    opsmith::main()
}
