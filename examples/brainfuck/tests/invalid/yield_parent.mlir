// error: expects parent op to be one of
func.func @f(%p: !bf.ptr) {
  bf.yield %p
}
