// error: argument
bf.main {
^bb0(%p: !bf.ptr):
  %0 = bf.while %p {
    bf.yield %p
  }
  bf.yield %0
}
