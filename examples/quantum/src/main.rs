fn main() -> std::process::ExitCode {
    dialect::cli::main(&generated::dialects::registry())
}
