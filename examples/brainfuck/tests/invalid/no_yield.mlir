// error: bf.yield
bf.main {
^bb0(%p: !bf.ptr):
  bf.inc %p
}
