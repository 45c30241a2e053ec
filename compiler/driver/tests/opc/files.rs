//! No command loses a file, and each names a file that it cannot use.

use crate::{Finished, GATHER, opc, opc_in, typed};
use ir::{DType, Number};
use opc::tensor_files::{write_npy, write_safetensors};
use sim::Tensor;
use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

const SAME: &str = "func.func @f(%a: T) -> T { return %a : T }";
const CHAIN: &str = r#"func.func @f(%a: T) -> (T, T) {
  %0 = "ttir.abs"(%a) : (T) -> T
  %1 = "ttir.neg"(%0) : (T) -> T
  return %0, %1 : T, T
}"#;

struct Folder(tempfile::TempDir);

impl Folder {
    fn with(files: &[(&str, &[u8])]) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, bytes)| folder.write(name, bytes));
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, bytes: &[u8]) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    fn files(&self) -> BTreeMap<String, Vec<u8>> {
        let entries = walkdir::WalkDir::new(self.0.path()).into_iter().map(Result::unwrap);
        let read = |entry: walkdir::DirEntry| {
            let name = entry.path().strip_prefix(self.0.path()).unwrap().display().to_string();
            (name, fs::read(entry.path()).unwrap())
        };
        entries.filter(|entry| entry.file_type().is_file()).map(read).collect()
    }

    fn opc(&self, arguments: &str) -> Finished {
        opc_in(self.0.path(), arguments, "")
    }

    #[track_caller]
    fn refuses(&self, arguments: &str, cause: &str) {
        let before = self.files();
        self.opc(arguments).fails_with(cause);
        assert!(self.files() == before, "`{arguments}` changed a file");
    }
}

fn tensor(dtype: DType, values: &[Number]) -> Tensor {
    Tensor::from_values(&[values.len()], dtype, values).unwrap()
}

#[test]
fn an_output_is_no_input_and_no_other_output() {
    let chain = typed("2xf32", CHAIN);
    let folder = Folder::with(&[("m.mlir", chain.as_bytes()), ("golden", chain.as_bytes())]);
    folder.opc("run m.mlir --save-inputs in.npy").ok();
    symlink("m.mlir", folder.path("link.mlir")).unwrap();
    symlink("new.npy", folder.path("dangling.npy")).unwrap();
    symlink(".", folder.path("here")).unwrap();
    for arguments in [
        "opt m.mlir -o m.mlir",
        "compile m.mlir --emit python -o ./m.mlir",
        "compile m.mlir --emit flatbuffer -o link.mlir",
        "compile m.mlir --emit flatbuffer -o m.opsm --cpu-library here/m.mlir",
        "run golden --outputs golden",
        "run m.mlir --golden golden --save-inputs golden",
        "run m.mlir --inputs in.npy --save-inputs in.npy",
        "run m.mlir --inputs in.npy --outputs a.npy --outputs in.npy",
    ] {
        folder.refuses(arguments, "error: this output would overwrite the input");
    }
    for arguments in [
        "compile m.mlir --emit flatbuffer -o both --cpu-library both",
        "run m.mlir --outputs new.npy --outputs here/new.npy",
        "run m.mlir --outputs new.npy --outputs dangling.npy",
        "run m.mlir --outputs both --save-inputs both",
        "run m.mlir --outputs - --save-inputs -",
    ] {
        folder.refuses(arguments, "error: this output would overwrite the output");
    }
    folder.opc("run m.mlir --outputs /dev/null --save-inputs /dev/null").ok();
    folder.opc("run m.mlir --save-inputs dangling.npy").ok();
    assert!(folder.path("dangling.npy").is_symlink() && folder.path("new.npy").is_file());
}

#[test]
fn a_tensor_file_has_the_format_of_its_extension() {
    let folder = Folder::with(&[("m.mlir", typed("2xf32", SAME).as_bytes())]);
    for flag in ["--outputs out.npz", "--save-inputs in.pt", "--save-inputs in --outputs out.csv"] {
        folder.refuses(&format!("run m.mlir {flag}"), "written as .safetensors or .npy only");
    }
    folder.opc("run m.mlir --outputs OUT.NPY").ok();
    assert!(folder.files()["OUT.NPY"].starts_with(b"\x93NUMPY"));
}

#[test]
fn the_module_beside_a_script_replaces_only_its_own_kind() {
    let folder = Folder::with(&[("m.mlir", GATHER.as_bytes())]);
    let compile = "compile m.mlir --emit torch -o m.py";
    folder.opc(compile).ok();
    folder.opc(compile).ok();
    folder.write("ttir_cpu.py", b"print('mine')");
    folder.refuses(compile, "ttir_cpu.py: error: the script needs this name");
}

