use ir::DType;
use opc::tensor_files::{read_npy, read_safetensors, write_npy, write_safetensors};
use sim::Tensor;

#[test]
fn they_read_back_and_survive_damage() {
    let contents = |x: &Tensor| (x.shape().to_vec(), x.values().unwrap());
    for dtype in [DType::F32, DType::Bf16, DType::F16, DType::F64, DType::I8, DType::I64] {
        let x = sim::seeded(&[3, 1, 5], dtype, (-4.0, 5.0), 0).unwrap().permute(&[2, 0, 1]);
        let (npy, named) =
            (write_npy(&x).unwrap(), write_safetensors(&[("x".into(), x.clone())]).unwrap());
        assert_eq!(contents(&read_npy(&npy).unwrap()), contents(&x));
        assert_eq!(contents(&read_safetensors(&named).unwrap()[0].1), contents(&x));
        assert!((0..npy.len()).all(|end| read_npy(&npy[..end]).is_err()));
        assert!((0..named.len()).all(|end| read_safetensors(&named[..end]).is_err()));
        for (at, byte) in (0..64).zip([0, b'9', b'(', b'"', 0xFF].into_iter().cycle()) {
            let damaged = |bytes: &[u8]| [&bytes[..at], &[byte], &bytes[at + 1..]].concat();
            drop((read_npy(&damaged(&npy)), read_safetensors(&damaged(&named))));
        }
    }
}
