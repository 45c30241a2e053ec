// error: but the function declares
quantum.func @f(%q: !quantum.qubit) -> i1 {
  quantum.return %q : !quantum.qubit
}
