// passes: --bf-simplify
// ,+><-[>>+-<<-].
bf.main {
^bb0(%p0: !bf.ptr):
  bf.input %p0
  bf.inc %p0
  %p1 = bf.next %p0
  %p2 = bf.prev %p1
  bf.dec %p2
  %p3 = bf.while %p2 {
  ^bb0(%p4: !bf.ptr):
    %p5 = bf.next %p4
    %p6 = bf.next %p5
    bf.inc %p6
    bf.dec %p6
    %p7 = bf.prev %p6
    %p8 = bf.prev %p7
    bf.dec %p8
    bf.yield %p8
  }
  bf.output %p3
  bf.yield %p3
}
