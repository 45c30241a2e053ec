//! Built by whole_path.rs against changed specs: prints what an old flatbuffer now holds.

#[test]
fn print() {
    let module = backend::flatbuffer::read(include_bytes!("version1.ttnn"), &generated::CATALOGUE);
    match module.and_then(|it| backend::verify(&it, &generated::CATALOGUE).map(|()| it)) {
        Ok(module) => println!("{}", ir::print(&module, ir::PrintOptions::default())),
        Err(error) => println!("{error}"),
    }
}
