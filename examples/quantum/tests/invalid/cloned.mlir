// error: uses a qubit that is also used elsewhere
quantum.func @f(%q: !quantum.qubit) -> (!quantum.qubit, !quantum.qubit) {
  %0 = quantum.h %q
  %1 = quantum.x %q
  quantum.return %0, %1 : !quantum.qubit, !quantum.qubit
}
