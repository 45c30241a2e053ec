// passes: --quantum-peephole --convert-quantum-to-slots
quantum.func @bell() -> (i1, i1) {
  %a = quantum.alloc
  %b = quantum.alloc
  %0 = quantum.h %a
  %1 = quantum.x %b
  %2 = quantum.x %1
  %3:2 = quantum.cnot %0, %2
  %4 = quantum.ry(0.5) %3#1
  %5 = quantum.measure %3#0
  %6 = quantum.measure %4 in x
  quantum.return %5, %6 : i1, i1
}
