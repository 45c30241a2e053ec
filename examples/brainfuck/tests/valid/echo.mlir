// passes: --convert-bf-to-llvm
// ,+.
bf.main {
^bb0(%p0: !bf.ptr):
  bf.input %p0
  bf.inc %p0
  bf.output %p0
  bf.yield %p0
}
