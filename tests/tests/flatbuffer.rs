//! What a flatbuffer keeps, and what its reader refuses.

use backend::flatbuffer::{LockedOp, is_flatbuffer, read, write};
use backend::prelude::{AttrDef, AttrKind, OpDef};
use backend::run::{Engine, agreements, run};
use backend::{Catalogue, Program, TensorOp, TtnnOp};
use generated::CATALOGUE;
use ir::{Module, PrintOptions};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use std::sync::LazyLock;
use tests::compile::{assert_has, lowered, mlir, through_flatbuffer, verified};

const SOURCE: &str = include_str!("../data/version1.mlir");
const STORED: &[u8] = include_bytes!("../data/version1.ttnn");
static CURRENT: LazyLock<Vec<u8>> = LazyLock::new(|| write(&lowered(SOURCE), &CATALOGUE).unwrap());

/// Each function's text with its locations, without the modules around it.
fn functions(module: &Module) -> String {
    let functions = module.functions().into_iter().cloned().collect();
    let flat = Module::new(functions, module.values.clone());
    ir::print(&flat, PrintOptions { generic: true, locations: true, local_scope: false })
}

fn refusal(bytes: &[u8]) -> String {
    read(bytes, &CATALOGUE).map(|module| mlir(&module)).unwrap_err().message
}

/// Whatever the bytes, reading them and using what comes back gives a value or an error.
fn survives(bytes: &[u8]) -> bool {
    let Ok(module) = read(bytes, &CATALOGUE) else { return false };
    !mlir(&module).is_empty() && backend::verify(&module, &CATALOGUE).is_ok()
}

#[test]
fn ops_attributes_and_locations_are_kept() {
    let module = lowered(SOURCE);
    let read = through_flatbuffer(&module);
    assert_eq!(functions(&read), functions(&module));
    assert_has(&functions(&read), "ttir.name = \"table\"");
    assert_has(&mlir(&read), "module @stored attributes {note = \"kept\"}");
    assert_eq!(read.location_aliases, module.location_aliases);
    let gather = read.functions()[0].children().find(|op| op.is("ttnn.gather")).unwrap();
    assert_eq!(gather.location.position.map(|position| position.line), Some(4));
}

