fn main() -> std::process::ExitCode {
    opc::main(&generated::CATALOGUE, generated::dialects::registry)
}
