// error: cells must be at least 1
bf.main attributes {cells = 0 : i64} {
^bb0(%p: !bf.ptr):
  bf.yield %p
}