#[test]
fn calls_and_types_without_a_layout_are_kept() {
    let ty = "tensor<2x!quant.uniform<i8:f32, 0.5:3>>";
    let module = verified(&format!(
        "func.func private @\"a b\"(%x: {ty}) -> {ty} {{ return %x : {ty} }}
         func.func @f(%x: {ty}) -> {ty} {{ %0 = call @\"a b\"(%x) : ({ty}) -> {ty} return %0 : {ty} }}"
    ));
    assert_eq!(functions(&through_flatbuffer(&module)), functions(&module));
}

#[test]
fn a_stored_version_1_file_still_computes_its_source() {
    let program = |module: &Module| Program::new(module, module.function(None).unwrap()).unwrap();
    let (source, stored) =
        (program(&verified(SOURCE)), program(&read(STORED, &CATALOGUE).unwrap()));
    let inputs = backend::inputs::seeded_inputs(&source, &CATALOGUE, 0).unwrap();
    let results = |program, engine| {
        run(program, &CATALOGUE, engine, inputs.clone(), &mut |_| Ok(())).unwrap()
    };
    let (actual, expected) =
        (results(&stored, Engine::Simulator), results(&source, Engine::Golden));
    assert!(agreements(&actual, &expected).unwrap()[0].is_within(1e-6));
}

/// The first release wrote the file, and listed the ops that it read back from it.
#[test]
fn every_op_of_version_1_still_opens() {
    let module = read(include_bytes!("../data/version1_every_op.opsm"), &CATALOGUE).unwrap();
    backend::verify(&module, &CATALOGUE).unwrap();
    let listed = module.functions().into_iter().map(|function| {
        let ops = function.children().filter_map(|op| op.name.strip_prefix("ttnn"));
        format!("{}:{}\n", function.symbol(), ops.collect::<String>().replace('.', " "))
    });
    assert_eq!(listed.collect::<String>(), include_str!("../data/version1_every_op.txt"));
    assert_eq!(functions(&through_flatbuffer(&module)), functions(&module));
}

/// A build whose lock has these tags.
fn with_tags(tag: impl Fn(&LockedOp) -> Option<u32>) -> Catalogue {
    let locked = CATALOGUE.locked.iter().filter_map(|op| Some(LockedOp { tag: tag(op)?, ..*op }));
    Catalogue {
        locked: locked.collect::<Vec<_>>().leak(),
        index: backend::Index::unfilled(),
        ..CATALOGUE
    }
}

/// A build that has no `ttnn.selu`, or one with no lock whose `ttnn.selu` has these attributes.
fn with_selu(attrs: Option<[(&str, AttrKind); 2]>) -> Catalogue {
    let ops = CATALOGUE.ttnn.iter().filter_map(|&op| match op.def.name() {
        "ttnn.selu" => {
            let attrs =
                attrs.clone()?.map(|(name, kind)| AttrDef::new(name, kind).optional()).into();
            let def = &*Box::leak(Box::new(OpDef { attrs, ..op.def.definition().clone() }));
            let def = TensorOp { definition: Box::leak(Box::new(def)), ..op.def };
            Some(&*Box::leak(Box::new(TtnnOp { def, ..*op })))
        }
        _ => Some(op),
    });
    let locked = if attrs.is_some() { &[] } else { CATALOGUE.locked };
    Catalogue {
        ttnn: ops.collect::<Vec<_>>().leak(),
        locked,
        index: backend::Index::unfilled(),
        ..CATALOGUE
    }
}

#[test]
fn without_the_lock_format_1_is_refused_and_format_2_keeps_its_ops() {
    let (module, unlocked) = (lowered(SOURCE), with_tags(|_| None));
    assert_has(&read(STORED, &unlocked).unwrap_err().message, "specs/flatbuffer.lock lacks");
    for (writer, reader) in [(&CATALOGUE, &unlocked), (&unlocked, &CATALOGUE)] {
        let bytes = write(&module, writer).unwrap();
        assert_eq!(functions(&read(&bytes, reader).unwrap()), functions(&module));
    }
}

#[test]
fn a_field_is_found_by_its_name_and_never_dropped() {
    let float = |name| (name, AttrKind::Float(ir::DType::F32));
    let written_by = |attrs, edit: &dyn Fn(String) -> String| {
        let module = ir::parse(&edit(mlir(&lowered(SOURCE)))).unwrap();
        write(&module, &with_selu(Some(attrs))).unwrap()
    };
    let swapped = written_by([float("alpha"), float("scale")], &|text| text);
    assert_has(&mlir(&read(&swapped, &CATALOGUE).unwrap()), "scale = 7.500000e-01 : f32");
    let newer =
        written_by([float("scale"), float("gain")], &|text| text.replace("alpha =", "gain ="));
    assert_has(&refusal(&newer), "ttnn.selu: this build has no field 'gain'");
    let retyped = written_by([("scale", AttrKind::Number), float("alpha")], &|text| text);
    assert_has(&refusal(&retyped), "ttnn.selu: scale has changed its type");
}

#[test]
fn an_op_that_the_build_lacks_is_named() {
    for bytes in [STORED, &CURRENT] {
        let error = read(bytes, &with_selu(None)).unwrap_err();
        assert_has(&error.message, "no spec of this build defines 'ttnn.selu'");
    }
}

#[test]
fn another_format_or_version_is_refused() {
    assert!(is_flatbuffer(STORED) && !is_flatbuffer(SOURCE.as_bytes()) && !is_flatbuffer(b""));
    assert_has(&refusal(SOURCE.as_bytes()), "the file identifier is missing");
    let with_a_3 = |at: usize| [&STORED[..at], &[3], &STORED[at + 1..]].concat();
    let mut errors = (0..64).filter_map(|at| read(&with_a_3(at), &CATALOGUE).err());
    assert!(errors.any(|e| e.message.contains("version 3, but this build reads versions 1 and 2")));
}

#[test]
fn ttir_is_refused_at_its_line() {
    let error = write(&verified(SOURCE), &CATALOGUE).unwrap_err().in_file("a.mlir");
    assert!(error.starts_with("a.mlir:4:"), "{error}");
    assert_has(&error, "'ttir.gather_dim' op cannot go in a flatbuffer");
}

#[test]
fn a_file_cut_short_is_refused() {
    // The last bytes are a string's terminator and padding.
    assert!((0..STORED.len() - 4).all(|length| read(&STORED[..length], &CATALOGUE).is_err()));
}

#[test]
fn a_huge_length_or_offset_anywhere_is_survived() {
    let damaged =
        |at: usize| [&STORED[..at], &[0xFF, 0xFF, 0xFF, 0x7F], &STORED[at + 4..]].concat();
    let words = (0..STORED.len()).step_by(4);
    let refused = words.clone().filter(|&at| !survives(&damaged(at))).count();
    assert!(refused > words.len() / 2, "only {refused} were refused");
}

#[test]
fn many_offsets_to_one_long_string_are_refused() {
    let mut builder = flatbuffers::FlatBufferBuilder::new();
    let slot = flatbuffers::field_index_to_field_offset;
    let text = builder.create_string(&"x".repeat(1 << 20));
    let start = builder.start_table();
    builder.push_slot_always(slot(2), text);
    let location = builder.end_table(start);
    let locations = builder.create_vector(&vec![location; 1 << 18]);
    let start = builder.start_table();
    builder.push_slot_always(slot(0), 1u32);
    builder.push_slot_always(slot(5), locations);
    let program = builder.end_table(start);
    builder.finish(program, Some("OPSM"));
    assert_has(&refusal(builder.finished_data()), "expands to over 4 times the size of the file");
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 6000,
        rng_seed: RngSeed::Fixed(0),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_mutated_file_is_refused_or_is_a_sound_module(
        is_current: bool,
        edits in prop::collection::vec((any::<prop::sample::Index>(), prop_oneof![0..8u8, any::<u8>()]), 1..4),
    ) {
        let mut bytes = if is_current { CURRENT.clone() } else { STORED.to_vec() };
        edits.into_iter().for_each(|(at, byte)| *at.get_mut(&mut bytes[8..]) = byte);
        if survives(&bytes) {
            let module = read(&bytes, &CATALOGUE).unwrap();
            prop_assert_eq!(functions(&through_flatbuffer(&module)), functions(&module));
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 100,
        rng_seed: RngSeed::Fixed(0),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    /// Tags past 255 go in further unions.
    #[test]
    fn a_file_keeps_its_ops_whatever_tags_its_writer_had(shift in 0..16_000u32, kept in 1..4u32) {
        let tag = |op: &LockedOp| op.tag.is_multiple_of(kept).then_some((op.tag * 7 + shift) % 16_001 + 1);
        let module = read(&CURRENT, &CATALOGUE).unwrap();
        let bytes = write(&module, &with_tags(tag)).unwrap();
        prop_assert_eq!(write(&read(&bytes, &CATALOGUE).unwrap(), &CATALOGUE).unwrap(), &CURRENT[..]);
    }
}
