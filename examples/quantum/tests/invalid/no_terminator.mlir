// error: terminator
quantum.func @f() {
  %q = quantum.alloc
}
