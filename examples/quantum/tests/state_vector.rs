//! Random circuits keep their state vector through the passes. The simulator here reads the ops
//! by their names, and shares nothing with the specs.

use dialect::Registry;
use ir::{Module, Operation, Value};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use std::collections::HashMap;
use std::f64::consts::FRAC_1_SQRT_2;
use std::sync::LazyLock;

const QUBITS: usize = 3;

/// The real and the imaginary part.
type Amplitude = [f64; 2];
type Matrix = [[Amplitude; 2]; 2];

#[derive(Clone, Debug)]
enum Gate {
    Plain(&'static str, usize),
    Rotation(&'static str, f64, usize),
    Controlled(&'static str, usize, usize),
}

/// Few kinds, qubits and angles, so that neighbours often cancel or merge.
fn gates() -> impl Strategy<Value = Gate> {
    let named = |names: &'static [&'static str]| proptest::sample::select(names);
    let angle = prop_oneof![Just(0.0), Just(0.5), Just(-0.5), -7.0..7.0];
    prop_oneof![
        (named(&["h", "x", "y", "z"]), 0..QUBITS).prop_map(|(name, at)| Gate::Plain(name, at)),
        (named(&["rx", "ry", "rz"]), angle, 0..QUBITS)
            .prop_map(|(name, angle, at)| Gate::Rotation(name, angle, at)),
        (named(&["cnot", "cz"]), 0..QUBITS, 1..QUBITS)
            .prop_map(|(name, at, step)| Gate::Controlled(name, at, (at + step) % QUBITS)),
    ]
}

fn circuit(gates: &[Gate]) -> String {
    let mut wires: Vec<_> = (0..QUBITS).map(|at| format!("%q{at}")).collect();
    let arguments = ir::join(wires.iter().map(|wire| format!("{wire}: !quantum.qubit")), ", ");
    let (types, mut body) = (["!quantum.qubit"; QUBITS].join(", "), String::new());
    for (number, gate) in gates.iter().enumerate() {
        let (head, targets) = match *gate {
            Gate::Plain(name, at) => (name.to_owned(), vec![at]),
            Gate::Rotation(name, angle, at) => (format!("{name}({angle:.17e})"), vec![at]),
            Gate::Controlled(name, control, target) => (name.to_owned(), vec![control, target]),
        };
        let inputs = ir::join(targets.iter().map(|&at| &wires[at]), ", ");
        body += &format!("%{number}:{} = quantum.{head} {inputs}\n", targets.len());
        for (index, &at) in targets.iter().enumerate() {
            wires[at] = format!("%{number}#{index}");
        }
    }
    let wires = wires.join(", ");
    format!(
        "quantum.func @f({arguments}) -> ({types}) {{\n{body}quantum.return {wires} : {types}\n}}"
    )
}

fn matrix(gate: &str, angle: f64) -> Matrix {
    let (sin, cos) = (angle / 2.0).sin_cos();
    let (zero, one, half) = ([0.0, 0.0], [1.0, 0.0], [FRAC_1_SQRT_2, 0.0]);
    match gate {
        "h" => [[half, half], [half, [-FRAC_1_SQRT_2, 0.0]]],
        "x" | "cnot" => [[zero, one], [one, zero]],
        "y" => [[zero, [0.0, -1.0]], [[0.0, 1.0], zero]],
        "z" | "cz" => [[one, zero], [zero, [-1.0, 0.0]]],
        "rx" => [[[cos, 0.0], [0.0, -sin]], [[0.0, -sin], [cos, 0.0]]],
        "ry" => [[[cos, 0.0], [-sin, 0.0]], [[sin, 0.0], [cos, 0.0]]],
        "rz" => [[[cos, -sin], zero], [zero, [cos, sin]]],
        other => panic!("{other} is no gate"),
    }
}

fn gate_of(op: &Operation) -> Matrix {
    let number = |name| op.attribute(name).and_then(ir::Attribute::as_number);
    let case = |name, cases: &[&'static str]| cases[number(name).unwrap().to_int() as usize];
    let gate = match &*op.name {
        "slots.apply" => case("gate", &["h", "x", "y", "z", "cnot", "cz"]),
        "slots.rotate" => case("axis", &["rx", "ry", "rz"]),
        name => name.trim_start_matches("quantum."),
    };
    matrix(gate, number("angle").map_or(0.0, ir::Number::to_f64))
}

/// What the function makes of a state in which no two amplitudes are alike.
fn final_state(module: &Module) -> Vec<Amplitude> {
    let function = module.root.children().next().unwrap();
    let mut wires: HashMap<Value, usize> = function.arguments().iter().copied().zip(0..).collect();
    let mut state: Vec<_> =
        (1..=1 << QUBITS).map(f64::from).map(|it| [it.sin(), it.cos()]).collect();
    let ops: Vec<_> = function.children().collect();
    for op in &ops[..ops.len() - 1] {
        let qubits: Vec<_> = op.operands.iter().map(|operand| wires[operand]).collect();
        let (gate, (target, controls)) = (gate_of(op), qubits.split_last().unwrap());
        let is_affected =
            |at: &usize| at >> target & 1 == 0 && controls.iter().all(|it| at >> it & 1 == 1);
        for low in (0..state.len()).filter(is_affected) {
            let high = low | 1 << target;
            let ([ar, ai], [br, bi]) = (state[low], state[high]);
            [state[low], state[high]] = gate.map(|[[pr, pi], [qr, qi]]| {
                [pr * ar - pi * ai + qr * br - qi * bi, pr * ai + pi * ar + qr * bi + qi * br]
            });
        }
        wires.extend(op.results.iter().copied().zip(qubits));
    }
    let returned: Vec<_> = function.returned().iter().map(|value| wires[value]).collect();
    assert_eq!(returned, Vec::from_iter(0..QUBITS), "the wires have been crossed");
    state
}

static DIALECTS: LazyLock<Registry> = LazyLock::new(generated::dialects::registry);

fn after(pass: &str, module: Module) -> Module {
    DIALECTS.run(module, &DIALECTS.pass(pass).unwrap().with_options("").unwrap()).unwrap()
}

fn read(gates: &[Gate]) -> Module {
    DIALECTS.read(&circuit(gates)).unwrap()
}

proptest! {
    #![proptest_config(Config { cases: 100, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn optimised_and_lowered_circuits_keep_their_state(gates in prop::collection::vec(gates(), 0..60)) {
        let original = read(&gates);
        let optimised = after("quantum-peephole", original.clone());
        let lowered = after("convert-quantum-to-slots", optimised.clone());
        for module in [optimised, lowered] {
            let pairs = final_state(&original).concat().into_iter().zip(final_state(&module).concat());
            prop_assert!(pairs.map(|(a, b)| (a - b).abs()).all(|error| error < 1e-9));
        }
    }

    #[test]
    fn a_circuit_and_its_inverse_leave_nothing(gates in prop::collection::vec(gates(), 0..30)) {
        // Angles that are exact in binary add up to exactly zero.
        let scaled = |sign: f64| gates.iter().map(move |gate| match *gate {
            Gate::Rotation(name, angle, at) => Gate::Rotation(name, sign * (angle * 8.0).round() / 8.0, at),
            _ => gate.clone(),
        });
        let both: Vec<_> = scaled(1.0).chain(scaled(-1.0).rev()).collect();
        let optimised = after("quantum-peephole", read(&both));
        prop_assert_eq!(optimised.root.children().next().unwrap().children().count(), 1);
    }
}
