// error: must be !bf.ptr
func.func @f(%x: i8) {
  "bf.inc"(%x) : (i8) -> ()
  return
}
