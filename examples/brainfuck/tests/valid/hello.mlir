// passes: --bf-simplify --convert-bf-to-llvm
// ++++++++[>++++[>++>+++>+++>+<<<<-]>+>+>->>+[<]<-]>>.>---.+++++++..+++.>>.<-.<.+++.------.--------.>>+.>++.
bf.main {
^bb0(%p0: !bf.ptr):
  bf.inc %p0
  bf.inc %p0
  bf.inc %p0
  bf.inc %p0
  bf.inc %p0
  bf.inc %p0
  bf.inc %p0
  bf.inc %p0
  %p1 = bf.while %p0 {
  ^bb0(%p2: !bf.ptr):
    %p3 = bf.next %p2
    bf.inc %p3
    bf.inc %p3
    bf.inc %p3
    bf.inc %p3
    %p4 = bf.while %p3 {
    ^bb0(%p5: !bf.ptr):
      %p6 = bf.next %p5
      bf.inc %p6
      bf.inc %p6
      %p7 = bf.next %p6
      bf.inc %p7
      bf.inc %p7
      bf.inc %p7
      %p8 = bf.next %p7
      bf.inc %p8
      bf.inc %p8
      bf.inc %p8
      %p9 = bf.next %p8
      bf.inc %p9
      %p10 = bf.prev %p9
      %p11 = bf.prev %p10
      %p12 = bf.prev %p11
      %p13 = bf.prev %p12
      bf.dec %p13
      bf.yield %p13
    }
    %p14 = bf.next %p4
    bf.inc %p14
    %p15 = bf.next %p14
    bf.inc %p15
    %p16 = bf.next %p15
    bf.dec %p16
    %p17 = bf.next %p16
    %p18 = bf.next %p17
    bf.inc %p18
    %p19 = bf.while %p18 {
    ^bb0(%p20: !bf.ptr):
      %p21 = bf.prev %p20
      bf.yield %p21
    }
    %p22 = bf.prev %p19
    bf.dec %p22
    bf.yield %p22
  }
  %p23 = bf.next %p1
  %p24 = bf.next %p23
  bf.output %p24
  %p25 = bf.next %p24
  bf.dec %p25
  bf.dec %p25
  bf.dec %p25
  bf.output %p25
  bf.inc %p25
  bf.inc %p25
  bf.inc %p25
  bf.inc %p25
  bf.inc %p25
  bf.inc %p25
  bf.inc %p25
  bf.output %p25
  bf.output %p25
  bf.inc %p25
  bf.inc %p25
  bf.inc %p25
  bf.output %p25
  %p26 = bf.next %p25
  %p27 = bf.next %p26
  bf.output %p27
  %p28 = bf.prev %p27
  bf.dec %p28
  bf.output %p28
  %p29 = bf.prev %p28
  bf.output %p29
  bf.inc %p29
  bf.inc %p29
  bf.inc %p29
  bf.output %p29
  bf.dec %p29
  bf.dec %p29
  bf.dec %p29
  bf.dec %p29
  bf.dec %p29
  bf.dec %p29
  bf.output %p29
  bf.dec %p29
  bf.dec %p29
  bf.dec %p29
  bf.dec %p29
  bf.dec %p29
  bf.dec %p29
  bf.dec %p29
  bf.dec %p29
  bf.output %p29
  %p30 = bf.next %p29
  %p31 = bf.next %p30
  bf.inc %p31
  bf.output %p31
  %p32 = bf.next %p31
  bf.inc %p32
  bf.inc %p32
  bf.output %p32
  bf.yield %p32
}
