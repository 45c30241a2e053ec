// passes: --quantum-peephole
quantum.func @pairs(%a: !quantum.qubit, %b: !quantum.qubit) -> (!quantum.qubit, !quantum.qubit) {
  %0:2 = quantum.cnot %a, %b
  %1 = quantum.h %0#0
  %2 = quantum.h %1
  %3:2 = quantum.cnot %2, %0#1
  // Control and target are swapped, so these two stay.
  %4:2 = quantum.cnot %3#0, %3#1
  %5:2 = quantum.cnot %4#1, %4#0
  quantum.return %5#0, %5#1 : !quantum.qubit, !quantum.qubit
}

quantum.func @angles(%q: !quantum.qubit) -> !quantum.qubit {
  %0 = quantum.rz(0.1) %q
  %1 = quantum.rz(0.2) %0
  %2 = quantum.rx(1.5) %1
  %3 = quantum.rx(-1.5) %2
  %4 = quantum.rz(0.3) %3
  %5 = quantum.ry(0.3) %4
  quantum.return %5 : !quantum.qubit
}