#[test]
fn split_replaces_its_old_parts_and_nothing_else() {
    let chain = typed("2xf32", CHAIN);
    let folder = Folder::with(&[("two.mlir", chain.as_bytes()), ("one.mlir", GATHER.as_bytes())]);
    folder.opc("split two.mlir --into ops").ok();
    folder.refuses("split ops/001_ttir_neg.mlir --into ops", "would overwrite the input");
    let part = &folder.files()["ops/001_ttir_neg.mlir"];
    folder.write("ops/001_ttir_neg_smaller.mlir", part);
    folder.write("ops/002_notes.mlir", b"// Mine.");
    assert_eq!(folder.opc("split one.mlir --into ops").ok(), "ops/000_ttir_gather_dim.mlir\n");
    let left: Vec<_> = folder.files().into_keys().filter(|it| it.starts_with("ops/")).collect();
    let expected = ["000_ttir_gather_dim", "001_ttir_neg_smaller", "002_notes"];
    assert_eq!(left, expected.map(|name| format!("ops/{name}.mlir")));

    folder.write("ops/001_ttir_neg.mlir", b"// Mine.");
    folder.refuses("split two.mlir --into ops", "001_ttir_neg.mlir: error: a part needs this name");
}

#[test]
fn survey_passes_over_no_module() {
    let module = GATHER.as_bytes();
    let folder = Folder::with(&[("all/A.MLIR", module), ("elsewhere/b.mlir", module)]);
    symlink("../elsewhere", folder.path("all/linked")).unwrap();
    let table = folder.opc("survey all").ok();
    assert!(table.contains("A.MLIR") && table.contains("linked/b.mlir"), "{table}");
    folder.write("all/A.mlir", module);
    folder.refuses("survey all --python out", "out/A.py: error: this output would overwrite");
}

#[test]
fn a_foreign_format_is_named() {
    for (bytes, format) in [
        (&b"\x20\0\0\0\x1c\0\0\0TTNN\0\0"[..], "a .ttnn binary of tt-mlir"),
        (b"ML\xefR\x0dMLIR22.1.0\0", "MLIR bytecode"),
        (b"PK\x03\x04\x2d\0\0\0\0\0", "NumPy's .npz"),
    ] {
        let folder = Folder::with(&[("file", bytes), ("m.mlir", GATHER.as_bytes())]);
        for arguments in ["opt file", "run file", "run m.mlir --inputs file"] {
            folder.refuses(arguments, format);
        }
    }
    opc("opt -", format!("// From TTNN.\n{GATHER}")).ok();
}

#[test]
fn a_safetensors_file_may_have_further_keys() {
    let header = br#"{"__metadata__":{"format":"pt"},
        "arg0":{"dtype":"U8","shape":[1],"data_offsets":[0,1]},
        "arg1":{"dtype":"U8","shape":[2],"data_offsets":[1,3]},
        "scale":{"dtype":"F8_E4M3","shape":[1],"data_offsets":[3,4]}}"#;
    let file = [&header.len().to_le_bytes()[..], header, &[7, 1, 2, 3]].concat();
    let folder = Folder::with(&[("in", &file), ("m.mlir", typed("1xui8", SAME).as_bytes())]);
    assert!(folder.opc("run m.mlir --inputs in").ok().contains("max 7.000e0"));

    let misnamed = [("x".to_owned(), tensor(DType::Ui8, &[7.into()]))];
    folder.write("in", &write_safetensors(&misnamed).unwrap());
    folder.refuses("run m.mlir --inputs in", "`arg0`, a 1xui8, is missing; the other keys are `x`");
}

#[test]
fn a_value_that_overflows_its_argument_is_refused() {
    use Number::{Float, Int};
    for (from, to, fits, overflows, shown) in [
        (DType::F32, "f16", Float(65519.0), Float(65520.0), "6.552e4"),
        (
            DType::F32,
            "bf16",
            Float(f64::INFINITY),
            Float(f32::MIN.into()),
            "-3.4028234663852886e38",
        ),
        (DType::F64, "f32", Float(f64::NAN), Float(1e39), "1e39"),
        (DType::I32, "f16", Int(2049), Int(70000), "70000"),
        (DType::I32, "i8", Int(-128), Int(128), "128"),
        (DType::I32, "ui32", Int(0), Int(-1), "-1"),
        (DType::Ui8, "i1", Int(1), Int(2), "2"),
        (DType::Ui64, "i64", Int(i64::MAX.into()), Int(1 << 63), "9223372036854775808"),
    ] {
        let npy = |values: [Number; 2]| write_npy(&tensor(from, &values)).unwrap();
        let folder = Folder::with(&[
            ("m.mlir", typed(&format!("2x{to}"), SAME).as_bytes()),
            ("good.npy", &npy([fits, fits])),
            ("bad.npy", &npy([fits, overflows])),
        ]);
        folder.opc("run m.mlir --on golden --inputs good.npy").ok();
        let cause = format!("do not fit in the argument's {to}: element 1 is {shown}\n");
        folder.refuses("run m.mlir --on golden --inputs bad.npy", &cause);
    }
}
