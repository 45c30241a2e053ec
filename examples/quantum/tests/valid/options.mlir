// passes: --quantum-peephole=merge-rotations=false
quantum.func @kept(%q: !quantum.qubit) -> !quantum.qubit {
  %0 = quantum.rz(0.25) %q
  %1 = quantum.z %0
  %2 = quantum.z %1
  %3 = quantum.rz(0.5) %2
  quantum.return %3 : !quantum.qubit
}
